/* Holds a table, so that its changes are remembered and not planned, and releases it again. */
#ifndef STRATEGY_PLAN_HOLD_H
#define STRATEGY_PLAN_HOLD_H

#include "strategy/planner.h"

/* A held mapping, and the answers that it has been given. */
typedef struct Release
{
	int64_t mapping_id;
	const Decision *decision; /* or NULL */
} Release;

/* The mapping of the table, which may be held and gone; or NULL. */
Mapping *plan_hold_find(Catalog *catalog, TableIdentity table);

/* Holds the table, and gives it a mapping if it has none. */
Mapping *plan_hold(Planner *planner, TableIdentity table, const char *qualified);

/* Notes a row of a held table, which is not to be applied. */
void plan_skip_row(Planner *planner, Mapping *mapping, const Row *row);

/*
 * Plans all that the tables have missed as one change each, and asks for their copies. Tables that
 * have traded names can only be released together.
 */
void plan_release(Planner *planner, const Release *releases, int count);

#endif
