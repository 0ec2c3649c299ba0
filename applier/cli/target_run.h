/* One target of "run" or "resync", under one configuration, with the threads that serve it. */
#ifndef CLI_TARGET_RUN_H
#define CLI_TARGET_RUN_H

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "cli/command.h"
#include "web/monitor.h"

typedef struct TargetRun
{
	Pipeline pipeline;
	const Arguments *arguments; /* the command's own; its configuration may be an earlier one */
	bool is_resync;
	bool until_caught_up;
	bool is_reloaded; /* a reload has started it */
	Monitor *monitor; /* NULL unless there is a web server */

	Stop stop;
	atomic_bool is_outdated; /* its result does not count, as when a reload is stopping it */
	_Atomic AttemptState attempt;
	pthread_t thread;
	bool has_thread;
	sem_t *on_end;
	atomic_bool has_ended;
	ExitStatus status;
} TargetRun;

/*
 * The run holds a talloc reference to the configuration. It carries on the counters and samples of
 * the earlier run, which may be NULL, and must have been joined.
 */
TargetRun *target_run_new(const void *ctx, const Arguments *arguments, const Config *config,
						  const TargetConfig *target, const TargetRun *earlier);

/* Posts the semaphore, if any, when it ends. If a thread cannot be started, it ends at once as
 * failed. */
void target_run_start(TargetRun *run, sem_t *on_end);

/* Requests a stop of all its threads, and waits for them. */
void target_run_join(TargetRun *run);

/*
 * A command that waits for the stream needs a capture. This starts one, as the standby of any that
 * is running, until the result is freed. Returns NULL if the configuration has no buffer.
 */
TargetRun *target_run_accompany(const void *ctx, const Arguments *arguments, bool keeps_rules);

/* Whether it would do just the same under that configuration. */
bool target_run_follows(const TargetRun *run, const TargetConfig *target);

/* Whether it has failed and waits to try again; and tells it not to. */
bool target_run_has_failed(const TargetRun *run);
void target_run_abandon(TargetRun *run);

#endif
