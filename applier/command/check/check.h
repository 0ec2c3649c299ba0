/* Finds what would keep a pipeline from running. Only its trial changes anything. */
#ifndef COMMAND_CHECK_CHECK_H
#define COMMAND_CHECK_CHECK_H

#include "command/dry_run/dry_run.h"

/*
 * Returns {"source", "target"}, each a list of problems as in model/problem.h. Its "trial" has
 * the findings of engine/trial/trial.h, or none unless it is thorough.
 */
json_t *check_run(const void *ctx, const Pipeline *pipeline, bool is_thorough);

/* Returns the problems of the buffer, for the capture's pipeline. */
json_t *check_buffer(const void *ctx, const Pipeline *pipeline);

/* What check.c and tables.c share. */
typedef struct Checking
{
	const Pipeline *pipeline;
	Source *source; /* NULL if its tables could not be listed */
	Descriptions *tables;
	bool is_outline; /* the tables lack defaults and user-defined types */
	DryRun *dry_run;
	Uses uses;
	json_t *at_source; /* the problems */
	json_t *at_target;
} Checking;

/* Looks at the rules and at each table that they select, and fills in the uses. */
MUST_CHECK bool check_tables(Checking *checking, Error *error);

#endif
