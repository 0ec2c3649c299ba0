/*
 * Releases a held table without a copy, where the buffer still has what it has skipped. The table
 * gets back the mapping that it had, and the target's position goes back to that of the hold. Up to
 * where the other tables are, only this one's records count.
 */
#ifndef ENGINE_RECONCILE_REPLAY_H
#define ENGINE_RECONCILE_REPLAY_H

#include "engine/apply/session.h"

/* Whether the buffer, the table and the hold's answers allow it. */
MUST_CHECK bool replay_is_possible(Session *session, const Hold *hold, bool *is_possible,
								   Error *error);

/*
 * The hold's answers must settle all that the table has missed. Sets *has_begun unless a change of
 * configuration needs a decision. The state's holds are then fetched again.
 */
MUST_CHECK bool replay_begin(Session *session, const Hold *hold, bool *has_begun, Error *error);

/* For as long as the head has a replay, this is all that the target may do with its tables. */
MUST_CHECK Outcome replay_advance(Session *session, Error *error);

/* At the start of a session: copies the table instead, if retention has overtaken only it. */
MUST_CHECK bool replay_check(Session *session, const SlotState *slot, Error *error);

#endif
