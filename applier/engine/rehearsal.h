/* The planner at work on a copy of a target's mappings, for the commands that change nothing. */
#ifndef ENGINE_REHEARSAL_H
#define ENGINE_REHEARSAL_H

#include "engine/neighbors.h"
#include "engine/pipeline.h"
#include "engine/state.h"
#include "strategy/plan.h"

typedef struct Descriptions
{
	Description **items;
	int count;
} Descriptions;

typedef struct Rehearsal
{
	const Pipeline *pipeline;
	Target *target;		/* NULL until it is attached */
	const State *state; /* likewise */
	Catalog *catalog;
	Currency source_currency; /* for the caller to set, if it has the real source */
	json_t *names;			  /* what steps have left under target names: a shape, or null */
	json_t *new_names;		  /* the same, since the last commit */
	Neighbors *neighbors;	  /* once they have been read */
	bool look_failed;		  /* after which tables at the target go unseen */
	Error look_error;
} Rehearsal;

/* A DescriptionVisitor that adds to a Descriptions, which must be a talloc context. */
bool rehearsal_collect(void *descriptions, const Description *table, Error *error);

/* The target counts as empty, unless it is attached. */
Rehearsal *rehearsal_new(const void *ctx, const Pipeline *pipeline);
MUST_CHECK bool rehearsal_attach(Rehearsal *rehearsal, Target *target, Error *error);

/* A planner for one transaction. Its steps are to be noted after each call. */
Planner *rehearsal_planner(Rehearsal *rehearsal);
void rehearsal_note_steps(Rehearsal *rehearsal, const Planner *planner);
void rehearsal_commit(Rehearsal *rehearsal);
void rehearsal_rollback(Rehearsal *rehearsal);

/*
 * Plans, without committing, what would bring the mappings level with these tables, and returns the
 * planner. If by_name is set, the tables are another database's, whose OIDs mean nothing here.
 */
Planner *rehearsal_align(Rehearsal *rehearsal, const Descriptions *tables, bool by_name);

#endif
