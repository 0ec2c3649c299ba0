#include "engine/write/log_writer.h"

#include "base/buffer.h"
#include "model/value/fit.h"

struct LogWriter
{
	Target *target;
	const Mapping *mapping;
	const TargetTable *table;
	RowMap *map;
	void *memo;
	Value *spare;  /* a source row */
	Value *before; /* an old row, which has to outlast the mapping of the new one */
	Buffer before_bytes;
};

LogWriter *
log_writer_new(const void *ctx, Target *target, const Mapping *mapping, const TargetTable *table,
			   RowMap *map)
{
	LogWriter *writer = NEW(ctx, LogWriter);

	*writer = (LogWriter){target, mapping, table, map};
	writer->spare = NEW_ARRAY(writer, Value, mapping->source->ncolumns);
	writer->before = NEW_ARRAY(writer, Value, table->ncolumns);
	writer->before_bytes = buffer_make(writer);
	return writer;
}

bool
log_writer_flush(LogWriter *writer, Error *error)
{
	return writer->target->driver->append(writer->target, NULL, error);
}

/* Whether the text is its value's only accepted spelling, so that equal keys have equal texts. */
static bool
is_plain_spelling(Value value, const Type *type)
{
	if (type->semantic == SEMANTIC_UUID)
		return true;
	if (type->semantic == SEMANTIC_DATE)
		return value.length == strlen("2024-01-31");
	if (!semantic_is_number(type->semantic) || value.length <= 0 || value_is(value, "-0"))
		return false;

	const char *start = value.data + (value.data[0] == '-');
	const char *end = value.data + value.length;
	const char *point = memchr(start, '.', (size_t) (end - start));
	const char *whole_end = point ? point : end;

	for (const char *at = start; at < end; at++)
		if (at != point && (*at < '0' || *at > '9'))
			return false;
	return whole_end > start && (*start != '0' || whole_end == start + 1) &&
		   (!point || end[-1] > '0');
}

/* A log cannot be searched for a key, so it takes only those that no other row can be given. */
static bool
check_key(const LogWriter *writer, const Value *source, const Value *row, Error *error)
{
	const Mapping *mapping = writer->mapping;

	if (row == NULL || !row_map_may_share_key(writer->map, row))
		return true;
	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		int id = mapping->bindings[i].id;

		if (!table_in_key(writer->table, id) || mapping->bindings[i].mask != MASK_NONE)
			continue;

		const TargetColumn *column = table_find(writer->table, id);
		Type type = writer->target->driver->capabilities->parse_type(column->type);
		Value value = row[table_index(writer->table, id)];

		if (value_equal(value, source[i]) &&
			(!fit_merges_spellings(column->holds, &type) || is_plain_spelling(value, &type)))
			continue;
		error_format(
			error, ERROR_REJECTED,
			"through the type rule for column \"%s\", this row could get the key of another row",
			column->name);
		return error_hint(error, "Have the rule send that type as text, with no replacements.");
	}
	return true;
}

/* Maps a row that is to be sent. */
static bool
map_new(const LogWriter *writer, const Value *source, Value **row, Error *error)
{
	return row_map_row(writer->map, source, row, error) && check_key(writer, source, *row, error);
}

static bool
append(LogWriter *writer, EntryKind kind, const Value *before, const Value *after, Error *error)
{
	const LogEntry entry = {kind,  writer->mapping->source, writer->table, before,
							after, &writer->memo,			writer};

	return writer->target->driver->append(writer->target, &entry, error);
}

/* A rewrite leaves alone what a strategy has made to differ. Those values may not even fit. */
static const Value *
without_diverged(const LogWriter *writer, const Value *source)
{
	const Mapping *mapping = writer->mapping;

	for (int i = 0; i < mapping->source->ncolumns; i++)
	{
		const TargetColumn *column = table_find(mapping->table, mapping->bindings[i].id);

		writer->spare[i] = column && column->diverged ? (Value){NULL, VALUE_ABSENT} : source[i];
	}
	return writer->spare;
}

