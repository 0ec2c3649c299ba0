#include "command/verify/schema.h"

#include "base/clock.h"
#include "engine/state/state.h"
#include "engine/upkeep/upkeep.h"

/* A running applier may be about to make what is missing. Each wait is one step longer than the
 * last. */
#define ROUNDS 7
#define WAIT_STEP_MS 250

static const char *
judge(const json_t *objects)
{
	const char *result = "equal";
	size_t index;
	const json_t *object;

	json_array_foreach(objects, index, object)
	{
		if (document_is(object, "state", "different"))
			return "different";
		result = document_is(object, "state", "waiting") ? "not_compared" : result;
	}
	return result;
}

/* Only the applier has tried to mend a difference, and so knows why it could not. */
static bool
add_reasons(Target *target, json_t *objects, Error *error)
{
	const json_t *stored = state_fetch_documents(target, target, KEY_SCHEMA, error);
	json_t *reasons = document_object(target);
	size_t index;
	json_t *found;

	DOCUMENT_EACH(object, json_object_get(stored, ""), "objects")
		if (document_is(object, "state", "different"))
			document_set_text(reasons, document_text(object, "object"),
							  document_text(object, "reason"));
	json_array_foreach(objects, index, found)
		if (document_is(found, "state", "different") &&
			document_text(reasons, document_text(found, "object")))
			document_set_text(found, "reason",
							  document_text(reasons, document_text(found, "object")));
	return stored != NULL;
}

static bool
compare(const Pipeline *pipeline, json_t *objects, bool *is_moving, Error *error)
{
	SCOPED Target *target = pipeline_open_target(NULL, pipeline, error);
	Mirror *mirror = target ? mirror_new(target, pipeline->scope, NULL) : NULL;
	const State *state;
	Activity activity;

	json_array_clear(objects);
	if (!target || !target->driver->activity(target, target, &activity, error))
		return false;
	*is_moving = activity.claimed;
	if (!mirror_read_source(mirror, error) || !mirror_read_target(mirror, error) ||
		!(state = state_fetch(target, target, true, error)))
		return false;
	*is_moving &= !state_is_paused(state);
	mirror_compare(mirror, state->catalog);
	mirror_report(mirror, objects);
	return add_reasons(target, objects, error);
}

json_t *
verify_schema(const void *ctx, const Pipeline *pipeline, Error *error)
{
	json_t *objects = document_array(ctx);

	for (int number = 1;; number++)
	{
		bool is_moving = false;
		bool ok = compare(pipeline, objects, &is_moving, error);

		if (!ok && (error->kind != ERROR_TRANSIENT || number == ROUNDS))
			return NULL;
		if (ok && (text_equal(judge(objects), "equal") || !is_moving || number == ROUNDS))
			return document_own(ctx,
								json_pack("{sssO}", "result", judge(objects), "objects", objects));
		if (!clock_sleep((int64_t) number * WAIT_STEP_MS, error))
			return NULL;
	}
}
