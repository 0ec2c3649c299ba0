/*
 * A failure that the target cannot store, because it is full or read-only, say. It is the last
 * statement of an idle connection to the source, which pg_stat_activity shows to the same role.
 */
#ifndef ENGINE_WORKER_FAILURE_NOTICE_H
#define ENGINE_WORKER_FAILURE_NOTICE_H

#include "engine/pipeline/pipeline.h"

/* Freeing it withdraws it. */
typedef struct Notice Notice;

/* Replaces the text of *notice, or makes one. Leaves NULL if the source does not take it. */
void failure_notice_post(const void *ctx, Notice **notice, Scope scope, const char *text);

/* Sets *text to what an applier has posted for the target, or to NULL. */
MUST_CHECK bool failure_notice_read(const void *ctx, Scope scope, const char **text, Error *error);

#endif
