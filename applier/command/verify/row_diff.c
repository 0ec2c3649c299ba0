#include "command/verify/row_diff.h"

#include <errno.h>
#include <uthash.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/format/digest.h"
#include "base/os/scratch_file.h"

/* Rows are partitioned by one digit of their key's digest, until a partition fits in memory. */
#define PARTITIONS 16
#define PARTITION_BYTES ((size_t) 32 * 1024 * 1024)
#define KEY_DIGITS 32
#define CONTENT_DIGITS 16

typedef struct Identity
{
	int32_t table;
	char key[KEY_DIGITS];
} Identity;

/* One row in a partition's file, where its label follows it. */
typedef struct Entry
{
	Identity identity;
	char content[CONTENT_DIGITS];
	uint16_t side;
	uint16_t label_length;
} Entry;

struct RowDiff
{
	int depth;
	FILE *files[PARTITIONS];
	size_t counts[PARTITIONS];
	size_t bytes[PARTITIONS]; /* the most memory that summing each would take */
};

typedef struct Sum
{
	Entry first;
	int64_t surplus; /* source rows less target rows */
	bool differs;
	bool in_flight;
	UT_hash_handle hh;
	char label[];
} Sum;

static int
row_diff_free(RowDiff *row_diff)
{
	for (int i = 0; i < PARTITIONS; i++)
		if (row_diff->files[i])
			fclose(row_diff->files[i]);
	return 0;
}

RowDiff *
row_diff_new(const void *ctx)
{
	RowDiff *row_diff = NEW(ctx, RowDiff);

	talloc_set_destructor(row_diff, row_diff_free);
	return row_diff;
}

static bool
add_entry(RowDiff *row_diff, const Entry *entry, const char *label, Error *error)
{
	char digit = entry->identity.key[row_diff->depth];
	int part = digit <= '9' ? digit - '0' : digit - 'a' + 10;

	if (!row_diff->files[part] && !(row_diff->files[part] = scratch_file_open(error)))
		return false;
	row_diff->counts[part]++;
	row_diff->bytes[part] += sizeof(Sum) + entry->label_length;
	return (fwrite(entry, sizeof(Entry), 1, row_diff->files[part]) == 1 &&
			fwrite(label, 1, entry->label_length, row_diff->files[part]) == entry->label_length) ||
		   scratch_file_fail(error);
}

bool
row_diff_add(RowDiff *row_diff, const RowDiffRow *row, Error *error)
{
	Entry entry = {.identity.table = row->table,
				   .side = row->side,
				   .label_length = strnlen(row->label, UINT16_MAX)};

	memcpy(entry.identity.key, digest_of(row->key->data, row->key->length).hex, KEY_DIGITS);
	if (row->content)
		memcpy(entry.content, digest_of(row->content->data, row->content->length).hex,
			   CONTENT_DIGITS);
	return add_entry(row_diff, &entry, row->label, error);
}

static bool
read_entry(FILE *file, Entry *entry, char *label, Error *error)
{
	errno = EIO;
	return clock_check_stop(error) &&
		   ((fread(entry, sizeof(Entry), 1, file) == 1 &&
			 fread(label, 1, entry->label_length, file) == entry->label_length) ||
			scratch_file_fail(error));
}

static void
add_to_sum(Sum **sums, Arena *arena, const Entry *entry, const char *label)
{
	Sum *sum;

	HASH_FIND(hh, *sums, &entry->identity, sizeof(Identity), sum);
	if (sum == NULL)
	{
		sum = arena_alloc(arena, sizeof(Sum) + entry->label_length + 1);
		*sum = (Sum){.first = *entry};
		*(char *) mempcpy(sum->label, label, entry->label_length) = '\0';
		HASH_ADD(hh, *sums, first.identity, sizeof(Identity), sum);
	}
	sum->surplus += (entry->side == SIDE_SOURCE) - (entry->side == SIDE_TARGET);
	sum->differs |= memcmp(sum->first.content, entry->content, CONTENT_DIGITS) != 0;
	sum->in_flight |= entry->side == SIDE_IN_FLIGHT;
}

static void
report(const Sum *sum, FindingVisitor visit, void *argument)
{
	int table = sum->first.identity.table;

	if (sum->in_flight)
		visit(argument, table, FINDING_IN_FLIGHT, sum->label, 1);
	else if (sum->surplus != 0)
		visit(argument, table, sum->surplus > 0 ? FINDING_MISSING : FINDING_EXTRA, sum->label,
			  sum->surplus > 0 ? sum->surplus : -sum->surplus);
	else if (sum->differs)
		visit(argument, table, FINDING_DIFFERENT, sum->label, 1);
}

static bool
finish_partition(RowDiff *row_diff, int part, FindingVisitor visit, void *argument, Error *error)
{
	/* A partition that is still large at this depth repeats a few keys, whose sums are small. */
	bool is_large = row_diff->bytes[part] > PARTITION_BYTES && row_diff->depth < KEY_DIGITS / 4;
	RowDiff *finer = row_diff_new(row_diff);
	Arena *arena = arena_new(finer);
	char *label = NEW_ARRAY(finer, char, UINT16_MAX);
	bool ok = fseek(row_diff->files[part], 0, SEEK_SET) == 0 || scratch_file_fail(error);
	Sum *sums = NULL;
	Entry entry;

	finer->depth = row_diff->depth + 1;
	for (size_t i = 0; ok && i < row_diff->counts[part]; i++)
	{
		ok = read_entry(row_diff->files[part], &entry, label, error) &&
			 (!is_large || add_entry(finer, &entry, label, error));
		if (ok && !is_large)
			add_to_sum(&sums, arena, &entry, label);
	}
	for (const Sum *sum = sums; sum && ok; sum = sum->hh.next)
		report(sum, visit, argument);
	HASH_CLEAR(hh, sums);
	fclose(row_diff->files[part]);
	row_diff->files[part] = NULL;
	ok = ok && row_diff_finish(finer, visit, argument, error);
	talloc_free(finer);
	return ok;
}

bool
row_diff_finish(RowDiff *row_diff, FindingVisitor visit, void *argument, Error *error)
{
	for (int part = 0; part < PARTITIONS; part++)
		if (row_diff->files[part] && !finish_partition(row_diff, part, visit, argument, error))
			return false;
	return true;
}
