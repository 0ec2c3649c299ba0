/* The ClickHouse driver: reading rows, from the server and from the lines that have yet to commit.
 */
#include "drivers/clickhouse/clickhouse.h"
#include "model/value/copy_text.h"
#include "model/value/fit.h"
#include "target/key_page.h"

/* Before a line's values come its version, and whether it is a tombstone. */
#define HIDDEN_FIELDS 2

typedef struct Decoding
{
	const TargetTable *table;
	const Type *types;
	void *ctx; /* lasts for one row */
	RowVisitor visit;
	void *argument;
} Decoding;

/* Where the last line for a key is. */
typedef struct Line
{
	size_t offset;
	size_t length;
} Line;

typedef struct Search
{
	ClickHouseTable *table;
	const Lookup *lookup;
	int *key;		/* indexes */
	KeyMap *wanted; /* the lookup's rows, by their match columns */
	Buffer space;
	RowVisitor visit;
	void *argument;

	/* For one line at a time. */
	Buffer line;
	Value *fields;
	void *row_context;
} Search;

/* Hands on rows of a shape as rows of the table that the engine knows. */
typedef struct Projection
{
	int *indexes;
	int count;
	Value *row;
	RowVisitor visit;
	void *argument;
} Projection;

static bool
decode_row(void *argument, Value *fields, Error *error)
{
	const Decoding *decoding = argument;

	talloc_free_children(decoding->ctx);
	clickhouse_decode(decoding->ctx, decoding->table, decoding->types, fields);
	return decoding->visit(decoding->argument, fields, error);
}

static bool
scan_where(Target *target, const TargetTable *table, const char *clauses, RowVisitor visit,
		   void *argument, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &clickhouse_dialect);
	Decoding decoding = {table, clickhouse_list_types(sql, table), memory_context(sql), visit,
						 argument};

	return clickhouse_query(
		((ClickHouse *) target)->link,
		sql_format(sql, "SELECT %s FROM %s FINAL%s", clickhouse_sql_names(sql, table),
				   clickhouse_sql_stored(sql, table->name), clauses),
		table->ncolumns > 0 ? table->ncolumns : 1, decode_row, &decoding, error);
}

bool
clickhouse_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
				Error *error)
{
	return clickhouse_commit_await((ClickHouse *) target, error) &&
		   scan_where(target, table, "", visit, argument, error);
}

bool
clickhouse_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					 void *argument, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);
	const Type *types = clickhouse_list_types(page, page->keys);
	ClickHouseTable *stored = clickhouse_table_bind(house, table, error);
	int ordered = 0;

	/* NaN is neither before nor after any place. */
	while (ordered < table->nkey && !semantic_is_float(types[ordered].semantic))
		ordered++;
	return stored && clickhouse_table_prepare(house, stored, error) &&
		   key_page_read(page, target, &clickhouse_dialect, ordered, scan_where, error);
}

Value
clickhouse_row_key(Buffer *space, const ClickHouseTable *table, const int *columns, int count,
				   const Value *row)
{
	/* Of two rows that differ only in the sign of a zero, a delete means one. */
	AddForm add_form = clickhouse_shape_is_keyless(table->shape) ? fit_stored : fit_canonical;

	space->length = 0;
	for (int i = 0; i < count; i++)
	{
		size_t start = space->length;

		if (row[columns[i]].length >= 0)
			add_form(space, row[columns[i]], &table->types[columns[i]]);

		int32_t length =
			row[columns[i]].length < 0 ? VALUE_NULL : (int32_t) (space->length - start);

		buffer_add(space, &length, sizeof(length));
	}
	return (Value){buffer_text(space), (int32_t) space->length};
}

/* Each value of the copy ends in a NUL. */
Value *
clickhouse_row_copy(const void *ctx, const Value *row, int count)
{
	size_t size = (size_t) count * sizeof(Value);

	for (int i = 0; i < count; i++)
		size += row[i].length >= 0 ? (size_t) row[i].length + 1 : 0;

	Value *copy = memory_check(talloc_zero_size(ctx, size));
	char *data = (char *) (copy + count);

	for (int i = 0; i < count; i++)
	{
		copy[i] = (Value){row[i].length >= 0 ? data : NULL, row[i].length};
		if (row[i].length > 0)
			memcpy(data, row[i].data, (size_t) row[i].length);
		data += row[i].length >= 0 ? row[i].length + 1 : 0;
	}
	return copy;
}

