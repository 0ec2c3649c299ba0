/*
 * Gives up the slot of a target that is past source.max_retained_wal and is not moving. It has a
 * thread of its own, since the worker may be the one that is stuck.
 */
#ifndef ENGINE_WORKER_LIMITER_H
#define ENGINE_WORKER_LIMITER_H

#include "engine/pipeline/pipeline.h"

/* Freeing it ends its thread. */
typedef struct Limiter Limiter;

/* The pipeline must have stats. It connects to the source only while the worker is in trouble. */
Limiter *limiter_start(const void *ctx, const Pipeline *pipeline, Error *error);

/* For a worker that has failed and will not try again: acts at once if the limit is passed. */
void limiter_finish(Limiter *limiter);

/* The rest is what the worker tells it. Each takes NULL, for a worker that has no limiter. */

/* For a session that has claimed the target: also keeps other appliers from giving up the slot. */
MUST_CHECK bool limiter_note_claim(Limiter *limiter, Source *source, Error *error);

/* The slot may be that of another pipeline with the same name, or of another applier. */
void limiter_note_doubt(Limiter *limiter, bool is_in_doubt);

/* The session is in a pause that no hold can end. */
void limiter_note_impasse(Limiter *limiter, bool is_at_impasse);

void limiter_note_failure(Limiter *limiter);
void limiter_note_recovery(Limiter *limiter);

#endif
