#include "cli/job.h"

#include "base/log.h"
#include "base/os/thread.h"
#include "command/resync/resync.h"
#include "config/registry.h"
#include "engine/monitor/stats.h"
#include "engine/worker/limiter.h"
#include "engine/worker/worker.h"

Job *
job_new(const void *ctx, const Arguments *arguments, const Config *config,
		const TargetConfig *target, const Job *earlier)
{
	Job *job = NEW(ctx, Job);

	memory_check((void *) talloc_reference(job, config));
	job->pipeline = registry_pipeline(config, target);
	job->pipeline.stats = stats_new(job);
	job->arguments = arguments;
	if (earlier)
	{
		const Reading before = stats_read(earlier->pipeline.stats);
		Reading *reading = stats_open(job->pipeline.stats);

		reading->counts = before.counts;
		reading->retries = before.retries;
		stats_close(job->pipeline.stats);
	}
	return job;
}

static Outcome
replicate(Job *job, Error *error)
{
	Pipeline pipeline = job->pipeline;

	if (!job->arguments->until_caught_up)
		pipeline.attempt = &job->attempt;
	if (!(pipeline.limiter = limiter_start(NULL, &job->pipeline, error)))
	{
		log_error(error);
		return OUTCOME_FAILED;
	}

	Outcome outcome = worker_run(&pipeline, job->arguments->until_caught_up, error);

	if (outcome == OUTCOME_FAILED && error->kind == ERROR_FAILED)
		limiter_finish(pipeline.limiter);
	talloc_free(pipeline.limiter);
	return outcome;
}

static void
report(Job *job, Outcome outcome, const Error *error)
{
	bool has_goal = job->is_resync || job->arguments->until_caught_up;

	if (outcome == OUTCOME_DONE)
		log_info(job->is_resync ? "resynced" : "caught up");
	else if (outcome == OUTCOME_PAUSED)
		job->status = EXIT_PAUSED;
	else if (has_goal)
		job->status = command_fail(error);
	else if (error->kind == ERROR_STOPPED)
		log_info("stopped");
	else /* A worker that retries its failures has logged them. */
		job->status = error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
	if (outcome == OUTCOME_PAUSED && job->is_resync)
		log_warning("the copy waits for the target's pause to end; see \"driftline status\"");
}

static void *
run_job(void *argument)
{
	Job *job = argument;
	const Arguments *arguments = job->arguments;
	Error error;

	log_set_target(job->pipeline.scope.target->name);

	Outcome outcome = job->is_resync
						  ? resync_run(&job->pipeline, &arguments->operands, arguments->all, &error)
						  : replicate(job, &error);

	if (!job->is_outdated)
		report(job, outcome, &error);
	job->has_ended = true;
	sem_post(job->on_end);
	return NULL;
}

void
job_start(Job *job, sem_t *on_end)
{
	Error error;

	job->on_end = on_end;
	clock_obey(&job->stop);
	job->has_thread = (!job->monitor || monitor_start(job->monitor, &error)) &&
					  thread_start(&job->thread, run_job, job, &error);
	clock_obey(NULL);
	if (job->has_thread)
		return;
	job->status = command_fail(&error);
	job->has_ended = true;
}

void
job_join(Job *job)
{
	job->stop.is_requested = true;
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	job->has_thread = false;
	if (job->monitor)
		monitor_join(job->monitor);
}

/* The digest covers only what shapes the target's tables. */
bool
job_follows(const Job *job, const Config *config, const TargetConfig *target)
{
	const Config *old = job->pipeline.scope.config;
	const TargetConfig *old_target = job->pipeline.scope.target;
	bool same = text_equal(old_target->digest.hex, target->digest.hex) &&
				text_equal(old_target->url, target->url) &&
				old_target->parallel_copies == target->parallel_copies &&
				old_target->copy_rate == target->copy_rate &&
				old_target->holds_tables == target->holds_tables &&
				text_equal(old->source_url, config->source_url) &&
				old->poll_interval == config->poll_interval &&
				old->refresh_interval == config->refresh_interval &&
				old->max_retained_wal == config->max_retained_wal &&
				text_equal(old->on_pause, config->on_pause) &&
				old->approvals.count == config->approvals.count && old->nrules == config->nrules;

	for (int i = 0; same && i < config->approvals.count; i++)
		same = text_equal(old->approvals.items[i], config->approvals.items[i]);
	for (int i = 0; same && i < config->nrules; i++)
		same = text_equal(old->rules[i].cursor, config->rules[i].cursor) &&
			   old->rules[i].overlap == config->rules[i].overlap;
	return same;
}

/* A mistyped password in a reload must not end the program, since another reload can mend it. */
bool
job_has_failed(const Job *job)
{
	return job->attempt == ATTEMPT_AWAITED &&
		   (!job->is_reloaded || stats_read(job->pipeline.stats).has_state);
}

void
job_abandon(Job *job)
{
	AttemptState awaited = ATTEMPT_AWAITED;

	/* It may have just begun another attempt. */
	if (!atomic_compare_exchange_strong(&job->attempt, &awaited, ATTEMPT_CANCELLED))
		job->stop.is_requested = true;
}
