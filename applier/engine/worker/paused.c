#include "engine/worker/paused.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/hold/wal_limit.h"
#include "engine/monitor/stats.h"
#include "engine/pause/print.h"
#include "engine/pause/report.h"
#include "engine/pipeline/retention.h"
#include "engine/reconcile/release.h"
#include "engine/reconcile/review.h"

#define APPROVALS_MS 1000
#define HOLD_LOOK_MS 250

static bool
mark_notified(Pass *pass, void *argument, Error *error)
{
	const Hold *hold = argument;
	Pause *pause = hold ? hold->pause : pass->state->pause;

	pause->is_notified = true;
	return hold ? state_write_hold(pass->state, hold, error)
				: state_write_new(pass->state->target, KEY_PAUSE, "", pause_save(pause), error);
}

/* Tells the log and the hook of the hold or, for NULL, of the target's pause. */
static bool
announce(Session *session, const void *ctx, Hold *hold, Error *error)
{
	const Pipeline *pipeline = session->pipeline;
	const State *state = session->state;
	const Pause *pause = hold ? hold->pause : state->pause;
	json_t *report = pipeline_start_report(ctx, pipeline, "paused");
	SlotState slot;
	bool told;

	if (session->source &&
		!session->source->mode->setup.inspect_slot(session->source, &slot, error))
		return false;
	pause_report_add_one(report, pipeline, state, pause);
	if (session->source)
	{
		pause_report_add_wal(report, &slot);
		retention_report(report, pipeline->scope.config, &slot);
	}
	log_report(hold ? "a table is held" : "the target is paused", report, pause_print(ctx, report));
	if (pipeline->scope.config->on_pause == NULL || pause->is_notified)
		return true;
	stats_note_wait(pipeline->stats, true);

	bool ok = pipeline_call_hook(pipeline, report, &told, error);

	stats_note_wait(pipeline->stats, false);
	return ok && (!told || work_store(session, mark_notified, hold, error));
}

static bool
announce_holds(Session *session, const void *ctx, Error *error)
{
	State *state = session->state;

	for (int i = 0; i < state->nholds; i++)
	{
		Hold *hold = state->holds[i];

		if (hold->pause->serial <= state->announced_hold || state_releases(state, hold->pause))
			continue;
		state->announced_hold = hold->pause->serial;
		if (!announce(session, ctx, hold, error))
			return false;
	}
	return true;
}

static bool
run_end(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	failpoint("resume");
	if (!pass_prepare(pass, error) ||
		!review_adopt_types(pass, pause_rejected_mapping(pass->state->pause), error))
		return false;
	return state_write(pass->state->target, KEY_PAUSE, "", NULL, error);
}

bool
paused_end(Worker *worker, Error *error)
{
	if (!work_store(worker->session, run_end, NULL, error))
		return false;
	TALLOC_FREE(worker->session->state->pause);
	worker->session->catalog_diff_due = session_compares(worker->session);
	return true;
}

static bool
are_approvals_due(Worker *worker)
{
	if (clock_ms() < worker->next_approvals)
		return false;
	worker->next_approvals = clock_ms() + APPROVALS_MS;
	return true;
}

static bool
is_reconfigured(const Worker *worker, const Pause *pause)
{
	return !text_equal(pause->digest, worker->pipeline->scope.target->digest.hex);
}

/* The work is tried again, and its tables at fault are then held. That answers nothing. */
static bool
give_way(Worker *worker, Error *error)
{
	State *state = worker->session->state;

	log_warning("the pause is taking the slot towards source.max_retained_wal, so only the tables "
				"at fault will wait");
	talloc_free(state->overdue);
	state->overdue = text_copy(state, state->pause->subject);
	return paused_end(worker, error);
}

