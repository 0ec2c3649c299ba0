/* What a migration would do to one target, according to the real planner. Nothing runs there. */
#ifndef COMMAND_PLAN_PLAN_REPORT_H
#define COMMAND_PLAN_PLAN_REPORT_H

#include "command/plan/scratch_run.h"
#include "command/resume/resumption.h"

typedef struct PlanReport
{
	json_t *report; /* what docs/commands.md gives for one target under "plan --json" */
	json_t *spent;	/* the approvals that the target has used, or would, by id */

	DryRun *dry_run;
	const json_t *approvals;
	const Resumption *answers; /* for the changes that no approval covers */
} PlanReport;

/* A target that cannot be reached is assumed to be freshly copied, and the report says so. */
PlanReport *plan_report_open(const void *ctx, const Pipeline *pipeline,
							 const ScratchRun *scratch_run, const json_t *approvals,
							 const Resumption *answers);

/*
 * Adds the last file that was run to the report, and the answers that it needed to the proposals.
 */
MUST_CHECK bool plan_report_add(PlanReport *plan, const ScratchRun *scratch_run, const char *path,
								json_t *proposals, Error *error);

#endif
