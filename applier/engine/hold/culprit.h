/* Finds the tables that a pause is about, and holds them in its place. */
#ifndef ENGINE_HOLD_CULPRIT_H
#define ENGINE_HOLD_CULPRIT_H

#include "engine/state/state.h"

typedef struct Culprit
{
	TableIdentity table; /* the mapping, if it has one, has committed */
	Hold *hold;			 /* with its part of the pause */
	Decision *answers;	 /* those that its changes have been given so far */
} Culprit;

typedef struct Culprits
{
	Culprit *items;
	int count;
} Culprits;

/*
 * Splits a pause by table. The planner is that of the pass which found the pause, and which has
 * been rolled back. The result is empty if any part of the pause belongs to no table.
 */
Culprits culprit_find_all(const void *ctx, const State *state, const Planner *planner,
						  const Pause *pause);

/* The table whose steps the journal has left, if it can wait without holding up another. */
Culprits culprit_of_journal(const void *ctx, const State *state, const Pause *pause);

bool culprit_is_same(const Culprit *culprit, TableIdentity table);

/* Whether the table is held already, or waits for one that is. */
bool culprit_must_be_held(const State *state, const Culprit *culprit);

/*
 * Holds the table, within a transaction at the target. Unless that only plans, it also stores the
 * hold, in place of any that the table has.
 */
MUST_CHECK bool culprit_hold(State *state, Planner *planner, const Culprit *culprit, bool planning,
							 Error *error);

#endif
