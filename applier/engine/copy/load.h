/* One table's part in a copy. */
#ifndef ENGINE_COPY_LOAD_H
#define ENGINE_COPY_LOAD_H

#include "engine/apply/session.h"
#include "engine/copy/copy_workers.h"

/* What the loads from one snapshot share. Copy workers, once opened, belong to it. */
typedef struct Round
{
	Session *session;
	Snapshot *snapshot;
	int total;
	int finished;
	bool tried_copy_workers;
	CopyWorkers *copy_workers;
	bool any_moved; /* a table has to wait for a later snapshot */
	bool gave_way;	/* the snapshot is of no more use */
} Round;

typedef struct Load Load;

/* Loads the table, or else hands it to the copy workers and sets *unfinished. */
MUST_CHECK Outcome load_start(Round *round, int64_t mapping_id, Load **unfinished, Error *error);
MUST_CHECK Outcome load_finish(Load *load, Error *error);

#endif
