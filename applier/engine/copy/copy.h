/* The one way in which tables are copied: a snapshot, the stream run up to it, then the loads. */
#ifndef ENGINE_COPY_COPY_H
#define ENGINE_COPY_COPY_H

#include "engine/apply/session.h"

/*
 * The first says whether a copy, a scan or a catalog diff is waiting. The second runs the stream
 * until it is near the source's head, and then does them.
 */
bool copy_is_wanted(Session *session);
MUST_CHECK Outcome copy_advance(Session *session, Error *error);

/* Loads the tables that await a copy. The target must be level with the snapshot. */
MUST_CHECK Outcome copy_load_tables(Session *session, Snapshot *snapshot, Error *error);

#endif
