#include "engine/apply/execute.h"

#include <assert.h>

#include "base/failpoint.h"
#include "base/log.h"
#include "model/value/fit.h"

/* The value that existing rows get is written by DDL, but must fit as any other. */
static bool
fit_fills(const void *ctx, const Capabilities *can, TargetTable *table, Error *error)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		TargetColumn *column = &table->columns[i];

		if (column->fill == NULL || column->native)
			continue;

		Value value = value_of_text(column->fill);
		Type type = can->parse_type(column->type);
		const char *why = fit_value(&value, column->holds, &type);

		if (why)
		{
			error_format(error, ERROR_REJECTED,
						 "the value of existing rows does not fit new column \"%s\" of type %s: %s",
						 column->name, column->type, why);
			return error_hint(error, "Set a type rule that holds it.");
		}
		column->fill = text_slice(ctx, value.data, (size_t) value.length);
	}
	return true;
}

static bool
fit_labels(const Capabilities *can, const Step *step, Error *error)
{
	const TargetColumn *column = table_find(step->before, step->column_id);
	Type type = can->parse_type(column->type);

	for (int i = 0; i < step->to.count; i++)
	{
		Value label = value_of_text(step->to.items[i]);
		const char *why = fit_value(&label, column->holds, &type);

		if (why)
			return fit_reject(column, why, error);
	}
	return true;
}

/* Asks for a copy if the table has rows, since their values have changed outside the stream. */
static bool
probe(Pass *pass, const void *ctx, const Step *step, Error *error)
{
	Target *target = pass->state->target;
	Mapping *mapping = catalog_get(pass->state->catalog, step->mapping_id);
	TargetTable *found;
	bool has_rows;

	if (!target->driver->inspect(target, ctx, step->before, &found, &has_rows, error))
		return false;
	if (has_rows && mapping)
		planner_want_values(pass->planner, mapping, false);
	return true;
}

static char *
describe_step(const void *ctx, const Step *step)
{
	static const char *const actions[] = {
		[STEP_CREATE] = "create",	   [STEP_DROP] = "drop",
		[STEP_RENAME] = "rename",	   [STEP_ALTER] = "alter",
		[STEP_DELETE] = "delete from", [STEP_RELABEL] = "rename labels in",
		[STEP_UPDATE] = "update",	   [STEP_PROBE] = "read",
	};

	if (step->kind == STEP_TYPES)
		return text_copy(ctx, "create or alter the types that a table needs");
	return text_format(ctx, "%s table \"%s\"", actions[step->kind],
					   table_label(ctx, step_table(step)));
}

bool
execute_step(Pass *pass, const Step *step, Error *error)
{
	Target *target = pass->state->target;
	const Capabilities *can = target->driver->capabilities;
	void *ctx = memory_context(pass);
	const char *what = describe_step(ctx, step);
	bool ok;

	assert(!pass->planning);
	log_debug("about to %s", what);
	tracker_make_way(pass->session->tracker, pass->state->catalog, step);
	if (step->kind == STEP_ALTER || step->kind == STEP_RENAME || step->kind == STEP_DROP)
		side_make_way(pass->session->side, step->mapping_id);
	pass->session->upkeep_due |=
		step->kind != STEP_DELETE && step->kind != STEP_UPDATE && step->kind != STEP_PROBE;
	if (step->kind == STEP_PROBE)
		ok = probe(pass, ctx, step, error);
	else
		ok = ((step->kind != STEP_ALTER && step->kind != STEP_UPDATE) ||
			  fit_fills(step->after, can, step->after, error)) &&
			 (step->kind != STEP_RELABEL || fit_labels(can, step, error)) &&
			 target->driver->run(target, step, error);
	failpoint("step-done");
	if (!ok && error->kind == ERROR_REJECTED)
	{
		pass->failed_mapping = step->mapping_id;
		error_format_outer(error, "could not %s", what);
	}
	talloc_free(ctx);
	return ok;
}
