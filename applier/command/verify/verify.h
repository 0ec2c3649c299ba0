/* Compares the rows of a target with those of the source. */
#ifndef COMMAND_VERIFY_VERIFY_H
#define COMMAND_VERIFY_VERIFY_H

#include "engine/pipeline/pipeline.h"

/* Returns {"paused", "tables"}, as docs/commands.md gives for "verify --json". */
json_t *verify_run(const void *ctx, const Pipeline *pipeline, const TextList *tables, Error *error);

#endif
