#include "engine/worker/worker.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/pq/pq.h"
#include "engine/apply/receiver.h"
#include "engine/apply/work.h"
#include "engine/capture/capture.h"
#include "engine/copy/copy.h"
#include "engine/poll/poll.h"
#include "engine/reconcile/loss.h"
#include "engine/reconcile/replay.h"
#include "engine/reconcile/review.h"
#include "engine/reconcile/scan.h"
#include "engine/upkeep/upkeep.h"
#include "engine/worker/attach.h"
#include "engine/worker/failure.h"
#include "engine/worker/handover.h"
#include "engine/worker/move.h"
#include "engine/worker/paused.h"
#include "engine/worker/request.h"
#include "engine/worker/watch.h"

#define PERIODIC_CHECKS_MS 1000
#define PAUSED_POLL_MS 250
#define FIRST_RETRY_MS 100
#define LAST_RETRY_MS 5000

/* How long --until-caught-up retries a server that stays unreachable. */
#define GIVE_UP_MS 20000

/* A failure shows in "status" after the first of these, and calls the hook after the second. */
#define PUBLISH_MS 2000
#define OUTAGE_MS 20000

/* A failed target waits for its operator, and an attempt may repeat a long copy. */
#define FIRST_SLOW_RETRY_MS 5000
#define LAST_SLOW_RETRY_MS 60000

static bool
do_periodic_checks(Worker *worker, Error *error)
{
	Session *session = worker->session;
	SlotState slot;

	if (clock_ms() < session->next_periodic_checks)
		return true;
	session->next_periodic_checks = clock_ms() + PERIODIC_CHECKS_MS;
	session->mappings_changed = true; /* a throttled copy may be due */
	return handover_check(worker, error) &&
		   session->source->mode->setup.inspect_slot(session->source, &slot, error) &&
		   attach_watch_headroom(worker, &slot, error) && watch_source(session, &slot, error) &&
		   attach_source(worker, error) && request_take_all(worker, error) &&
		   loss_attend(session, error) && move_tidy(session, error);
}

/* Connecting does not end a failure, since its cause may lie in the stream or in a copy. */
static bool
is_replicating(Worker *worker)
{
	const Session *session = worker->session;

	return (session->made_progress ||
			((session->receiver || session->capture) && session->wal_sample.time == 0)) &&
		   !copy_is_wanted(worker->session);
}

/* The target has caught up. A cut-over may then want it to catch up once more. */
static Outcome
conclude(Worker *worker, bool *is_level, Error *error)
{
	const Pipeline *pipeline = worker->pipeline;
	Session *session = worker->session;
	bool goes_on = false;

	if (pipeline->on_level &&
		!pipeline->on_level(pipeline->on_level_argument, session, &goes_on, error))
		return OUTCOME_FAILED;
	*is_level = !goes_on;
	return (goes_on ? pipeline->mode->stream.mark(session->source, &worker->goal, error)
					: receiver_close(session, error))
			   ? OUTCOME_DONE
			   : OUTCOME_FAILED;
}

/* Any work finishes the journal first, but none need come once its transaction has been passed. */
static bool
has_stranded_steps(const State *state)
{
	return state->journal &&
		   (!state->bookmark || state->bookmark->transaction < state->head.position);
}

