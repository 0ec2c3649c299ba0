/* Runs the planner on a copy of a target's mappings, for commands that change nothing. */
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
	json_t *names;			  /* by target table name: its planned shape, or null if gone */
	json_t *new_names;		  /* the same, since the last commit */
	Neighbors *neighbors;	  /* once they have been read */
	bool look_failed;		  /* if set, no more target tables are inspected */
	Error look_error;
} DryRun;

/* A DescriptionVisitor that adds to a Descriptions, which must be a talloc context. */
bool dry_run_collect(void *descriptions, const Description *table, Error *error);

/* The target counts as empty, unless it is attached. */
DryRun *dry_run_new(const void *ctx, const Pipeline *pipeline);
MUST_CHECK bool dry_run_attach(DryRun *dry_run, Target *target, Error *error);

/* Returns a planner for one transaction. Call dry_run_note_steps() after each use of it. */
Planner *dry_run_planner(DryRun *dry_run);
void dry_run_note_steps(DryRun *dry_run, const Planner *planner);
void dry_run_commit(DryRun *dry_run);
void dry_run_rollback(DryRun *dry_run);

/*
 * Plans the changes that would make the mappings match these tables, and returns the planner
 * without committing. Set by_name if the tables come from another database, whose OIDs differ.
 */
Planner *dry_run_align(DryRun *dry_run, const Descriptions *tables, bool by_name);

#endif
