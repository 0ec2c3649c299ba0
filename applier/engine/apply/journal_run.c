#include "engine/apply/journal_run.h"

#include <assert.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "engine/apply/execute.h"
#include "engine/pause/describe.h"
#include "strategy/held.h"

bool
journal_needs(const Capabilities *can, const Step *step)
{
	bool is_row_step = step_changes_rows(step);

	if (can->rollback == ROLLBACK_ALL || step->kind == STEP_PROBE)
		return false;
	return can->rollback == ROLLBACK_WRITES || can->commits_in_parts || !is_row_step;
}

static const TargetColumn *
find_named(const Pass *pass, const TargetTable *table, const char *name)
{
	return table_find_name(table, name, pass->state->target->driver->capabilities->folds_names);
}

/* The operator may have made a column with a type of their own choosing, which then stands. */
static void
adopt_type(Pass *pass, const Step *step, const TargetColumn *wanted, const char *type)
{
	const Capabilities *can = pass->state->target->driver->capabilities;
	Mapping *mapping = catalog_get(pass->state->catalog, step->mapping_id);
	TargetColumn *column =
		mapping && mapping->table ? table_find(mapping->table, wanted->id) : NULL;
	Type have = can->parse_type(type);
	Type want = can->parse_type(wanted->type);

	if (column == NULL || type_equal(&have, &want))
		return;
	catalog_edit(pass->state->catalog, mapping);
	column->type = text_copy(mapping->table, type);
	column->pinned = true;
	column->native = false;
}

/* Takes out of an ALTER what the real table already has. */
static void
reduce_alter(Pass *pass, Step *step, const TargetTable *actual)
{
	const Capabilities *can = pass->state->target->driver->capabilities;
	TargetTable *before = step->before;

	if ((actual->nkey > 0) == (step->after->nkey > 0))
	{
		before->key = step->after->key;
		before->nkey = step->after->nkey;
	}
	else if (actual->nkey == 0)
		before->nkey = 0;
	for (int i = before->ncolumns - 1; i >= 0; i--)
		if (!table_find(step->after, before->columns[i].id) &&
			!find_named(pass, actual, before->columns[i].name))
			table_remove(before, before->columns[i].id);
	for (int i = 0; i < step->after->ncolumns; i++)
	{
		TargetColumn *wanted = &step->after->columns[i];
		const TargetColumn *found = find_named(pass, actual, wanted->name);
		TargetColumn *was = table_find(before, wanted->id);

		if (found == NULL)
			continue;

		Type have = can->parse_type(found->type);
		Type old = can->parse_type(was ? was->type : "");

		if (was == NULL || (wanted->retyped && !type_equal(&have, &old)))
		{
			adopt_type(pass, step, wanted, found->type);
			wanted->type = found->type;
			wanted->retyped = false;
			was = was ? was : table_add(before, wanted);
			was->type = found->type;
			was->default_sql = wanted->default_sql;
			was->default_value =
				found->default_sql || !wanted->default_value ? wanted->default_value : NULL;

			/* A crash may have left the column with the value for existing rows as its default. */
			if (wanted->fill && !text_equal(wanted->fill, wanted->default_value))
				was->default_value = wanted->fill;
		}
		was->name = wanted->name;
		was->not_null &= found->not_null || wanted->not_null;
	}
}

