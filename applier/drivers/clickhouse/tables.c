/* The ClickHouse driver: what the server has under a table's name. */
#include "drivers/clickhouse/clickhouse.h"
#include "drivers/obstacle.h"

/* A row for each of the two tables, and then one for each of their columns. */
#define DESCRIPTION                                                                           \
	"SELECT * FROM (SELECT name AS owner, toUInt64(0) AS place, engine, comment, "            \
	"toString(uuid) FROM system.tables WHERE database = currentDatabase() AND name IN $both " \
	"UNION ALL SELECT table, position, name, type, default_kind FROM system.columns "         \
	"WHERE database = currentDatabase() AND table IN $both) ORDER BY place"

typedef struct Describing
{
	ClickHouseTable *table;
	const char *name;
	const char *comment; /* of NAME$versions */
} Describing;

static void
note_table(Describing *describing, bool is_stored, const Value *fields)
{
	ClickHouseTable *table = describing->table;
	TargetTable *found = table_new(table, NULL, describing->name);

	if (is_stored)
	{
		table->shape = found;
		table->uuid = text_copy(table, fields[2].data);
		if (value_is(fields[0], "ReplacingMergeTree"))
			describing->comment = text_copy(table, fields[1].data);
		return;
	}
	table->named = found;
	table->is_view_ours =
		value_is(fields[0], "View") && value_is(fields[1], CLICKHOUSE_VIEW_COMMENT);
	found->is_no_table = value_ends_with(fields[0], "View") || value_is(fields[0], "Dictionary");
	found->obstacle = found->is_no_table ? "it is a view" : "driftline has not made it";
}

static bool
note_row(void *argument, Value *fields, Error *error)
{
	Describing *describing = argument;
	bool is_stored = !value_is(fields[0], describing->name);
	TargetTable *owner = is_stored ? describing->table->shape : describing->table->named;
	TargetColumn column = {.name = fields[2].data};

	(void) error;
	if (value_is(fields[1], "0"))
		note_table(describing, is_stored, fields + 2);

	/* The server fills a user's MATERIALIZED or ALIAS column by itself. */
	else if (owner && (fields[4].length == 0 || value_is(fields[4], "DEFAULT")) &&
			 !text_equal(column.name, CLICKHOUSE_VERSION) &&
			 !text_equal(column.name, CLICKHOUSE_DELETED) &&
			 !text_equal(column.name, SQL_PLACEHOLDER))
	{
		column.id = owner->ncolumns + 1;
		clickhouse_read_type(owner, fields[3].data, &column);
		table_add(owner, &column);
		if (is_stored && fields[4].length > 0)
			owner->obstacle = text_format(owner, "its column \"%s\" has a default", column.name);
	}
	return true;
}

ClickHouseTable *
clickhouse_table_find(ClickHouse *house, const char *name, Error *error)
{
	KeyMap *tables = house->transaction->tables;
	const KeyEntry *entry = key_map_find(tables, value_of_text(name));

	if (entry)
		return entry->data;

	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	Describing describing = {NEW(sql, ClickHouseTable), name, ""};
	ClickHouseTable *table = describing.table;
	const char *both = text_format(sql, "(%s, %s)", clickhouse_sql_text(sql, name),
								   clickhouse_sql_text(sql, clickhouse_stored_name(sql, name)));

	if (!clickhouse_query(house->link, sql_expand(sql, DESCRIPTION, "both", both), 5, note_row,
						  &describing, error))
		return NULL;
	if (table->shape && !clickhouse_shape_read_comment(table->shape, describing.comment))
	{
		table->named = table->shape;
		table->named->is_no_table = true;
		table->named->obstacle = text_format(table, "\"%s\" is not as driftline makes it",
											 clickhouse_stored_name(sql, name));
		table->is_view_ours = false;
		table->shape = NULL;
	}
	if (table->shape)
		table->types = clickhouse_list_types(table, table->shape);
	table->lines = clickhouse_lines_new(table);

	KeyEntry *added = key_map_add(tables, value_of_text(name));

	return added->data = talloc_steal(added, table);
}

void
clickhouse_table_forget(ClickHouse *house, const char *name)
{
	KeyEntry *entry = key_map_find(house->transaction->tables, value_of_text(name));

	if (entry)
		key_map_remove(house->transaction->tables, entry);
}

ClickHouseTable *
clickhouse_table_bind(ClickHouse *house, const TargetTable *mapped, Error *error)
{
	ClickHouseTable *table = clickhouse_table_find(house, mapped->name, error);

	if (table == NULL || (!table->shape && !obstacle_check(mapped, table->named, error)))
		return NULL;
	if (table->shape == NULL)
	{
		error_format(error, ERROR_REJECTED, "table \"%s\" does not exist",
					 clickhouse_stored_name(table, mapped->name));
		return NULL;
	}
	for (int i = 0; i < mapped->ncolumns; i++)
	{
		TargetColumn *column = table_find_name(table->shape, mapped->columns[i].name, false);

		if (column == NULL)
		{
			error_format(error, ERROR_REJECTED, "table \"%s\" has no column \"%s\"",
						 clickhouse_stored_name(table, mapped->name), mapped->columns[i].name);
			return NULL;
		}
		column->holds = mapped->columns[i].holds;
	}
	return table;
}

