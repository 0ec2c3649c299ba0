/* The planner at work on a copy of a target's mappings, for the commands that change nothing. */
#ifndef COMMAND_DRY_RUN_DRY_RUN_H
#define COMMAND_DRY_RUN_DRY_RUN_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/neighbors.h"
#include "engine/state/state.h"
#include "strategy/plan.h"

typedef struct Descriptions
{
	Description **items;
	int count;
} Descriptions;

typedef struct DryRun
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
} DryRun;

/* A DescriptionVisitor that adds to a Descriptions, which must be a talloc context. */
bool dry_run_collect(void *descriptions, const Description *table, Error *error);

/* The target counts as empty, unless it is attached. */
DryRun *dry_run_new(const void *ctx, const Pipeline *pipeline);
MUST_CHECK bool dry_run_attach(DryRun *dry_run, Target *target, Error *error);

/* A planner for one transaction. Its steps are to be noted after each call. */
Planner *dry_run_planner(DryRun *dry_run);
void dry_run_note_steps(DryRun *dry_run, const Planner *planner);
void dry_run_commit(DryRun *dry_run);
void dry_run_rollback(DryRun *dry_run);

/*
 * Plans, without committing, what would bring the mappings level with these tables, and returns the
 * planner. If by_name is set, the tables are another database's, whose OIDs mean nothing here.
 */
Planner *dry_run_align(DryRun *dry_run, const Descriptions *tables, bool by_name);

#endif
