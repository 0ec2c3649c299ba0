#include "command/resync/resync.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/pipeline/hint.h"
#include "engine/worker/request.h"
#include "engine/worker/worker.h"

#define POLL_MS 250

static bool
check_tables(const State *state, const TextList *tables, Error *error)
{
	TextList known = {0};

	CATALOG_EACH(mapping, state->catalog)
		if (mapping->state == MAPPING_ACTIVE || mapping->state == MAPPING_IGNORED ||
			mapping->state == MAPPING_HELD)
			text_list_add(state, &known, mapping->source->qualified);
	for (int i = 0; i < tables->count; i++)
		if (!text_list_has(&known, tables->items[i]))
			return hint_unknown_table(tables->items[i], &known, error);
	return true;
}

static bool
leave_request(Target *target, const char *key, const json_t *request, const TextList *tables,
			  Error *error)
{
	const Driver *driver = target->driver;
	const State *state = state_fetch(target, target, true, error);
	bool claimed = false;

	/* The claim creates the state's store, should the target have lost it. */
	return state && check_tables(state, tables, error) && driver->claim(target, &claimed, error) &&
		   driver->begin(target, false, error) &&
		   state_write(target, KEY_REQUEST, key, request, error) && driver->commit(target, error);
}

typedef enum Progress
{
	PROGRESS_WAITING,
	PROGRESS_UNATTENDED,
	PROGRESS_PAUSED,
	PROGRESS_DONE,
} Progress;

static bool
read_progress(Target *target, const char *key, const json_t *request, Progress *progress,
			  Error *error)
{
	const json_t *requests = state_fetch_documents(target, target, KEY_REQUEST, error);
	const State *state = requests ? state_fetch(target, target, true, error) : NULL;
	Activity activity;

	if (state == NULL || !target->driver->activity(target, target, &activity, error))
		return false;

	bool taken = json_object_get(requests, key) == NULL;
	bool copied = taken && state->head.scan == SCAN_NONE;
	bool is_held = false;

	CATALOG_EACH(mapping, state->catalog)
	{
		const Hold *hold = state_find_hold(state, mapping->id);

		if (!request_covers(request, mapping))
			continue;
		copied &= !(mapping_awaits_copy(mapping) && mapping->copy != COPY_THROTTLED) &&
				  !(hold && state_releases(state, hold->pause));
		is_held |= hold != NULL;
	}
	*progress = copied							  ? (is_held ? PROGRESS_PAUSED : PROGRESS_DONE)
				: !activity.claimed				  ? PROGRESS_UNATTENDED
				: taken && state_is_paused(state) ? PROGRESS_PAUSED
												  : PROGRESS_WAITING;
	return true;
}

static bool
is_claimed(const Pipeline *pipeline)
{
	Error ignored;
	Activity activity;
	Target *target = pipeline_open_target(NULL, pipeline, &ignored);
	bool claimed =
		target && target->driver->activity(target, target, &activity, &ignored) && activity.claimed;

	talloc_free(target);
	return claimed;
}

static bool
is_paused(const Pipeline *pipeline)
{
	Error ignored;
	Target *target = pipeline_open_target(NULL, pipeline, &ignored);
	const State *state = target ? state_fetch(target, target, false, &ignored) : NULL;
	bool paused = state == NULL || state->pause;

	talloc_free(target);
	return paused;
}

static bool
await_applier(const Pipeline *pipeline, const char *key, const json_t *request, Progress *progress,
			  Error *error)
{
	*progress = PROGRESS_WAITING;
	for (int looks = 0; *progress == PROGRESS_WAITING; looks++)
	{
		if (looks == 1)
			log_info("waiting for the running applier to copy");

		Target *target =
			clock_sleep(POLL_MS, error) ? pipeline_open_target(NULL, pipeline, error) : NULL;
		bool ok = target && read_progress(target, key, request, progress, error);

		talloc_free(target);
		if (!ok)
			return false;
	}
	return true;
}

static Outcome
await_copies(const Pipeline *pipeline, const char *key, const json_t *request, Error *error)
{
	Progress progress;
	Error later;

	if (!await_applier(pipeline, key, request, &progress, error))
		return OUTCOME_FAILED;
	if (progress == PROGRESS_UNATTENDED)
	{
		Outcome outcome = worker_run(pipeline, true, error);

		/* A held table is of no concern unless it was asked for. */
		if (outcome == OUTCOME_PAUSED && await_applier(pipeline, key, request, &progress, &later) &&
			progress == PROGRESS_DONE && !is_paused(pipeline))
			return OUTCOME_DONE;

		/* A "run" that was retrying the target may have got the claim first, and the request. */
		if (outcome != OUTCOME_FAILED || !is_claimed(pipeline) ||
			!await_applier(pipeline, key, request, &progress, &later) ||
			progress == PROGRESS_UNATTENDED)
			return outcome;
	}
	return progress == PROGRESS_PAUSED ? OUTCOME_PAUSED : OUTCOME_DONE;
}

Outcome
resync_run(const Pipeline *pipeline, const TextList *tables, bool all, Error *error)
{
	void *ctx = memory_context(NULL);
	const char *key = text_format(ctx, "%" PRId64 "-%d", clock_now(), (int) getpid());
	json_t *request = document_object(ctx);
	Target *target = pipeline_open_target(ctx, pipeline, error);

	document_set_texts(request, "tables", tables);
	document_set_flag(request, "all", all);

	bool ok = target && leave_request(target, key, request, tables, error);

	talloc_free(target);

	Outcome outcome = ok ? await_copies(pipeline, key, request, error) : OUTCOME_FAILED;

	talloc_free(ctx);
	return outcome;
}
