/* Leaves a request for copies in the target, and waits until an applier has met it. */
#ifndef COMMAND_RESYNC_RESYNC_H
#define COMMAND_RESYNC_RESYNC_H

#include "engine/pipeline/pipeline.h"

/* Has the tables copied again, or all if none is named. With no applier running, it runs one. */
Outcome resync_run(const Pipeline *pipeline, const TextList *tables, bool all, Error *error);

#endif
