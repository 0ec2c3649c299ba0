/*
 * Copies tables beside the stream. Each table that awaits a copy has a job, and the jobs take
 * turns. While one chunk waits for the stream and is written, the next is being read.
 */
#ifndef ENGINE_COPY_COPY_H
#define ENGINE_COPY_COPY_H

#include "engine/apply/session.h"

/* Whether a copy, a scan or a catalog diff is waiting. It must be asked before the stream is run.
 */
bool copy_is_wanted(Session *session);

/* Runs the stream for a moment, and does what can be done of those. */
MUST_CHECK Outcome copy_advance(Session *session, Error *error);

/*
 * For a read mode with no stream: copies all the tables that await it, from a snapshot that the
 * target is level with. Sets *moved if one has to wait for a later snapshot.
 */
MUST_CHECK Outcome copy_load_tables(Session *session, Snapshot *snapshot, bool *moved,
									Error *error);

/* Lets go of the chunks and connections, as for a pause. What has committed stays. */
void copy_suspend(Session *session);

#endif
