/* Brings the capture's tables level with the source's catalog, and tells the targets of that. */
#ifndef ENGINE_CAPTURE_SURVEY_H
#define ENGINE_CAPTURE_SURVEY_H

#include "engine/capture/packer.h"

/*
 * In a transaction of the buffer. The packer must have taken every transaction before the
 * snapshot's position, and no later one. With a new slot there is no target to tell yet.
 */
MUST_CHECK bool survey_run(Packer *packer, Snapshot *snapshot, Position position, Scan scan,
						   Error *error);

#endif
