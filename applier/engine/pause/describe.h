/* Describes a pause from what a planning pass has found. */
#ifndef ENGINE_PAUSE_DESCRIBE_H
#define ENGINE_PAUSE_DESCRIBE_H

#include "engine/state/pause.h"
#include "engine/write/writer.h"
#include "strategy/plan.h"

/* Each option gets the driver's SQL for its steps. */
Pending pause_describe_pending(const void *ctx, const Driver *driver, const Ruling *ruling);

/* Adds the planner's pending changes, and the rejection unless that is NULL. */
void pause_describe(Pause *pause, const Driver *driver, const Planner *planner,
					const Error *rejection, Fault fault);

/* Adds the SQL of the step to a list of ctx. */
void pause_describe_step(const void *ctx, TextList *sql, const Driver *driver, const Step *step);

/* Adds a copy of the change to those that "resume --by-hand" checks. */
void pause_expect(Pause *pause, TableChange change);

#endif
