/* What messages tell the user to type: a command, quoted for the shell, or a table's name. */
#ifndef ENGINE_PIPELINE_HINT_H
#define ENGINE_PIPELINE_HINT_H

#include "engine/pipeline/pipeline.h"

/* As "driftline resume -c shop.yaml --target reports". */
char *hint_command(const void *ctx, const Pipeline *pipeline, const char *command);

/* The error for a table that the user named. Returns false. */
bool hint_unknown_table(const char *table, const TextList *known, Error *error);

#endif
