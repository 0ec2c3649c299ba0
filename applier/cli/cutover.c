/* "driftline cutover". */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/pq/pq.h"
#include "cli/target_run.h"
#include "command/cutover/cutover.h"
#include "command/drop/drop.h"
#include "config/file.h"
#include "config/registry.h"
#include "config/write.h"
#include "model/problem.h"

static const char *const steps[] = {
	"catch up, compare the rows, and refresh the materialized views",
	"put a trigger on each of the source's tables, which lets writes through for now",
	"take over from a running applier, and catch up again",
	"stop the source's writes, and end the transactions that have written and stay open",
	"apply the last changes, and set the target's sequences",
	"open the target to the application",
	"drop the replication slot; the source stays readable, and goes on refusing writes",
};

static void
print_steps(const Arguments *arguments)
{
	puts("Steps:");
	for (size_t i = 0; i < LENGTH_OF(steps); i++)
		command_print("  %zu. %s", i + 1, steps[i]);
	if (arguments->reverse)
		command_print("  %zu. let %s replicate back to the source, with no copy",
					  LENGTH_OF(steps) + 1, arguments->reverse);
	else
		puts(
			"Without --reverse, what the application then writes cannot be taken back to the source.");
}

static const char *
compose_way_back(const void *ctx, const Pipeline *there, const char *read_mode)
{
	const Config *config = there->scope.config;
	const Strategy *strategy = &there->scope.target->strategy;
	Buffer out = buffer_make(ctx);

	buffer_format(
		&out,
		"# The way back from a cut-over. \"driftline cutover\" with this file undoes the move.\n"
		"name: %s\n"
		"source:\n  url: %s\n  read_mode: %s\n"
		"targets:\n  back:\n    url: %s\n    schema: full\n    strategy:\n      preset: %s\n",
		config_write_literal(ctx,
							 text_format(ctx, "%s%s", config->name, there->scope.target->name)),
		config_write_literal(ctx, there->scope.target->url), read_mode,
		config_write_literal(ctx, config->source_url),
		offer_preset_name(strategy->preset ? strategy->preset : PRESET_SAFE));
	for (Event event = 0; event < STRATEGY_EVENTS; event++)
		if (strategy->options[event])
			buffer_format(&out, "      %s: %s\n", event_name(event),
						  option_name(strategy->options[event]));
	return buffer_text(&out);
}

static bool
is_same_database(const void *ctx, const Pipeline *pipeline, const char *a, const char *b)
{
	Error ignored;
	const char *place = pipeline->mode->identify(ctx, a, &ignored);

	return place && text_equal(place, pipeline->mode->identify(ctx, b, &ignored));
}

/* Its path is absolute, since a later attempt finds it by that. */
static Pipeline *
read_way_back(const void *ctx, const Pipeline *there, const char *path, Error *error)
{
	char *real = realpath(path, NULL);
	const Config *config = config_file_read(ctx, real ? text_copy(ctx, real) : path, error);

	free(real);
	for (int i = 0; config && i < config->ntargets; i++)
		if (config->targets[i].schema == SCHEMA_FULL && !config->read_mode->polls &&
			is_same_database(ctx, there, config->source_url, there->scope.target->url) &&
			is_same_database(ctx, there, config->targets[i].url, there->scope.config->source_url))
		{
			Pipeline *back = NEW(ctx, Pipeline);

			*back = registry_pipeline(&config->targets[i]);
			return back;
		}
	if (config == NULL)
		return NULL;
	error_format(error, ERROR_USAGE, "\"%s\" is not the way back", path);
	error_format_part(
		error->hint, sizeof(error->hint),
		"Its source must be this target, and its target this source, with \"schema: full\". "
		"Or name a file that does not exist, and it is written for you.");
	return NULL;
}

static bool
write_way_back(const void *ctx, Cutover *cutover, const Pipeline *there, const char *path,
			   Error *error)
{
	const char *read_mode = cutover_choose_read_mode(cutover, error);

	if (!read_mode || !config_write_file(path, compose_way_back(ctx, there, read_mode),
										 CONFIG_PRIVATE_MODE, error))
		return false;
	log_info("wrote %s", path);
	return true;
}

