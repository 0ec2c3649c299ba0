/* What "status" reports. It reads the target, and the source if that answers. */
#ifndef COMMAND_STATUS_STATUS_H
#define COMMAND_STATUS_STATUS_H

#include "engine/pipeline/pipeline.h"

typedef enum StatusExtra
{
	STATUS_PLAIN,
	STATUS_SHAPES, /* each table's columns, and the tables that a pause would change */
	STATUS_VALUES, /* the values of a rejected row */
} StatusExtra;

/* What docs/commands.md gives for one target under "status --json". */
json_t *status_read(const void *ctx, const Pipeline *pipeline, StatusExtra extra, Error *error);

#endif
