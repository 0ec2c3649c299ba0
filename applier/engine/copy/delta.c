#include "engine/copy/delta.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/os/scratch_file.h"

/* If more than one row in this many differs, it is quicker to replace them all. */
#define MAX_SHARE 10
#define MAX_STALE_BYTES ((size_t) 16 * 1024 * 1024)

/*
 * A target with no index reads the table for each row that it removes. So the rows go in growing
 * batches, for only so many times as long as the comparison took.
 */
#define FIRST_REMOVALS 16
#define PATIENCE_FACTOR 10
#define PATIENCE_MS 1000

typedef struct Print
{
	unsigned char digest[12];
	uint32_t row; /* counts the copy's rows from 0 */
} Print;

struct Delta
{
	FILE *file; /* each chunk's length, and its lines */
	uint32_t nrows;
	Print *prints; /* of the rows that the target can hold */
	int nprints;
};

/* One reading of the target's rows. */
typedef struct Comparison
{
	const Delta *delta;
	Writer *writer;
	const Mapping *mapping;
	bool *is_there; /* for each of the copy's rows */
	int nthere;
	RowLines stale; /* the target's other rows */
	bool is_too_stale;
	int *columns;
	Buffer space;
} Comparison;

static int
delta_close(Delta *delta)
{
	fclose(delta->file);
	return 0;
}

Delta *
delta_open(const void *ctx, Error *error)
{
	FILE *file = scratch_file_open(error);
	Delta *delta = file ? NEW(ctx, Delta) : NULL;

	if (delta)
	{
		delta->file = file;
		talloc_set_destructor(delta, delta_close);
	}
	return delta;
}

static Print
print_of(Value row, uint32_t number)
{
	Print print = {.row = number};

	digest_short(row.data, (size_t) row.length, print.digest, sizeof(print.digest));
	return print;
}

bool
delta_add(Delta *delta, const Slice *slice, Writer *writer, bool *gives_up, Error *error)
{
	const Buffer *lines = &slice->rows->data;
	int ncolumns = slice->mapping->source->ncolumns;
	SCOPED Value *row = NEW_ARRAY(NULL, Value, ncolumns);
	Buffer space = buffer_make(row);

	if ((*gives_up = delta->nrows + slice->rows->count > DELTA_MAX_ROWS))
		return true;
	writer_stamp(writer, slice->stamp);
	for (size_t offset = 0; offset < lines->length; delta->nrows++)
	{
		Value key;

		if (!row_line_parse(row_lines_next(slice->rows, &offset).text, &space, row, ncolumns,
							error) ||
			!writer_source_key(writer, slice->mapping, row, &key, error))
			return false;
		if (key.length >= 0)
			*APPEND(delta, delta->prints, delta->nprints) = print_of(key, delta->nrows);
	}
	return lines->length == 0 ||
		   (fwrite(&lines->length, sizeof(size_t), 1, delta->file) == 1 &&
			fwrite(lines->data, lines->length, 1, delta->file) == 1 && fflush(delta->file) == 0) ||
		   scratch_file_fail(error);
}

