/*
 * Runs one task at a time in a thread beside the stream, such as building an index. The stream
 * comes first: a task is cancelled when its table is about to be altered.
 */
#ifndef ENGINE_APPLY_SIDE_H
#define ENGINE_APPLY_SIDE_H

#include "base/error.h"

#define SIDE_NO_TABLE 0
#define SIDE_ANY_TABLE (-1)

typedef struct Side Side;
typedef bool (*SideTask)(void *argument, Error *error);

/* Freeing it cancels its task. */
Side *side_new(const void *ctx, const char *target);

/* The task has the argument, and all that belongs to it, to itself until it is taken. */
MUST_CHECK bool side_start(Side *side, int64_t mapping_id, SideTask task, void *argument,
						   Error *error);

/* Waits that long, and says whether the task has ended. */
bool side_poll(Side *side, int wait_ms);

/* The result of a task that has ended. One that was cancelled fails with ERROR_STOPPED. */
MUST_CHECK bool side_take(Side *side, Error *error);

/* Cancels a task that may lock that mapping's table, and waits for its end. The side may be NULL.
 */
void side_make_way(Side *side, int64_t mapping_id);

#endif
