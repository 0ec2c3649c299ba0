/* The capture: a worker whose target is the buffer, and which sends the stream on as it is. */
#ifndef ENGINE_CAPTURE_CAPTURE_H
#define ENGINE_CAPTURE_CAPTURE_H

#include "engine/apply/session.h"

/* Before a first start: fails if the buffer's topic has another use. */
MUST_CHECK bool capture_require_free(const Pipeline *pipeline, Target *target, Error *error);

/* Does the next thing: a survey of the tables, or one transaction at the buffer. */
MUST_CHECK bool capture_advance(Session *session, Error *error);

/* Whether it follows the configuration, and has no survey to make. */
bool capture_is_settled(const Session *session);

#endif
