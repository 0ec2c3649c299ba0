/* Tells "status" and the hook that a target is not replicating, and why. */
#ifndef ENGINE_WORKER_FAILURE_H
#define ENGINE_WORKER_FAILURE_H

#include "engine/monitor/stats.h"
#include "engine/worker/attempts.h"

/* {"error", "since", "notified"}: why the last attempt failed, until one gets further. */
#define KEY_FAILURE "failure"

/* The failed attempts since a worker last replicated. */
typedef struct Failure
{
	int64_t since;
	int64_t since_ms;
	bool has_stopped; /* on an error that needs the operator */
	bool is_public;
	const char *notified; /* the cause for which the hook has last run */
	struct Notice *notice;
} Failure;

/* Notes that an attempt has failed. Returns the milliseconds since the first such attempt. */
int64_t failure_note(Worker *worker);

/*
 * Leaves the error where "status" finds it, and calls the hook if asked to, once for each cause.
 * The phase is PHASE_RETRYING or PHASE_FAILED. There must be no session.
 */
void failure_publish(Worker *worker, Phase phase, const Error *error, bool calls_hook);

/* At the start of a session, takes over the failure that an earlier applier has left. */
MUST_CHECK bool failure_load(Worker *worker, Error *error);

/* Withdraws the failure, if there is one. */
MUST_CHECK bool failure_end(Worker *worker, Error *error);

/* Fails if "drop" has removed the target since an earlier session, which a retry must not undo. */
MUST_CHECK bool failure_check_dropped(Worker *worker, const SlotState *slot, Error *error);

/* The stored failure, which is empty if there is none; NULL after an error. */
json_t *failure_fetch(const void *ctx, Target *target, Error *error);

/* The "message", "detail" and "hint" of an error's document, as one line. */
char *failure_print(const void *ctx, const json_t *error);

#endif
