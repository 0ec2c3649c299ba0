/*
 * Keeps a database from taking writes, while it can still be read.
 *
 * default_transaction_read_only would not do: open sessions keep theirs, and any may override it.
 * Every table gets a trigger, and DDL gets an event trigger, well before the writes are to stop.
 * They all read one sequence, whose new value even an old snapshot sees at once. Like any trigger
 * they are silent under the replica role, which lets the applier of the way back through.
 */
#ifndef COMMAND_CUTOVER_FENCE_H
#define COMMAND_CUTOVER_FENCE_H

#include "base/pq/pq.h"

typedef enum FenceState
{
	FENCE_DOWN, /* or absent */
	FENCE_UP,
	FENCE_FINAL, /* the target may have been opened, so only the target can say whether to lower it
				  */
} FenceState;

/* A connection that passes the fence. */
Pq *fence_connect(const void *ctx, const char *url, const char *side, Error *error);

/* Gives every table that lacks it its trigger. The fence stays as it is. */
MUST_CHECK bool fence_install(Pq *pq, Error *error);

/* Returns once every transaction that has got past the fence has ended, or has been ended. */
MUST_CHECK bool fence_raise(Pq *pq, Error *error);

MUST_CHECK bool fence_read(Pq *pq, FenceState *state, Error *error);
MUST_CHECK bool fence_set(Pq *pq, FenceState state, Error *error);

/* Lowers it at once, if there is one, and then takes its triggers away. */
MUST_CHECK bool fence_remove(Pq *pq, Error *error);

#endif
