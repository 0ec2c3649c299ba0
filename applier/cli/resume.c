#include "base/log.h"
#include "cli/answer.h"
#include "config/registry.h"

static void
print_result(const void *ctx, const char *name, const json_t *result, const Resumption *resumption)
{
	TextList held = document_texts(ctx, result, "held");

	DOCUMENT_EACH(change, result, "settled")
	{
		const json_t *answer = json_object_get(change, "answer");
		const json_t *answered = document_text(answer, "event") ? answer : change;

		command_print("%s: %s %s=%s", name, document_text(change, "what"),
					  document_text(answered, "event"), document_text(answer, "option"));
		if (resumption->dry_run && !resumption->by_hand)
			command_print_effects("    ", answer);
	}
	DOCUMENT_EACH(change, result, "remaining")
		command_print("%s: %s %s is undecided", name, document_text(change, "what"),
					  document_text(change, "event"));
	if (resumption->dry_run)
		command_print("%s: nothing was recorded (--dry-run)", name);
	else if (!document_flag(result, "released"))
		command_print("%s: recorded; the target stays paused until every change is decided", name);
	else
		command_print("%s: %s will %s", name,
					  document_flag(result, "running") ? "the running applier"
													   : "the next \"driftline run\"",
					  json_object_get(result, "remaining") || !json_object_get(result, "settled")
						  ? "try again"
						  : "carry on");
	if (held.count > 0)
		command_print("%s: still held: %s", name, text_list_join(ctx, &held, ", "));
}

typedef struct Attempt
{
	const json_t *result; /* NULL after an error */
	Error error;
} Attempt;

static void
attempt(const void *ctx, const Arguments *arguments, int target, const Resumption *resumption,
		Attempt *out)
{
	Pipeline pipeline = registry_pipeline(&arguments->targets[target]);

	log_set_target(arguments->targets[target].name);
	out->result = resume_run(ctx, &pipeline, resumption, &out->error);
}

/* Returns 0 if the target is not paused, 2 if the answers settle a pending change, or else 1. */
static int
suitability(const Attempt *dry_run)
{
	if (!document_flag(dry_run->result, "paused"))
		return 0;
	return json_object_get(dry_run->result, "settled") ? 2 : 1;
}

/*
 * Targets pause for different reasons. This marks those that the answers were not meant for,
 * because they suit another target better.
 */
static bool *
find_bystanders(const void *ctx, const Arguments *arguments, Resumption resumption)
{
	bool *bystanders = NEW_ARRAY(ctx, bool, arguments->ntargets);
	Attempt *dry_runs = NEW_ARRAY(ctx, Attempt, arguments->ntargets);
	int best = 0;

	if (arguments->ntargets == 1 || (resumption.nanswers == 0 && !resumption.skip_row &&
									 !resumption.skip_rows && !resumption.by_hand))
		return bystanders;
	resumption.dry_run = true;
	for (int i = 0; i < arguments->ntargets; i++)
	{
		attempt(ctx, arguments, i, &resumption, &dry_runs[i]);
		best = suitability(&dry_runs[i]) > best ? suitability(&dry_runs[i]) : best;
	}
	for (int i = 0; i < arguments->ntargets; i++)
		bystanders[i] = dry_runs[i].result
							? resumption.nanswers > 0 && suitability(&dry_runs[i]) == 1 && best == 2
							: dry_runs[i].error.kind == ERROR_USAGE && best > 0;
	return bystanders;
}

ExitStatus
command_resume(const void *ctx, const Arguments *arguments)
{
	Resumption resumption;
	Error error;

	if (!answer_read_arguments(ctx, arguments, &resumption, &error))
		return command_fail(&error);

	const bool *bystanders = find_bystanders(ctx, arguments, resumption);
	ExitStatus status = EXIT_DONE;

	for (int i = 0; i < arguments->ntargets; i++)
	{
		const char *name = arguments->targets[i].name;
		Attempt done;

		if (bystanders[i])
		{
			command_print("%s: stays paused; these options do not answer its pause", name);
			continue;
		}
		attempt(ctx, arguments, i, &resumption, &done);
		if (done.result == NULL)
			status = command_worse(status, command_fail(&done.error));
		else if (document_flag(done.result, "paused"))
			print_result(ctx, name, done.result, &resumption);
		else
			command_print("%s: not paused", name);
	}
	return status;
}