static bool
append_new(LogWriter *writer, EntryKind kind, Refill refill, const Value *source, Error *error)
{
	Value *row;

	if (refill == REFILL_SKIP)
		return true;
	if (!map_new(writer, refill == REFILL_UPDATE ? without_diverged(writer, source) : source, &row,
				 error))
		return false;
	for (int i = 0; row && refill != REFILL_INSERT && i < writer->table->ncolumns; i++)
		if (writer->table->columns[i].origin == ORIGIN_KEPT)
			row[i].length = VALUE_ABSENT;
	return row == NULL || append(writer, kind, NULL, row, error);
}

bool
log_writer_load(LogWriter *writer, Refill refill, const Value *source, Error *error)
{
	return append_new(writer, ENTRY_COPY, refill, source, error);
}

static Value *
keep(LogWriter *writer, const Value *row)
{
	size_t total = 0;

	for (int i = 0; i < writer->table->ncolumns; i++)
		total += row[i].length > 0 ? (size_t) row[i].length : 0;
	buffer_clear(&writer->before_bytes);

	char *at = buffer_reserve(&writer->before_bytes, total);

	for (int i = 0; i < writer->table->ncolumns; i++)
	{
		writer->before[i] = (Value){at, row[i].length};
		if (row[i].length > 0)
			at = mempcpy(at, row[i].data, (size_t) row[i].length);
	}
	return writer->before;
}

static bool
has_whole_old(const Row *row)
{
	for (int i = 0; row->old && i < row->ncolumns; i++)
		if (row->old[i].length < VALUE_NULL)
			return false;
	return row->old != NULL;
}

/* A script can drop either row, and so make an update an insert, a delete or nothing. */
static bool
change_whole(LogWriter *writer, const Row *source, Error *error)
{
	Value *before;
	Value *after = NULL;

	if (!row_map_row(writer->map, source->old, &before, error))
		return false;
	if (before && source->new)
		before = keep(writer, before);
	if (source->new && !map_new(writer, source->new, &after, error))
		return false;
	if (before == NULL)
		return after == NULL || append(writer, ENTRY_INSERT, NULL, after, error);
	return append(writer, after ? ENTRY_UPDATE : ENTRY_DELETE, before, after, error);
}

static bool
change_by_key(LogWriter *writer, const Row *source, Error *error)
{
	Value *key = NULL;
	Value *after = NULL;
	bool moves = false;

	if (source->new && !map_new(writer, source->new, &after, error))
		return false;
	if ((source->old || !after) &&
		!row_map_key(writer->map, source->old ? source->old : source->new, &key, error))
		return false;
	if (after == NULL)
		return append(writer, ENTRY_DELETE, key, NULL, error);
	for (int i = 0; key && i < writer->table->ncolumns; i++)
		moves |= key[i].length != VALUE_ABSENT && !value_equal(key[i], after[i]);
	return append(writer, ENTRY_UPDATE, moves ? key : NULL, after, error);
}

static bool
remove_old_key(LogWriter *writer, const Row *source, Error *error)
{
	Value *key;

	if (source->old == NULL || writer->table->nkey == 0)
		return true;
	return row_map_key(writer->map, source->old, &key, error) &&
		   append(writer, ENTRY_DELETE, key, NULL, error);
}

bool
log_writer_change(LogWriter *writer, const Row *row, Error *error)
{
	Refill refill = writer->mapping->refill;

	if (row->use == ROW_REMOVE)
		return remove_old_key(writer, row, error);
	if (row->rewrite)
		return append_new(writer, refill == REFILL_UPDATE ? ENTRY_UPDATE : ENTRY_INSERT, refill,
						  row->new, error);
	if (row->type == RECORD_INSERT)
		return append_new(writer, ENTRY_INSERT, REFILL_INSERT, row->new, error);
	return has_whole_old(row) ? change_whole(writer, row, error)
							  : change_by_key(writer, row, error);
}
