/*
 * Changes that the operator has made at the target. The target is then ahead of the paused
 * transaction, whose rows and steps are translated to the shape that it really has.
 */
#ifndef ENGINE_WRITE_BY_HAND_H
#define ENGINE_WRITE_BY_HAND_H

#include "model/decision.h"
#include "target/target.h"

/* Finds out how much of the change has been made. The result borrows its tables. */
ByHand *by_hand_inspect(const void *ctx, Target *target, const TableChange *change, Error *error);

/* What is still to do for one column, or with 0 for any; NULL if nothing is. */
const char *by_hand_missing(const ByHand *done, int column_id);

/*
 * Whether the whole change has been made, and the target could not look like that otherwise. Names
 * cannot show that two were swapped, or that a column was dropped and added again.
 */
bool by_hand_is_evident(const ByHand *done, bool trust_new_columns);

/* Whether the operator has dropped the table. It takes NULL. */
bool by_hand_dropped(const ByHand *done);

/* A copy of the table, with the changes that the operator has made. */
TargetTable *by_hand_project(const void *ctx, const ByHand *done, const TargetTable *table);

/* Reduces the step to what remains to be done, and says whether anything does. */
bool by_hand_reduce(const void *ctx, const ByHand *done, Step *step);

#endif
