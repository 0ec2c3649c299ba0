/* The mappings against what surrounds them: the servers' currencies, and other pipelines. */
#ifndef ENGINE_RECONCILE_REVIEW_H
#define ENGINE_RECONCILE_REVIEW_H

#include "engine/apply/session.h"

/* Once in each session, before any row. Sets is_reviewed there, unless it pauses the target. */
MUST_CHECK Outcome review_run(Session *session, Error *error);

#endif
