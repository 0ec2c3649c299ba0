/*
 * The warehouse family: driftline's own tables. A document of the state is stored in parts, each
 * short enough to be a constant on any of the servers.
 */
#include <stdlib.h>

#include "base/format/digest.h"
#include "drivers/warehouse/warehouse.h"
#include "target/claim_token.h"

#define PART_BYTES 1000

enum
{
	PIPELINE,
	KEY,
	PART,
	VALUE,
	STATE_COLUMNS,
};

typedef struct Part
{
	const char *pipeline;
	const char *key;
	long number;
	const char *text;
} Part;

typedef struct Parts
{
	const char *prefix;
	Part *items;
	int count;
} Parts;

/* It has no key here, since rows are found by SQL of this file's. */
static TargetTable *
state_table(const Sql *sql)
{
	static const char *const columns[STATE_COLUMNS][2] = {{"pipeline", "varchar(64)"},
														  {"key", "varchar(120)"},
														  {"part", "integer"},
														  {"value", "varchar(1000)"}};
	const Vendor *vendor = warehouse_vendor(sql);
	TargetTable *table = table_own(sql, vendor->can->has_schemas, TABLE_STATE);

	for (int i = 0; i < STATE_COLUMNS; i++)
	{
		Type type = type_parse(columns[i][1]);
		const char *own = warehouse_map_type(table, vendor, type.semantic, &type);

		table_add(table,
				  &(TargetColumn){i + 1, columns[i][0],
								  own ? own : vendor->can->types[type.semantic], .not_null = true});
	}
	return table;
}

static const char *
with_key(const Warehouse *warehouse, const Sql *sql, const char *key)
{
	return sql_format(sql, "%N = %V AND %N = %V", "pipeline", NULL, warehouse->target.pipeline,
					  "key", NULL, key);
}

static bool
find_state(Warehouse *warehouse, const Sql *sql, Error *error)
{
	Layout layout;

	if (warehouse->has_state)
		return true;
	if (!warehouse_layout(warehouse, sql, state_table(sql), &layout, error))
		return false;
	warehouse->has_state = layout.table != NULL;
	return true;
}

bool
warehouse_make_state(Warehouse *warehouse, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	TargetTable *table = state_table(sql);
	bool has_schema;

	if (!find_state(warehouse, sql, error))
		return false;
	if (warehouse->has_state)
		return true;
	sql_add_create(sql, table, false,
				   sql_format(sql, "PRIMARY KEY (%N, %N, %N)", "pipeline", "key", "part"));
	if (warehouse_has_schema(warehouse, table, &has_schema, error) &&
		(has_schema || warehouse_run(warehouse, error, "CREATE SCHEMA %N", table->schema)) &&
		warehouse_query(warehouse, sql_end(sql)->sql, NULL, NULL, error))
		return true;

	/* Another pipeline may be doing the same. */
	Error later;

	if (error->kind == ERROR_REJECTED && warehouse_rollback(&warehouse->target, &later) &&
		find_state(warehouse, sql, &later) && warehouse->has_state)
		error->kind = ERROR_TRANSIENT;
	return error_wrap(error, "could not create driftline's state at the target");
}

/* Each has its own transaction. What the user may not drop, or what holds something else, stays. */
static bool
try_to_run(Warehouse *warehouse, const Sql *sql, Error *error)
{
	Target *target = &warehouse->target;
	bool ok = true;

	for (int i = 0; ok && i < sql->count; i++)
		ok = (warehouse_begin(target, false, error) &&
			  warehouse_query(warehouse, sql->statements[i].sql, NULL, NULL, error) &&
			  warehouse_commit(target, error)) ||
			 (error->kind == ERROR_REJECTED && warehouse_rollback(target, error));
	return ok;
}

bool
warehouse_drop_scratch(Warehouse *warehouse, Error *error)
{
	Target *target = &warehouse->target;
	SCOPED Sql *sql = warehouse_sql(warehouse);
	Digest digest = digest_of(target->pipeline, strlen(target->pipeline));
	const TargetTable *scratch = table_own(sql, warehouse->vendor->can->has_schemas,
										   text_format(sql, "scratch_%.12s", digest.hex));
	Layout layout;

	if (!warehouse_begin(target, false, error) ||
		!warehouse_layout(warehouse, sql, scratch, &layout, error) ||
		!warehouse_rollback(target, error))
		return false;
	if (layout.table)
		sql_drop_table(sql, scratch);
	return try_to_run(warehouse, sql, error);
}

bool
warehouse_leave(Target *target, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);
	const TargetTable *state = state_table(sql);
	bool is_shared;
	bool keeps_schema = true;

	if (!find_state(warehouse, sql, error))
		return false;
	if (!warehouse->has_state)
		return true;
	target->claim_token = NULL;
	sql_finish(sql, "DELETE FROM %T WHERE %s", state, with_key(warehouse, sql, CLAIM_TOKEN_KEY));
	if (!try_to_run(warehouse, sql, error) ||
		!warehouse_finds(
			warehouse,
			sql_about(sql, state, warehouse->vendor->spelling->first_row, "condition", "1 = 1"),
			&is_shared, error))
		return false;
	sql->count = 0;
	sql_drop_table(sql, state);

	/* An administrator may have made the schema for a user who could not make it again. */
	if (state->schema && !warehouse_has(warehouse, warehouse->vendor->dictionary->to_create_schema,
										state, &keeps_schema, error))
		return false;
	if (!keeps_schema)
		sql_finish(sql, "DROP SCHEMA %N", state->schema);
	return is_shared || try_to_run(warehouse, sql, error);
}

