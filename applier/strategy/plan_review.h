/* What can be amiss with a mapping, though no change at the source says so. */
#ifndef STRATEGY_PLAN_REVIEW_H
#define STRATEGY_PLAN_REVIEW_H

#include "strategy/planner.h"

/* Whether it is of one of pg_repack's own tables, which the first release replicated. */
bool plan_is_stray(const Mapping *mapping);
void plan_drop_stray(Planner *planner, Mapping *mapping);

/* The mapping's table is also this other pipeline's. */
void plan_shared(Planner *planner, const Mapping *mapping, const char *owner);

/* Asks about each table that the transaction has left with partitions that no stream carries. */
void plan_partial_tables(Planner *planner);

#endif
