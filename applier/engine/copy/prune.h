/*
 * Before a copy merges into a table, this removes the rows that the source has lost. It goes
 * through the target's keys, and looks them up at the source. A key that is masked cannot be looked
 * up, so there the source's keys are listed in a scratch file first.
 */
#ifndef ENGINE_COPY_PRUNE_H
#define ENGINE_COPY_PRUNE_H

#include "engine/copy/job.h"

/* Makes the task that follows the previous one, which may be NULL. It may have none to make yet. */
MUST_CHECK Outcome prune_next_task(Job *job, const Task *previous, Task **task, Error *error);

/* The stream must have passed the chunk's snapshot. */
MUST_CHECK Outcome prune_run(Task *task, Error *error);

/* From now on the source's keys are listed. */
MUST_CHECK bool prune_list_keys(Job *job, Error *error);

#endif
