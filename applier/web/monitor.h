/*
 * Watches one target from threads and connections of its own, so that lag and retained WAL are
 * known even while the worker is stuck, which is when they matter.
 */
#ifndef WEB_MONITOR_H
#define WEB_MONITOR_H

#include "engine/pipeline/pipeline.h"

typedef struct Monitor Monitor;

/*
 * Gives the pipeline its stats. Request a stop before freeing the monitor, which waits for its
 * threads.
 */
Monitor *monitor_start(const void *ctx, Pipeline *pipeline, Error *error);

/* These two are for any thread, and wait for no server. docs/http.md has their fields. */
json_t *monitor_report(const void *ctx, Monitor *monitor);

/* The samples of the last hour that are later than a time, in milliseconds since 1970. */
json_t *monitor_samples(const void *ctx, Monitor *monitor, int64_t after);

#endif
