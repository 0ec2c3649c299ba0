/* The start of a session: the claim on the target, and the slot that goes with its state. */
#ifndef ENGINE_WORKER_ATTACH_H
#define ENGINE_WORKER_ATTACH_H

#include "engine/worker/attempts.h"

/* Connects, claims the target, and checks that it and the slot belong together. */
MUST_CHECK bool attach_session(Worker *worker, Error *error);

/* Lets the read mode prepare the source, unless it has done so lately. */
MUST_CHECK bool attach_source(Worker *worker, Error *error);

/* Checks that the slot and the triggers are usable, and warns as the WAL headroom runs out. */
MUST_CHECK bool attach_watch_headroom(Worker *worker, const SlotState *slot, Error *error);

#endif
