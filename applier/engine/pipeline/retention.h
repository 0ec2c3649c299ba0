/* How much WAL the source may retain for a target that is not moving. */
#ifndef ENGINE_PIPELINE_RETENTION_H
#define ENGINE_PIPELINE_RETENTION_H

#include "engine/pipeline/pipeline.h"

/* What a report's "slot_given_up" means, as the rest of a line that names the slot. */
#define RETENTION_GIVEN_UP \
	"given up at max_retained_wal; the target is copied again when it returns"

/*
 * The limit on the slot's retained bytes, from source.max_retained_wal. It is always below the
 * server's own limit, at which the slot would be lost. Negative if it is off or there is no slot.
 */
int64_t retention_limit(const Config *config, const SlotState *slot);

/*
 * Adds "max_retained_bytes" and "slot_given_up" to a target's report, where they apply. For a
 * buffer it adds "retention_seconds", if the report has the lag.
 */
void retention_report(json_t *report, const Config *config, const SlotState *slot);

/* The same for a target that cannot be reached. It asks the source, and ignores errors. */
void retention_ask_source(json_t *report, const Pipeline *pipeline);

#endif
