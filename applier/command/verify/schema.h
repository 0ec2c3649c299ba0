/* Compares the schema of a target that has "schema: full" with the source's. */
#ifndef COMMAND_VERIFY_SCHEMA_H
#define COMMAND_VERIFY_SCHEMA_H

#include "engine/pipeline/pipeline.h"

/* Returns {"result", "objects"}, as docs/commands.md gives for "verify --json". */
json_t *verify_schema(const void *ctx, const Pipeline *pipeline, Error *error);

#endif
