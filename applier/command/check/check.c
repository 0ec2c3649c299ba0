/* Gathers the problems for "check". After one problem, it still checks all that it can. */
#include "command/check/check.h"

#include "engine/buffer/route.h"
#include "engine/capture/capture.h"
#include "engine/pipeline/hint.h"
#include "engine/pipeline/location.h"
#include "engine/state/continuity.h"
#include "engine/state/cutover.h"
#include "engine/trial/trial.h"
#include "mirror/mirror.h"
#include "model/problem.h"

/* Returns false, having listed the error, unless the step succeeded. */
static bool
passes(bool ok, json_t *problems, const Error *error)
{
	if (ok)
		return true;

	json_t *problem = problem_add_error(problems, SEVERITY_ERROR, error);

	if (!error->hint[0] && !error->code[0])
		problem_hint(problem,
					 "Check the URL, that the server is up, and that it lets the role in.");
	return false;
}

static void
check_source(Checking *checking, Error *error)
{
	const ReadMode *mode = checking->pipeline->mode;
	json_t *problems = checking->at_source;
	Source *source = pipeline_open_source(checking, checking->pipeline, error);

	if (!passes(source && mode->setup.preflight(source, problems, error), problems, error))
		return;

	bool is_ready = mode->setup.check(source, error);

	checking->tables = NEW(checking, Descriptions);
	if (passes(is_ready
				   ? mode->snapshot.describe(source, NULL, dry_run_collect, checking->tables, error)
				   : mode->setup.sketch(source, dry_run_collect, checking->tables, error),
			   problems, error))
		checking->source = source;
	checking->is_outline = !is_ready;
}

static bool
check_continuity(const Checking *checking, const State *state, bool has_slot, Error *error)
{
	Source *source = checking->source;
	SlotState slot;
	Target *target = state->target;
	Activity activity;
	CutoverState cutover;
	Break found = BREAK_NONE;

	if (!target->driver->activity(target, checking, &activity, error) ||
		!cutover_state_fetch(checking, target, &cutover, error) ||
		!cutover_state_allows_run(&cutover, error))
		return false;
	if (state->pause && !state_is_released(state))
		problem_hint(problem_add(checking->at_target, SEVERITY_WARNING, "the target is paused"),
					 "\"%s\" shows the reason, and how to resume.",
					 hint_command(checking, checking->pipeline, "status"));

	/* A running applier has checked this, and moves the slot on while we look. */
	if (activity.claimed || !has_slot)
		return true;
	if (!route_choose(source, checking->pipeline, state, error) ||
		!source->mode->setup.inspect_slot(source, &slot, error) ||
		!continuity_inspect(state, source, &slot, true, &found, error))
		return false;
	if (found != BREAK_GIVEN_UP)
		return continuity_require(checking->pipeline, found, error);
	problem_add(checking->at_target, SEVERITY_WARNING,
				"the target's slot was given up at max_retained_wal, so \"run\" will copy every "
				"table again");
	return true;
}

/* These values are too rare for each column that might have one to be warned about. */
static void
note_limit(const Checking *checking, Limit limit, const char *values)
{
	const Capabilities *can = checking->pipeline->driver->capabilities;
	int count = 0;

	for (int i = 0; i < checking->uses.count; i++)
		for (int c = 0; c < checking->uses.tables[i].table->ncolumns; c++)
		{
			const TargetColumn *column = &checking->uses.tables[i].table->columns[c];
			Semantic holds = column->holds;
			bool can_be_empty = holds == SEMANTIC_TEXT || holds == SEMANTIC_BINARY;
			bool can_be_infinite =
				!semantic_is_integer(holds) && holds != SEMANTIC_BOOLEAN && holds != SEMANTIC_TIME;

			count += (can->parse_type(column->type).limits & limit) &&
					 (limit == LIMIT_NOT_EMPTY ? can_be_empty : can_be_infinite);
		}
	if (count > 0)
		problem_hint(problem_add(checking->at_target, SEVERITY_NOTE,
								 "%s would pause the target, in %d column%s", values, count,
								 count == 1 ? "" : "s"),
					 "A type rule's \"replace\" says what to write instead.");
}

