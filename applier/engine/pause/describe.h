/* Describes a pause from what a planning pass has found. */
#ifndef ENGINE_PAUSE_DESCRIBE_H
#define ENGINE_PAUSE_DESCRIBE_H

#include "engine/write/writer.h"
#include "strategy/plan.h"

/* One of a pause's "pending", as a new reference. */
json_t *pause_describe_pending(const Driver *driver, const Ruling *ruling);

/* Adds the planner's pending changes, and the rejection unless that is NULL. */
void pause_describe(json_t *pause, const Driver *driver, const Planner *planner,
					const Error *rejection, Fault fault);

#endif
