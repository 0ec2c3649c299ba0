/* Applies a feed's spooled transactions to its target. */
#include "command/apply/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/pipeline/hint.h"
#include "engine/reconcile/loss.h"
#include "engine/reconcile/review.h"
#include "engine/reconcile/scan.h"
#include "engine/trial/trial.h"
#include "engine/worker/paused.h"
#include "strategy/rules/selection.h"

#define RETRY_MS 500
#define GIVE_UP_MS 20000

typedef bool (*Task)(Feed *feed, Error *error);

static bool
attach(Feed *feed, Session *session, Error *error)
{
	Worker *worker = feed->worker;
	const Pipeline *pipeline = session->pipeline = worker->pipeline;

	if (!(session->target = pipeline_open_target(session, pipeline, error)))
		return false;
	session->writer = writer_new(session, pipeline->scope, session->target, false);
	if (!pipeline_claim_target(session->target,
							   worker->has_claimed ? ERROR_TRANSIENT : ERROR_FAILED, error) ||
		!(session->state = state_fetch(session, session->target, true, error)) ||
		(!session->state->head.exists && !trial_admit(pipeline, error)) ||
		!loss_attend(worker->session, error))
		return false;

	Head *head = &session->state->head;

	/* A newly selected table needs a copy first, or it would start without its old rows. */
	if (head->exists && !text_equal(head->system, STATE_NO_SOURCE) &&
		(head->scan != SCAN_NONE || !state_follows(head, pipeline->scope.target)))
		return error_set(
				   error, ERROR_FAILED,
				   "the target was copied from the source, but not yet under this configuration") ||
			   error_hint(error, "Run \"%s --until-caught-up\" first.",
						  hint_command(session, pipeline, "run"));

	if (session->state->nholds > 0)
		return error_set(error, ERROR_FAILED,
						 "table \"%s\" is held, and needs a copy from the source",
						 session->state->holds[0]->pause->table) ||
			   error_hint(error, "Resume it, and run \"%s --until-caught-up\" first.",
						  hint_command(session, pipeline, "run"));

	/* If the target has gone back, it now lacks transactions that we skipped as replays. */
	if (worker->has_claimed && head->position < feed->stored)
		return error_set(error, ERROR_FAILED, "the target has lost transactions that it had");
	if (!head->exists)
		*head = (Head){
			.exists = true, .system = STATE_NO_SOURCE, .digest = pipeline->scope.target->digest};
	return worker->has_claimed = true;
}

/*
 * Runs the task, and retries a lost connection for a while, since the input cannot be read again.
 */
static bool
run_retrying(Feed *feed, Task task, Error *error)
{
	Worker *worker = feed->worker;
	int64_t deadline = 0;

	for (;;)
	{
		bool is_attached = worker->session != NULL;
		Session *session = is_attached ? worker->session : NEW(worker, Session);

		worker->session = session;
		session->accepts_gap = feed->accepts_gap;
		if ((is_attached || attach(feed, session, error)) && task(feed, error))
		{
			feed->stored = session->state->head.position;
			return true;
		}
		TALLOC_FREE(worker->session);
		if (error->kind != ERROR_TRANSIENT || (deadline && clock_ms() > deadline))
			return false;
		if (deadline == 0)
		{
			log_warning("%s; will try again", error->message);
			deadline = clock_ms() + GIVE_UP_MS;
		}
		if (!clock_sleep(RETRY_MS, error))
			return false;
	}
}

/* Reports a pause, unless an answer that is already waiting ends it. */
static Outcome
check_pause(Worker *worker, Outcome outcome, Error *error)
{
	return outcome == OUTCOME_PAUSED ? paused_check(worker, error) : outcome;
}

