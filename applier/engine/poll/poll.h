/* Replicates under a read mode that has no stream. */
#ifndef ENGINE_POLL_POLL_H
#define ENGINE_POLL_POLL_H

#include "engine/apply/session.h"

/* Runs a round, in place of the receiver and the copies. If none is due, it waits that long. */
MUST_CHECK Outcome poll_advance(Session *session, int wait_ms, Error *error);

#endif