static Value
key_of(Search *search, const Value *row)
{
	return clickhouse_row_key(&search->space, search->table, search->key,
							  search->table->shape->nkey, row);
}

static Value
match_of(Search *search, const Value *row)
{
	return clickhouse_row_key(&search->space, search->table, search->lookup->match,
							  search->lookup->nmatch, row);
}

/* The values of the line that the search holds, each of which ends in a NUL; or NULL. */
static Value *
parse_line(Search *search, Error *error)
{
	const ClickHouseTable *table = search->table;
	Value *row = search->fields + HIDDEN_FIELDS;

	talloc_free_children(search->row_context);
	if (!copy_text_parse(search->line.data, search->line.length, search->fields,
						 HIDDEN_FIELDS + table->shape->ncolumns, error))
		return NULL;
	clickhouse_decode(search->row_context, table->shape, table->types, row);
	return clickhouse_row_copy(search->row_context, row, table->shape->ncolumns);
}

/* This waits until rows are looked for, which most transactions never do. */
static bool
index_chunk(void *argument, Value chunk, Error *error)
{
	Search *search = argument;
	ClickHouseTable *table = search->table;

	for (const char *at = chunk.data, *end = at + chunk.length; at < end;)
	{
		const char *next = (const char *) memchr(at, '\n', (size_t) (end - at)) + 1;
		Line line = {table->indexed, (size_t) (next - at)};
		bool has_names = *at == CLICKHOUSE_VERSION[0];

		search->line.length = 0;
		buffer_add(&search->line, at, line.length);
		table->indexed += line.length;
		at = next;
		if (has_names)
			continue;

		const Value *row = parse_line(search, error);

		if (row == NULL)
			return false;

		KeyEntry *entry = key_map_add(table->latest, key_of(search, row));

		TALLOC_FREE(entry->data);
		if (value_is(search->fields[1], "0"))
			entry->data = memory_check(talloc_memdup(entry, &line, sizeof(line)));
	}
	return true;
}

static bool
visit_pending(Search *search, const Line *line, Error *error)
{
	const Lookup *lookup = search->lookup;
	TargetTable *shape = search->table->shape;
	Value *row;

	if (line == NULL)
		return true;
	if (!clickhouse_lines_read(search->table->lines, line->offset, line->length, &search->line,
							   error) ||
		(row = parse_line(search, error)) == NULL)
		return false;
	for (int i = 0; i < lookup->nbounds; i++)
		if (!step_bound_includes(&(Step){.before = shape}, &lookup->bounds[i],
								 row[table_index(shape, lookup->bounds[i].column_id)]))
			return true;
	return !key_map_find(search->wanted, match_of(search, row)) ||
		   search->visit(search->argument, row, error);
}

static bool
visit_stored(void *argument, Value *row, Error *error)
{
	Search *search = argument;

	return key_map_find(search->table->latest, key_of(search, row)) != NULL ||
		   search->visit(search->argument, row, error);
}

static bool
add_wanted(Buffer *lines, ClickHouse *house, const Search *search, const TargetTable *matched,
		   const Value *row, Error *error)
{
	buffer_add_byte(lines, '0');
	for (int i = 0; i < matched->ncolumns; i++)
	{
		int index = search->lookup->match[i];

		buffer_add_byte(lines, '\t');
		if (!clickhouse_encode(lines, house->flaws, &matched->columns[i],
							   &search->table->types[index], row[index], error))
			return false;
	}
	buffer_add_byte(lines, '\n');
	return true;
}

