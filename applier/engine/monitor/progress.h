/* How far behind a target is, and how far a copy has come, as reports give them. */
#ifndef ENGINE_MONITOR_PROGRESS_H
#define ENGINE_MONITOR_PROGRESS_H

#include "engine/monitor/stats.h"
#include "engine/state/state.h"

/* The last time at which the target is known to have lacked no transaction; 0 if there is none. */
int64_t progress_complete_at(const Head *head);

/* Sets "lag_seconds", to the millisecond. */
void progress_set_lag(json_t *report, int64_t microseconds);

/* A new reference to what a report has as "copy"; and that in words. */
json_t *progress_describe_copy(const char *table, const CopyFigures *figures);
char *progress_print_copy(const void *ctx, const json_t *copy);

/* Shows it in the log, and in the stats unless those are NULL. */
void progress_publish(Stats *stats, const char *table, const CopyFigures *figures);

#endif
