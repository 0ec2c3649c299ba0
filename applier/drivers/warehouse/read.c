/* The warehouse family: reading tables back. */
#include <strings.h>

#include "base/clock.h"
#include "drivers/warehouse/warehouse.h"
#include "target/lookup.h"

typedef struct Reading
{
	const void *ctx;
	const TargetTable *name;
	Layout *layout;
} Reading;

typedef struct Scan
{
	const Vendor *vendor;
	const Form *forms;
	int count;
	RowVisitor visit;
	void *argument;
} Scan;

static const char *
about(const Sql *sql, const char *query, const TargetTable *table)
{
	const char *schema = table->schema ? sql_fold(sql, sql->dialect, table->schema) : NULL;

	return sql_expand(sql, query, "schema", sql_format(sql, "%V", NULL, schema), "name",
					  sql_format(sql, "%V", NULL, sql_fold(sql, sql->dialect, table->name)));
}

bool
warehouse_look_up(Warehouse *warehouse, const char *query, const TargetTable *table,
				  RowVisitor visit, void *argument, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_query(warehouse, about(sql, query, table), visit, argument, error);
}

bool
warehouse_has(Warehouse *warehouse, const char *query, const TargetTable *table, bool *has,
			  Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_finds(warehouse, about(sql, query, table), has, error);
}

bool
warehouse_has_schema(Warehouse *warehouse, const TargetTable *table, bool *has, Error *error)
{
	*has = true;
	return !table->schema ||
		   warehouse_has(warehouse, warehouse->vendor->dictionary->schema, table, has, error);
}

static bool
add_column(void *argument, Value *values, Error *error)
{
	const Reading *reading = argument;
	TargetTable **table = &reading->layout->table;

	(void) error;
	if (*table == NULL)
		*table = table_new(reading->ctx, reading->name->schema, reading->name->name);
	table_add(*table, &(TargetColumn){.id = (*table)->ncolumns + 1,
									  .name = values[0].data,
									  .type = values[1].data,
									  .not_null = value_is(values[2], "1"),
									  .default_sql = values[3].data});
	return true;
}

/* A primary key comes first, and hides an index of ours. */
static bool
add_key_column(void *argument, Value *values, Error *error)
{
	Layout *layout = ((const Reading *) argument)->layout;
	const TargetColumn *column = table_find_name(layout->table, values[2].data, false);

	(void) error;
	if (layout->key_name == NULL)
	{
		layout->key_name = text_copy(layout->table, values[0].data);
		layout->key_is_primary = value_is(values[1], "1");
	}
	if (column && value_is(values[0], layout->key_name))
		*APPEND(layout->table, layout->table->key, layout->table->nkey) = column->id;
	return true;
}

bool
warehouse_layout(Warehouse *warehouse, const void *ctx, const TargetTable *name, Layout *layout,
				 Error *error)
{
	const Dictionary *dictionary = warehouse->vendor->dictionary;
	Reading reading = {ctx, name, layout};

	*layout = (Layout){0};
	return warehouse_look_up(warehouse, dictionary->columns, name, add_column, &reading, error) &&
		   (!layout->table ||
			warehouse_look_up(warehouse, dictionary->key, name, add_key_column, &reading, error));
}

/* A collation may take "É" for "é". That table is not one to adopt, and will be in the way. */
static bool
forget_namesake(void *argument, Value *values, Error *error)
{
	const Reading *reading = argument;

	(void) error;
	if (!table_same_name(reading->name, table_new(reading->ctx, values[0].data, values[1].data),
						 true))
		reading->layout->table = NULL;
	return true;
}

bool
warehouse_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				  bool *has_rows, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	const char *stored = warehouse->vendor->dictionary->stored;
	Layout layout;

	*found = NULL;
	*has_rows = false;
	if (!warehouse_layout(warehouse, ctx, name, &layout, error) ||
		(layout.table && stored &&
		 !warehouse_look_up(warehouse, stored, name, forget_namesake,
							&(Reading){ctx, name, &layout}, error)))
		return false;
	if ((*found = layout.table) == NULL)
		return true;
	if (!warehouse_read_obstacles(warehouse, layout.table, error))
		return false;
	for (int i = layout.table->ncolumns - 1; i >= 0; i--)
	{
		const TargetColumn *column = &layout.table->columns[i];

		if (strcasecmp(column->name, SQL_PLACEHOLDER) == 0 ||
			strncasecmp(column->name, WAREHOUSE_REBUILT, strlen(WAREHOUSE_REBUILT)) == 0)
			table_remove(layout.table, column->id);
	}

	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_finds(
		warehouse,
		sql_about(sql, name, warehouse->vendor->spelling->first_row, "condition", "1 = 1"),
		has_rows, error);
}

static bool
visit_row(void *argument, Value *values, Error *error)
{
	const Scan *scan = argument;

	for (int i = 0; i < scan->count; i++)
		values[i] = warehouse_unspell(scan->vendor, &scan->forms[i], values[i]);
	return clock_check_stop(error) && scan->visit(scan->argument, values, error);
}

static bool
scan_where(Target *target, const TargetTable *table, const char *clauses, RowVisitor visit,
		   void *argument, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);
	Scan scan = {warehouse->vendor, warehouse_forms(sql, warehouse->vendor, table), table->ncolumns,
				 visit, argument};

	sql_add(sql, table->ncolumns ? "SELECT " : "SELECT 1");
	for (int i = 0; i < table->ncolumns; i++)
	{
		const char *output = scan.forms[i].own->output;

		sql_add(sql, "%s%s", i ? ", " : "",
				sql_expand(sql, output ? output : "$value", "value",
						   sql_name(sql, table->columns[i].name)));
	}
	sql_add(sql, " FROM %T%s", table, clauses);
	return warehouse_query(warehouse, sql_end(sql)->sql, visit_row, &scan, error);
}

bool
warehouse_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
			   Error *error)
{
	return scan_where(target, table, "", visit, argument, error);
}

/* What an index cannot hold, such as a large object, may have no order either. */
bool
warehouse_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					void *argument, Error *error)
{
	const Vendor *vendor = ((Warehouse *) target)->vendor;
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);

	return key_page_read(page, target, &vendor->dialect, warehouse_indexable(vendor, table),
						 scan_where, error);
}

bool
warehouse_find_rows(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
					Error *error)
{
	return lookup_read(target, lookup, &((Warehouse *) target)->vendor->dialect, scan_where, visit,
					   argument, error);
}
