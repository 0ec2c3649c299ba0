/* Replicates under a read mode that has no stream. */
#ifndef ENGINE_POLL_POLL_H
#define ENGINE_POLL_POLL_H

#include "engine/apply/session.h"

/* Runs a round if one is due, in place of the receiver and the copies. */
MUST_CHECK Outcome poll_advance(Session *session, bool *finished, Error *error);

#endif
