/* "driftline check". The text is printed from the JSON document, so the two agree. */
#include <stdio.h>

#include "base/clock.h"
#include "cli/command.h"
#include "command/check/check.h"
#include "config/approvals.h"
#include "config/registry.h"
#include "model/problem.h"

/*
 * Adds problems without repeating any, since several targets or tables can report the same one. If
 * it is an error for one of them, it is listed as an error.
 */
static void
merge(json_t *problems, const json_t *more)
{
	json_t *by_message = json_object();
	size_t index;
	json_t *problem;

	json_array_foreach(problems, index, problem)
		json_object_set(by_message, document_text(problem, "message"), problem);
	json_array_foreach(more, index, problem)
	{
		const char *message = document_text(problem, "message");
		json_t *earlier = json_object_get(by_message, message);

		if (earlier == NULL ||
			!text_equal(document_text(earlier, "detail"), document_text(problem, "detail")))
		{
			json_array_append(problems, problem);
			json_object_set(by_message, message, problem);
		}
		else if (document_is(problem, "severity", "error"))
			json_object_update(earlier, problem);
	}
	json_decref(by_message);
}

static void
print_problems(const char *heading, const json_t *problems)
{
	command_print("%s", heading);
	command_print_problems(problems);
	if (problem_count(problems, SEVERITY_ERROR) + problem_count(problems, SEVERITY_WARNING) == 0)
		puts("  ok");
	putchar('\n');
}

/* It has no name, value or address of the user's, so that it can be published. */
static void
print_trial(const json_t *trial)
{
	if (json_array_size(json_object_get(trial, "findings")) == 0)
		return;
	command_print("trial of %s by driftline %s", document_text(trial, "driver"),
				  document_text(trial, "version"));
	DOCUMENT_EACH(finding, trial, "findings")
	{
		command_print("  %-8s%s", document_text(finding, "result"),
					  document_text(finding, "subject"));
		if (document_text(finding, "detail"))
			command_print("          %s", document_text(finding, "detail"));
	}
	putchar('\n');
}

static void
print_report(const void *ctx, const Config *config, const json_t *report)
{
	int errors = (int) document_integer(report, "errors");
	int warnings = (int) document_integer(report, "warnings");
	const char *name;
	json_t *problems;

	print_problems("source", json_object_get(report, "source"));
	if (json_object_get(report, "buffer"))
		print_problems("buffer", json_object_get(report, "buffer"));
	json_object_foreach(json_object_get(report, "targets"), name, problems)
	{
		print_problems(text_format(ctx, "target \"%s\"", name), problems);
		print_trial(json_object_get(json_object_get(report, "trials"), name));
	}
	if (errors + warnings > 0)
		printf("%d error%s, %d warning%s. ", errors, errors == 1 ? "" : "s", warnings,
			   warnings == 1 ? "" : "s");
	if (errors > 0)
		puts("Cure the errors, and check again.");
	else
		command_print("Ready for: driftline run -c %s", text_shell_word(ctx, config->path));
}

static ExitStatus
print_script(const void *ctx, const Arguments *arguments)
{
	Pipeline pipeline = registry_pipeline(&arguments->targets[0]);
	Error error;
	Source *source =
		pipeline.mode->setup.script ? pipeline_open_source(ctx, &pipeline, &error) : NULL;

	if (pipeline.mode->setup.script == NULL)
		printf("-- Read mode %s installs nothing.\n", pipeline.mode->capabilities.name);
	else if (source == NULL)
		return command_fail(&error);
	else
		fputs(pipeline.mode->setup.script(source), stdout);
	return EXIT_DONE;
}

ExitStatus
command_check(const void *ctx, const Arguments *arguments)
{
	if (arguments->sql)
		return print_script(ctx, arguments);

	json_t *report = document_own(ctx, json_pack("{s[]s{}}", "source", "targets"));
	json_t *at_source = json_object_get(report, "source");
	json_t *all = document_array(ctx);
	Error error;

	if (arguments->thorough)
		json_object_set_new(report, "trials", json_object());
	if (arguments->config->has_buffer)
	{
		Pipeline capture = registry_pipeline(arguments->config->capture);

		json_object_set(report, "buffer", check_buffer(ctx, &capture));
		json_array_extend(all, json_object_get(report, "buffer"));
	}
	for (int i = 0; i < arguments->ntargets; i++)
	{
		Pipeline pipeline = registry_pipeline(&arguments->targets[i]);
		const json_t *found = check_run(ctx, &pipeline, arguments->thorough);
		json_t *at_target = json_array();

		merge(at_source, json_object_get(found, "source"));
		merge(at_target, json_object_get(found, "target"));
		problem_group(at_target);
		json_array_extend(all, at_target);
		json_object_set_new(json_object_get(report, "targets"), arguments->targets[i].name,
							at_target);
		if (arguments->thorough)
			json_object_set_new(json_object_get(report, "trials"), arguments->targets[i].name,
								json_pack("{sssssO}", "version", DRIFTLINE_VERSION, "driver",
										  pipeline.driver->capabilities->name, "findings",
										  json_object_get(found, "trial")));
		if (!clock_check_stop(&error))
			return command_fail(&error);
	}
	if (!approvals_read(arguments->config, document_array(ctx), &error))
		problem_add_error(at_source, SEVERITY_WARNING, &error);
	problem_group(at_source);
	json_array_extend(all, at_source);
	document_set_integer(report, "errors", problem_count(all, SEVERITY_ERROR));
	document_set_integer(report, "warnings", problem_count(all, SEVERITY_WARNING));
	if (arguments->json)
		command_print_json(report);
	else
		print_report(ctx, arguments->config, report);
	return problem_count(all, SEVERITY_ERROR) > 0 ? EXIT_FAILED : EXIT_DONE;
}
