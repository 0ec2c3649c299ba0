/* Carries out the planner's steps. */
#include "base/failpoint.h"
#include "engine/apply/journal.h"
#include "engine/write/by_hand.h"
#include "model/value/fit.h"

bool
pass_prepare(Pass *pass, Error *error)
{
	Writer *writer = pass->worker->session->writer;

	if (!pass->planning && !writer_flush(writer, error))
		return false;
	writer_forget(writer);
	return true;
}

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

/* Values have changed in a way that only a copy can bring, unless there are none. */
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
		planner_want_copy(pass->planner, mapping, false);
	return true;
}

static char *
describe_failure(const void *ctx, const Step *step)
{
	static const char *const actions[] = {
		[STEP_CREATE] = "create",	   [STEP_DROP] = "drop",
		[STEP_RENAME] = "rename",	   [STEP_ALTER] = "alter",
		[STEP_DELETE] = "delete from", [STEP_RELABEL] = "rename labels in",
		[STEP_PROBE] = "read",
	};

	if (step->kind == STEP_TYPES)
		return text_copy(ctx, "could not create or alter the types that a table needs");
	return text_format(ctx, "could not %s table \"%s\"", actions[step->kind],
					   table_label(ctx, step_table(step)));
}

bool
pass_execute(Pass *pass, const Step *step, Error *error)
{
	Target *target = pass->state->target;
	const Capabilities *can = target->driver->capabilities;
	void *ctx = memory_context(pass);
	bool ok;

	if (step->kind == STEP_PROBE)
		ok = probe(pass, ctx, step, error);
	else
		ok = (step->kind != STEP_ALTER || fit_fills(step->after, can, step->after, error)) &&
			 (step->kind != STEP_RELABEL || fit_labels(can, step, error)) &&
			 target->driver->run(target, step, error);
	failpoint("step-done");
	if (!ok && error->kind == ERROR_REJECTED)
	{
		pass->failed_mapping = step->mapping_id;
		error_format_outer(error, "%s", describe_failure(ctx, step));
	}
	talloc_free(ctx);
	return ok;
}

bool
pass_run_step(Pass *pass, const Step *step, Error *error)
{
	return (!journal_needs(pass->state->target->driver->capabilities, step) ||
			pass_checkpoint(pass, error)) &&
		   pass_execute(pass, step, error);
}

/* The planner's steps, less what the operator has done by hand. */
static Steps
remaining_steps(const void *ctx, const Planner *planner)
{
	Steps steps = {0};

	for (int i = 0; i < planner->steps.count; i++)
	{
		Step step = planner->steps.items[i];
		const json_t *done = decision_by_hand(planner->decision, step.mapping_id);

		if (!done || by_hand_reduce(ctx, done, &step))
			*APPEND(ctx, steps.items, steps.count) = step;
	}
	return steps;
}

bool
pass_run_steps(Pass *pass, Error *error)
{
	const Planner *planner = pass->planner;

	if (pass->look_failed)
	{
		*error = pass->look_error;
		return false;
	}
	if (pass->planning)
		return true;

	/* The planning pass that follows will list it, with any others. */
	if (planner->pending.count > 0)
		return error_set(error, ERROR_REJECTED, "%s", planner->pending.items[0].what);
	if (planner->steps.count == 0)
		return true;

	void *ctx = memory_context(pass);
	Steps steps = remaining_steps(ctx, planner);
	bool journalled = false;
	bool ok = true;

	for (int i = 0; i < steps.count; i++)
		journalled |= journal_needs(pass->state->target->driver->capabilities, &steps.items[i]);
	if (journalled)
		ok = journal_run(pass, &steps, error);
	for (int i = 0; ok && !journalled && i < steps.count; i++)
		ok = pass_execute(pass, &steps.items[i], error);
	talloc_free(ctx);
	return ok;
}
