/* The requests for copies that "resync" leaves in the target's state. */
#ifndef ENGINE_WORKER_REQUEST_H
#define ENGINE_WORKER_REQUEST_H

#include "engine/worker/attempts.h"

/* Whether the request, which is {"tables", "all"}, asks for this table. */
bool request_covers(const json_t *request, const Mapping *mapping);

/* Marks the requested tables for a copy, ends any pause, and removes the requests. */
MUST_CHECK bool request_take_all(Worker *worker, Error *error);

#endif
