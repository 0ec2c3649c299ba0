/* Reads the parts of a chunk side by side, on connections that share its snapshot. */
#ifndef SOURCE_SNAPSHOT_PARTS_H
#define SOURCE_SNAPSHOT_PARTS_H

#include "source/snapshot/fetch.h"

/* Connects the snapshot's helpers, as many of those as the server takes. Call it before any lock.
 */
MUST_CHECK bool parts_prepare(Snapshot *snapshot, int helpers, Error *error);

/*
 * Runs the first query with the fetch, and each other with a helper, after the set-up. Keeps the
 * rows of the first *whole queries, which end before any that has failed or reached its limit.
 */
MUST_CHECK bool parts_fetch(const Snapshot *snapshot, Fetch *fetch, const char *set_up,
							const TextList *queries, int limit, int *whole, Error *error);

#endif
