/* One target's applier: the main loop, and the one place that retries. */
#ifndef ENGINE_WORKER_WORKER_H
#define ENGINE_WORKER_WORKER_H

#include "engine/pipeline/pipeline.h"

/* Replicates until a stop, a lasting failure or, if asked, until the target is level or paused. */
Outcome worker_run(const Pipeline *pipeline, bool until_caught_up, Error *error);

#endif
