/* Further connections to the target, which write the slices of a large chunk side by side. */
#ifndef ENGINE_COPY_COPY_WORKERS_H
#define ENGINE_COPY_COPY_WORKERS_H

#include "engine/copy/slice.h"

typedef struct CopyWorkers CopyWorkers;

/* A connection that writes under the claim of another. The driver must be able to share one. */
Target *copy_workers_connect(const void *ctx, const Pipeline *pipeline, Target *claimed,
							 Error *error);

/* Returns NULL if the driver or the configuration allows none, or none can connect. */
CopyWorkers *copy_workers_open(const void *ctx, const Pipeline *pipeline, const Source *source,
							   Target *claimed);

/*
 * Splits the slice, and waits until each part has committed. That is durable once the claim's own
 * connection has committed too. After a failure, any of the rows may be in the target.
 */
MUST_CHECK bool copy_workers_write(CopyWorkers *workers, const Slice *slice, Error *error);

#endif
