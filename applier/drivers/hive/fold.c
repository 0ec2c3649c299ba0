/*
 * The Hive driver: from lines to rows. Rows are gathered in memory until that is full. From then on
 * lines go to scratch files by a hash of their row, and each of those is folded by itself.
 */
#include <stdlib.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/os/scratch_file.h"
#include "drivers/hive/lines.h"

#define PART_BITS 6
#define PARTS (1 << PART_BITS)
#define MAX_DEPTH 4 /* uthash has bits for no more */

typedef struct Entry
{
	UT_hash_handle hh;
	size_t length;
	char text[]; /* one line that says all about the row */
} Entry;

struct HiveFold
{
	int nfields;
	size_t memory;
	bool is_unique;
	int depth;
	Entry *entries;
	size_t bytes;
	FILE *parts[PARTS]; /* all or none */
	Buffer text;
	Value *fields;
};

static void
forget(HiveFold *fold, Entry *entry)
{
	fold->bytes -= sizeof(Entry) + entry->length;
	HASH_DEL(fold->entries, entry);
	free(entry);
}

static void
forget_all(HiveFold *fold)
{
	Entry *entry = fold->entries;

	HASH_CLEAR(hh, fold->entries);
	for (Entry *next; entry; entry = next)
	{
		next = entry->hh.next;
		free(entry);
	}
}

static int
close_fold(HiveFold *fold)
{
	forget_all(fold);
	for (int i = 0; i < PARTS && fold->parts[i]; i++)
		fclose(fold->parts[i]);
	return 0;
}

HiveFold *
hive_fold_new(const void *ctx, int nfields, size_t memory, bool is_unique)
{
	HiveFold *fold = NEW(ctx, HiveFold);

	*fold = (HiveFold){nfields, memory, is_unique, .text = buffer_make(fold)};
	fold->fields = NEW_ARRAY(fold, Value, nfields);
	talloc_set_destructor(fold, close_fold);
	return fold;
}

/* Of text that we have printed ourselves. */
static HiveLine
line_of(const char *text, size_t length, Value *fields, int nfields)
{
	HiveLine line = {.fields = fields, .nfields = nfields};

	hive_line_parse(text, length, &line);
	return line;
}

/* By the high bits, since the hash table goes by the low. */
static bool
spill(HiveFold *fold, Value row, const char *text, size_t length, Error *error)
{
	unsigned hash;

	HASH_VALUE(row.data, (unsigned) row.length, hash);

	FILE *part = fold->parts[(hash >> (32 - PART_BITS * (fold->depth + 1))) % PARTS];

	return fwrite(text, 1, length, part) == length || scratch_file_fail(error);
}

static bool
start_spilling(HiveFold *fold, Error *error)
{
	for (int i = 0; i < PARTS; i++)
		if ((fold->parts[i] = scratch_file_open(error)) == NULL)
			return false;
	for (const Entry *entry = fold->entries; entry; entry = entry->hh.next)
		if (!spill(fold, (Value){entry->hh.key, (int32_t) entry->hh.keylen}, entry->text,
				   entry->length, error))
			return false;
	forget_all(fold);
	return true;
}

/* Prints the row as the line leaves it. */
static void
merge(HiveFold *fold, const Entry *old, const HiveLine *line)
{
	if (old)
		line_of(old->text, old->length, fold->fields, fold->nfields);
	for (int i = 0; i < fold->nfields; i++)
		if (!value_is(line->fields[i], HIVE_UNCHANGED))
			fold->fields[i] = line->fields[i];
		else if (old == NULL)
			fold->fields[i] = value_of_text(HIVE_NULL);
	hive_line_print(&fold->text,
					&(HiveLine){line->serial, HIVE_PUT, line->row, fold->fields, fold->nfields});
}

bool
hive_fold_add(HiveFold *fold, const HiveLine *line, Error *error)
{
	Entry *entry;

	buffer_clear(&fold->text);
	if (fold->parts[0])
	{
		hive_line_print(&fold->text, line);
		return spill(fold, line->row, fold->text.data, fold->text.length, error);
	}
	HASH_FIND(hh, fold->entries, line->row.data, (unsigned) line->row.length, entry);
	if (entry && fold->is_unique)
		return error_set(error, ERROR_REJECTED, "two rows would have the same key");

	bool exists = line->kind == HIVE_PUT || (line->kind == HIVE_AMEND && entry);

	if (exists)
		merge(fold, entry, line);
	if (entry)
		forget(fold, entry);
	if (!exists)
		return true;
	entry = memory_check(malloc(sizeof(Entry) + fold->text.length));
	entry->length = fold->text.length;
	memcpy(entry->text, fold->text.data, entry->length);
	HASH_ADD_KEYPTR(hh, fold->entries, entry->text + HIVE_SERIAL_DIGITS + strlen("\tP\t"),
					(unsigned) line->row.length, entry);
	fold->bytes += sizeof(Entry) + entry->length;
	return fold->bytes <= fold->memory || fold->depth == MAX_DEPTH || start_spilling(fold, error);
}

static bool
finish_part(HiveFold *fold, FILE *part, HiveRowVisitor visit, void *argument, Error *error)
{
	SCOPED HiveFold *inner = hive_fold_new(fold, fold->nfields, fold->memory, fold->is_unique);
	char *text = NULL;
	size_t size = 0;
	bool ok = fseek(part, 0, SEEK_SET) == 0 || scratch_file_fail(error);

	inner->depth = fold->depth + 1;
	for (ssize_t length; ok && (length = getline(&text, &size, part)) > 0;)
	{
		HiveLine line = line_of(text, (size_t) length, fold->fields, fold->nfields);

		ok = hive_fold_add(inner, &line, error);
	}
	free(text);
	return ok && (feof(part) || scratch_file_fail(error)) &&
		   hive_fold_finish(inner, visit, argument, error);
}

bool
hive_fold_finish(HiveFold *fold, HiveRowVisitor visit, void *argument, Error *error)
{
	for (const Entry *entry = fold->entries; entry; entry = entry->hh.next)
	{
		HiveLine row = line_of(entry->text, entry->length, fold->fields, fold->nfields);

		if (!visit(argument, &row, error))
			return false;
	}
	for (int i = 0; i < PARTS && fold->parts[i]; i++)
		if (!clock_check_stop(error) || !finish_part(fold, fold->parts[i], visit, argument, error))
			return false;
	return true;
}
