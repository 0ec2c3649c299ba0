/* Keeps the slot of a paused target, or of one with held tables, within max_retained_wal. */
#ifndef ENGINE_HOLD_WAL_LIMIT_H
#define ENGINE_HOLD_WAL_LIMIT_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

typedef enum Pressure
{
	PRESSURE_NONE,
	PRESSURE_SOME, /* the slot should be told of all progress at once */
	PRESSURE_HIGH, /* the target must go on now, or the slot will pass the limit */
} Pressure;

/* Looks at the slot. Under pressure, it sees to it that the slot has a place to move to. */
MUST_CHECK bool wal_limit_check(State *state, const Pipeline *pipeline, Source *source,
								Pressure *pressure, Error *error);

#endif
