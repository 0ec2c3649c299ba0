/*
 * The ClickHouse driver: writes. Each adds lines that replace whole rows, so one that lacks a value
 * first reads the row that is there.
 */
#include "drivers/clickhouse/clickhouse.h"
#include "drivers/http/http.h"
#include "model/value/copy_text.h"

/* After a kill, a chunk has to come back in one line of a reply, with its escapes doubled. */
#define MAX_LINE_BYTES (HTTP_REPLY_BYTES / 4)

/* Stored rows are read in slices, which grow to a chunk's size as that of the rows gets known. */
#define FIRST_SLICE_ROWS 256
#define SLICE_GROWTH 16

/* One of the stored rows that are alike in the match columns. Only without a key are there more. */
typedef struct Found
{
	Value *row;
	struct Found *next;
} Found;

typedef struct Writing
{
	ClickHouse *house;
	ClickHouseTable *table;
	const Write *write;
	int *indexes; /* for each of the write's table's columns, one into the shape */
	int *match;	  /* indexes into the shape */
	int nmatch;
	KeyMap *found; /* NULL if the stored rows do not matter */
	Buffer space;
	Value *row;
	size_t count; /* of the rows that have been found, or inserted */

	/* A row that moves has a tombstone in its old place, which must not outrank it. */
	NumberText tombstone_version;
	NumberText version;
} Writing;

static void
add_names(Buffer *out, const TargetTable *shape)
{
	buffer_add_text(out, CLICKHOUSE_VERSION "\t" CLICKHOUSE_DELETED);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		buffer_add_byte(out, '\t');
		copy_text_add(out, value_of_text(shape->columns[i].name));
	}
	buffer_add_byte(out, '\n');
}

bool
clickhouse_add_line(const ClickHouse *house, ClickHouseTable *table, const char *version,
					bool is_tombstone, const Value *row, Error *error)
{
	const TargetTable *shape = table->shape;
	Buffer *out = &table->lines->last;
	size_t start = out->length;

	if (out->length == 0)
		add_names(out, shape);
	buffer_add_text(out, version);
	buffer_add(out, is_tombstone ? "\t1" : "\t0", 2);
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *column = &shape->columns[i];

		buffer_add_byte(out, '\t');
		if (is_tombstone && !clickhouse_shape_places(shape, column))
			clickhouse_encode_blank(out, column, &table->types[i]);
		else if (!clickhouse_encode(out, house->flaws, column, &table->types[i], row[i], error))
			return false;
	}
	buffer_add_byte(out, '\n');
	table->lines->count++;
	return out->length - start <= MAX_LINE_BYTES ||
		   error_set(error, ERROR_REJECTED, "the row takes more than %zu MB",
					 MAX_LINE_BYTES / 1024 / 1024);
}

bool
clickhouse_insert_lines(ClickHouse *house, const char *stored, Value lines, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);

	return clickhouse_insert(house->link,
							 sql_format(sql, "INSERT INTO %N FORMAT TabSeparatedWithNames", stored),
							 lines, error);
}

/* The engine has checked values against the types that it knows, so those must be the real ones. */
static bool
check_shape(const Writing *writing, Error *error)
{
	const TargetTable *mapped = writing->write->table;
	const TargetTable *shape = writing->table->shape;
	bool has_key = mapped->nkey == (clickhouse_shape_is_keyless(shape) ? 0 : shape->nkey);

	for (int i = 0; i < mapped->ncolumns; i++)
	{
		const TargetColumn *wanted = &mapped->columns[i];
		const TargetColumn *stored = &shape->columns[writing->indexes[i]];

		has_key &= table_in_key(mapped, wanted->id) == table_in_key(shape, stored->id);
		if (wanted->origin != ORIGIN_FOREIGN && !type_same(wanted->type, stored->type))
			return error_set(error, ERROR_REJECTED, "column \"%s\" has type %s, and not %s",
							 stored->name, stored->type, wanted->type);
	}
	return has_key || error_set(error, ERROR_REJECTED,
								"table \"%s\" has another key than it should", shape->name);
}

/* Puts the match columns of the write's row into a row of the shape. */
static void
take_match(const Writing *writing, size_t index, Value *row)
{
	const Write *write = writing->write;
	const Value *given = (write->old_rows ? write->old_rows : write->rows)[index];

	for (int i = 0; i < write->table->ncolumns; i++)
		row[writing->indexes[i]] = given[i];
}

static Value
match_of(Writing *writing, const Value *row)
{
	return clickhouse_row_key(&writing->space, writing->table, writing->match, writing->nmatch,
							  row);
}

static bool
keep_found(void *argument, Value *row, Error *error)
{
	Writing *writing = argument;
	KeyEntry *entry = key_map_add(writing->found, match_of(writing, row));
	Found *found = NEW(entry, Found);

	(void) error;
	*found = (Found){clickhouse_row_copy(found, row, writing->table->shape->ncolumns), entry->data};
	entry->data = found;
	return true;
}

static bool
needs_stored_rows(const Writing *writing)
{
	const Write *write = writing->write;
	const TargetTable *shape = writing->table->shape;

	if (write->kind == WRITE_INSERT)
		return false;
	if (write->old_rows || clickhouse_shape_is_keyless(shape) || clickhouse_shape_moves_rows(shape))
		return true;

	int given = write->ncolumns;

	for (int i = 0; i < write->ncolumns; i++)
		given -= table_in_key(write->table, write->table->columns[write->columns[i]].id);
	return write->kind != WRITE_DELETE && given + shape->nkey < shape->ncolumns;
}

