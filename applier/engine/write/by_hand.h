/*
 * Changes that the operator has made at the target. The target is then ahead of the paused
 * transaction, whose rows and steps are translated to the shape that it really has.
 */
#ifndef ENGINE_WRITE_BY_HAND_H
#define ENGINE_WRITE_BY_HAND_H

#include "model/decision.h"
#include "target/target.h"

/* Compares the target with one of a pause's "expected" entries, and returns what has been done. */
json_t *by_hand_inspect(const void *ctx, Target *target, const json_t *expected, Error *error);

/* What still differs from the expected for one column, or with 0 for any; NULL if nothing does. */
const char *by_hand_missing(const json_t *done, int column_id);
const char *by_hand_missing_table(const json_t *done);

/*
 * Whether all is done, and the target could not look so without that. Names cannot show that two
 * were swapped, or that a column was dropped and added again.
 */
bool by_hand_is_evident(const void *ctx, const json_t *done, bool trust_new_columns);

/* These take what decision_by_hand returns. */
bool by_hand_dropped(const json_t *done);

TargetTable *by_hand_project(const void *ctx, const json_t *done, const TargetTable *table);

/* Reduces the step to what remains to be done, and says whether anything does. */
bool by_hand_reduce(const void *ctx, const json_t *done, Step *step);

#endif
