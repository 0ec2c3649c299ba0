/*
 * Source tables that share one target table, under merge_by. Each of their mappings has the whole
 * of its shape, in which the columns that only others have are of ORIGIN_SIBLING.
 */
#ifndef STRATEGY_MERGE_SIBLINGS_H
#define STRATEGY_MERGE_SIBLINGS_H

#include "strategy/planner_internal.h"

typedef struct Siblings
{
	Mapping **items;
	int count;
	bool ignore_case;
} Siblings;

/* The other mappings that are merged into the table of that name. */
Siblings siblings_of(const Planner *planner, const Mapping *mapping, const TargetTable *name);

/* Whether any of them has a column of its own under that name. */
bool siblings_use(const Siblings *siblings, const char *name);

/* Tells them of an ALTER. One whose values its conversion may have changed is copied again. */
void siblings_follow(Planner *planner, const Siblings *siblings, const TargetTable *before,
					 const TargetTable *after);

/* Drops the mapping's table or, if it has siblings, its rows and the columns that they lack. */
void siblings_drop(Planner *planner, Mapping *mapping);

/* Whether the rules take the table out of a merged one, or into one that exists. */
bool siblings_change(const Planner *planner, const Mapping *mapping, const Selection *selection);

#endif