static bool
add_part(void *argument, Value *values, Error *error)
{
	Parts *parts = argument;

	(void) error;
	if (text_starts_with(values[0].data, parts->prefix) && !value_is(values[0], CLAIM_TOKEN_KEY))
		*APPEND(parts, parts->items, parts->count) =
			(Part){text_copy(parts, values[3].data), text_copy(parts, values[0].data),
				   strtol(values[1].data, NULL, 10), text_copy(parts, values[2].data)};
	return true;
}

/* The rows are sorted here, since the server's order would depend on its collation. */
static int
compare_parts(const void *left, const void *right)
{
	const Part *a = left;
	const Part *b = right;
	int order = strcmp(a->pipeline, b->pipeline);

	order = order != 0 ? order : strcmp(a->key, b->key);
	return order != 0 ? order : (a->number > b->number) - (a->number < b->number);
}

/* Visits this pipeline's documents by their keys, or those of all others by their pipelines. */
static bool
read_documents(Warehouse *warehouse, bool of_others, const char *prefix, StateVisitor visit,
			   void *argument, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	Parts *parts = NEW(sql, Parts);
	Buffer document = buffer_make(sql);

	parts->prefix = prefix;
	sql_add(sql, "SELECT %N, %N, %N, %N FROM %T WHERE %N %s %V AND %N LIKE %V", "key", "part",
			"value", "pipeline", state_table(sql), "pipeline", of_others ? "<>" : "=", NULL,
			warehouse->target.pipeline, "key", NULL, text_format(sql, "%s%%", prefix));

	bool ok = find_state(warehouse, sql, error) &&
			  (!warehouse->has_state ||
			   warehouse_query(warehouse, sql_end(sql)->sql, add_part, parts, error));

	if (parts->count > 0)
		qsort(parts->items, (size_t) parts->count, sizeof(Part), compare_parts);
	for (int i = 0; ok && i < parts->count; i++)
	{
		const Part *part = &parts->items[i];

		buffer_add_text(&document, part->text);
		if (i + 1 < parts->count && text_equal(part->key, part[1].key) &&
			text_equal(part->pipeline, part[1].pipeline))
			continue;
		ok = visit(argument, of_others ? part->pipeline : part->key, buffer_text(&document), error);
		buffer_clear(&document);
	}
	return ok;
}

bool
warehouse_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
					 Error *error)
{
	return read_documents((Warehouse *) target, false, prefix, visit, argument, error);
}

/* The lock is on every pipeline's token, which each of their commits has to update. */
bool
warehouse_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
						 Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);
	bool ok = !warehouse->in_transaction || !warehouse->has_state ||
			  warehouse_run(warehouse, error, "UPDATE %T SET %N = %N WHERE %N = %V",
							state_table(sql), "value", "value", "key", NULL, CLAIM_TOKEN_KEY);

	return ok && read_documents(warehouse, true, prefix, visit, argument, error);
}

static bool
insert_parts(Warehouse *warehouse, const Sql *sql, const char *key, const char *value, Error *error)
{
	const Value **rows = NULL;
	size_t count = 0;

	for (size_t left = strlen(value); left > 0;)
	{
		Value *row = NEW_ARRAY(sql, Value, STATE_COLUMNS);
		size_t length = left > PART_BYTES ? text_valid_length(value, PART_BYTES) : left;

		row[PIPELINE] = value_of_text(warehouse->target.pipeline);
		row[KEY] = value_of_text(key);
		row[PART] = value_of_text(text_format(sql, "%zu", count));
		row[VALUE] = (Value){value, (int32_t) length};
		*APPEND(sql, rows, count) = row;
		value += length;
		left -= length;
	}

	Write write = {WRITE_INSERT,  state_table(sql), (const int[]){PIPELINE, KEY, PART, VALUE},
				   STATE_COLUMNS, .rows = rows,		.nrows = count};

	return warehouse_write(&warehouse->target, &write, &count, error);
}

bool
warehouse_write_state(Target *target, const char *key, const char *value, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_run(warehouse, error, "DELETE FROM %T WHERE %s", state_table(sql),
						 with_key(warehouse, sql, key)) &&
		   (!value || insert_parts(warehouse, sql, key, value, error));
}

bool
warehouse_replace_state(Target *target, const char *key, const char *old, const char *value,
						bool *found, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	*found = true;
	if (strlen(old) > PART_BYTES || strlen(value) > PART_BYTES)
		return warehouse_write_state(target, key, value, error);

	SCOPED Sql *sql = warehouse_sql(warehouse);
	bool ok = warehouse_run(warehouse, error, "UPDATE %T SET %N = %V WHERE %s AND %N = %V",
							state_table(sql), "value", NULL, value, with_key(warehouse, sql, key),
							"value", NULL, old);

	*found = ok && warehouse->link->affected > 0;
	return ok;
}
