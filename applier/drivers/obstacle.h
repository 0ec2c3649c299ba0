/*
 * What a user can add to a table so that it no longer holds the rows that are written. A SQL driver
 * looks for these when a table is adopted, and again in each transaction that writes to it.
 */
#ifndef DRIVERS_OBSTACLE_H
#define DRIVERS_OBSTACLE_H

#include "base/error.h"
#include "model/step/step.h"

/* With a name that starts so, the user vouches that a trigger changes no replicated row. */
#define OBSTACLE_HARMLESS_TRIGGER "driftline_ok_"

/* Makes a trigger the table's obstacle, unless it is harmless. */
void obstacle_note_trigger(TargetTable *actual, const char *name);

/* Whether the step may update or delete rows, and so needs the same check as a write. */
static inline bool
obstacle_concerns(const Step *step)
{
	return step->kind == STEP_ALTER || step_changes_rows(step);
}

/* Rejects a write to the table, if the actual one has an obstacle. That may be NULL. */
MUST_CHECK bool obstacle_check(const TargetTable *table, const TargetTable *actual, Error *error);

#endif
