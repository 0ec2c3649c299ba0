/* How much WAL the source may retain for a target that is not moving. */
#ifndef ENGINE_PIPELINE_RETENTION_H
#define ENGINE_PIPELINE_RETENTION_H

#include "source/source.h"

/*
 * The limit on the slot's retained bytes, from source.max_retained_wal. It is always below the
 * server's own limit, at which the slot would be lost. Negative if it is off or there is no slot.
 */
int64_t retention_limit(const Config *config, const SlotState *slot);

#endif
