/* Whether the stream can go on from where a target is. */
#ifndef ENGINE_STATE_CONTINUITY_H
#define ENGINE_STATE_CONTINUITY_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/*
 * {"timeline", "triggers", "forked", "unwatched"}: which history of the source the target's
 * position is a place in, the seal of the event triggers that watched it, and any break that has
 * been found.
 */
#define KEY_LINEAGE "lineage"

typedef enum Break
{
	BREAK_NONE,
	BREAK_FOREIGN_SLOT, /* the one that "resync --all" does not mend */
	BREAK_NO_STATE,
	BREAK_FED,
	BREAK_OTHER_SOURCE,
	BREAK_OTHER_MODE,
	BREAK_NO_SLOT,
	BREAK_UNWATCHED,
	BREAK_NO_WAL,
	BREAK_TARGET_OLDER,
	BREAK_SOURCE_OLDER,
	BREAK_OTHER_BUFFER,
	BREAK_OVERTAKEN,
	BREAK_LEFT_OUT,
	BREAK_GIVEN_UP, /* at max_retained_wal; the one that the applier mends by itself */
} Break;

bool continuity_same_source(const Head *head, const SourceIdentity *identity);

/* pg_upgrade keeps slots and OIDs, but gives the system a new identity and moves the slots on. */
bool continuity_upgraded(const Head *head, const SourceIdentity *identity, const SlotState *slot);

/*
 * Runs outside a transaction of the target. Unless both are at rest, the slot must have been
 * inspected before the state was read, since an applier may be moving them on.
 */
MUST_CHECK bool continuity_inspect(const State *state, Source *source, const SlotState *slot,
								   bool at_rest, Break *found, Error *error);

/*
 * For the applier, where that has found no break: reads again what the slot has before the target's
 * position, which shows whether the source's files have been put back.
 */
MUST_CHECK bool continuity_replay(const State *state, Source *source, const SlotState *slot,
								  Break *found, Error *error);

/* Fails, naming the way out, unless there is no break. */
MUST_CHECK bool continuity_require(const Pipeline *pipeline, Break found, Error *error);

/* Whether the break could mean that the slot is that of another pipeline with the same name. */
bool continuity_doubts_owner(Break found);

/* Stores the lineage, inside a transaction of the target. The head must be saved afterwards. */
MUST_CHECK bool continuity_note(State *state, const SourceIdentity *identity, Break found,
								Error *error);

#endif
