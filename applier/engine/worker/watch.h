/* Keeps up the figures that "status", the metrics and the console show. */
#ifndef ENGINE_WORKER_WATCH_H
#define ENGINE_WORKER_WATCH_H

#include "engine/apply/session.h"

/* Takes the next WAL sample, and saves the head of an idle target now and then. */
MUST_CHECK bool watch_source(Session *session, const SlotState *slot, Error *error);

/* Notes a WAL sample that the target has passed, and publishes the worker's state. */
void watch_worker(Session *session);

#endif
