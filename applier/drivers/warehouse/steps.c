/* The warehouse family: running steps, and showing them. */
#include "base/failpoint.h"
#include "drivers/obstacle.h"
#include "drivers/warehouse/warehouse.h"
#include "model/value/fit.h"

/* The table as driftline would have made it. */
static Layout
usual_layout(const Sql *sql, const TargetTable *table)
{
	const Vendor *vendor = warehouse_vendor(sql);
	Layout layout = {table_copy(sql, table), .key_is_primary = warehouse_takes_key(vendor, table)};

	if (layout.key_is_primary)
		layout.key_name = "(its primary key)";
	else if (warehouse_indexable(vendor, table) > 0 && vendor->spelling->drop_index)
		layout.key_name = "(its index driftline_key_...)";
	for (int i = 0; i < table->ncolumns; i++)
	{
		TargetColumn *column = &layout.table->columns[i];

		column->default_sql = column->default_value ? "(its default)" : NULL;
		column->not_null &= vendor->spelling->set_not_null ||
							(layout.key_is_primary && table_in_key(table, column->id));
	}
	if (table->ncolumns == 0)
		table_add(layout.table, &(TargetColumn){.name = SQL_PLACEHOLDER, .type = ""});
	return layout;
}

TextList
warehouse_render(const void *ctx, const Vendor *vendor, const Step *step)
{
	Sql *sql = sql_new(ctx, &vendor->dialect);
	int count;
	const Step *parts = step_split(sql, step, &count);

	for (int i = 0; i < count; i++)
	{
		Layout layout = parts[i].before ? usual_layout(sql, parts[i].before) : (Layout){0};

		warehouse_build(sql, &parts[i], &layout);
	}
	return sql_texts(sql);
}

static bool
note_name(void *names, Value *values, Error *error)
{
	(void) error;
	text_list_add(names, names, values[0].data);
	return true;
}

static bool
read_storage_keys(Warehouse *warehouse, Layout *layout, Error *error)
{
	int count = 0;

	for (const StorageKey *key = warehouse->vendor->storage_keys; key && key->columns; key++)
	{
		TextList *names = NEW(layout->table, TextList);

		if (!warehouse_look_up(warehouse, key->columns, layout->table, note_name, names, error))
			return false;
		*APPEND(layout->table, layout->stored_by, count) = *names;
	}
	return true;
}

static bool
read_layout(Warehouse *warehouse, const void *ctx, const Step *step, Layout *layout, Error *error)
{
	bool makes_name = step->kind == STEP_CREATE || step->kind == STEP_RENAME;
	bool has_schema = true;

	*layout = (Layout){0};
	if ((makes_name || step->kind == STEP_ALTER) &&
		!warehouse_layout(warehouse, ctx, step_table(step), layout, error))
		return false;
	if (!layout->table && (step->kind == STEP_ALTER || step->kind == STEP_RENAME))
		return error_set(error, ERROR_REJECTED,
						 "the table is not there, or the user may not see it");
	if (makes_name && !warehouse_has_schema(warehouse, step->after, &has_schema, error))
		return false;
	layout->lacks_schema = !has_schema;
	return step->kind != STEP_ALTER || read_storage_keys(warehouse, layout, error);
}

static bool
run_statements(Warehouse *warehouse, const Sql *sql, Error *error)
{
	for (int i = 0; i < sql->count; i++)
	{
		const Statement *statement = &sql->statements[i];
		bool found;

		if (!warehouse_finds(warehouse, statement->sql, &found, error))
			return false;
		if (found && statement->guards)
			return fit_reject(statement->guards,
							  "converting a row that is already there would change it", error);
		if (i + 1 < sql->count)
			failpoint("mid-step");
	}
	return true;
}

typedef void (*Builder)(Sql *sql, const Step *step, const Layout *layout);

static bool
attempt(Warehouse *warehouse, const Step *step, Builder build, bool must_rebuild, Error *error)
{
	SCOPED Sql *sql = warehouse_sql(warehouse);
	Layout layout;

	if (!read_layout(warehouse, sql, step, &layout, error))
		return false;
	layout.must_rebuild = must_rebuild;
	build(sql, step, &layout);
	return run_statements(warehouse, sql, error);
}

static bool
start_over(Warehouse *warehouse, Error *error)
{
	return warehouse_rollback(&warehouse->target, error) &&
		   warehouse_begin(&warehouse->target, false, error);
}

static bool
retypes(const Step *step)
{
	for (int i = 0; step->kind == STEP_ALTER && i < step->after->ncolumns; i++)
		if (step->after->columns[i].retyped)
			return true;
	return false;
}

/* A journalled step has its transaction to itself, and so can try another way, and clean up. */
static bool
run_part(Warehouse *warehouse, const Step *step, Error *error)
{
	Error later;

	if (attempt(warehouse, step, warehouse_build, false, error))
		return true;
	if (error->kind != ERROR_REJECTED || warehouse->vendor->can->rollback == ROLLBACK_ALL ||
		!retypes(step))
		return false;
	if (start_over(warehouse, error) && attempt(warehouse, step, warehouse_build, true, error))
		return true;
	if (error->kind == ERROR_REJECTED &&
		!(start_over(warehouse, &later) &&
		  attempt(warehouse, step, warehouse_abandon_rebuild, false, &later)) &&
		later.kind != ERROR_REJECTED)
		*error = later;
	return false;
}

bool
warehouse_run_step(Target *target, const Step *step, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED void *ctx = memory_context(warehouse);
	int count;
	bool ok = (!obstacle_concerns(step) || warehouse_check_table(warehouse, step->before, error)) &&
			  warehouse_make_way(warehouse, step, error);
	const Step *parts = step_split(ctx, step, &count);

	for (int i = 0; ok && i < count; i++)
		ok = run_part(warehouse, &parts[i], error);
	json_object_clear(warehouse->checked);
	json_object_clear(warehouse->own_columns);
	return ok;
}
