/*
 * The ClickHouse driver: a change that ALTER cannot make, or not safely. The current rows go into a
 * new table, which then takes the old one's place.
 */
#include "base/failpoint.h"
#include "drivers/clickhouse/clickhouse.h"
#include "model/value/fit.h"

#define DROP "DROP TABLE IF EXISTS %N SYNC"
#define EXCHANGE "EXCHANGE TABLES %N AND %s"

/* For values that are converted here, since the server would wrap or respell them. */
typedef struct Conversion
{
	ClickHouse *house;
	const char *spare;
	TargetTable *read; /* the new shape, with the types that the values come in */
	Type *types;
	ClickHouseTable table;
	NumberText version;
	void *ctx; /* lasts for one row */
} Conversion;

bool
clickhouse_widens(const TargetColumn *from, const TargetColumn *to)
{
	Type a = clickhouse_parse_type(from->type);
	Type b = clickhouse_parse_type(to->type);

	if (semantic_is_integer(a.semantic))
		return b.semantic == SEMANTIC_TEXT ||
			   (semantic_is_integer(b.semantic) && b.semantic >= a.semantic);
	return a.semantic == b.semantic && type_has_room(&a, &b);
}

static const char *
relabelled(const Sql *sql, const Step *step, const TargetColumn *column)
{
	Sql *choice = sql_new(sql, sql->dialect);

	sql_add(choice, "CASE");
	for (int i = 0; i < step->from.count; i++)
		sql_add(choice, " WHEN %N = %V THEN %V", column->name, column, step->from.items[i], column,
				step->to.items[i]);
	return sql_finish(choice, " ELSE %N END", column->name)->sql;
}

const char *
clickhouse_new_value(const Sql *sql, const ClickHouseChange *change, const TargetColumn *column)
{
	const Step *step = change->step;

	if (step->kind == STEP_RELABEL)
		return column->id == step->column_id ? relabelled(sql, step, column) : NULL;
	if (step->kind == STEP_ALTER)
		return column->fill || column->cleared ? sql_format(sql, "%V", column, column->fill) : NULL;

	const TargetColumn *set = table_find(step->after, column->id);

	if (set == NULL)
		return NULL;

	const TargetColumn *from = set->fill_from ? table_find(change->from, set->fill_from) : NULL;

	return sql_format(sql, "if(%s, %s, %N)",
					  sql_in_bounds(sql, change->from, step->bounds, step->nbounds),
					  from ? sql_format(sql, "ifNull(%N, %N)", column->name, from->name)
						   : sql_format(sql, "%V", column, set->fill),
					  column->name);
}

/* The column whose values go into that one as they are; or NULL. */
static const TargetColumn *
origin_of(const Sql *sql, const ClickHouseChange *change, const TargetColumn *column)
{
	return clickhouse_new_value(sql, change, column) ? NULL : table_find(change->from, column->id);
}

/* The new table's values, each in the new type unless it has to be converted here. */
static const char *
select_values(const Sql *sql, const ClickHouseChange *change)
{
	TextList values = {0};

	for (int i = 0; i < change->to->ncolumns; i++)
	{
		const TargetColumn *column = &change->to->columns[i];
		const TargetColumn *was = origin_of(sql, change, column);
		const char *value =
			was ? sql_name(sql, was->name) : clickhouse_new_value(sql, change, column);

		if (value == NULL)
			value = text_equal(column->name, CLICKHOUSE_ROW) ? "rowNumberInAllBlocks()" : "NULL";
		if (!was || clickhouse_widens(was, column))
			value = sql_format(sql, "CAST(%s AS %s)", value, clickhouse_declare_type(sql, column));
		text_list_add(sql, &values, value);
	}
	return sql_format(sql, "%s FROM %s FINAL", text_list_join(sql, &values, ", "),
					  clickhouse_sql_stored(sql, change->from->name));
}

static const char *
copy_statement(const Sql *sql, const ClickHouseChange *change, const char *spare)
{
	return sql_format(sql, "INSERT INTO %N SELECT " CLICKHOUSE_VERSION ", 0, %s", spare,
					  select_values(sql, change));
}

void
clickhouse_sql_rebuild(Sql *sql, const ClickHouseChange *change)
{
	const char *spare = "driftline_new";

	clickhouse_sql_create(sql, spare, change->to);
	sql_finish(sql, "%s", copy_statement(sql, change, spare));
	sql_finish(sql, EXCHANGE, spare, clickhouse_sql_stored(sql, change->from->name));
	sql_finish(sql, DROP, spare);
}

