/* "driftline drop". */
#include <poll.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/command.h"
#include "command/drop/drop.h"
#include "config/registry.h"

static bool
confirm(const void *ctx, const Arguments *arguments, Error *error)
{
	char answer[16];

	for (int i = 0; i < arguments->ntargets; i++)
		fprintf(stderr, "Target \"%s\" will lose replication slot \"%s\" and driftline's state.\n",
				text_printable(ctx, arguments->targets[i].name), arguments->targets[i].slot);
	fputs("Your tables stay, but are no longer kept up to date. This cannot be undone.\n"
		  "Go on? [y/N] ",
		  stderr);
	while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, CLOCK_TICK_MS) <= 0)
		if (!clock_check_stop(error))
			return false;

	bool is_answered = fgets(answer, sizeof(answer), stdin) != NULL;

	if (!is_answered || !isatty(STDIN_FILENO))
		fputc('\n', stderr);
	if (!is_answered)
		return error_set(error, ERROR_USAGE, "nothing was dropped: there was no confirmation") ||
			   error_hint(error, "Add --yes to drop without confirmation.");
	answer[strcspn(answer, " \r\n")] = '\0';
	return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0 ||
		   error_set(error, ERROR_FAILED, "nothing was dropped");
}

ExitStatus
command_drop(const void *ctx, const Arguments *arguments)
{
	ExitStatus status = EXIT_DONE;
	Error error;

	if (!arguments->yes && !confirm(ctx, arguments, &error))
		return command_fail(&error);
	for (int i = 0; i < arguments->ntargets; i++)
	{
		const TargetConfig *target = &arguments->targets[i];
		Pipeline pipeline = registry_pipeline(arguments->config, target);
		Dropped dropped;

		log_set_target(target->name);

		bool ok = drop_run(&pipeline, &dropped, &error);

		if (dropped.slot)
			command_print("%s: dropped replication slot \"%s\"", target->name, target->slot);
		if (dropped.state)
			command_print("%s: removed driftline's state; the tables stay", target->name);
		if (!ok)
			status = command_worse(status, command_fail(&error));
		else if (!dropped.slot && !dropped.state)
			command_print("%s: there was nothing to drop", target->name);
	}
	return status;
}
