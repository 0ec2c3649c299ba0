/* Chooses what a job reads next, and has it written once the stream has caught up with it. */
#ifndef ENGINE_COPY_TASK_H
#define ENGINE_COPY_TASK_H

#include "engine/copy/job.h"

/*
 * The previous task is one of this job's that has been read and not yet run, or NULL. *task stays
 * NULL if the next depends on how that ends.
 */
MUST_CHECK Outcome task_next(Job *job, const Task *previous, Task **task, Error *error);

/* Whether the rows to read again are piling up. They then go first, whatever copy_rate says. */
bool task_is_urgent(const Job *job);

typedef enum TaskEnd
{
	TASK_DONE,
	TASK_VOID,	  /* its chunk was of no use, nor is one that has been asked for since */
	TASK_RESTART, /* nor is the job's attempt */
} TaskEnd;

/* The tracker must have been advanced to the chunk's snapshot, and the stream have passed that. */
MUST_CHECK Outcome task_run(Task *task, TaskEnd *end, Error *error);

#endif
