/* Takes the census that model/poll/cursor.h describes, in the snapshot of a connection. */
#ifndef SOURCE_SNAPSHOT_CENSUS_H
#define SOURCE_SNAPSHOT_CENSUS_H

#include "base/pq/pq.h"
#include "model/poll/cursor.h"

/*
 * The rows are given as what follows FROM, ending in a WHERE clause. Returns the condition for
 * those that may have been written since the cursor's last census, or NULL after an error.
 */
const char *census_take(const void *ctx, Pq *pq, const Description *table, const char *rows,
						Cursor *cursor, Error *error);

#endif
