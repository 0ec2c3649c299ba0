/* One target's applier, fed with lines of the JSON stream. It does without the source. */
#ifndef COMMAND_APPLY_FEED_H
#define COMMAND_APPLY_FEED_H

#include "engine/apply/transaction.h"
#include "source/jsonl/jsonl.h"

typedef struct Feed
{
	Worker *worker;
	int64_t applied; /* transactions */
	int64_t skipped;

	JsonlReader *jsonl;
	Spool *spool;
	Transaction *whole; /* spooled, and not yet applied */
	int nwhole;
	Transaction open;
	bool is_open;
	Position stored;  /* the target's position, as last seen */
	Position taken;	  /* every transaction that committed before it is applied or spooled */
	Position awaited; /* a transaction that was seen and not applied, so that none may pass it */
	int64_t due;	  /* when the spooled ones should be applied */
} Feed;

/* Claims the target, and ends a pause that has been answered. */
Feed *feed_open(const void *ctx, const Pipeline *pipeline, Error *error);
bool feed_is_paused(const Feed *feed);

/* Touches no target. After an error, which does not say where the line is, only closing is left. */
MUST_CHECK bool feed_take(Feed *feed, const char *line, size_t length, Error *error);

/* Applies the whole transactions that it has taken, until one pauses the target. */
bool feed_is_due(const Feed *feed);
MUST_CHECK bool feed_apply(Feed *feed, Error *error);

/* The same, and notes in the target which transaction has to come next. */
MUST_CHECK bool feed_close(Feed *feed, Error *error);

#endif
