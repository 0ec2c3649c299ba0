/* Threads that load empty tables side by side, a range of pages to a transaction. */
#ifndef ENGINE_COPY_COPY_WORKERS_H
#define ENGINE_COPY_COPY_WORKERS_H

#include "engine/pipeline/pipeline.h"
#include "engine/write/writer.h"

typedef struct CopyWorkers CopyWorkers;

/* One table's ranges. */
typedef struct CopyJob CopyJob;

typedef enum CopyJobState
{
	JOB_RUNNING,
	JOB_DONE,
	JOB_REJECTED, /* by the target, or by a script */
	JOB_MOVED,	  /* it has to wait for a later snapshot */
	JOB_GAVE_WAY, /* the same, because it held up a statement at the source */
	JOB_FAILED,
} CopyJobState;

/*
 * Returns NULL if no worker can be started. Freeing the result abandons their work, and waits for
 * the threads.
 */
CopyWorkers *copy_workers_open(const void *ctx, const Pipeline *pipeline, const Source *source,
							   Target *claimed, Snapshot *snapshot);

CopyJob *copy_workers_add(CopyWorkers *pool, const Mapping *mapping, Extent extent);

/*
 * Waits briefly, and returns the job's state. Nothing more is written once that is not JOB_RUNNING.
 * The error is set with JOB_FAILED.
 */
CopyJobState copy_workers_wait(CopyWorkers *pool, CopyJob *job, int64_t *rows, Error *error);

#endif
