#include "engine/worker/paused.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/pause/print.h"
#include "engine/pause/report.h"

#define APPROVALS_MS 1000

static bool
mark_notified(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	pass->state->pause->is_notified = true;
	return state_write_new(pass->state->target, KEY_PAUSE, "", pause_save(pass->state->pause),
						   error);
}

static bool
announce(Worker *worker, const void *ctx, Error *error)
{
	const Pipeline *pipeline = worker->pipeline;
	const State *state = worker->session->state;
	json_t *report = pipeline_start_report(ctx, pipeline, "paused");
	Source *source = worker->session->source;
	SlotState slot;
	bool told;

	if (source && !pipeline->mode->setup.inspect_slot(source, &slot, error))
		return false;
	pause_report_add(report, pipeline, state);
	if (source)
		pause_report_add_wal(report, &slot);
	worker->announced_pause = state->pause->serial;
	log_report("the target is paused", report, pause_print(ctx, report));
	if (pipeline->scope.config->on_pause == NULL || state->pause->is_notified)
		return true;
	return pipeline_call_hook(pipeline, report, &told, error) &&
		   (!told || work_store(worker->session, mark_notified, NULL, error));
}

/* The usual cure for a value that does not fit, or a refused remap, is to retype the column. */
static bool
adopt_types(Pass *pass, int64_t mapping_id, Error *error)
{
	Target *target = pass->state->target;
	const Capabilities *can = target->driver->capabilities;
	Mapping *mapping = catalog_get(pass->state->catalog, mapping_id);
	TargetTable *actual = NULL;
	bool has_rows;

	if (mapping && mapping->table &&
		!target->driver->inspect(target, pass, mapping->table, &actual, &has_rows, error))
		return false;
	for (int i = 0; actual && i < actual->ncolumns; i++)
	{
		const TargetColumn *found = &actual->columns[i];
		TargetColumn *column = table_find_name(mapping->table, found->name, can->names_ignore_case);

		if (column == NULL)
			continue;

		Type have = can->parse_type(found->type);
		Type expect = can->parse_type(column->type);

		if (type_equal(&have, &expect))
			continue;
		catalog_edit(pass->state->catalog, mapping);
		column->type = text_copy(mapping->table, found->type);
		column->pinned = true;
		column->native = false;
	}
	return true;
}

static bool
run_end(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	failpoint("resume");
	if (!pass_prepare(pass, error) ||
		!adopt_types(pass, pause_rejected_mapping(pass->state->pause), error))
		return false;
	return state_write(pass->state->target, KEY_PAUSE, "", NULL, error);
}

bool
paused_end(Worker *worker, Error *error)
{
	if (!work_store(worker->session, run_end, NULL, error))
		return false;
	TALLOC_FREE(worker->session->state->pause);
	worker->session->catalog_diff_due =
		worker->session->source && worker->pipeline->mode->snapshot.compare;
	return true;
}

Outcome
paused_check(Worker *worker, Error *error)
{
	State *state = worker->session->state;
	void *ctx = memory_context(state);
	bool ok = state_fetch_decisions(state, error);
	bool approved = false;

	if (ok && clock_ms() >= worker->next_approvals)
	{
		worker->next_approvals = clock_ms() + APPROVALS_MS;
		ok = work_use_approvals(worker->session, state->pause, &approved, error);
	}
	if (ok && (approved || state_is_released(state) ||
			   !text_equal(state->pause->digest, worker->pipeline->scope.target->digest.hex)))
	{
		log_info(approved || state_is_released(state)
					 ? "resuming"
					 : "the configuration has changed; trying again");
		ok = paused_end(worker, error);
	}
	else if (ok && worker->announced_pause != state->pause->serial)
		ok = announce(worker, ctx, error);
	talloc_free(ctx);
	if (!ok)
		return OUTCOME_FAILED;
	return state->pause ? OUTCOME_PAUSED : OUTCOME_DONE;
}
