/*
 * One transaction at the target, unless that needs checkpoints: source transactions, a copy, a
 * change of configuration. Its function runs in a planning pass, which changes nothing, and in a
 * pass that applies; after a rejection it runs again, to find the row at fault. It must do the same
 * each time.
 */
#ifndef ENGINE_APPLY_WORK_H
#define ENGINE_APPLY_WORK_H

#include "engine/monitor/stats.h"
#include "engine/state/bookmark.h"
#include "engine/state/neighbors.h"
#include "engine/worker/worker.h"
#include "strategy/plan.h"

typedef struct Pass
{
	Worker *worker;
	State *state;
	const struct Work *work;
	Planner *planner;
	bool planning;
	Head committed_head;
	Bookmark *bookmark;
	int64_t loading;	  /* the mapping that is being copied */
	Neighbors *neighbors; /* once they have been read, until the next commit */
	bool look_failed;
	Error look_error;
	int64_t failed_mapping; /* whose step was rejected */
	Counts counts;			/* since the last commit */
} Pass;

typedef struct Work
{
	bool (*run)(Pass *pass, void *argument, Error *error);
	void *argument;

	/* What a pause and its decisions are about. Without one, a rejection is the caller's error. */
	const char *subject;
	bool plan_first;
	bool plan_only;
	bool is_replayable;	  /* the stream has all of it, should the target lose it */
	bool continues;		  /* more work on this subject follows, so its decisions stay */
	const char *activity; /* for people, as in "during the ..." */
	const Begin *begin;	  /* of the source transaction, if it is one */
} Work;

/* Succeeds also if it has paused the target. */
MUST_CHECK bool work_do(Worker *worker, const Work *work, Error *error);

/* Saves the state as it now is, in a transaction of its own. */
MUST_CHECK bool work_save_state(Worker *worker, Error *error);

/* Every call of the planner that may alter a table comes between these two. */
MUST_CHECK bool pass_prepare(Pass *pass, Error *error);
MUST_CHECK bool pass_run_steps(Pass *pass, Error *error);

/* A step that the planner did not make, and that the work would make again if it were retried. */
MUST_CHECK bool pass_run_step(Pass *pass, const Step *step, Error *error);

/* Has the target carry the step out, and nothing more. */
MUST_CHECK bool pass_execute(Pass *pass, const Step *step, Error *error);

MUST_CHECK bool pass_commit(Pass *pass, Error *error);

/* Commits what the pass has done so far, in such a way that it can be taken up from there. */
MUST_CHECK bool pass_checkpoint(Pass *pass, Error *error);
MUST_CHECK bool pass_checkpoint_if_full(Pass *pass, Error *error);

/* One of a pause's "pending", as a new reference. */
json_t *pause_describe_pending(const Driver *driver, const Ruling *ruling);

/* Describes the pause that a planning pass, and a rejection if there was one, call for. */
json_t *pause_describe(const void *ctx, const Pass *pass, const Work *work, const Error *rejection,
					   Fault fault);

#endif
