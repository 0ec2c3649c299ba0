/* What a worker does while its target is paused: whom it tells, and when it goes on. */
#ifndef ENGINE_WORKER_PAUSED_H
#define ENGINE_WORKER_PAUSED_H

#include "engine/worker/attempts.h"

/* Reports the pause if that is still to do, and ends it if "resume" or a new configuration has. */
MUST_CHECK Outcome paused_check(Worker *worker, Error *error);

/* Ends the pause, so that the work is tried again. */
MUST_CHECK bool paused_end(Worker *worker, Error *error);

#endif
