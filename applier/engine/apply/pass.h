/* One run of a piece of work, which either only plans or also applies, and its commits. */
#ifndef ENGINE_APPLY_PASS_H
#define ENGINE_APPLY_PASS_H

#include "engine/apply/counter.h"
#include "engine/apply/session.h"
#include "engine/monitor/stats.h"
#include "engine/state/neighbors.h"
#include "strategy/plan.h"

typedef struct Pass
{
	Session *session;
	State *state;
	const struct Work *work;
	Planner *planner;
	bool planning;
	Head committed_head;
	Counter *counter;
	int64_t keyless_mapping; /* whose keyless updates were last ruled on */
	RowKeys *keys;			 /* space for those of one row; NULL until it is needed */
	Neighbors *neighbors;	 /* once they have been read, until the next commit */
	bool look_failed;
	Error look_error;
	int64_t failed_mapping; /* whose step was rejected */
	Counts counts;			/* since the last commit */
} Pass;

typedef bool (*WorkFunction)(Pass *pass, void *argument, Error *error);

typedef struct Work
{
	WorkFunction run;
	void *argument;

	/* What a pause and its decisions are about. Without one, a rejection is the caller's error. */
	const char *subject;
	bool plan_first;
	bool plan_only;
	bool is_replayable; /* it can be done again, so its commit need not be durable */
	bool is_brief;	/* it has a few rows and nothing else, so round trips are most of its time */
	bool continues; /* more work on this subject follows, so its decisions stay */
	const char *activity; /* completes "paused during the ..."; NULL for work_store */
	const Begin *begin;	  /* of the source transaction, if it is one */

	/* Set if the work only reads one table's rows. It is dropped if that table comes to be held. */
	int64_t mapping_id;
} Work;

/* The pass belongs to the session. It does not begin a transaction at the target. */
Pass *pass_new(Session *session, const Work *work, bool planning);

/* Says which transaction the rows and steps that follow are of; NULL for none. */
void pass_set_cause(Pass *pass, const Begin *begin);

/* Writes the rows so far. Call it before any call of the planner that may alter a table. */
MUST_CHECK bool pass_prepare(Pass *pass, Error *error);

MUST_CHECK bool pass_commit(Pass *pass, Error *error);

/* Commits what the pass has done so far, in such a way that it can be taken up from there. */
MUST_CHECK bool pass_checkpoint(Pass *pass, Error *error);
MUST_CHECK bool pass_checkpoint_if_full(Pass *pass, Error *error);

#endif
