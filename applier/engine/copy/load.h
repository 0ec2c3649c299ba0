/* The work of a chunk of rows, which commits them together with the copy's progress. */
#ifndef ENGINE_COPY_LOAD_H
#define ENGINE_COPY_LOAD_H

#include "engine/copy/job.h"

/*
 * For every kind of task but those of prune.h. The stream must have passed the chunk's snapshot.
 * Sets *starts_again if nothing has committed, and the attempt cannot go on.
 */
MUST_CHECK Outcome load_run(Task *task, bool *starts_again, Error *error);

#endif