static int
compare_prints(const void *left, const void *right)
{
	const Print *a = left;
	const Print *b = right;
	int order = memcmp(a->digest, b->digest, sizeof(a->digest));

	return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* The first of the copy's rows that is like this one and not yet found, or NULL. */
static const Print *
find_twin(const Comparison *comparison, const Print *wanted)
{
	const Print *first = comparison->delta->prints;
	const Print *end = first + comparison->delta->nprints;

	/* Equal rows are found in their order, so those that have been come first. */
	for (const Print *last = end; first < last;)
	{
		const Print *middle = first + (last - first) / 2;
		int order = memcmp(middle->digest, wanted->digest, sizeof(wanted->digest));

		if (order < 0 || (order == 0 && comparison->is_there[middle->row]))
			first = middle + 1;
		else
			last = middle;
	}
	return first < end && memcmp(first->digest, wanted->digest, sizeof(wanted->digest)) == 0 ? first
																							 : NULL;
}

static bool
visit_target(void *argument, Value *row, Error *error)
{
	Comparison *comparison = argument;
	int ncolumns = comparison->mapping->table->ncolumns;
	Value key;

	if (!writer_target_key(comparison->writer, comparison->mapping, row, &key, error))
		return false;

	Print print = print_of(key, 0);
	const Print *twin = find_twin(comparison, &print);

	if (twin)
	{
		comparison->is_there[twin->row] = true;
		comparison->nthere++;
	}
	else if (comparison->stale.data.length > MAX_STALE_BYTES)
		comparison->is_too_stale = true;
	else
		row_lines_add(&comparison->stale, (RowLine){row_line_of(&comparison->space, row,
																comparison->columns, ncolumns)});
	return true;
}

static Comparison *
compare(const void *ctx, const Delta *delta, Pass *pass, const Mapping *mapping, Error *error)
{
	Target *target = pass->state->target;
	Comparison *comparison = NEW(ctx, Comparison);
	Lookup lookup = {mapping->table, .rows = &(const Value *){NULL}, .nrows = 1};
	Bound *bounds = NULL;

	*comparison = (Comparison){
		delta,
		pass->session->writer,
		mapping,
		.is_there = NEW_ARRAY(comparison, bool, delta->nrows),
		.stale.data = buffer_make(comparison),
		.columns = NEW_ARRAY(comparison, int, mapping->table->ncolumns),
		.space = buffer_make(comparison),
	};
	for (int i = 0; i < mapping->table->ncolumns; i++)
		comparison->columns[i] = i;
	mapping_add_bound(comparison, mapping, &bounds, &lookup.nbounds);
	lookup.bounds = bounds;

	/* The visitor may not use the target, as a writer that holds too many tables would. */
	if (!writer_flush(comparison->writer, error))
		return NULL;
	writer_forget(comparison->writer);
	return target->driver->look_up(target, &lookup, visit_target, comparison, error) ? comparison
																					 : NULL;
}

static bool
is_worthwhile(const Comparison *comparison)
{
	int nprints = comparison->delta->nprints;

	return !comparison->is_too_stale &&
		   MAX(comparison->stale.count, nprints - comparison->nthere) <= nprints / MAX_SHARE;
}

static bool
remove_stale(Comparison *comparison, int64_t deadline, Error *error)
{
	int ncolumns = comparison->mapping->table->ncolumns;
	Value *row = NEW_ARRAY(comparison, Value, ncolumns);
	size_t offset = 0;

	for (int count = 1, batch_end = FIRST_REMOVALS; count <= comparison->stale.count; count++)
	{
		if (!row_line_parse(row_lines_next(&comparison->stale, &offset).text, &comparison->space,
							row, ncolumns, error) ||
			!writer_remove(comparison->writer, comparison->mapping, row, error) ||
			(count == batch_end && !writer_flush(comparison->writer, error)))
			return false;
		if (count == batch_end && clock_ms() > deadline)
			break;
		batch_end *= count == batch_end ? 2 : 1;
	}
	return true;
}

static bool
read_chunk(FILE *file, RowLines *lines, Error *error)
{
	size_t length;

	buffer_clear(&lines->data);
	if (fread(&length, sizeof(length), 1, file) != 1 ||
		fread(buffer_reserve(&lines->data, length), length, 1, file) != 1)
		return scratch_file_fail(error);
	lines->data.length = length;
	return true;
}

/* It stops once the target's transaction is full. */
static bool
insert_missing(const Comparison *comparison, Pass *pass, Error *error)
{
	const Delta *delta = comparison->delta;
	RowLines lines = {buffer_make(comparison)};
	Slice slice = {comparison->mapping, NULL, REFILL_INSERT, &lines, 0, 1, pass->planner->stamp};

	rewind(delta->file);
	for (uint32_t row = 0; row < delta->nrows && !pass->state->target->is_full; row++)
	{
		if (slice.offset == lines.data.length)
		{
			slice.offset = 0;
			if (!read_chunk(delta->file, &lines, error))
				return false;
		}
		if (!comparison->is_there[row] && !slice_write(&slice, comparison->writer, error))
			return false;
		row_lines_next(&lines, &slice.offset);
	}
	return true;
}

bool
delta_apply(Delta *delta, Pass *pass, const Mapping *mapping, bool *gives_up, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	int64_t started = clock_ms();

	if (delta->nprints > 0)
		qsort(delta->prints, (size_t) delta->nprints, sizeof(Print), compare_prints);

	Comparison *comparison = compare(ctx, delta, pass, mapping, error);

	if (comparison == NULL)
		return false;
	log_debug("of the rows of %s, %d are stale and %d missing", mapping->source->qualified,
			  comparison->stale.count, delta->nprints - comparison->nthere);
	if ((*gives_up = !is_worthwhile(comparison)))
		return true;

	/* Rows are removed by their values, so only a second reading shows that the right ones went. */
	int64_t deadline = clock_ms() + PATIENCE_MS + PATIENCE_FACTOR * (clock_ms() - started);

	if (comparison->stale.count > 0 && (!remove_stale(comparison, deadline, error) ||
										!(comparison = compare(ctx, delta, pass, mapping, error))))
		return false;
	if (comparison->stale.count == 0 && !insert_missing(comparison, pass, error))
		return false;
	*gives_up = comparison->stale.count > 0 || pass->state->target->is_full;
	return true;
}
