/* One attempt at a verification, with one snapshot of each side. */
#ifndef COMMAND_VERIFY_ROUND_H
#define COMMAND_VERIFY_ROUND_H

#include "command/verify/table.h"
#include "engine/state/state.h"

typedef struct Round
{
	const Pipeline *pipeline;
	const TextList *wanted; /* empty for all */
	json_t *results;		/* by table, from every round */
	Source *source;
	Target *target;
	State *state;
	VerifiedTable *tables;
	int ntables;
	json_t *numbers;  /* of those tables, by OID */
	json_t *changing; /* the OIDs that have schema changes between the snapshots */
	Value *space;
	bool is_overtaken;	/* the target has moved past the source's snapshot while it was read */
	bool was_disturbed; /* by DDL on either side, while it read */
} Round;

/* The state must be that of the target's open snapshot, and the stream not ahead of it. */
MUST_CHECK bool verify_round_compare(Round *round, Stream *stream, Error *error);

#endif