static bool
check_pause(Worker *worker, const void *ctx, Error *error)
{
	Session *session = worker->session;
	State *state = session->state;
	bool approved = false;
	Pressure pressure;

	if (!state_fetch_holds(state, error) ||
		(are_approvals_due(worker) && !work_use_approvals(session, state->pause, &approved, error)))
		return false;

	/* The pause is from before pause_scope was changed. */
	bool is_too_wide = worker->pipeline->scope.target->holds_tables && session->source &&
					   !state->pause->is_unholdable;

	if (approved || state_is_released(state) || is_too_wide ||
		is_reconfigured(worker, state->pause))
	{
		log_info(approved || state_is_released(state)
					 ? "resuming"
					 : "the configuration has changed; trying again");
		return paused_end(worker, error);
	}
	if (!state->pause->is_unholdable)
	{
		if (!wal_limit_check(state, worker->pipeline, session->source, &pressure, error))
			return false;
		if (pressure == PRESSURE_HIGH)
			return give_way(worker, error);
	}
	if (!announce_holds(session, ctx, error))
		return false;
	if (worker->announced_pause == state->pause->serial)
		return true;
	worker->announced_pause = state->pause->serial;
	return announce(session, ctx, NULL, error);
}

Outcome
paused_check(Worker *worker, Error *error)
{
	State *state = worker->session->state;
	void *ctx = memory_context(state);
	bool ok = check_pause(worker, ctx, error);

	talloc_free(ctx);
	if (!ok)
		return OUTCOME_FAILED;
	return state->pause ? OUTCOME_PAUSED : OUTCOME_DONE;
}

bool
paused_has_news(const State *state)
{
	if (state->pause)
		return false;
	for (int i = 0; i < state->nholds; i++)
		if (state->holds[i]->pause->serial > state->announced_hold ||
			release_is_outdated(state, state->holds[i]))
			return true;
	return state->holds_changed;
}

bool
paused_holds_are_due(const State *state)
{
	return paused_has_news(state) || (state->nholds > 0 && clock_ms() >= state->next_hold_look);
}

/* Stores how far the stream has got, durably, so that the slot can be told at once. */
static bool
relieve_slot(Session *session, Error *error)
{
	Head *head = &session->state->head;
	Pressure pressure;

	if (!wal_limit_check(session->state, session->pipeline, session->source, &pressure, error))
		return false;
	if (pressure == PRESSURE_NONE || !session->receiver || session->durable >= session->reached)
		return true;
	head->position = session->reached > head->position ? session->reached : head->position;
	return work_save_state(session, error);
}

/* Does one thing that changes the holds, or else reports those that are new. */
static bool
check_holds(Worker *worker, const void *ctx, Error *error)
{
	Session *session = worker->session;
	State *state = session->state;
	bool reads_approvals = paused_has_news(state) || are_approvals_due(worker);
	Hold **due = NULL;
	int ndue = 0;

	if (!state_fetch_holds(state, error))
		return false;
	if (state->journal)
		return work_finish_journal(session, WORK_RELEASE, error) != OUTCOME_FAILED;
	for (int i = 0; i < state->nholds; i++)
	{
		Hold *hold = state->holds[i];
		bool is_due = state_releases(state, hold->pause) || is_reconfigured(worker, hold->pause) ||
					  !catalog_get(state->catalog, hold->mapping_id);

		if (!is_due && release_is_outdated(state, hold))
		{
			if (!release_review(session, hold, error))
				return false;
		}
		else if (!is_due && reads_approvals &&
				 !work_use_approvals(session, hold->pause, &is_due, error))
			return false;
		if (is_due)
			*APPEND(ctx, due, ndue) = hold;
	}
	if (ndue > 0)
		return release_run(session, due, ndue, error);
	return state->holds_changed ||
		   (announce_holds(session, ctx, error) && relieve_slot(session, error));
}

Outcome
paused_check_holds(Worker *worker, Error *error)
{
	State *state = worker->session->state;
	void *ctx = memory_context(state);
	bool ok = check_holds(worker, ctx, error);

	talloc_free(ctx);
	state->next_hold_look = clock_ms() + HOLD_LOOK_MS;
	return ok ? OUTCOME_DONE : OUTCOME_FAILED;
}
