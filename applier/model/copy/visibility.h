/*
 * Which committed transactions a snapshot of the source sees. No place in the WAL can tell that: a
 * commit is written before snapshots see it, and long before if it waits for a synchronous standby.
 */
#ifndef MODEL_COPY_VISIBILITY_H
#define MODEL_COPY_VISIBILITY_H

#include "model/record.h"

typedef struct Xids
{
	uint32_t *items;
	int count;
} Xids;

typedef struct Visibility
{
	uint32_t xmax; /* it sees no transaction from this one on */
	Xids running;  /* and none of these */

	/*
	 * A standby does not list its running transactions. There this is set, and the snapshot counts
	 * as seeing those that committed before it.
	 */
	Position before;
} Visibility;

bool visibility_sees(const Visibility *visibility, const Begin *transaction);

/* Whether all of these transactions had ended. */
bool visibility_follows(const Visibility *visibility, const Xids *xids);

Visibility *visibility_copy(const void *ctx, const Visibility *visibility);
Xids xids_copy(const void *ctx, Xids xids);

#endif
