/*
 * Terminates one of our backends as soon as it blocks another session. The guard has its own
 * thread, since the thread that uses the backend may be waiting for the target. Freeing the guard
 * stops it.
 */
#ifndef SOURCE_SNAPSHOT_GUARD_H
#define SOURCE_SNAPSHOT_GUARD_H

#include "base/pq/pq.h"

/* Sessions whose application_name is this, and then the backend's process ID, are guarded too. */
#define GUARD_APPLICATION "driftline_schema_"

typedef struct Guard Guard;

Guard *guard_start(const void *ctx, const char *target, const Pq *guarded, Error *error);
bool guard_fired(const Guard *guard);

#endif