/* Returns whether it could connect, to a database that is not the source. */
static bool
check_target(Checking *checking, Error *error)
{
	const Pipeline *pipeline = checking->pipeline;
	DryRun *dry_run = checking->dry_run;
	json_t *problems = checking->at_target;
	SlotState slot;
	bool has_slot = checking->source &&
					passes(pipeline->mode->setup.inspect_slot(checking->source, &slot, error),
						   checking->at_source, error);
	Target *target = pipeline_open_target(checking, pipeline, error);
	bool is_reached =
		passes(target != NULL, problems, error) &&
		passes(place_require_own(pipeline, checking->source, target, error), problems, error);

	if (is_reached && passes(dry_run_attach(dry_run, target, error), problems, error))
		passes(check_continuity(checking, dry_run->state, has_slot, error), problems, error);
	if (checking->source)
		passes(check_tables(checking, error), checking->at_source, error);
	note_limit(checking, LIMIT_FINITE, "NaN, infinity or a year outside 1 to 9999");
	note_limit(checking, LIMIT_NOT_EMPTY, "an empty string");
	passes(!dry_run->look_failed, problems, &dry_run->look_error);
	checking->uses.is_new = !dry_run->state || !dry_run->state->head.exists;
	if (target && pipeline->driver->preflight)
		passes(pipeline->driver->preflight(target, &checking->uses, problems, error), problems,
			   error);
	if (target && checking->source && pipeline->scope.target->schema == SCHEMA_FULL)
		passes(mirror_preflight(checking, pipeline->scope, problems, error), problems, error);
	return is_reached;
}

static void
note_evidence(json_t *problems, const Capabilities *can)
{
	if (can->evidence)
		problem_hint(
			problem_add(problems, SEVERITY_NOTE, "driftline's driver for %s was %s", can->name,
						can->evidence),
			"Before you rely on it, try it on your server with \"driftline check --thorough\".");
}

/* What the target changes is an error, and what it refuses a warning. */
static void
check_by_trial(const Pipeline *pipeline, json_t *report, Error *error)
{
	const Capabilities *can = pipeline->driver->capabilities;
	json_t *problems = json_object_get(report, "target");

	if (can->is_log)
		problem_add(problems, SEVERITY_NOTE,
					"%s cannot be read back as a table, so it has no trial", can->name);
	passes(trial_run(pipeline, json_object_get(report, "trial"), error), problems, error);
	DOCUMENT_EACH(finding, report, "trial")
	{
		bool is_changed = document_is(finding, "result", "changed");

		if (!document_is(finding, "result", "ok"))
			problem_hint(
				problem_add(problems, is_changed ? SEVERITY_ERROR : SEVERITY_WARNING,
							is_changed ? "the target failed its trial of %s"
									   : "in its trial, the target refused %s",
							document_text(finding, "subject")),
				"%s A type rule may avoid it. If no setting or privilege explains it, please "
				"send the trial's report to driftline's maintainers.",
				is_changed ? "It would not hold what the source has." : "That would pause it.");
	}
}

json_t *
check_buffer(const void *ctx, const Pipeline *pipeline)
{
	SCOPED Checking *checking = NEW(NULL, Checking);
	json_t *problems = checking->at_target = document_array(ctx);
	Error error = {0};
	Error repeated; /* the targets' checks list the source's problems */

	checking->pipeline = pipeline;
	checking->source = pipeline_open_source(checking, pipeline, &repeated);

	Target *target = pipeline_open_target(checking, pipeline, &error);
	const State *state = NULL;

	if (passes(target && pipeline->driver->preflight(target, NULL, problems, &error), problems,
			   &error) &&
		problem_count(problems, SEVERITY_ERROR) == 0)
		passes((state = state_fetch(checking, target, false, &error)) &&
				   (state->head.exists || capture_require_free(pipeline, target, &error)) &&
				   (!checking->source || check_continuity(checking, state, true, &error)),
			   problems, &error);
	return problems;
}

json_t *
check_run(const void *ctx, const Pipeline *pipeline, bool is_thorough)
{
	Checking *checking = NEW(ctx, Checking);
	json_t *report = document_own(ctx, json_pack("{s[]s[]s[]}", "source", "target", "trial"));
	Error error = {0};

	checking->pipeline = pipeline;
	checking->dry_run = dry_run_new(checking, pipeline);
	checking->at_source = json_object_get(report, "source");
	checking->at_target = json_object_get(report, "target");
	note_evidence(checking->at_target, pipeline->driver->capabilities);
	check_source(checking, &error);

	bool is_reached = check_target(checking, &error);

	/* That ends its connections, whose locks would be in the trial's way. */
	talloc_free(checking);
	if (is_thorough && is_reached)
		check_by_trial(pipeline, report, &error);
	return report;
}
