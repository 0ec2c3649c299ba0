/*
 * Moving a target from a slot of its own to the buffer, and back. It reads from where it is until
 * the other has all that follows, so nothing is copied.
 */
#ifndef ENGINE_WORKER_MOVE_H
#define ENGINE_WORKER_MOVE_H

#include "engine/apply/pass.h"
#include "engine/state/continuity.h"

/* At the start of a session, once its source is routed: waits for the capture, if there is one. */
MUST_CHECK bool move_await_capture(Session *session, Error *error);

/* Sets *found if a former buffer lacks changes that only a capture could make up for. */
MUST_CHECK bool move_inspect(Session *session, Break *found, Error *error);

/* Once the target is known to fit its slot or buffer. Sets moves_at if it is to move. */
MUST_CHECK bool move_prepare(Session *session, Error *error);

/* When the stream has reached that position. The session is of no more use afterwards. */
MUST_CHECK bool move_finish(Session *session, Error *error);

/* From time to time: drops the slot of a former buffer's capture, once nothing needs it. */
MUST_CHECK bool move_tidy(Session *session, Error *error);

/* Stores where the buffer is. */
MUST_CHECK bool move_note_buffer(Pass *pass, int64_t epoch, Error *error);

#endif