/* A row that is looked for by its whole key needs no query if this transaction has written it. */
static bool
search_rows(ClickHouse *house, Search *search, Error *error)
{
	const Lookup *lookup = search->lookup;
	const TargetTable *shape = search->table->shape;
	bool is_by_key = lookup->nmatch == shape->nkey &&
					 memcmp(lookup->match, search->key, (size_t) shape->nkey * sizeof(int)) == 0;
	TargetTable *matched = table_new(search, NULL, NULL);
	Sql *sql = sql_new(search, &clickhouse_dialect);
	Buffer lines = buffer_make(search);

	for (int i = 0; i < lookup->nmatch; i++)
		table_add(matched, &shape->columns[lookup->match[i]])->not_null = false;
	for (size_t i = 0; i < lookup->nrows; i++)
	{
		Value match = match_of(search, lookup->rows[i]);
		const KeyEntry *pending = is_by_key ? key_map_find(search->table->latest, match) : NULL;

		if (key_map_find(search->wanted, match))
			continue;
		key_map_add(search->wanted, match);
		if (!(pending ? visit_pending(search, pending->data, error)
					  : add_wanted(&lines, house, search, matched, lookup->rows[i], error)))
			return false;
	}
	for (const KeyEntry *entry = search->table->latest->first; entry && !is_by_key;
		 entry = entry->hh.next)
		if (!visit_pending(search, entry->data, error))
			return false;
	if (lines.length == 0)
		return true;
	sql_add(sql, " WHERE %s", sql_in_bounds(sql, shape, lookup->bounds, lookup->nbounds));
	if (lookup->nmatch > 0)
		sql_add(sql, " AND (%s) IN (%s)", clickhouse_sql_names(sql, matched),
				clickhouse_sql_lines(sql, matched, &lines));
	return scan_where(&house->target, shape, sql_end(sql)->sql, visit_stored, search, error);
}

bool
clickhouse_find_rows(ClickHouse *house, ClickHouseTable *table, const Lookup *lookup,
					 RowVisitor visit, void *argument, Error *error)
{
	SCOPED Search *search = NEW(house, Search);

	*search = (Search){table,
					   lookup,
					   table_key_indexes(search, table->shape),
					   key_map_new(search),
					   buffer_make(search),
					   visit,
					   argument};
	search->line = buffer_make(search);
	search->fields = NEW_ARRAY(search, Value, HIDDEN_FIELDS + table->shape->ncolumns);
	search->row_context = memory_context(search);
	table->latest = table->latest ? table->latest : key_map_new(table);
	return clickhouse_lines_each(table->lines, table->indexed, index_chunk, search, error) &&
		   search_rows(house, search, error);
}

static bool
project_row(void *argument, Value *row, Error *error)
{
	const Projection *projection = argument;

	for (int i = 0; i < projection->count; i++)
		projection->row[i] = row[projection->indexes[i]];
	return projection->visit(projection->argument, projection->row, error);
}

bool
clickhouse_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
				   Error *error)
{
	ClickHouse *house = (ClickHouse *) target;
	const TargetTable *mapped = lookup->table;
	ClickHouseTable *table = clickhouse_table_bind(house, mapped, error);

	if (table == NULL)
		return false;

	SCOPED void *ctx = memory_context(house);
	int *indexes = clickhouse_table_indexes(ctx, table, mapped);
	int *match = NEW_ARRAY(ctx, int, lookup->nmatch);
	Bound *bounds = NEW_ARRAY(ctx, Bound, lookup->nbounds);
	const Value **rows = NEW_ARRAY(ctx, const Value *, lookup->nrows);

	for (int i = 0; i < lookup->nmatch; i++)
		match[i] = indexes[lookup->match[i]];
	for (int i = 0; i < lookup->nbounds; i++)
	{
		bounds[i] = lookup->bounds[i];
		bounds[i].column_id =
			table->shape->columns[indexes[table_index(mapped, bounds[i].column_id)]].id;
	}
	for (size_t i = 0; i < lookup->nrows; i++)
	{
		Value *row = NEW_ARRAY(ctx, Value, table->shape->ncolumns);

		for (int m = 0; m < lookup->nmatch; m++)
			row[match[m]] = lookup->rows[i][lookup->match[m]];
		rows[i] = row;
	}
	return clickhouse_find_rows(house, table,
								&(Lookup){table->shape, match, lookup->nmatch, rows, lookup->nrows,
										  bounds, lookup->nbounds},
								project_row,
								&(Projection){indexes, mapped->ncolumns,
											  NEW_ARRAY(ctx, Value, mapped->ncolumns), visit,
											  argument},
								error);
}
