/* "run" and "resync": a thread for each target, so that none holds up another. */
#include "cli/command.h"
#include "cli/supervisor.h"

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
	return supervisor_run(ctx, arguments, true);
}
