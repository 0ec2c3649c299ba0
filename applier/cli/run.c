/* "run" and "resync": a thread for each target, so that none holds up another. */
#include <pthread.h>
#include <signal.h>

#include "base/log.h"
#include "cli/command.h"
#include "cli/strategies.h"
#include "command/resync/resync.h"
#include "engine/worker/worker.h"
#include "web/web.h"

typedef struct Job
{
	const Pipeline *pipeline;
	const Arguments *arguments;
	bool is_resync;
	pthread_t thread;
	bool started;
	ExitStatus status;
} Job;

static void *
run_job(void *argument)
{
	Job *job = argument;
	const Arguments *arguments = job->arguments;
	bool has_goal = job->is_resync || arguments->until_caught_up;
	Error error;

	log_set_target(job->pipeline->scope.target->name);

	Outcome outcome = job->is_resync
						  ? resync_run(job->pipeline, &arguments->operands, arguments->all, &error)
						  : worker_run(job->pipeline, arguments->until_caught_up, &error);

	if (outcome == OUTCOME_FAILED && error.kind == ERROR_STOPPED && !has_goal)
		log_info("stopped");
	else if (outcome == OUTCOME_FAILED)
		job->status = command_fail(&error);
	else if (outcome == OUTCOME_PAUSED)
		job->status = EXIT_PAUSED;
	if (outcome == OUTCOME_DONE)
		log_info(job->is_resync ? "resynced" : "caught up");
	else if (outcome == OUTCOME_PAUSED && job->is_resync)
		log_warning("the copy waits for the target's pause to end; see \"driftline status\"");
	return NULL;
}

static ExitStatus
run_jobs(const void *ctx, const Arguments *arguments, const Pipeline *pipelines, bool is_resync)
{
	Job *jobs = NEW_ARRAY(ctx, Job, arguments->ntargets);
	ExitStatus status = EXIT_DONE;

	/* A file size limit should fail one target, as a full disk does, and not kill the program. */
	signal(SIGXFSZ, SIG_IGN);
	for (int i = 0; i < arguments->ntargets; i++)
	{
		Job *job = &jobs[i];
		Error error;

		*job = (Job){&pipelines[i], arguments, is_resync};

		int failure = pthread_create(&job->thread, NULL, run_job, job);

		job->started = failure == 0;
		if (!job->started)
		{
			error_format(&error, ERROR_FAILED, "could not start a thread: %s", strerror(failure));
			job->status = command_fail(&error);
			if (pipelines[i].working)
				--*pipelines[i].working;
		}
	}
	for (int i = 0; i < arguments->ntargets; i++)
	{
		if (jobs[i].started)
			pthread_join(jobs[i].thread, NULL);
		status = command_worse(status, jobs[i].status);
	}
	return status;
}

ExitStatus
command_run(const void *ctx, const Arguments *arguments)
{
	Pipeline *pipelines = command_pipelines(ctx, arguments);
	atomic_int working = arguments->ntargets;
	Web *web = NULL;
	Error error;

	for (int i = 0; i < arguments->ntargets && !arguments->until_caught_up; i++)
		pipelines[i].working = &working;
	if (arguments->config->listen &&
		!(web = web_start(ctx, pipelines, arguments->ntargets, strategies_describe(ctx, arguments),
						  &error)))
		return command_fail(&error);

	ExitStatus status = run_jobs(ctx, arguments, pipelines, false);

	talloc_free(web);
	return status;
}

ExitStatus
command_resync(const void *ctx, const Arguments *arguments)
{
	Error error;

	if (arguments->all && arguments->operands.count > 0)
	{
		error_format(&error, ERROR_USAGE, "resync takes table names or --all, not both");
		return command_fail(&error);
	}
	return run_jobs(ctx, arguments, command_pipelines(ctx, arguments), true);
}
