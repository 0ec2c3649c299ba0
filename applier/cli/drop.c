/* "driftline drop". */
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "command/drop/drop.h"
#include "config/registry.h"

/* The capture, if its buffer is known, goes with the last target. */
static const TargetConfig *
find_member(const Arguments *arguments, int index)
{
	const TargetConfig *capture = arguments->config->capture;

	if (index < arguments->ntargets)
		return &arguments->targets[index];
	return index == arguments->config->ntargets && index == arguments->ntargets && capture->url
			   ? capture
			   : NULL;
}

static bool
confirm(const void *ctx, const Arguments *arguments, Error *error)
{
	const TargetConfig *target;

	for (int i = 0; (target = find_member(arguments, i)); i++)
		if (i == arguments->ntargets)
			fprintf(stderr, "The capture will lose replication slot \"%s\".\n", target->slot);
		else if (arguments->config->has_buffer)
			fprintf(stderr, "Target \"%s\" will lose driftline's state.\n",
					text_printable(ctx, target->name));
		else
			fprintf(stderr,
					"Target \"%s\" will lose replication slot \"%s\" and driftline's state.\n",
					text_printable(ctx, target->name), target->slot);
	fputs("Your tables stay, but are no longer kept up to date. This cannot be undone.\n", stderr);
	return command_confirm("nothing was dropped", error);
}

ExitStatus
command_drop(const void *ctx, const Arguments *arguments)
{
	ExitStatus status = EXIT_DONE;
	const TargetConfig *target;
	Error error;

	if (!arguments->yes && !confirm(ctx, arguments, &error))
		return command_fail(&error);
	for (int i = 0; (target = find_member(arguments, i)); i++)
	{
		Pipeline pipeline = registry_pipeline(target);
		Dropped dropped;

		log_set_target(target->name);

		bool ok = drop_run(&pipeline, &dropped, &error);

		if (dropped.slot)
			command_print("%s: dropped replication slot \"%s\"", target->name, target->slot);
		if (dropped.state)
			command_print("%s: removed driftline's state; the %s stay", target->name,
						  i < arguments->ntargets ? "tables" : "topics");
		if (!ok)
			status = command_worse(status, command_fail(&error));
		else if (!dropped.slot && !dropped.state)
			command_print("%s: there was nothing to drop", target->name);
	}
	return status;
}