int *
clickhouse_table_indexes(const void *ctx, const ClickHouseTable *table, const TargetTable *mapped)
{
	int *indexes = NEW_ARRAY(ctx, int, mapped->ncolumns);

	for (int i = 0; i < mapped->ncolumns; i++)
		indexes[i] = (int) (table_find_name(table->shape, mapped->columns[i].name, false) -
							table->shape->columns);
	return indexes;
}

static bool
has_same_columns(const TargetTable *a, const TargetTable *b)
{
	for (int i = 0; i < a->ncolumns && i < b->ncolumns; i++)
		if (!text_equal(a->columns[i].name, b->columns[i].name) ||
			!text_equal(a->columns[i].type, b->columns[i].type) ||
			a->columns[i].not_null != b->columns[i].not_null)
			return false;
	return a->ncolumns == b->ncolumns;
}

/* A view casts to the types that it was made with, so one that is out of date would wrap values. */
static bool
mend_view(ClickHouse *house, ClickHouseTable *table, const char *name, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);

	if (table->named && !table->is_view_ours)
		return table->shape == NULL || obstacle_check(table->shape, table->named, error);
	if (table->shape == NULL)
		return table->named == NULL ||
			   clickhouse_command(house->link, sql_format(sql, "DROP VIEW %N", name), error);

	TargetTable *visible = clickhouse_shape_visible(sql, table->shape);

	if (table->named && has_same_columns(table->named, visible))
		return true;
	clickhouse_sql_view(sql, table->shape);
	if (!clickhouse_command(house->link, sql->statements[0].sql, error))
		return false;
	table->named = talloc_steal(table, visible);
	table->is_view_ours = true;
	return true;
}

bool
clickhouse_table_mend_view(ClickHouse *house, const char *name, Error *error)
{
	clickhouse_table_forget(house, name);

	ClickHouseTable *table = clickhouse_table_find(house, name, error);
	bool ok = table && mend_view(house, table, name, error);

	clickhouse_table_forget(house, name);
	return ok;
}

uint64_t
clickhouse_next_version(ClickHouse *house)
{
	Position position = house->target.cause.position;

	return house->version = position > house->version ? position : house->version + 1;
}

/*
 * A table may hold versions from a copy, or from another source, that are beyond the position. The
 * empty insert meets a missing privilege while there is still time to pause.
 */
static bool
start_writing(ClickHouse *house, const ClickHouseTable *table, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const char *stored = clickhouse_sql_stored(sql, table->shape->name);
	uint64_t highest;

	if (!clickhouse_query_number(house->link,
								 sql_format(sql, "SELECT max(%s) FROM %s",
											clickhouse_shape_is_keyless(table->shape)
												? "greatest(" CLICKHOUSE_VERSION
												  ", toUInt64(" CLICKHOUSE_ROW "))"
												: CLICKHOUSE_VERSION,
											stored),
								 &highest, error) ||
		!clickhouse_command(house->link,
							sql_expand(sql, "INSERT INTO $t SELECT * FROM $t LIMIT 0", "t", stored),
							error))
		return false;
	house->version = highest > house->version ? highest : house->version;
	document_set_flag(house->written, table->uuid, true);
	return true;
}

bool
clickhouse_table_prepare(ClickHouse *house, ClickHouseTable *table, Error *error)
{
	const TargetTable *shape = table->shape;

	if (table->lines->count > 0)
		return true;
	for (int i = 0; i < shape->ncolumns; i++)
		if (!clickhouse_check_type(&shape->columns[i], error))
			return false;
	return obstacle_check(shape, shape, error) && mend_view(house, table, shape->name, error) &&
		   (document_flag(house->written, table->uuid) || start_writing(house, table, error));
}

bool
clickhouse_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				   bool *has_rows, Error *error)
{
	ClickHouse *house = (ClickHouse *) target;
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const ClickHouseTable *table = clickhouse_table_find(house, name->name, error);
	uint64_t count = 0;

	*found = NULL;
	*has_rows = false;
	if (table == NULL)
		return false;

	const TargetTable *other = table->is_view_ours ? NULL : table->named;

	if (!other && !table->shape)
		return true;
	*found = other ? table_copy(ctx, other) : clickhouse_shape_visible(ctx, table->shape);
	(*found)->obstacle = text_copy(*found, (other ? other : table->shape)->obstacle);
	(*found)->is_no_table = other && other->is_no_table;
	if ((*found)->is_no_table)
		return true;
	if (table->lines->count == 0 &&
		!clickhouse_query_number(house->link,
								 other ? sql_format(sql, "SELECT 1 FROM %N LIMIT 1", name->name)
									   : sql_format(sql, "SELECT 1 FROM %s FINAL LIMIT 1",
													clickhouse_sql_stored(sql, name->name)),
								 &count, error))
		return false;
	*has_rows = count + table->lines->count > 0;
	return true;
}
