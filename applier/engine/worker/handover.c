#include "engine/worker/handover.h"

#include "base/log.h"
#include "engine/monitor/stats.h"
#include "engine/state/cutover.h"

#define LOOK_MS 250

/* A cut-over that has not held the claim for this long has been killed. */
#define ABANDONED_MS 8000

static bool
is_asked(const Worker *worker, const CutoverState *state)
{
	return (state->step == CUTOVER_ASKED || state->step == CUTOVER_FENCED) &&
		   !worker->pipeline->is_cutover && state->id != worker->abandoned_cutover;
}

bool
handover_await(Worker *worker, bool *has_moved, Error *error)
{
	*has_moved = false;
	if (worker->pipeline->scope.target->schema != SCHEMA_FULL)
		return true;

	SCOPED Target *target = pipeline_open_target(NULL, worker->pipeline, error);
	int64_t claimed_ms = clock_ms();
	CutoverState state;
	Activity activity;

	while (target && cutover_state_fetch(target, target, &state, error))
	{
		*has_moved = state.step == CUTOVER_DONE && (worker->has_claimed || worker->has_stood_by);
		if (*has_moved || !is_asked(worker, &state))
			return *has_moved || cutover_state_allows_run(&state, error);
		stats_note_wait(worker->pipeline->stats, false);
		if (!target->driver->activity(target, target, &activity, error) ||
			!clock_sleep(LOOK_MS, error))
			return false;
		claimed_ms = activity.claimed ? clock_ms() : claimed_ms;
		if (clock_ms() - claimed_ms < ABANDONED_MS)
			continue;
		log_warning("a cut-over has been left unfinished%s; run it again, or with --abort",
					state.step == CUTOVER_FENCED ? ", and the source may be refusing writes" : "");
		worker->abandoned_cutover = state.id;
	}
	return false;
}

bool
handover_check(Worker *worker, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	CutoverState state;

	return cutover_state_fetch(ctx, worker->session->target, &state, error) &&
		   cutover_state_allows_run(&state, error) &&
		   (!is_asked(worker, &state) ||
			error_set(error, ERROR_TRANSIENT, "a cut-over has asked for the target"));
}
