/* Replicates under a read mode that has no stream. */
#ifndef ENGINE_COPY_POLL_H
#define ENGINE_COPY_POLL_H

#include "engine/apply/session.h"

/* Takes the place of the receiver and the copies, under a read mode that polls. */
MUST_CHECK bool poll_advance(Worker *worker, bool *finished, Error *error);

#endif
