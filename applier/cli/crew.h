/* The jobs of one "run" or "resync", and the reloads that change them. Only for the main thread. */
#ifndef CLI_CREW_H
#define CLI_CREW_H

#include "cli/command.h"

/*
 * Runs a job for each target until all have ended. A SIGHUP that is blocked, and so pending, makes
 * it read the configuration again.
 */
ExitStatus crew_run(const void *ctx, const Arguments *arguments, bool is_resync);

#endif
