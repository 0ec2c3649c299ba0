/* Under a read mode that polls: brings a table that has a cursor level with a snapshot. */
#ifndef ENGINE_POLL_INCREMENT_H
#define ENGINE_POLL_INCREMENT_H

#include "engine/apply/work.h"

typedef struct Increment Increment;

/* Returns NULL if the table has no cursor that can be used. */
Increment *increment_new(const void *ctx, Session *session, const Mapping *mapping,
						 bool takes_census);

/* Merges the rows that were written. Sets *moved if the table was locked or altered. */
MUST_CHECK Outcome increment_merge(Increment *increment, Snapshot *snapshot, bool *moved,
								   Error *error);

/*
 * After a census, finds out whether rows were deleted, and if so asks for a copy and sets
 * *recopies. While the table awaits a copy this does nothing, so it is called again after the
 * copies.
 */
MUST_CHECK bool increment_settle(Increment *increment, bool *recopies, Error *error);

#endif
