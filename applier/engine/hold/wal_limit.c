#include "engine/hold/wal_limit.h"

#include "base/clock.h"
#include "engine/pipeline/retention.h"

/*
 * Shares of the limit. The slot goes on growing after a hold, until the stream has been opened and
 * has passed a restart point. So the hold comes at half of the limit, or at a quarter if the rest
 * would be written within HASTE_MS.
 */
#define HIGH_SHARE 2
#define HASTE_SHARE 4
#define HASTE_MS 5000
#define SOME_SHARE 8
#define RESTART_SHARE 16

/* A slot passes one restart point at a time, so it may need another although little is written. */
#define RESTART_MS 2000

/* It goes by the rate of writing since the last restart point. */
static bool
is_filling_fast(const State *state, const SlotState *slot, int64_t limit)
{
	double written = (double) (slot->head - state->restart_point);
	double elapsed = (double) (clock_ms() - state->restart_ms);

	return state->restart_point && slot->retained >= limit / HASTE_SHARE &&
		   written * HASTE_MS > (double) (limit - slot->retained) * elapsed;
}

bool
wal_limit_check(State *state, const Pipeline *pipeline, Source *source, Pressure *pressure,
				Error *error)
{
	SlotState slot;

	*pressure = PRESSURE_NONE;
	if (source == NULL || pipeline->mode->capabilities.polls || source->is_buffered)
		return true;
	if (!pipeline->mode->setup.inspect_slot(source, &slot, error))
		return false;

	int64_t limit = retention_limit(pipeline->scope.config, &slot);

	if (limit < 0 || slot.retained < limit / SOME_SHARE)
		return true;
	*pressure = slot.retained >= limit / HIGH_SHARE || is_filling_fast(state, &slot, limit)
					? PRESSURE_HIGH
					: PRESSURE_SOME;

	bool is_trailing = slot.retained - (int64_t) (slot.head - slot.confirmed) >= limit / SOME_SHARE;

	if (slot.head < state->restart_point + (Position) (limit / RESTART_SHARE) &&
		!(is_trailing && clock_ms() >= state->restart_ms + RESTART_MS))
		return true;
	state->restart_point = slot.head;
	state->restart_ms = clock_ms();
	return pipeline->mode->stream.log_restart_point(source, error);
}
