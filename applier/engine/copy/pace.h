/* How large a job's chunks are, and how long it waits after one that was of no use. */
#ifndef ENGINE_COPY_PACE_H
#define ENGINE_COPY_PACE_H

#include "engine/copy/job.h"

void pace_start(Job *job);

/* The task has been run, in that time. */
void pace_note_success(Job *job, const Task *task, int64_t took_ms);

/* Logs the reason too, if the job has been getting nowhere for a while. */
void pace_note_failure(Job *job, const Task *task);

/* How long copy_rate takes to allow for what the task has read. */
int64_t pace_cost_ms(const Session *session, const Task *task);

#endif
