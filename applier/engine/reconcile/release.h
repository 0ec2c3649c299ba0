/* Brings held tables up to date with what they have missed, or else their holds. */
#ifndef ENGINE_RECONCILE_RELEASE_H
#define ENGINE_RECONCILE_RELEASE_H

#include "engine/apply/session.h"

/*
 * Releases the tables, and those that wait for them. Any that need a further decision, or that the
 * target refuses, stay held with a new pause. The state's holds must be fetched again afterwards.
 * If one of them begins to replay, the others are left for later.
 */
MUST_CHECK bool release_run(Session *session, Hold *const *holds, int count, Error *error);

/* Whether the table has changed since its hold listed the pending changes. */
bool release_is_outdated(const State *state, const Hold *hold);

/* Lists in the hold the changes that a release would now ask about. It releases nothing. */
MUST_CHECK bool release_review(Session *session, Hold *hold, Error *error);

#endif
