/*
 * Each step can be done again, so an attempt that was killed is finished by the next. One commit at
 * the target divides the two sides: before it the source is the database, and after it the target.
 */
#include "command/cutover/cutover.h"

#include <stdlib.h>

#include "base/failpoint.h"
#include "base/log.h"
#include "command/cutover/fence.h"
#include "command/cutover/obstacles.h"
#include "command/cutover/sequences.h"
#include "command/cutover/way_back.h"
#include "command/drop/drop.h"
#include "command/verify/verify.h"
#include "engine/pipeline/hint.h"
#include "engine/upkeep/upkeep.h"
#include "engine/worker/worker.h"
#include "model/made.h"
#include "model/problem.h"
#include "source/postgres/server.h"

/* The writes stop once the target has caught up within this time, or has tried that often. */
#define LAP_MS 200
#define MAX_LAPS 20

/* How long a running applier may take to step aside, which it does between two transactions. */
#define HANDOVER_MS 60000

struct Cutover
{
	const Pipeline *pipeline;
	Target *target;
	Pq *at_target;
	Pq *at_source; /* NULL until it is needed */
	CutoverState state;
	WayBack *way_back;

	int laps;
	int64_t lap_started;
	bool was_fenced; /* by an earlier attempt */
	int64_t fenced_at;
	int64_t opened_at;
};

/* The connection of one that has been killed lingers for a moment. */
static bool
take_lock(Pq *pq, const char *slot, Error *error)
{
	if (pq_query(pq, error,
				 "SELECT set_config('lock_timeout', '3s', true), "
				 "pg_advisory_lock(hashtext('driftline.cutover'), hashtext($1))",
				 slot))
		return true;
	return text_equal(error->code, SQLSTATE_LOCK_TIMEOUT) &&
		   error_set(error, ERROR_FAILED, "another cut-over to this target is running");
}

Cutover *
cutover_open(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Cutover *cutover = NEW(ctx, Cutover);
	const TargetConfig *config = pipeline->scope.target;

	cutover->pipeline = pipeline;
	if (config->schema != SCHEMA_FULL)
		return cutover;
	if ((cutover->at_target = fence_connect(cutover, config->url, "target", error)) &&
		take_lock(cutover->at_target, config->slot, error) &&
		(cutover->target = pipeline_open_target(cutover, pipeline, error)) &&
		cutover_state_fetch(cutover, cutover->target, &cutover->state, error))
		return cutover;
	talloc_free(cutover);
	return NULL;
}

const CutoverState *
cutover_state(const Cutover *cutover)
{
	return &cutover->state;
}

static bool
connect_to_source(Cutover *cutover, Error *error)
{
	return cutover->at_source ||
		   (cutover->at_source = fence_connect(cutover, cutover->pipeline->scope.config->source_url,
											   "source", error));
}

bool
cutover_check(Cutover *cutover, bool has_way_back, json_t *problems, Error *error)
{
	const Pipeline *pipeline = cutover->pipeline;

	obstacles_of_config(pipeline, problems);
	if (cutover->target == NULL || cutover->state.step == CUTOVER_DONE)
		return true;

	SCOPED State *state = state_fetch(cutover, cutover->target, true, error);
	const json_t *schema =
		state ? state_fetch_documents(state, cutover->target, KEY_SCHEMA, error) : NULL;

	if (schema == NULL || !cutover_state_allows_run(&cutover->state, error) ||
		!connect_to_source(cutover, error))
		return false;
	obstacles_of_state(pipeline, state, problems);
	if (!mirror_preflight(state, pipeline->scope, problems, error))
		problem_add_error(problems, SEVERITY_ERROR, error);
	obstacles_of_schema(json_object_get(json_object_get(schema, ""), "objects"), false, problems);
	return obstacles_of_servers(pipeline->scope.config, state->catalog, cutover->at_source,
								cutover->at_target, problems, error) &&
		   (!has_way_back || way_back_preflight(cutover->at_target, problems, error));
}

