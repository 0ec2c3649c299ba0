/* "run" and "resync": a thread for each target, so that none holds up another. */
#include "base/log.h"
#include "cli/supervisor.h"
#include "cli/target_run.h"
#include "command/resync/resync.h"
#include "config/registry.h"

ExitStatus
command_run(const void *ctx, const Arguments *arguments)
{
	return supervisor_run(ctx, arguments, false);
}

ExitStatus
command_resync(const void *ctx, const Arguments *arguments)
{
	Error error;

	if (arguments->all && arguments->operands.count > 0)
	{
		error_format(&error, ERROR_USAGE, "resync takes table names or --all, not both");
		return command_fail(&error);
	}

	/* A capture that has lost its slot needs a new one first. */
	if (arguments->all && arguments->config->has_buffer)
	{
		Pipeline capture = registry_pipeline(arguments->config->capture);

		log_set_target(capture.scope.target->name);
		if (resync_run(&capture, &arguments->operands, true, &error) == OUTCOME_FAILED)
			return command_fail(&error);
		log_set_target(NULL);
	}

	SCOPED TargetRun *companion = target_run_accompany(ctx, arguments, false);

	return supervisor_run(ctx, arguments, true);
}
