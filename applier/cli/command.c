#include "cli/command.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "config/registry.h"

bool
command_choose_targets(const void *ctx, Arguments *arguments, Error *error)
{
	const Config *config = arguments->config;
	const char *name = arguments->target;
	TextList known = {0};

	if (arguments->capture && !config->has_buffer)
		return error_set(error, ERROR_USAGE, "%s has no buffer to capture into", config->path) ||
			   error_hint(error, "Add a line such as \"buffer: kafka://broker:9092/topic\".");
	arguments->targets = config->targets;
	arguments->ntargets = name ? 0 : config->ntargets;
	for (int i = 0; name && i < config->ntargets; i++)
	{
		text_list_add(ctx, &known, config->targets[i].name);
		if (text_equal(name, config->targets[i].name))
		{
			arguments->targets = &config->targets[i];
			arguments->ntargets = 1;
		}
	}
	if (arguments->ntargets > 0)
		return true;
	error_format(error, ERROR_USAGE, "%s has no target \"%s\"", config->path, name);
	return error_hint(error, "Its targets are: %s.", text_list_join(ctx, &known, ", "));
}

void
command_set_up_log(const Arguments *arguments)
{
	if (!arguments->log_format)
		log_set_format(arguments->config->log_format);
	log_set_level(arguments->config->log_level);
}

Pipeline *
command_pipelines(const void *ctx, const Arguments *arguments)
{
	Pipeline *pipelines = NEW_ARRAY(ctx, Pipeline, arguments->ntargets);

	for (int i = 0; i < arguments->ntargets; i++)
		pipelines[i] = registry_pipeline(&arguments->targets[i]);
	return pipelines;
}

ExitStatus
command_fail(const Error *error)
{
	log_error(error);
	return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

ExitStatus
command_worse(ExitStatus a, ExitStatus b)
{
	static const int ranks[] = {[EXIT_DONE] = 0,
								[EXIT_PAUSED] = 1,
								[EXIT_FAILED] = 2,
								[EXIT_DIFFERENT] = 3,
								[EXIT_USAGE] = 4};

	return ranks[a] >= ranks[b] ? a : b;
}

void
command_print(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *line = memory_check(talloc_vasprintf(NULL, format, args));
	va_end(args);
	puts(text_printable(line, line));
	talloc_free(line);
}

void
command_print_effects(const char *indent, const json_t *option)
{
	DOCUMENT_EACH(statement, option, "sql")
		command_print("%s%s;", indent, json_string_value(statement));
	if (document_text(option, "discards"))
		command_print("%sDISCARDS %s", indent, document_text(option, "discards"));
}

void
command_print_json(const json_t *document)
{
	json_dumpf(document, stdout, JSON_INDENT(2) | DOCUMENT_REALS);
	putchar('\n');
}

bool
command_confirm(const char *outcome, Error *error)
{
	char answer[16];

	fputs("Go on? [y/N] ", stderr);
	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, CLOCK_TICK_MS) <= 0)
		if (!clock_check_stop(error))
			return false;

	bool is_answered = fgets(answer, sizeof(answer), stdin) != NULL;

	if (!is_answered || !isatty(STDIN_FILENO))
		fputc('\n', stderr);
	if (!is_answered)
		return error_set(error, ERROR_USAGE, "%s: there was no confirmation", outcome) ||
			   error_hint(error, "Add --yes to go on without confirmation.");
	answer[strcspn(answer, " \r\n")] = '\0';
	return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
		   error_set(error, ERROR_FAILED, "%s", outcome);
}