const char *
cutover_choose_read_mode(Cutover *cutover, Error *error)
{
	return way_back_choose_read_mode(cutover->at_target, cutover->pipeline->mode->capabilities.name,
									 error);
}

static bool
take_step(Cutover *cutover, CutoverStep step, Error *error)
{
	cutover->state.step = step;
	return cutover_state_store(cutover->target, &cutover->state, error);
}

static bool
is_claimed(Cutover *cutover, bool *claimed, Error *error)
{
	Activity activity = {0};
	bool ok = cutover->target->driver->activity(cutover->target, cutover, &activity, error);

	*claimed = activity.claimed;
	return ok;
}

static bool
compare_rows(const Cutover *cutover, Error *error)
{
	SCOPED void *ctx = memory_context(cutover);
	const char *name;
	json_t *result;

	log_info("comparing the rows");

	json_t *report = verify_run(ctx, cutover->pipeline, &(TextList){0}, error);

	json_object_foreach(json_object_get(report, "tables"), name, result)
		if (document_is(result, "result", "different"))
			return error_set(error, ERROR_FAILED, "table \"%s\" is not as at the source", name) ||
				   error_hint(error, "\"%s\" shows how. Copy it again, and then try again.",
							  hint_command(ctx, cutover->pipeline, "verify"));
		else if (document_is(result, "result", "not_compared"))
			log_warning("could not compare \"%s\": %s", name, document_text(result, "reason"));
	return report != NULL;
}

/* All that is slow. Without its record, each materialized view is refreshed. */
static Outcome
rehearse(Cutover *cutover, Error *error)
{
	bool claimed;

	if (!is_claimed(cutover, &claimed, error))
		return OUTCOME_FAILED;

	Pipeline pipeline = *cutover->pipeline;

	pipeline.is_cutover = true;

	Outcome outcome = claimed ? OUTCOME_DONE : worker_run(&pipeline, true, error);

	if (outcome == OUTCOME_DONE &&
		!(compare_rows(cutover, error) &&
		  pq_query(
			  cutover->at_target, error,
			  "DELETE FROM driftline.state WHERE pipeline = $1 AND starts_with(key, '" MADE_PREFIX
			  "alike/')",
			  pipeline.scope.target->slot)))
		return OUTCOME_FAILED;
	return outcome;
}

static bool
await_handover(Cutover *cutover, Error *error)
{
	bool claimed = true;

	for (int64_t end = clock_ms() + HANDOVER_MS; is_claimed(cutover, &claimed, error) && claimed;)
	{
		if (clock_ms() > end)
			return error_set(error, ERROR_FAILED, "the running applier has not stepped aside") ||
				   error_hint(error, "Stop \"driftline run\", and try again.");
		if (!clock_sleep(CLOCK_TICK_MS / 2, error))
			return false;
	}
	return !claimed;
}

static bool
require_clear(const Cutover *cutover, const Session *session, Error *error)
{
	SCOPED void *ctx = memory_context(cutover);
	json_t *problems = document_array(ctx);

	obstacles_of_state(cutover->pipeline, session->state, problems);
	obstacles_of_schema(upkeep_objects(session), true, problems);
	return obstacles_of_servers(cutover->pipeline->scope.config, session->state->catalog,
								cutover->at_source, cutover->at_target, problems, error) &&
		   problem_require_none(problems, error);
}

static bool
stop_writes(Cutover *cutover, Error *error)
{
	if (!take_step(cutover, CUTOVER_FENCED, error))
		return false;
	log_info("stopping the source's writes");
	cutover->fenced_at = clock_ms();
	if (!fence_raise(cutover->at_source, error))
		return false;
	failpoint("cutover-fenced");
	return true;
}

