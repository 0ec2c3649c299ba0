/* The source and one target, and the commands' entry points into the engine. */
#ifndef ENGINE_PIPELINE_PIPELINE_H
#define ENGINE_PIPELINE_PIPELINE_H

#include <stdatomic.h>

#include "source/source.h"
#include "strategy/rules/offer.h"
#include "target/target.h"

typedef struct Pipeline
{
	Scope scope;
	const ReadMode *mode;
	const Driver *driver;
	struct Stats *stats; /* where the worker shows what it is doing; NULL if nobody watches */

	/* How many of the run's targets have not failed. Without it, a failure is not retried. */
	atomic_int *working;

	/* Adds those that it can read, as engine/pause/approval.h has them; fails if there are others.
	 */
	bool (*read_approvals)(const Config *config, json_t *approvals, Error *error);
} Pipeline;

typedef enum Outcome
{
	OUTCOME_DONE,
	OUTCOME_PAUSED,
	OUTCOME_FAILED, /* see the error, which may be ERROR_STOPPED */
} Outcome;

/* When these fail the error has the code PQ_NOT_CONNECTED, whatever the driver calls it. */
Source *pipeline_open_source(const void *ctx, const Pipeline *pipeline, Error *error);
Target *pipeline_open_target(const void *ctx, const Pipeline *pipeline, Error *error);

/* As "driftline resume -c shop.yaml --target reports". */
char *pipeline_command(const void *ctx, const Pipeline *pipeline, const char *command);

/* A report for the hook, with its "pipeline", "target" and "state". */
json_t *pipeline_start_report(const void *ctx, const Pipeline *pipeline, const char *state);

/* Gives the report to "on_pause". If that fails it is logged, and the only error is a stop. */
MUST_CHECK bool pipeline_call_hook(const Pipeline *pipeline, const json_t *report, bool *succeeded,
								   Error *error);

/* The error for a table that the user named. Returns false. */
bool pipeline_unknown_table(const char *table, const TextList *known, Error *error);

/* Replicates, retrying what can be retried. */
Outcome worker_run(const Pipeline *pipeline, bool until_caught_up, Error *error);

/* Has the tables, or with none named all, copied again: by the running applier, or else by us. */
Outcome resync_run(const Pipeline *pipeline, const TextList *tables, bool all, Error *error);

typedef enum StatusExtra
{
	STATUS_PLAIN,
	STATUS_SHAPES, /* each table's columns, and the tables that a pause would change */
	STATUS_VALUES, /* those of a rejected row */
} StatusExtra;

/* What docs/commands.md gives for one target under "status --json". */
json_t *status_read(const void *ctx, const Pipeline *pipeline, StatusExtra extra, Error *error);

typedef struct Answer
{
	Event event;
	Option option;
} Answer;

MUST_CHECK bool resume_parse_answer(const void *ctx, const char *event, const char *option,
									Answer *answer, Error *error);

typedef struct Resumption
{
	Answer *answers;
	int nanswers;
	const char *table; /* these two narrow the answers, if set */
	const char *column;
	bool by_hand;
	bool skip_row;
	bool dry_run;
	bool force; /* an answer that discards data may replace an earlier one */

	/* What the operator was shown, where that is known; otherwise 0. */
	int64_t serial;
	int64_t pending;
} Resumption;

/* Returns {"paused", "settled", "remaining", "running"}; the two lists hold pending changes. */
json_t *resume_run(const void *ctx, const Pipeline *pipeline, const Resumption *resumption,
				   Error *error);

/* Returns {"paused", "tables"}, as docs/commands.md gives for "verify --json". */
json_t *verify_run(const void *ctx, const Pipeline *pipeline, const TextList *tables, Error *error);

/* Returns {"source", "target"}: what is amiss at each, as model/problem.h has it. */
json_t *check_run(const void *ctx, const Pipeline *pipeline);

typedef struct Dropped
{
	bool slot;
	bool state;
} Dropped;

/* Says what it has removed, even if it then fails. */
MUST_CHECK bool drop_run(const Pipeline *pipeline, Dropped *dropped, Error *error);

#endif
