/* Reads the stream into the spool, has whole transactions applied, and confirms them. */
#ifndef ENGINE_APPLY_RECEIVER_H
#define ENGINE_APPLY_RECEIVER_H

#include "engine/apply/session.h"

/*
 * Applies what the stream has, or gets within that wait, but no transaction that committed from
 * limit on.
 */
MUST_CHECK Outcome receiver_run(Session *session, Position limit, int wait_ms, Error *error);

/* Stores the position reached, confirms it, and closes the stream. */
MUST_CHECK bool receiver_close(Session *session, Error *error);

#endif