/* Clears *remains if the step has taken effect, and otherwise leaves in it what has not. */
static bool
reduce(Pass *pass, const void *ctx, Step *step, bool *remains, Error *error)
{
	Target *target = pass->state->target;
	bool by_old_name =
		step->kind == STEP_DROP || step->kind == STEP_ALTER || step->kind == STEP_RENAME;
	TargetTable *actual = NULL;
	bool has_rows;

	if (!by_old_name && step->kind != STEP_CREATE)
		return true;
	if (!target->driver->inspect(target, ctx, by_old_name ? step->before : step->after, &actual,
								 &has_rows, error))
		return false;
	if (step->kind == STEP_ALTER && actual)
	{
		reduce_alter(pass, step, actual);
		*remains = step_alters(step->before, step->after);
	}
	else if (step->kind != STEP_ALTER)
		*remains = (actual != NULL) == by_old_name;
	for (int i = 0; step->kind == STEP_CREATE && actual && i < step->after->ncolumns; i++)
	{
		const TargetColumn *found = find_named(pass, actual, step->after->columns[i].name);

		if (found)
			adopt_type(pass, step, &step->after->columns[i], found->type);
	}

	/* The key may have taken a statement of its own. */
	if (step->kind == STEP_CREATE && actual && actual->nkey == 0 && step->after->nkey > 0 &&
		target->driver->capabilities->rollback == ROLLBACK_ROWS)
	{
		step->kind = STEP_ALTER;
		step->before = table_copy(ctx, step->after);
		step->before->nkey = 0;
		*remains = true;
	}
	return true;
}

/* A column that was there before we first tried to add it is someone else's. */
static bool
find_obstruction(Pass *pass, const void *ctx, const Step *step, bool *obstructed, Error *error)
{
	Target *target = pass->state->target;
	TargetTable *actual = NULL;
	bool has_rows;

	if (step->kind != STEP_ALTER && step->kind != STEP_CREATE)
		return true;

	/* A table that cannot be looked at may hold anything. */
	*obstructed = true;
	if (!target->driver->inspect(target, ctx, step->after, &actual, &has_rows, error))
		return false;
	*obstructed = actual && step->kind == STEP_CREATE;
	for (int i = 0; actual && step->before && i < step->after->ncolumns; i++)
		*obstructed |= !find_named(pass, step->before, step->after->columns[i].name) &&
					   find_named(pass, actual, step->after->columns[i].name);
	return true;
}

/*
 * Empties the table, if that is the answer to a refused ALTER. The need for a copy commits before
 * any row is deleted.
 */
static bool
give_up_rows(Pass *pass, const Step *step, Error *error)
{
	Planner *planner = pass->planner;
	Mapping *mapping = catalog_get(pass->state->catalog, step->mapping_id);

	if (step->kind != STEP_ALTER || !mapping || !mapping->table || !mapping_has_old_rows(mapping) ||
		!planner_gives_up_rows(planner, planner->scope, mapping))
		return true;

	Step deletion = {STEP_DELETE, step->mapping_id, step->before};

	mapping_add_bound(pass, mapping, &deletion.bounds, &deletion.nbounds);
	planner_want_copy(planner, mapping, false);
	if (!pass_checkpoint(pass, error) || !execute_step(pass, &deletion, error))
		return false;
	planner_note_empty(planner, mapping);
	return pass_checkpoint(pass, error);
}

static bool
run_step(Pass *pass, const void *ctx, Step *step, bool may_be_done, Error *error)
{
	Journal *journal = pass->state->journal;
	const Decision *decision = pass->planner->decision;
	bool by_hand = decision && decision->nby_hand > 0;
	bool trusted = may_be_done && (by_hand || !journal->is_obstructed);
	bool obstructed = false;
	bool remains = true;
	Error later;

	if ((trusted ? reduce(pass, ctx, step, &remains, error)
				 : find_obstruction(pass, ctx, step, &obstructed, error)) &&
		(!remains || execute_step(pass, step, error)))
	{
		journal->is_refused = journal->is_obstructed = false;
		return true;
	}
	if (error->kind != ERROR_REJECTED)
		return false;
	journal->is_refused = true;
	journal->is_obstructed |= obstructed;
	if (!pass->state->target->driver->rollback(pass->state->target, &later) ||
		!pass->state->target->driver->begin(pass->state->target, false, &later) ||
		!pass_checkpoint(pass, &later))
		*error = later;
	return false;
}

/*
 * Gives up the remaining steps after a change of configuration, since a refused step may be
 * impossible. The mappings go back to the tables as they are, which are then copied.
 */
