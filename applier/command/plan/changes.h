/* Lists the result of each call of the planner, as "plan" shows it. */
#ifndef COMMAND_PLAN_CHANGES_H
#define COMMAND_PLAN_CHANGES_H

#include "command/dry_run/dry_run.h"

/* One try at one transaction. */
typedef struct Attempt
{
	DryRun *dry_run;
	Planner *planner;
	json_t *found; /* {"changes", "pending", "copies"}; a pending change is in the first list too */
	int ndecided;  /* how many of the planner's rulings are listed */
	Pending *pending; /* the same as in "pending" */
	int npending;
} Attempt;

/* Call this after each call of the planner, with the record that it was given, if any. */
void plan_report_note(Attempt *attempt, const TableRecord *record);

#endif
