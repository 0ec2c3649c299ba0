#include "engine/copy/repair.h"

#include <assert.h>

#include "engine/apply/work.h"
#include "model/value/user_type.h"

static bool
restore_types(Pass *pass, const Mapping *mapping, Error *error)
{
	const Description *source = mapping->source;
	json_t *needed = document_array(pass);

	for (int i = 0; i < source->ncolumns; i++)
	{
		const TargetColumn *column = table_find(mapping->table, mapping->bindings[i].id);

		if (column && column->native)
			user_type_collect(source->types, source->columns[i].type.oid, needed);
	}
	return json_array_size(needed) == 0 ||
		   work_run_step(pass, &(Step){STEP_TYPES, mapping->id, .types = needed}, error);
}

static bool
restore_columns(Pass *pass, const Mapping *mapping, const TargetTable *actual, Error *error)
{
	bool ignore_case = pass->state->target->driver->capabilities->names_ignore_case;
	Step step = {STEP_ALTER, mapping->id, table_copy(pass, mapping->table),
				 table_copy(pass, mapping->table)};

	for (int i = 0; i < step.after->ncolumns; i++)
	{
		TargetColumn *column = &step.after->columns[i];

		/* Rows that have lost their key cannot be merged into; the target will refuse the copy. */
		if (table_find_name(actual, column->name, ignore_case) ||
			table_in_key(step.after, column->id))
			continue;
		table_remove(step.before, column->id);
		column->not_null = false;
	}
	if (step.before->ncolumns == step.after->ncolumns)
		return true;
	planner_want_siblings_copied(pass->planner, mapping);
	return restore_types(pass, mapping, error) && work_run_step(pass, &step, error);
}

bool
repair_table(Pass *pass, Mapping *mapping, Error *error)
{
	Target *target = pass->state->target;
	TargetTable *actual;
	bool has_rows;

	assert(mapping_needs_copy(mapping));

	/* Such a store has only rows, and so no table or column to put back. */
	if (target->driver->capabilities->rollback == ROLLBACK_WRITES)
		return true;
	if (!target->driver->inspect(target, pass, mapping->table, &actual, &has_rows, error))
		return false;
	if (actual)
		return restore_columns(pass, mapping, actual, error);
	catalog_edit(pass->state->catalog, mapping);
	mapping->preserved_rows = mapping->missed_updates = false;
	planner_want_siblings_copied(pass->planner, mapping);
	return restore_types(pass, mapping, error) &&
		   work_run_step(pass, &(Step){STEP_CREATE, mapping->id, .after = mapping->table}, error);
}