static bool
settle(Feed *feed, Error *error)
{
	Worker *worker = feed->worker;
	const State *state = worker->session->state;
	const json_t *stored = state_fetch_documents(feed, state->target, KEY_AWAITED, error);

	if (stored == NULL)
		return false;
	feed->awaited = state->pause && state->pause->committed
						? state->pause->position
						: position_parse(document_text(json_object_get(stored, ""), "lsn"));
	feed->taken = state->head.position;

	Outcome outcome = state->pause ? paused_check(worker, error) : OUTCOME_DONE;

	if (outcome == OUTCOME_DONE && !state_follows(&state->head, worker->pipeline->scope.target))
		outcome = check_pause(worker, scan_reconfigure(worker->session, error), error);
	if (outcome == OUTCOME_DONE)
		outcome = check_pause(worker, review_run(worker->session, error), error);
	return outcome != OUTCOME_FAILED;
}

static bool
recall(void *argument, uint32_t oid, const char *name, const Description **table)
{
	const Feed *feed = argument;
	const Config *config = feed->worker->pipeline->scope.config;
	const Mapping *mapping = catalog_find(feed->worker->session->state->catalog, oid);

	*table = mapping && mapping->state == MAPPING_ACTIVE ? mapping->source : NULL;
	return mapping || !config_selects(config, name);
}

Feed *
feed_open(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Feed *feed = NEW(ctx, Feed);

	feed->worker = NEW(feed, Worker);
	feed->worker->pipeline = pipeline;
	feed->spool = spool_new(feed, SPOOL_BATCH_BYTES);
	feed->jsonl = jsonl_new(feed);
	feed->jsonl->recall = recall;
	feed->jsonl->argument = feed;
	if (!run_retrying(feed, settle, error))
		TALLOC_FREE(feed);
	return feed;
}

bool
feed_is_paused(const Feed *feed)
{
	return feed->worker->session && feed->worker->session->state->pause;
}

static bool
apply_whole(Feed *feed, Error *error)
{
	Worker *worker = feed->worker;
	const State *state = worker->session->state;

	/* After a lost connection, the new session may find a pause that the old one has stored. */
	Outcome outcome = state->pause ? paused_check(worker, error) : OUTCOME_DONE;

	while (outcome == OUTCOME_DONE && feed->whole[feed->nwhole - 1].end > state->head.position)
		outcome = check_pause(
			worker,
			transaction_apply(worker->session, feed->spool, feed->whole, feed->nwhole, error),
			error);
	return outcome != OUTCOME_FAILED;
}

bool
feed_apply(Feed *feed, Error *error)
{
	if (feed->nwhole == 0)
		return true;
	if (!run_retrying(feed, apply_whole, error))
		return false;
	for (int i = feed->nwhole - 1; i >= 0; i--)
		if (feed->whole[i].end <= feed->stored)
			feed->applied++;
		else
			feed->awaited = feed->whole[i].begin.position;
	feed->nwhole = 0;
	if (!feed->is_open)
		spool_clear(feed->spool);
	return true;
}

static bool
store_awaited(Pass *pass, void *argument, Error *error)
{
	const Feed *feed = argument;
	json_t *awaited = document_object(pass);

	document_set_text(awaited, "lsn", position_print(pass, feed->awaited));
	return state_write(pass->state->target, KEY_AWAITED, "",
					   feed->awaited && feed->awaited >= feed->stored ? awaited : NULL, error);
}

static bool
note_awaited(Feed *feed, Error *error)
{
	return work_store(feed->worker->session, store_awaited, feed, error);
}

bool
feed_close(Feed *feed, Error *error)
{
	if (!feed_apply(feed, error))
		return false;
	if (feed->is_open && feed->open.begin.position >= feed->stored &&
		(feed->awaited == 0 || feed->awaited < feed->stored))
		feed->awaited = feed->open.begin.position;
	if (feed->awaited && !run_retrying(feed, note_awaited, error))
		return false;

	/*
	 * The planner pauses rather than ask for a copy, but "run" or "resync" may have left one due.
	 */
	CATALOG_EACH(mapping, feed->worker->session->state->catalog)
		if (mapping_awaits_copy(mapping) && !feed_is_paused(feed))
			return error_set(error, ERROR_FAILED,
							 "table \"%s\" awaits a copy, and gets no rows until then",
							 mapping->source->qualified) ||
				   error_hint(error, "Copy it from the source with \"%s --all\".",
							  hint_command(feed, feed->worker->pipeline, "resync"));
	return true;
}
