/* "driftline drop". */
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "command/drop/drop.h"
#include "config/registry.h"

static bool
confirm(const void *ctx, const Arguments *arguments, Error *error)
{
	const Config *config = arguments->config;

	for (const TargetConfig *target = arguments->targets;
		 target < arguments->targets + arguments->ntargets; target++)
		if (config->has_buffer)
			fprintf(stderr, "Target \"%s\" will lose driftline's state.\n",
					text_printable(ctx, target->name));
		else
			fprintf(stderr,
					"Target \"%s\" will lose replication slot \"%s\" and driftline's state.\n",
					text_printable(ctx, target->name), target->slot);
	if (config->capture->url)
		fprintf(stderr, "With the last target, the capture will lose replication slot \"%s\".\n",
				config->capture->slot);
	fputs("Your tables stay, but are no longer kept up to date. This cannot be undone.\n", stderr);
	return command_confirm("nothing was dropped", error);
}

static ExitStatus
drop_one(const TargetConfig *target)
{
	Pipeline pipeline = registry_pipeline(target);
	Dropped dropped;
	Error error;

	log_set_target(target->name);

	bool ok = drop_run(&pipeline, &dropped, &error);

	if (dropped.slot)
		command_print("%s: dropped replication slot \"%s\"", target->name, target->slot);
	if (dropped.state)
		command_print("%s: removed driftline's state; the %s stay", target->name,
					  config_is_capture(target->config) ? "topics" : "tables");
	if (ok && !dropped.slot && !dropped.state)
		command_print("%s: there was nothing to drop", target->name);
	return ok ? EXIT_DONE : command_fail(&error);
}

/* One that cannot be reached counts as gone only if it was to be dropped. */
static bool
is_any_left(const Arguments *arguments)
{
	const Config *config = arguments->config;

	for (const TargetConfig *target = config->targets; target < config->targets + config->ntargets;
		 target++)
	{
		Pipeline pipeline = registry_pipeline(target);
		bool is_named = false;
		bool has_state;
		Error ignored;

		for (int i = 0; i < arguments->ntargets; i++)
			is_named |= text_equal(arguments->targets[i].name, target->name);
		if (drop_find_state(&pipeline, &has_state, &ignored) ? has_state : !is_named)
			return true;
	}
	return false;
}

ExitStatus
command_drop(const void *ctx, const Arguments *arguments)
{
	ExitStatus status = EXIT_DONE;
	Error error;

	if (!arguments->yes && !confirm(ctx, arguments, &error))
		return command_fail(&error);
	for (int i = 0; i < arguments->ntargets; i++)
		status = command_worse(status, drop_one(&arguments->targets[i]));
	if (arguments->config->capture->url && !is_any_left(arguments))
		status = command_worse(status, drop_one(arguments->config->capture));
	return status;
}
