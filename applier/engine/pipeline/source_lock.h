/* An advisory lock in the source database, named after the slot, for targets that have no locks. */
#ifndef ENGINE_PIPELINE_SOURCE_LOCK_H
#define ENGINE_PIPELINE_SOURCE_LOCK_H

#include "strategy/rules/offer.h"
#include "target/target.h"

/* Connects only when it is first used. */
SourceLock *source_lock_new(const void *ctx, Scope scope);

#endif
