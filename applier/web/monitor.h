/*
 * Watches one target from threads and connections of its own, so that lag and retained WAL are
 * known even while the worker is stuck, which is when they matter. What the worker itself counts
 * is in engine/monitor/stats.h.
 */
#ifndef WEB_MONITOR_H
#define WEB_MONITOR_H

#include <pthread.h>

#include "engine/pipeline/pipeline.h"

typedef struct Monitor Monitor;

/* The pipeline must have stats. It keeps the samples of an earlier monitor, which may be NULL. */
Monitor *monitor_new(const void *ctx, const Pipeline *pipeline, const Monitor *earlier);

/* Its threads obey the caller's Stop. Request that, and join them, before it is freed or replaced.
 */
MUST_CHECK bool monitor_start(Monitor *monitor, Error *error);
void monitor_join(Monitor *monitor);

const Pipeline *monitor_pipeline(const Monitor *monitor);

/* For requests that write to the target, since some targets cannot lock their state. */
pthread_mutex_t *monitor_turn(Monitor *monitor);

/* These two are for any thread, and wait for no server. docs/http.md has their fields. */
json_t *monitor_report(const void *ctx, Monitor *monitor);

/* The samples of the last hour that are later than a time, in milliseconds since 1970. */
json_t *monitor_samples(const void *ctx, Monitor *monitor, int64_t after);

#endif