static void
abandon(Pass *pass, const Steps *steps, int done)
{
	Catalog *catalog = pass->state->catalog;

	for (int i = steps->count - 1; i >= done; i--)
	{
		const Step *step = &steps->items[i];
		Mapping *mapping = catalog_get(catalog, step->mapping_id);

		if (mapping && step->kind == STEP_CREATE)
			catalog_remove(catalog, mapping);
		if (mapping == NULL || mapping->table == NULL || step->before == NULL)
			continue;
		planner_want_copy(pass->planner, mapping, true);
		held_swap(mapping);
		mapping->table = table_copy(mapping, step->before);
		for (int c = 0; c < mapping->table->ncolumns; c++)
		{
			TargetColumn *column = &mapping->table->columns[c];
			bool is_bound = column->origin != ORIGIN_SOURCE;
			const TargetColumn *wanted =
				step->kind == STEP_ALTER ? table_find(step->after, column->id) : NULL;

			for (int b = 0; b < mapping->source->ncolumns; b++)
				is_bound |= mapping->bindings[b].id == column->id;
			if (wanted && wanted->cleared)
				mapping_forget_mask(mapping, column->id);
			column->origin = is_bound ? column->origin : ORIGIN_KEPT;
		}
		held_swap(mapping);
	}
}

static bool
run_steps(Pass *pass, bool may_be_done, Error *error)
{
	State *state = pass->state;
	void *ctx = memory_context(pass);
	Journal *journal = state->journal;
	int done = journal->done;
	Steps steps;
	bool ok = journal_steps(ctx, journal, &steps) ||
			  error_set(error, ERROR_FAILED, "driftline's journal in the target is damaged");

	if (ok && journal->is_refused &&
		!text_equal(state->head.digest.hex, pass->planner->scope.target->digest.hex) &&
		!text_equal(journal->digest, pass->planner->scope.target->digest.hex))
	{
		abandon(pass, &steps, done);
		done = steps.count;
	}

	/* After a refusal the operator may have run the later steps too. */
	bool rest_may_be_done = may_be_done && journal->is_refused;

	if (ok && rest_may_be_done && done < steps.count)
		ok = give_up_rows(pass, &steps.items[done], error);
	while (ok && done < steps.count)
	{
		ok = clock_check_stop(error) && run_step(pass, ctx, &steps.items[done], may_be_done, error);
		may_be_done = rest_may_be_done;
		if (ok && ++done < steps.count)
		{
			journal->done = done;
			ok = pass_checkpoint(pass, error);
		}
	}
	talloc_free(ctx);
	if (!ok)
		return false;
	TALLOC_FREE(state->journal);
	return pass_checkpoint(pass, error);
}

bool
journal_run(Pass *pass, const Steps *steps, Error *error)
{
	State *state = pass->state;

	/* Work finishes any earlier journal before it plans. */
	assert(state->journal == NULL);
	if (!writer_flush(pass->session->writer, error))
		return false;
	state->journal = journal_new(state, steps, pass->planner->scope.target->digest.hex);
	if (!pass_checkpoint(pass, error))
	{
		TALLOC_FREE(state->journal);
		return false;
	}
	failpoint("journalled");
	return run_steps(pass, false, error);
}

bool
journal_finish(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	return pass->planning || run_steps(pass, true, error);
}

void
journal_describe(const State *state, Pause *pause)
{
	void *ctx = memory_context(state);
	int done = state->journal->done;
	Rejection *rejection = pause->rejection;
	Steps steps;

	rejection->is_in_journal = true;
	if (journal_steps(ctx, state->journal, &steps) && done < steps.count)
	{
		const Step *step = &steps.items[done];
		const TargetTable *after = step->after ? step->after : step->before;

		pause_expect(pause, (TableChange){0, step->before, step->kind == STEP_DROP ? NULL : after});
		for (int i = done; i < steps.count; i++)
			pause_describe_step(rejection, &rejection->remaining_sql, state->target->driver,
								&steps.items[i]);
	}
	talloc_free(ctx);
}
