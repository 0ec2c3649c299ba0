/*
 * When a table with no key is copied again, its old rows stay until the end. The new ones wait in
 * an Aside or, where there can be none, in a Delta.
 */
#ifndef ENGINE_COPY_DETOUR_H
#define ENGINE_COPY_DETOUR_H

#include "engine/copy/job.h"
#include "engine/copy/slice.h"

/* In the work of the first task. Sets the attempt's goes_aside if the table can go this way. */
MUST_CHECK bool detour_open(const Task *task, const Pass *pass, const Mapping *mapping,
							Error *error);

/*
 * Each sets *is_void if the attempt cannot go on, and the work must be rolled back. The second is
 * for the work of TASK_END.
 */
MUST_CHECK bool detour_write(Job *job, const Slice *slice, bool is_last, bool *is_void,
							 Error *error);
MUST_CHECK bool detour_end(Job *job, Pass *pass, const Mapping *mapping, bool *is_void,
						   Error *error);

void detour_close(Attempt *attempt);

#endif
