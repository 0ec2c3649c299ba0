/*
 * Compares a snapshot of the target with a later one of the source. A throwaway copy of the slot
 * tells which rows changed in between, so nothing has to stop, and nothing is written.
 */
#include "command/verify/verify.h"

#include "base/clock.h"
#include "command/verify/round.h"
#include "engine/buffer/route.h"
#include "engine/pipeline/hint.h"
#include "engine/state/continuity.h"
#include "engine/state/cutover.h"

/* Tables that cannot be compared yet are retried. Each wait is one step longer than the last. */
#define ROUNDS 20
#define WAIT_STEP_MS 100

static bool
check_ready(const Round *round, Error *error)
{
	const Head *head = &round->state->head;

	if (head->exists && head->scan < SCAN_FIRST &&
		state_follows(head, round->pipeline->scope.target))
		return true;
	error_format(error, head->exists && head->scan < SCAN_FIRST ? ERROR_FAILED : ERROR_TRANSIENT,
				 "the target has not been copied under this configuration");
	return error_hint(error, "Run \"%s --until-caught-up\" first.",
					  hint_command(round, round->pipeline, "run"));
}

static bool
run_round(Round *round, json_t *report, Activity *activity, Error *error)
{
	const Pipeline *pipeline = round->pipeline;
	Stream *stream = NULL;
	SlotState slot;
	CutoverState cutover;
	Break found;

	/* The slot is copied first, so that the copy is not ahead of the target's snapshot. */
	if (!(round->target = pipeline_open_target(round, pipeline, error)) ||
		!pipeline->driver->activity(round->target, round, activity, error) ||
		!cutover_state_fetch(round, round->target, &cutover, error) ||
		!cutover_state_allows_run(&cutover, error) ||
		!(round->source = pipeline_open_source(round, pipeline, error)) ||
		!pipeline->mode->setup.check(round->source, error) ||
		!(round->state = state_fetch(round, round->target, false, error)) ||
		!route_choose(round->source, pipeline, round->state, error) ||
		!round->source->mode->setup.inspect_slot(round->source, &slot, error) ||
		!(round->state = state_fetch(round, round->target, false, error)) ||
		!continuity_inspect(round->state, round->source, &slot, false, &found, error) ||
		!continuity_require(pipeline, found, error) || !check_ready(round, error) ||
		(pipeline->mode->stream.open &&
		 !(stream = round->source->mode->stream.open(round->source, round, true, error))) ||
		!pipeline->driver->begin(round->target, true, error) ||
		!(round->state = state_load(round, round->target, true, error)))
		return false;
	json_object_set_new(
		report, "paused",
		json_boolean(state_is_paused(round->state) || state_count_held(round->state) > 0));
	return verify_round_compare(round, stream, error);
}

/* Returns whether any table that is not held could not be compared, and removes their results if
 * asked to. */
static bool
has_uncompared(json_t *results, bool remove)
{
	const char *name;
	json_t *result;
	void *next;
	bool any = false;

	json_object_foreach_safe(results, next, name, result)
		if (document_is(result, "result", "not_compared") && !document_flag(result, "held"))
		{
			any = true;
			if (remove)
				json_object_del(results, name);
		}
	return any;
}

json_t *
verify_run(const void *ctx, const Pipeline *pipeline, const TextList *tables, Error *error)
{
	json_t *report = document_own(ctx, json_pack("{s{}}", "tables"));
	json_t *results = json_object_get(report, "tables");

	for (int number = 1;; number++)
	{
		Round *round = NEW(ctx, Round);
		Activity activity = {0};

		*round = (Round){pipeline,
						 tables,
						 results,
						 .numbers = document_object(round),
						 .changing = document_object(round),
						 .space = NEW_ARRAY(round, Value, 2 * RECORD_MAX_COLUMNS)};

		bool ok = run_round(round, report, &activity, error);
		bool is_moving = activity.claimed && !(round->state && state_is_paused(round->state));
		bool may_settle = (is_moving || round->was_disturbed) && number < ROUNDS;

		talloc_free(round);

		/* The applier may have altered a table from under the target's snapshot. */
		if (!ok &&
			(!may_settle || (error->kind != ERROR_TRANSIENT && error->kind != ERROR_REJECTED)))
			return NULL;
		if (ok && (!has_uncompared(results, may_settle) || !may_settle))
			return report;
		if (!clock_sleep((int64_t) number * WAIT_STEP_MS, error))
			return NULL;
	}
}
