/* Two URLs can lead to one database, which only its server can tell. */
#ifndef ENGINE_PIPELINE_LOCATION_H
#define ENGINE_PIPELINE_LOCATION_H

#include "engine/pipeline/pipeline.h"

/*
 * Fails if the target is the source, which may be NULL, or another target that this process has
 * asked about. Runs outside a transaction of the target, and writes nothing.
 */
MUST_CHECK bool place_require_own(const Pipeline *pipeline, const Source *source, Target *target,
								  Error *error);

/* For a target that a reload has stopped, since another may now take its place. */
void place_forget(const char *target);

#endif
