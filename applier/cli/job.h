/* One target of "run" or "resync", under one configuration, with the threads that serve it. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "cli/command.h"
#include "web/monitor.h"

typedef struct Job
{
	Pipeline pipeline;
	const Arguments *arguments; /* the command's own; its configuration may be an earlier one */
	bool is_resync;
	bool is_reloaded; /* a reload has started it */
	Monitor *monitor; /* NULL unless there is a web server */

	Stop stop;
	atomic_bool is_outdated; /* a reload is stopping it, so its result does not count */
	_Atomic AttemptState attempt;
	pthread_t thread;
	bool has_thread;
	sem_t *on_end;
	atomic_bool has_ended;
	ExitStatus status;
} Job;

/*
 * The job holds a talloc reference to the configuration. It carries on the counters and samples of
 * the earlier job, which may be NULL, and must have been joined.
 */
Job *job_new(const void *ctx, const Arguments *arguments, const Config *config,
			 const TargetConfig *target, const Job *earlier);

/* Posts the semaphore when it ends. If a thread cannot be started, it ends at once as failed. */
void job_start(Job *job, sem_t *on_end);

/* Requests a stop of all its threads, and waits for them. */
void job_join(Job *job);

/* Whether it would do just the same under that configuration. */
bool job_follows(const Job *job, const Config *config, const TargetConfig *target);

/* Whether it has failed and waits to try again; and tells it not to. */
bool job_has_failed(const Job *job);
void job_abandon(Job *job);

#endif
