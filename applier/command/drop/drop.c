#include "command/drop/drop.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/state/erase.h"
#include "engine/state/state.h"
#include "engine/trial/trial.h"

/* The source notices a killed applier a moment after the target does. */
#define SLOT_WAIT_MS 5000

static bool
drop_when_idle(Source *source, Error *error)
{
	int64_t deadline = clock_ms() + SLOT_WAIT_MS;

	while (!source->mode->setup.drop_slot(source, error))
		if (error->kind != ERROR_TRANSIENT || clock_ms() > deadline ||
			!clock_sleep(CLOCK_TICK_MS, error))
			return false;
	return true;
}

bool
drop_slot(Source *source, const Pipeline *pipeline, bool *dropped, Error *error)
{
	const ReadMode *mode = pipeline->mode;
	SlotState slot;

	if (source == NULL || !mode->setup.inspect_slot(source, &slot, error))
		return false;
	if (slot.foreign)
	{
		error_format(error, ERROR_FAILED,
					 "replication slot \"%s\" belongs to another database or plugin",
					 pipeline->scope.target->slot);
		return error_hint(error,
						  "Check the source's URL. If the slot is of no more use, run "
						  "SELECT pg_drop_replication_slot('%s'), and then drop again.",
						  pipeline->scope.target->slot);
	}
	if ((slot.exists || slot.given_up) && !drop_when_idle(source, error))
		return false;
	*dropped = slot.exists;
	return !mode->setup.tear_down || mode->setup.tear_down(source, error);
}

static bool
is_fed(Target *target)
{
	Error ignored;
	const State *state = state_fetch(target, target, false, &ignored);

	return state && text_equal(state->head.system, STATE_NO_SOURCE);
}

static bool
drop(const void *ctx, const Pipeline *pipeline, Dropped *dropped, Error *error)
{
	Target *target = pipeline_open_target(ctx, pipeline, error);
	bool has_state;

	/* A target that is gone for good is the usual reason to drop its slot. */
	if (target == NULL || !erase_find_state(target, &has_state, error))
	{
		Error at_source;

		if (error->kind != ERROR_STOPPED &&
			!drop_slot(pipeline_open_source(ctx, pipeline, &at_source), pipeline, &dropped->slot,
					   &at_source))
			log_error(&at_source);
		return error_wrap(error, "could not remove driftline's state from the target");
	}

	/* Claiming a target creates its state store, so skip that if there is no state. */
	if (has_state && !pipeline_claim_target(target, ERROR_FAILED, error))
		return false;
	if (!is_fed(target) &&
		!drop_slot(pipeline_open_source(ctx, pipeline, error), pipeline, &dropped->slot, error))
		return false;
	if (has_state && !erase_state(target, error))
		return false;
	dropped->state = has_state;
	return !target->driver->leave || target->driver->leave(target, error);
}

bool
drop_find_state(const Pipeline *pipeline, bool *has_state, Error *error)
{
	SCOPED Target *target = pipeline_open_target(NULL, pipeline, error);

	return target && erase_find_state(target, has_state, error);
}

bool
drop_run(const Pipeline *pipeline, Dropped *dropped, Error *error)
{
	void *ctx = memory_context(NULL);

	*dropped = (Dropped){0};

	bool ok = drop(ctx, pipeline, dropped, error);

	/* That ends the connection, whose locks would be in the way. */
	talloc_free(ctx);
	return ok &&
		   (config_is_capture(pipeline->scope.config) || trial_remove_remains(pipeline, error));
}
