/* "driftline drop". */
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "command/drop/drop.h"
#include "config/registry.h"

static bool
confirm(const void *ctx, const Arguments *arguments, Error *error)
{
	for (int i = 0; i < arguments->ntargets; i++)
		fprintf(stderr, "Target \"%s\" will lose replication slot \"%s\" and driftline's state.\n",
				text_printable(ctx, arguments->targets[i].name), arguments->targets[i].slot);
	fputs("Your tables stay, but are no longer kept up to date. This cannot be undone.\n", stderr);
	return command_confirm("nothing was dropped", error);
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
		Pipeline pipeline = registry_pipeline(target);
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
