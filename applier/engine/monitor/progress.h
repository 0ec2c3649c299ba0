/* How far behind a target is, and how far a copy has come, as reports give them. */
#ifndef ENGINE_MONITOR_PROGRESS_H
#define ENGINE_MONITOR_PROGRESS_H

#include "engine/state/state.h"
#include "source/source.h"

/* The last time at which the target is known to have lacked no transaction; 0 if there is none. */
int64_t progress_complete_at(const Head *head);

/* Sets "lag_seconds", to the millisecond. */
void progress_set_lag(json_t *report, int64_t microseconds);

/* A new reference to what a report has as "copy"; and that in words. */
json_t *progress_describe_copy(const char *table, const CopyProgress *progress);
char *progress_print_copy(const void *ctx, const json_t *copy);

#endif