/* Does the next thing that a target needs while it is not paused. */
static Outcome
replicate(Worker *worker, bool *is_level, Error *error)
{
	Session *session = worker->session;
	bool polls = worker->pipeline->mode->capabilities.polls;

	if (config_is_capture(worker->pipeline->scope.config))
	{
		*is_level = worker->until_caught_up && capture_is_settled(session) &&
					session->reached >= worker->goal;
		return *is_level || capture_advance(session, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	}
	if (!state_follows(&session->state->head, worker->pipeline->scope.target))
		return scan_reconfigure(session, error);
	if (!session->is_reviewed)
		return review_run(session, error);
	if (session->state->head.replay.until)
	{
		copy_suspend(session);
		return replay_advance(session, error);
	}

	/* The capture tells only of what has changed since its own look at the catalog. */
	if (session->moves_at && session->reached >= session->moves_at && !session->catalog_diff_due)
		return move_finish(session, error) ? OUTCOME_DONE : OUTCOME_FAILED;

	/* No capture feeds a former buffer, so it cannot serve a copy. */
	if (session->moves_at && session->source->is_buffered)
		return receiver_run(session, 0, CLOCK_TICK_MS, error);

	bool copies = copy_is_wanted(session);
	bool has_rows = polls ? session->is_polled : !copies && session->reached >= worker->goal;

	if (!copies && has_stranded_steps(session->state))
		return work_finish_journal(session, "change of schema", error);
	if (!upkeep_advance(session, has_rows || (!copies && !worker->until_caught_up), error))
		return OUTCOME_FAILED;
	*is_level = worker->until_caught_up && has_rows && upkeep_is_settled(session);
	if (polls && !has_rows)
		return poll_advance(session, upkeep_wait_ms(session), error);
	if (polls)
		return *is_level || clock_sleep(upkeep_wait_ms(session), error) ? OUTCOME_DONE
																		: OUTCOME_FAILED;
	if (copies)
		return copy_advance(session, error);
	if (!*is_level)
		return receiver_run(session, 0, upkeep_wait_ms(session), error);
	return conclude(worker, is_level, error);
}

/* A new pause does not finish the session, since the next turn has to report it. */
static Outcome
take_turn(Worker *worker, bool *finished, Error *error)
{
	/* No chunk may outlast a pause, even one that a request is about to end. */
	if (worker->session->state->pause)
		copy_suspend(worker->session);
	if (!clock_check_stop(error) || !do_periodic_checks(worker, error))
		return OUTCOME_FAILED;
	watch_worker(worker->session);

	bool is_paused = worker->session->state->pause != NULL;

	if ((is_paused || is_replicating(worker)) && !failure_end(worker, error))
		return OUTCOME_FAILED;
	*finished = false;

	/* A new configuration comes first, since it may free a name that a held table needs. */
	if (!is_paused && !worker->session->state->head.replay.until &&
		paused_holds_are_due(worker->session->state) &&
		state_follows(&worker->session->state->head, worker->pipeline->scope.target))
		return paused_check_holds(worker, error);
	if (!is_paused)
		return replicate(worker, finished, error);

	Outcome outcome = paused_check(worker, error);

	*finished = outcome == OUTCOME_PAUSED && worker->until_caught_up;
	if (outcome == OUTCOME_PAUSED && !*finished && !clock_sleep(PAUSED_POLL_MS, error))
		return OUTCOME_FAILED;
	return outcome;
}

static Outcome
run_session(Worker *worker, Error *error)
{
	Outcome outcome = OUTCOME_DONE;
	bool finished = false;

	if (!handover_await(worker, &finished, error))
		return OUTCOME_FAILED;
	if (finished)
	{
		log_info(
			"the application has been moved to this target, so nothing more is replicated to it");
		return OUTCOME_DONE;
	}
	if (!attach_session(worker, error) ||
		(worker->until_caught_up && worker->goal == 0 &&
		 !worker->pipeline->mode->stream.mark(worker->session->source, &worker->goal, error)))
		return OUTCOME_FAILED;
	while (!finished || paused_has_news(worker->session->state))
		if ((outcome = take_turn(worker, &finished, error)) == OUTCOME_FAILED ||
			worker->session->has_moved)
			return outcome;
	if (worker->session->state->nholds > 0)
		outcome = OUTCOME_PAUSED;
	return failure_end(worker, error) ? outcome : OUTCOME_FAILED;
}

/*
 * A server that has once let us in and now refuses is being switched over or repaired, however
 * final its answer sounds.
 */
static bool
is_refused_again(Worker *worker, const Error *error)
{
	const Session *session = worker->session;
	bool is_connecting = text_equal(error->code, PQ_NOT_CONNECTED);

	worker->has_reached_source |= session->source != NULL;
	worker->has_reached_target |= session->target != NULL;
	worker->lacks_target = is_connecting && session->source && !session->target;
	return is_connecting && error->kind != ERROR_TRANSIENT && error->kind != ERROR_STOPPED &&
		   (worker->lacks_target ? worker->has_reached_target : worker->has_reached_source);
}

static void
log_retry(const Error *error)
{
	Error warning = *error;

	error_format_part(warning.message, sizeof(warning.message), "%s; will try again",
					  error->message);
	log_error_as_warning(&warning);
}

/* Runs sessions for as long as they end in transient errors. */
static Outcome
run_sessions(Worker *worker, Error *error)
{
	int64_t delay = FIRST_RETRY_MS;
	int64_t failing_since = 0;
	Error reported = {0};

	for (;;)
	{
		int64_t started = clock_ms();

		worker->session = NEW(worker, Session);
		*worker->session = (Session){worker->pipeline, worker->until_caught_up};

		Outcome outcome = run_session(worker, error);
		bool is_refused = outcome == OUTCOME_FAILED && is_refused_again(worker, error);
		bool made_progress = worker->session->made_progress;
		bool has_moved = worker->session->has_moved;

		TALLOC_FREE(worker->session->capture);
		TALLOC_FREE(worker->session->upkeep);
		TALLOC_FREE(worker->session->copier);
		TALLOC_FREE(worker->session->receiver);
		TALLOC_FREE(worker->session);
		if (outcome == OUTCOME_DONE && has_moved)
			continue;
		if (outcome != OUTCOME_FAILED || (error->kind != ERROR_TRANSIENT && !is_refused))
			return outcome;
		stats_note_failure(worker->pipeline->stats, PHASE_RETRYING, error);
		if (failing_since == 0 || made_progress || clock_ms() - started > GIVE_UP_MS)
		{
			failing_since = clock_ms();
			delay = FIRST_RETRY_MS;
			reported.message[0] = '\0';
		}
		if (worker->until_caught_up && clock_ms() - failing_since > GIVE_UP_MS)
			return outcome;
		if (!text_equal(reported.message, error->message))
			log_retry(error);
		reported = *error;

		int64_t lasted = failure_note(worker);

		if (lasted >= PUBLISH_MS && !worker->until_caught_up)
			failure_publish(worker, PHASE_RETRYING, error, is_refused || lasted >= OUTAGE_MS);
		if (!clock_sleep(delay, error))
			return outcome;
		delay = delay * 2 < LAST_RETRY_MS ? delay * 2 : LAST_RETRY_MS;
	}
}

static bool
has_stopped(const Worker *worker)
{
	return worker->failure && worker->failure->has_stopped;
}

/* Returns false if the attempt is cancelled, or on a stop. */
static bool
await_retry(_Atomic AttemptState *attempt, int64_t delay)
{
	AttemptState awaited = ATTEMPT_AWAITED;
	Error stopped;

	*attempt = ATTEMPT_AWAITED;
	for (int64_t end = clock_ms() + delay; *attempt == ATTEMPT_AWAITED && clock_ms() < end;)
		if (!clock_sleep(CLOCK_TICK_MS, &stopped))
			return false;
	return atomic_compare_exchange_strong(attempt, &awaited, ATTEMPT_UNDER_WAY);
}

Outcome
worker_run(const Pipeline *pipeline, bool until_caught_up, Error *error)
{
	Worker *worker = NEW(NULL, Worker);
	int64_t delay = FIRST_SLOW_RETRY_MS;
	Error reported = {0};
	Outcome outcome;

	*worker = (Worker){pipeline, until_caught_up};
	while ((outcome = run_sessions(worker, error)) == OUTCOME_FAILED &&
		   error->kind != ERROR_STOPPED)
	{
		bool is_first = !has_stopped(worker);

		delay = is_first ? FIRST_SLOW_RETRY_MS : delay;
		stats_note_failure(pipeline->stats, PHASE_FAILED, error);
		if (pipeline->attempt && (is_first || !text_equal(reported.message, error->message)))
			log_error(error);
		reported = *error;
		failure_note(worker);
		worker->failure->has_stopped = true;
		failure_publish(worker, PHASE_FAILED, error, true);
		if (pipeline->attempt == NULL || !await_retry(pipeline->attempt, delay))
			break;
		delay = delay * 2 < LAST_SLOW_RETRY_MS ? delay * 2 : LAST_SLOW_RETRY_MS;
	}

	/* A stop in the middle of a slow retry leaves the target failed. */
	if (outcome == OUTCOME_FAILED && error->kind == ERROR_STOPPED && has_stopped(worker))
		*error = reported;
	talloc_free(worker);
	return outcome;
}
