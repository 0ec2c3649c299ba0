/*
 * The planner turns source changes into steps, and changes the catalog to match. It does no I/O.
 *
 * A change that needs a decision is listed as pending, and planning goes on as "follow" would, so
 * that one pass finds every such change. No step of a plan with pending changes may be run.
 */
#ifndef STRATEGY_PLAN_H
#define STRATEGY_PLAN_H

#include "strategy/planner.h"

void plan_record(Planner *planner, const TableRecord *record);

/* A table that a scan of the source found. If ask is not set, create_table does not apply. */
void plan_found(Planner *planner, const Description *table, bool ask);

/* A mapped table that a scan of the source did not find. */
void plan_missing(Planner *planner, Mapping *mapping);

/* Brings a mapping in line with a changed configuration. */
void plan_reconfigure(Planner *planner, Mapping *mapping);

/* An update or delete that cannot be tied to a target row. It is not to be applied. */
void plan_keyless(Planner *planner, Mapping *mapping);

/*
 * Prepares for the copy that a mapping is due. A table that preserves nothing is emptied if that is
 * allowed, which leaves its copy half done, and is otherwise merged into.
 */
Refill plan_load(Planner *planner, Mapping *mapping, bool may_empty);

/* The transaction goes on from a bookmark, so another planner has seen its beginning. */
void plan_resume(Planner *planner);

/* Ends the transaction. */
void plan_finish(Planner *planner);

#endif