static bool
flush(Conversion *conversion, Error *error)
{
	Buffer *lines = &conversion->table.lines->last;
	bool ok = lines->length == 0 ||
			  clickhouse_insert_lines(conversion->house, conversion->spare,
									  (Value){lines->data, (int32_t) lines->length}, error);

	lines->length = 0;
	return ok;
}

static bool
convert_row(void *argument, Value *row, Error *error)
{
	Conversion *conversion = argument;
	ClickHouseTable *table = &conversion->table;

	talloc_free_children(conversion->ctx);
	clickhouse_decode(conversion->ctx, conversion->read, conversion->types, row);
	for (int i = 0; i < table->shape->ncolumns; i++)
	{
		const char *why = fit_value(&row[i], conversion->types[i].semantic, &table->types[i]);

		if (why)
			return fit_reject(&table->shape->columns[i], why, error);
	}
	return clickhouse_add_line(conversion->house, table, conversion->version.text, false, row,
							   error) &&
		   (table->lines->last.length < CLICKHOUSE_CHUNK_BYTES || flush(conversion, error));
}

static bool
copy_rows(ClickHouse *house, Sql *sql, const ClickHouseChange *change, const char *spare,
		  Error *error)
{
	Conversion conversion = {house, spare, table_copy(sql, change->to), .ctx = memory_context(sql)};
	bool converts = false;

	for (int i = 0; i < change->to->ncolumns; i++)
	{
		const TargetColumn *was = origin_of(sql, change, &change->to->columns[i]);

		if (was && !clickhouse_widens(was, &change->to->columns[i]))
		{
			conversion.read->columns[i] = *was;
			converts = true;
		}
	}
	if (!converts)
		return clickhouse_command(house->link, copy_statement(sql, change, spare), error);
	conversion.types = clickhouse_list_types(sql, conversion.read);
	conversion.version = text_of_number((int64_t) clickhouse_next_version(house));
	conversion.table = (ClickHouseTable){table_copy(sql, change->to),
										 .types = clickhouse_list_types(sql, change->to),
										 .lines = clickhouse_lines_new(sql)};
	return clickhouse_query(house->link, sql_format(sql, "SELECT %s", select_values(sql, change)),
							change->to->ncolumns, convert_row, &conversion, error) &&
		   flush(&conversion, error);
}

/* Of two rows that have come to have one key, the new table would keep either, or show both. */
static bool
check_rows(ClickHouse *house, const Sql *sql, const ClickHouseChange *change, const char *spare,
		   Error *error)
{
	const char *keys = clickhouse_shape_moves_rows(change->to)
						   ? sql_format(sql, "(SELECT 1 FROM %N GROUP BY %K)", spare, change->to)
						   : sql_format(sql, "%N FINAL", spare);
	uint64_t is_same;

	return clickhouse_query_number(
			   house->link,
			   sql_format(sql, "SELECT (SELECT count() FROM %s) = (SELECT count() FROM %s FINAL)",
						  keys, clickhouse_sql_stored(sql, change->from->name)),
			   &is_same, error) &&
		   (is_same ||
			error_set(error, ERROR_REJECTED, "some of its rows would have the same key"));
}

static const char *
spare_name(const void *ctx, const ClickHouse *house)
{
	return text_format(ctx, "driftline_new_%s", house->target.pipeline);
}

bool
clickhouse_rebuild_discard(ClickHouse *house, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);

	return clickhouse_command(house->link, sql_format(sql, DROP, spare_name(sql, house)), error);
}

bool
clickhouse_rebuild(ClickHouse *house, const ClickHouseChange *change, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const char *spare = spare_name(sql, house);
	const char *stored = clickhouse_sql_stored(sql, change->from->name);
	Error later;

	clickhouse_sql_create(sql, spare, change->to);

	bool ok = clickhouse_rebuild_discard(house, error) &&
			  clickhouse_command(house->link, sql->statements[0].sql, error) &&
			  copy_rows(house, sql, change, spare, error) &&
			  check_rows(house, sql, change, spare, error);

	failpoint("mid-step");
	ok = ok && clickhouse_command(house->link, sql_format(sql, EXCHANGE, spare, stored), error);
	failpoint("mid-step");
	return (ok || error->kind == ERROR_REJECTED) &&
		   clickhouse_rebuild_discard(house, ok ? error : &later) && ok;
}
