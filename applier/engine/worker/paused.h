/* What a worker does while its target is paused, or has held tables: whom it tells, and when it
 * goes on. */
#ifndef ENGINE_WORKER_PAUSED_H
#define ENGINE_WORKER_PAUSED_H

#include "engine/worker/attempts.h"

/* Reports the pause if that is still to do, and ends it if "resume" or a new configuration has. */
MUST_CHECK Outcome paused_check(Worker *worker, Error *error);

/* Ends the pause, so that the work is tried again. */
MUST_CHECK bool paused_end(Worker *worker, Error *error);

/* Whether a hold has come or changed, which the worker must attend to before it finishes. */
bool paused_has_news(const State *state);

/* For a target that is not paused: reports its holds, and releases those that are answered. */
bool paused_holds_are_due(const State *state);
MUST_CHECK Outcome paused_check_holds(Worker *worker, Error *error);

#endif
