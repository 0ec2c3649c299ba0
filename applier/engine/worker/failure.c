#include "engine/worker/failure.h"

#include <assert.h>

#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/worker/failure_notice.h"
#include "engine/worker/limiter.h"

int64_t
failure_note(Worker *worker)
{
	if (worker->failure == NULL)
	{
		worker->failure = NEW(worker, Failure);
		*worker->failure = (Failure){clock_now(), clock_ms()};
	}
	limiter_note_failure(worker->pipeline->limiter);
	return clock_ms() - worker->failure->since_ms;
}

json_t *
failure_fetch(const void *ctx, Target *target, Error *error)
{
	const json_t *documents = state_fetch_documents(ctx, target, KEY_FAILURE, error);
	json_t *stored = json_object_get(documents, "");

	return stored || !documents ? stored : document_object(ctx);
}

char *
failure_print(const void *ctx, const json_t *error)
{
	const char *detail = document_text(error, "detail");
	const char *hint = document_text(error, "hint");

	return text_format(ctx, "%s.%s%s%s%s", document_text(error, "message"), detail ? " " : "",
					   detail ? detail : "", hint ? " " : "", hint ? hint : "");
}

static void
replace_text(Failure *failure, const char **text, const char *by)
{
	const char *old = *text;

	*text = text_copy(failure, by);
	talloc_free((void *) old);
}

/* Returns NULL unless the target answers and "run" has written to it. */
static Target *
open_store(const void *ctx, const Pipeline *pipeline, bool *is_claimed)
{
	Error ignored;
	Activity activity = {0};
	Target *target = pipeline_open_target(ctx, pipeline, &ignored);
	const State *state = target ? state_fetch(ctx, target, false, &ignored) : NULL;

	*is_claimed =
		state && target->driver->activity(target, ctx, &activity, &ignored) && activity.claimed;
	return state && state->head.exists && !text_equal(state->head.system, STATE_NO_SOURCE) ? target
																						   : NULL;
}

static bool
store(Target *target, const json_t *document)
{
	Error ignored;

	return target && target->driver->begin(target, false, &ignored) &&
		   state_write(target, KEY_FAILURE, "", document, &ignored) &&
		   target->driver->commit(target, &ignored);
}

static bool
call_hook(const void *ctx, const Worker *worker, Phase phase, json_t *document)
{
	json_t *report = document_own(ctx, json_copy(document));
	Error stopped;
	bool succeeded;

	json_object_del(report, "notified");
	json_object_update(report,
					   pipeline_start_report(ctx, worker->pipeline, stats_phase_name(phase)));
	stats_note_wait(worker->pipeline->stats, true);

	bool ok = pipeline_call_hook(worker->pipeline, report, &succeeded, &stopped);

	stats_note_wait(worker->pipeline->stats, false);
	return ok && succeeded;
}

/* Errors in here are ignored, since they matter less than the one that the worker has logged. */
static void
publish(const void *ctx, Worker *worker, Phase phase, const Error *error, bool calls_hook)
{
	Failure *failure = worker->failure;
	const char *cause = phase == PHASE_FAILED ? error->message : stats_phase_name(phase);
	json_t *document = document_own(ctx, json_pack("{soss}", "error", document_error(error),
												   "since", clock_format(ctx, failure->since)));
	bool is_claimed = false;
	Target *target = worker->lacks_target ? NULL : open_store(ctx, worker->pipeline, &is_claimed);
	Error ignored;

	/* A target that another applier holds has not failed. Our own claim may linger for a moment. */
	if (is_claimed && !worker->has_claimed)
		limiter_note_recovery(worker->pipeline->limiter);
	if (is_claimed && !(worker->has_claimed && phase == PHASE_FAILED))
		return;

	const json_t *earlier = target ? failure_fetch(ctx, target, &ignored) : NULL;

	/*
	 * The stored failure is continued, so that a service which keeps restarting calls the hook
	 * once.
	 */
	if (document_text(earlier, "since"))
		document_set_text(document, "since", document_text(earlier, "since"));
	if (failure->notified == NULL)
		replace_text(failure, &failure->notified, document_text(earlier, "notified"));
	document_set_text(document, "notified", failure->notified);
	failure->is_public = true;
	if (json_equal(document, earlier) || store(target, document))
		TALLOC_FREE(failure->notice);
	else
	{
		target = NULL;
		failure_notice_post(failure, &failure->notice, worker->pipeline->scope,
							failure_print(ctx, json_object_get(document, "error")));
	}
	if (!calls_hook || text_equal(failure->notified, cause) ||
		!worker->pipeline->scope.config->on_pause)
		return;

	/* A hook that fails is not run again at each attempt, but it is by the next "run". */
	replace_text(failure, &failure->notified, cause);
	document_set_text(document, "notified", cause);
	if (call_hook(ctx, worker, phase, document))
		store(target, document);
}

void
failure_publish(Worker *worker, Phase phase, const Error *error, bool calls_hook)
{
	void *ctx = memory_context(worker);

	assert(worker->session == NULL && (phase == PHASE_RETRYING || phase == PHASE_FAILED));
	publish(ctx, worker, phase, error, calls_hook);
	talloc_free(ctx);
}

bool
failure_load(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const json_t *stored = failure_fetch(session, session->target, error);

	session->has_stored_failure = json_object_size(stored) > 0;
	return stored != NULL;
}

static bool
remove_stored(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	return state_write(pass->state->target, KEY_FAILURE, "", NULL, error);
}

bool
failure_end(Worker *worker, Error *error)
{
	Session *session = worker->session;

	if (session->has_stored_failure && !work_store(worker->session, remove_stored, NULL, error))
		return false;
	if (session->has_stored_failure || (worker->failure && worker->failure->is_public))
		log_info("recovered from the last failure");
	session->has_stored_failure = false;
	limiter_note_recovery(worker->pipeline->limiter);
	TALLOC_FREE(worker->failure);
	return true;
}

bool
failure_check_dropped(Worker *worker, const SlotState *slot, Error *error)
{
	bool has_begun = worker->session->state->head.exists || slot->exists;

	if (worker->has_begun && !has_begun)
		return error_set(error, ERROR_FAILED,
						 "the target has been dropped or emptied while this run was waiting") ||
			   error_hint(error, "Take it out of the configuration, and reload. To have it start "
								 "afresh, restart \"driftline run\".");
	worker->has_begun = has_begun;
	return true;
}