static ExitStatus
abort_cutover(const void *ctx, const Pipeline *pipeline, Cutover *cutover, Error *error)
{
	if (cutover == NULL && !text_equal(error->code, PQ_NOT_CONNECTED))
		return command_fail(error);
	if (cutover == NULL)
	{
		log_error(error);
		if (!cutover_abort_at_source(pipeline, error))
			return command_fail(error);
		puts("The source takes writes. Abort again when the target is back, to tidy up there.");
		return EXIT_FAILED;
	}

	const CutoverState state = *cutover_state(cutover);
	const Pipeline *back = state.reverse && state.step != CUTOVER_DONE
							   ? read_way_back(ctx, pipeline, state.reverse, error)
							   : NULL;

	if (state.reverse && state.step != CUTOVER_DONE && back == NULL)
		log_warning("the way back may have left a replication slot at the target: %s",
					error->message);
	if (!cutover_abort(cutover, back, error))
		return command_fail(error);
	puts(state.step == CUTOVER_NONE ? "No cut-over is under way."
									: "The cut-over has been undone. The source takes writes.");
	return EXIT_DONE;
}

static void
print_result(const void *ctx, const char *name, const char *reverse, int64_t stopped_ms)
{
	if (stopped_ms >= 0)
		command_print("Writes were stopped for %.2f seconds.", (double) stopped_ms / 1000);
	command_print("Target \"%s\" is now the database. Point the application at it.", name);
	if (reverse)
		command_print("To keep the old database up to date, run: driftline run -c %s",
					  text_shell_word(ctx, reverse));
}

/* With nobody left to read it, the slot would keep all that a way back writes to the source. */
static void
retire_capture(const Config *config)
{
	Pipeline capture = registry_pipeline(config->capture);
	Dropped dropped;
	Error error;

	log_set_target(config->capture->name);
	if (config->ntargets > 1 || !drop_run(&capture, &dropped, &error))
		log_warning(
			"replication slot \"%s\" stays, and keeps WAL whenever no capture runs. Once no "
			"target needs it, stop the capture and run \"driftline drop\"",
			config->capture->slot);
}

static ExitStatus
move_application(const void *ctx, const Arguments *arguments, const Pipeline *pipeline,
				 Cutover *cutover, Error *error)
{
	const CutoverState *state = cutover_state(cutover);
	const char *name = pipeline->scope.target->name;
	const char *path = arguments->reverse && !state->reverse ? arguments->reverse : state->reverse;
	bool is_done = state->step == CUTOVER_DONE;
	json_t *problems = document_array(ctx);
	const Pipeline *back = NULL;
	int64_t stopped_ms;

	if (is_done && path && !state->reverse)
	{
		error_format(error, ERROR_FAILED,
					 "the cut-over is done, so it is too late for a way back without a copy");
		return command_fail(error);
	}
	if ((path && access(path, F_OK) == 0 && !(back = read_way_back(ctx, pipeline, path, error))) ||
		!cutover_check(cutover, path != NULL, problems, error))
		return command_fail(error);
	problem_group(problems);
	command_print_problems(problems);
	if (arguments->dry_run ||
		(!arguments->yes && !is_done && problem_count(problems, SEVERITY_ERROR) == 0))
		print_steps(arguments);
	fflush(stdout);
	if (problem_count(problems, SEVERITY_ERROR) > 0)
	{
		error_format(error, ERROR_FAILED, "the application cannot be moved to this target yet");
		return command_fail(error);
	}
	if (arguments->dry_run)
		return EXIT_DONE;
	if ((!arguments->yes && !is_done && !command_confirm("nothing was moved", error)) ||
		(path && !back &&
		 !(write_way_back(ctx, cutover, pipeline, path, error) &&
		   (back = read_way_back(ctx, pipeline, path, error)))))
		return command_fail(error);

	SCOPED TargetRun *companion = target_run_accompany(ctx, arguments, true);
	Outcome outcome = cutover_run(cutover, back, &stopped_ms, error);

	if (outcome != OUTCOME_DONE)
		return outcome == OUTCOME_PAUSED ? EXIT_PAUSED : command_fail(error);
	print_result(ctx, name, arguments->reverse ? arguments->reverse : path, stopped_ms);
	TALLOC_FREE(companion);
	if (arguments->config->has_buffer)
		retire_capture(arguments->config);
	return EXIT_DONE;
}

ExitStatus
command_cutover(const void *ctx, const Arguments *arguments)
{
	Error error;

	if (arguments->ntargets > 1 || (arguments->abort && (arguments->dry_run || arguments->reverse)))
	{
		error_format(&error, ERROR_USAGE,
					 arguments->ntargets > 1 ? "name the target to move to with --target"
											 : "--abort goes with neither --dry-run nor --reverse");
		return command_fail(&error);
	}

	const Pipeline *pipeline = command_pipelines(ctx, arguments);

	log_set_target(pipeline->scope.target->name);

	SCOPED Cutover *cutover = cutover_open(ctx, pipeline, &error);

	if (arguments->abort)
		return abort_cutover(ctx, pipeline, cutover, &error);
	return cutover ? move_application(ctx, arguments, pipeline, cutover, &error)
				   : command_fail(&error);
}