static bool
find_stored_rows(Writing *writing, size_t first, size_t count, Error *error)
{
	const Write *write = writing->write;
	const TargetTable *shape = writing->table->shape;
	bool is_keyless = clickhouse_shape_is_keyless(shape);

	talloc_free(writing->found);
	writing->found = key_map_new(writing);

	const Value **rows = NEW_ARRAY(writing->found, const Value *, count);

	writing->match =
		is_keyless ? NEW_ARRAY(writing, int, write->nmatch) : table_key_indexes(writing, shape);
	writing->nmatch = is_keyless ? write->nmatch : shape->nkey;
	for (int i = 0; is_keyless && i < write->nmatch; i++)
		writing->match[i] = writing->indexes[write->match[i]];
	for (size_t i = 0; i < count; i++)
	{
		Value *row = NEW_ARRAY(rows, Value, shape->ncolumns);

		take_match(writing, first + i, row);
		rows[i] = row;
	}
	return clickhouse_find_rows(writing->house, writing->table,
								&(Lookup){shape, writing->match, writing->nmatch, rows, count},
								keep_found, writing, error);
}

static const Value *
take_found(Writing *writing)
{
	KeyEntry *entry = key_map_find(writing->found, match_of(writing, writing->row));
	const Found *found = entry ? entry->data : NULL;

	if (found == NULL)
		return NULL;
	entry->data = found->next;
	return found->row;
}

static bool
moves(const TargetTable *shape, const Value *old, const Value *row)
{
	for (int i = 0; i < shape->ncolumns; i++)
		if (!value_equal(old[i], row[i]) && clickhouse_shape_places(shape, &shape->columns[i]))
			return true;
	return false;
}

static bool
add_tombstone(const Writing *writing, const Value *row, Error *error)
{
	return clickhouse_add_line(writing->house, writing->table, writing->tombstone_version.text,
							   true, row, error);
}

static bool
write_row(Writing *writing, size_t index, Error *error)
{
	const Write *write = writing->write;
	const TargetTable *shape = writing->table->shape;
	Value *row = writing->row;
	NumberText number;

	for (int i = 0; i < shape->ncolumns; i++)
		row[i] = (Value){NULL, VALUE_NULL};
	take_match(writing, index, row);

	const Value *old = writing->found ? take_found(writing) : NULL;

	if (writing->found && !old && write->kind != WRITE_UPSERT)
		return true;
	writing->count++;
	if (write->kind == WRITE_DELETE)
		return add_tombstone(writing, old ? old : row, error);
	if (old)
		memcpy(row, old, (size_t) shape->ncolumns * sizeof(Value));
	else if (write->table->nkey == 0)
	{
		number = text_of_number((int64_t) ++writing->house->version);
		row[table_index(shape, shape->key[0])] = value_of_text(number.text);
	}
	for (int i = 0; i < write->ncolumns; i++)
		row[writing->indexes[write->columns[i]]] = write->rows[index][write->columns[i]];
	return (!old || !moves(shape, old, row) || add_tombstone(writing, old, error)) &&
		   clickhouse_add_line(writing->house, writing->table, writing->version.text, false, row,
							   error);
}

static size_t
count_bytes(const ClickHouseLines *lines)
{
	return lines->filed + lines->last.length;
}

static bool
write_rows(Writing *writing, bool reads, Error *error)
{
	ClickHouseLines *lines = writing->table->lines;
	size_t nrows = writing->write->nrows;
	size_t slice = reads ? FIRST_SLICE_ROWS : nrows;

	for (size_t at = 0; at < nrows;)
	{
		size_t end = nrows - at < slice ? nrows : at + slice;
		size_t start = count_bytes(lines);

		if (reads && !find_stored_rows(writing, at, end - at, error))
			return false;
		for (; at < end; at++)
			if (!write_row(writing, at, error) ||
				(lines->last.length >= 2 * CLICKHOUSE_CHUNK_BYTES &&
				 !clickhouse_lines_file(lines, error)))
				return false;

		size_t fitting = 1 + CLICKHOUSE_CHUNK_BYTES / (1 + (count_bytes(lines) - start) / slice);

		slice = fitting < SLICE_GROWTH * slice ? fitting : SLICE_GROWTH * slice;
	}
	return true;
}

/* Unless it is asked for their number, it takes it that the rows to replace are there. */
bool
clickhouse_write(Target *target, const Write *write, size_t *found, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;
	ClickHouseTable *table = clickhouse_table_bind(house, write->table, error);

	if (table == NULL || !clickhouse_table_prepare(house, table, error))
		return false;

	SCOPED Writing *writing = NEW(house, Writing);
	size_t start = count_bytes(table->lines);

	*writing = (Writing){house,
						 table,
						 write,
						 clickhouse_table_indexes(writing, table, write->table),
						 .space = buffer_make(writing),
						 .row = NEW_ARRAY(writing, Value, table->shape->ncolumns)};
	writing->tombstone_version = text_of_number((int64_t) clickhouse_next_version(house));
	writing->version = text_of_number((int64_t) clickhouse_next_version(house));
	if (!check_shape(writing, error) ||
		!write_rows(writing, (found && write->kind != WRITE_INSERT) || needs_stored_rows(writing),
					error))
		return false;
	if (found)
		*found = writing->count;
	house->transaction->has_missed |= write->must_find && writing->count < write->nrows;
	house->transaction->bytes += count_bytes(table->lines) - start;
	target->is_full |= house->transaction->bytes >= CLICKHOUSE_CHUNK_BYTES;
	return true;
}

bool
clickhouse_await(Target *target, bool *missed, Error *error)
{
	ClickHouseTransaction *transaction = ((ClickHouse *) target)->transaction;

	(void) error;
	*missed = transaction->has_missed;
	transaction->has_missed = false;
	return true;
}