/* The applier's own commits may not be durable yet. This one is, and so makes them so. */
static bool
open_target(Cutover *cutover, Session *session, Error *error)
{
	SCOPED void *ctx = memory_context(cutover);
	Buffer statement = buffer_make(ctx);
	CutoverState done = cutover->state;

	failpoint("cutover-drained");
	if (!sequences_copy(cutover->at_source, cutover->at_target, error) ||
		(cutover->way_back && !way_back_set_start(cutover->way_back, error)))
		return false;
	done.step = CUTOVER_DONE;
	buffer_add_text(&statement, "UPDATE driftline.state SET value = ");
	buffer_add_quoted(&statement, cutover_state_print(ctx, &done), '\'');
	buffer_format(&statement, " WHERE pipeline = '%s' AND key = '" KEY_CUTOVER "'",
				  cutover->pipeline->scope.target->slot);
	if (!fence_set(cutover->at_source, FENCE_FINAL, error))
		return false;
	failpoint("cutover-opening");
	if (!mirror_complete(upkeep_mirror(session), buffer_text(&statement), error))
		return false;
	failpoint("cutover-opened");
	cutover->state = done;

	/* The target has a fence of its own if the application has been there before. */
	if (!fence_set(cutover->at_target, FENCE_DOWN, error))
		return false;
	cutover->opened_at = clock_ms();
	return true;
}

/* Called each time that the target is level. It goes on for as long as *goes_on is set. */
static bool
on_level(void *argument, Session *session, bool *goes_on, Error *error)
{
	Cutover *cutover = argument;
	bool is_quick = cutover->lap_started && clock_ms() - cutover->lap_started < LAP_MS;
	bool must_stop = ++cutover->laps >= MAX_LAPS;

	*goes_on = cutover->state.step != CUTOVER_DONE;
	if (!*goes_on)
		return true;
	if (!upkeep_look_again(session, error))
		return false;

	bool is_settled = upkeep_is_settled(session);

	if (is_settled &&
		(!require_clear(cutover, session, error) || (cutover->way_back && !cutover->fenced_at &&
													 !way_back_describe(cutover->way_back, error))))
		return false;
	cutover->lap_started = clock_ms();
	if (cutover->fenced_at == 0)
		return !(cutover->was_fenced || must_stop || (is_quick && is_settled)) ||
			   stop_writes(cutover, error);
	*goes_on = !is_settled;
	return *goes_on || open_target(cutover, session, error);
}

static Outcome
move(Cutover *cutover, const Pipeline *way_back, Error *error)
{
	Pipeline pipeline = *cutover->pipeline;
	FenceState fence;
	Outcome outcome = OUTCOME_DONE;

	if (!fence_read(cutover->at_source, &fence, error))
		return OUTCOME_FAILED;
	cutover->was_fenced = fence != FENCE_DOWN && cutover->state.step == CUTOVER_FENCED;
	if (!cutover->was_fenced && (outcome = rehearse(cutover, error)) != OUTCOME_DONE)
		return outcome;
	cutover->state.reverse = way_back ? way_back->scope.config->path : NULL;
	pipeline.is_cutover = true;
	pipeline.on_level = on_level;
	pipeline.on_level_argument = cutover;
	if (!take_step(cutover, cutover->was_fenced ? CUTOVER_FENCED : CUTOVER_PREPARING, error) ||
		!fence_install(cutover->at_source, error) ||
		(way_back &&
		 !(cutover->way_back = way_back_prepare(cutover, way_back, cutover->at_target, error))))
		return OUTCOME_FAILED;
	failpoint("cutover-prepared");
	cutover->state.id = clock_now();
	if (!take_step(cutover, cutover->was_fenced ? CUTOVER_FENCED : CUTOVER_ASKED, error) ||
		!await_handover(cutover, error))
		return OUTCOME_FAILED;
	return worker_run(&pipeline, true, error);
}

/* The key that says so stays, and so does the level, which keeps the file from being lowered past
 * it. */
