/* The targets of one "run" or "resync", and the reloads that change them. Only for the main thread.
 */
#ifndef CLI_SUPERVISOR_H
#define CLI_SUPERVISOR_H

#include "cli/command.h"

/*
 * Starts each target, and waits until all have ended. A SIGHUP that is blocked, and so pending,
 * makes it read the configuration again.
 */
ExitStatus supervisor_run(const void *ctx, const Arguments *arguments, bool is_resync);

#endif
