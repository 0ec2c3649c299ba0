#include "cli/target_run.h"

#include "base/log.h"
#include "base/os/thread.h"
#include "command/resync/resync.h"
#include "config/registry.h"
#include "engine/monitor/stats.h"
#include "engine/worker/limiter.h"
#include "engine/worker/worker.h"

TargetRun *
target_run_new(const void *ctx, const Arguments *arguments, const Config *config,
			   const TargetConfig *target, const TargetRun *earlier)
{
	TargetRun *run = NEW(ctx, TargetRun);

	memory_check((void *) talloc_reference(run, config));
	run->pipeline = registry_pipeline(target);
	run->pipeline.stats = stats_new(run);
	run->arguments = arguments;
	if (earlier)
	{
		const Reading before = stats_read(earlier->pipeline.stats);
		Reading *reading = stats_open(run->pipeline.stats);

		reading->counts = before.counts;
		reading->retries = before.retries;
		stats_close(run->pipeline.stats);
	}
	return run;
}

static Outcome
replicate(TargetRun *run, Error *error)
{
	Pipeline pipeline = run->pipeline;

	if (!run->until_caught_up)
		pipeline.attempt = &run->attempt;
	if (!(pipeline.limiter = limiter_start(NULL, &run->pipeline, error)))
	{
		log_error(error);
		return OUTCOME_FAILED;
	}

	Outcome outcome = worker_run(&pipeline, run->until_caught_up, error);

	if (outcome == OUTCOME_FAILED && error->kind == ERROR_FAILED)
		limiter_finish(pipeline.limiter);
	talloc_free(pipeline.limiter);
	return outcome;
}

static void
report(TargetRun *run, Outcome outcome, const Error *error)
{
	bool has_goal = run->is_resync || run->until_caught_up;

	if (outcome == OUTCOME_DONE)
		log_info(run->is_resync ? "resynced" : has_goal ? "caught up" : "stopped");
	else if (outcome == OUTCOME_PAUSED)
		run->status = EXIT_PAUSED;
	else if (has_goal)
		run->status = command_fail(error);
	else if (error->kind == ERROR_STOPPED)
		log_info("stopped");
	else /* A worker that retries its failures has logged them. */
		run->status = error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
	if (outcome == OUTCOME_PAUSED && run->is_resync)
		log_warning("the copy waits for the target's pause to end; see \"driftline status\"");
}

static void *
run_run(void *argument)
{
	TargetRun *run = argument;
	const Arguments *arguments = run->arguments;
	Error error;

	log_set_target(run->pipeline.scope.target->name);

	Outcome outcome = run->is_resync
						  ? resync_run(&run->pipeline, &arguments->operands, arguments->all, &error)
						  : replicate(run, &error);

	if (!run->is_outdated)
		report(run, outcome, &error);
	run->has_ended = true;
	if (run->on_end)
		sem_post(run->on_end);
	return NULL;
}

void
target_run_start(TargetRun *run, sem_t *on_end)
{
	Error error;

	run->on_end = on_end;
	clock_obey(&run->stop);
	run->has_thread = (!run->monitor || monitor_start(run->monitor, &error)) &&
					  thread_start(&run->thread, run_run, run, &error);
	clock_obey(NULL);
	if (run->has_thread)
		return;
	run->status = command_fail(&error);
	run->has_ended = true;
}

void
target_run_join(TargetRun *run)
{
	clock_stop(&run->stop);
	if (run->has_thread)
		pthread_join(run->thread, NULL);
	run->has_thread = false;
	if (run->monitor)
		monitor_join(run->monitor);
}

static int
end_companion(TargetRun *run)
{
	target_run_join(run);
	return 0;
}

TargetRun *
target_run_accompany(const void *ctx, const Arguments *arguments, bool keeps_rules)
{
	const Config *config = arguments->config;

	if (!config->has_buffer)
		return NULL;

	TargetRun *run = target_run_new(ctx, arguments, config, config->capture, NULL);

	run->is_outdated = true;
	run->pipeline.is_companion = true;
	run->pipeline.keeps_rules = keeps_rules;
	talloc_set_destructor(run, end_companion);
	target_run_start(run, NULL);
	return run;
}

/* The digest covers only what shapes the target's tables. */
bool
target_run_follows(const TargetRun *run, const TargetConfig *target)
{
	const Config *config = target->config;
	const Config *old = run->pipeline.scope.config;
	const TargetConfig *old_target = run->pipeline.scope.target;
	bool same =
		text_equal(old_target->digest.hex, target->digest.hex) &&
		text_equal(old_target->url, target->url) &&
		old_target->parallel_copies == target->parallel_copies &&
		old_target->copy_rate == target->copy_rate &&
		old_target->holds_tables == target->holds_tables && old_target->schema == target->schema &&
		text_equal(old->source_url, config->source_url) && old->has_buffer == config->has_buffer &&
		text_equal(old->capture->url, config->capture->url) &&
		text_equal(old->buffer_secret, config->buffer_secret) &&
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
target_run_has_failed(const TargetRun *run)
{
	return run->attempt == ATTEMPT_AWAITED &&
		   (!run->is_reloaded || stats_read(run->pipeline.stats).has_state);
}

void
target_run_abandon(TargetRun *run)
{
	AttemptState awaited = ATTEMPT_AWAITED;

	/* It may have just begun another attempt. */
	if (!atomic_compare_exchange_strong(&run->attempt, &awaited, ATTEMPT_CANCELLED))
		clock_stop(&run->stop);
}
