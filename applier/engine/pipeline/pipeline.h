/* The source and one target: what every command starts from. */
#ifndef ENGINE_PIPELINE_PIPELINE_H
#define ENGINE_PIPELINE_PIPELINE_H

#include <stdatomic.h>

#include "source/source.h"
#include "strategy/rules/offer.h"
#include "target/broker.h"

/* Where a worker stands with its failures. It makes the first two moves, and its owner the last. */
typedef enum AttemptState
{
	ATTEMPT_UNDER_WAY,
	ATTEMPT_AWAITED,   /* the last has failed, and that has been reported */
	ATTEMPT_CANCELLED, /* while it was awaited; the worker returns its failure */
} AttemptState;

struct Session;

typedef struct Pipeline
{
	Scope scope;
	const ReadMode *mode;
	const Driver *driver;
	const Broker *broker;	 /* NULL in a build that has none */
	struct Stats *stats;	 /* where the worker shows what it is doing; NULL if nobody watches */
	struct Limiter *limiter; /* which may give up the slot; NULL outside "run" */

	/*
	 * A capture that runs beside another command, in case none is running. It starts no pipeline,
	 * and changes no key. Unless that command is "resync", it changes no rules either.
	 */
	bool is_companion;
	bool keeps_rules;

	/* Makes the pipeline of another of the file's targets. */
	struct Pipeline (*of_target)(const TargetConfig *target);

	/* Without it, a failure is neither logged nor retried. */
	_Atomic AttemptState *attempt;

	/*
	 * Adds those that it can read, as engine/pause/approval.h has them; fails if there are others.
	 */
	bool (*read_approvals)(const Config *config, json_t *approvals, Error *error);

	/*
	 * For "cutover". If the function is there, a worker that has caught up calls it, and catches up
	 * once more if it sets *goes_on.
	 */
	bool is_cutover;
	bool (*on_level)(void *argument, struct Session *session, bool *goes_on, Error *error);
	void *on_level_argument;
} Pipeline;

/* The result of anything that can pause the target. */
typedef enum Outcome
{
	OUTCOME_FAILED, /* see the error, which may be ERROR_STOPPED */
	OUTCOME_DONE,
	OUTCOME_PAUSED,
} Outcome;

/* When these fail the error has the code PQ_NOT_CONNECTED, whatever the driver calls it. */
Source *pipeline_open_source(const void *ctx, const Pipeline *pipeline, Error *error);
Target *pipeline_open_target(const void *ctx, const Pipeline *pipeline, Error *error);

/* What the buffer's keys are derived from. The source keeps it, since making it takes a moment. */
Digest pipeline_root_key(const Pipeline *pipeline, Source *source);

/* Waits a little for the claim. If another still has it, the error is of that kind. */
MUST_CHECK bool pipeline_claim_target(Target *target, ErrorKind if_taken, Error *error);

/* A report for the hook, with its "pipeline", "target" and "state". */
json_t *pipeline_start_report(const void *ctx, const Pipeline *pipeline, const char *state);

/* Gives the report to "on_pause". If that fails it is logged, and the only error is a stop. */
MUST_CHECK bool pipeline_call_hook(const Pipeline *pipeline, const json_t *report, bool *succeeded,
								   Error *error);

#endif