static bool
clean_up(Cutover *cutover, const Pipeline *way_back, Error *error)
{
	const Pipeline *pipeline = cutover->pipeline;
	bool dropped;

	TALLOC_FREE(cutover->way_back);
	if (!fence_set(cutover->at_target, FENCE_DOWN, error) ||
		!pq_query(cutover->at_target, error,
				  "DELETE FROM driftline.state WHERE pipeline = $1 AND key NOT IN ('" KEY_CUTOVER
				  "', '" KEY_SCHEMA "')",
				  pipeline->scope.target->slot) ||
		(way_back && !way_back_release(way_back, error)))
		return false;
	failpoint("cutover-released");

	Source *source = pipeline_open_source(cutover, pipeline, error);

	return source &&
		   pq_run(((Server *) source)->pq, "SET session_replication_role = replica", error) &&
		   drop_slot(source, pipeline, &dropped, error) && fence_remove(cutover->at_target, error);
}

/* This has to work after a signal too, and on new connections. */
static void
undo(Cutover *cutover, const Pipeline *way_back)
{
	const Pipeline *pipeline = cutover->pipeline;
	Error error;

	clock_withdraw_stop();
	TALLOC_FREE(cutover->way_back);
	TALLOC_FREE(cutover->at_source);
	TALLOC_FREE(cutover->at_target);
	TALLOC_FREE(cutover->target);

	SCOPED Cutover *again = cutover_open(cutover, pipeline, &error);

	if (again && again->state.step == CUTOVER_DONE)
		log_warning(
			"the target has been opened to the application; run the cut-over again to finish it");
	else if (again ? cutover_abort(again, way_back, &error)
				   : cutover_abort_at_source(pipeline, &error))
		log_info("the cut-over has been undone, and the source takes writes");
	else
		log_error(&error);
}

Outcome
cutover_run(Cutover *cutover, const Pipeline *way_back, int64_t *stopped_ms, Error *error)
{
	if (cutover->state.step != CUTOVER_DONE)
	{
		Outcome outcome = move(cutover, way_back, error);

		/* The applier may have lost a connection after the target was opened. */
		if (cutover->state.step != CUTOVER_DONE)
		{
			if (cutover->state.step != CUTOVER_NONE)
				undo(cutover, way_back);
			return outcome == OUTCOME_PAUSED ? outcome : OUTCOME_FAILED;
		}
	}
	*stopped_ms =
		cutover->opened_at && !cutover->was_fenced ? cutover->opened_at - cutover->fenced_at : -1;
	if (clean_up(cutover, way_back, error))
		return OUTCOME_DONE;
	error_format_outer(
		error, "the application can use the target, but the cut-over has not been tidied up");
	error_format_part(error->hint, sizeof(error->hint), "Run it again.");
	return OUTCOME_FAILED;
}

bool
cutover_abort(Cutover *cutover, const Pipeline *way_back, Error *error)
{
	if (cutover->state.step == CUTOVER_DONE)
		return error_set(error, ERROR_FAILED,
						 "the cut-over is done, and the target may have taken writes") ||
			   error_hint(
				   error, "%s",
				   cutover->state.reverse
					   ? text_format(cutover, "To go back, run: driftline cutover -c %s",
									 text_shell_word(cutover, cutover->state.reverse))
					   : "To go back, replicate from the target into an empty database, and cut over to that.");

	/* With no cut-over of its own under way, the source's fence is that of another target. */
	if (cutover->state.step == CUTOVER_NONE)
		return true;
	return cutover_state_allows_run(&cutover->state, error) && connect_to_source(cutover, error) &&
		   fence_remove(cutover->at_source, error) &&
		   (!way_back || way_back_discard(way_back, error)) &&
		   take_step(cutover, CUTOVER_NONE, error);
}

bool
cutover_abort_at_source(const Pipeline *pipeline, Error *error)
{
	SCOPED Pq *source = fence_connect(NULL, pipeline->scope.config->source_url, "source", error);
	FenceState fence;

	if (!source || !fence_read(source, &fence, error))
		return false;
	if (fence != FENCE_FINAL)
		return fence_remove(source, error);
	return error_set(error, ERROR_FAILED,
					 "the target cannot be asked whether it has been opened to the application") ||
		   error_hint(error,
					  "Try again when it is back. If it is lost for good, run at the source as a "
					  "superuser: SELECT setval('driftline_fence.state', 0);");
}
