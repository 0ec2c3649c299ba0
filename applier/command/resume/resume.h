/* Checks the operator's answers to a pause, and stores them for the applier. */
#ifndef COMMAND_RESUME_RESUME_H
#define COMMAND_RESUME_RESUME_H

#include "command/resume/resumption.h"
#include "engine/pipeline/pipeline.h"

/*
 * Returns {"paused", "settled", "remaining", "released", "held", "running"}. The first two lists
 * hold the pending changes of what was answered, and "held" names the tables that stay held.
 */
json_t *resume_run(const void *ctx, const Pipeline *pipeline, const Resumption *resumption,
				   Error *error);

#endif
