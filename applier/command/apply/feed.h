/* Applies lines of the JSON stream to one target, without a connection to the source. */
#ifndef COMMAND_APPLY_FEED_H
#define COMMAND_APPLY_FEED_H

#include "engine/apply/transaction.h"
#include "engine/worker/attempts.h"
#include "source/jsonl/jsonl.h"

typedef struct Feed
{
	Worker *worker;
	bool accepts_gap; /* go on although the input lacks rows */
	int64_t applied;  /* transactions */
	int64_t skipped;

	JsonlReader *jsonl;
	Spool *spool;
	Transaction *whole; /* spooled, and not yet applied */
	int nwhole;
	Transaction open;
	bool is_open;
	Position stored;  /* the target's position, as last seen */
	Position taken;	  /* every transaction that committed before it is applied or spooled */
	Position awaited; /* seen but not applied; later transactions must wait for it */
	int64_t due;	  /* when the spooled ones should be applied */
} Feed;

/* Claims the target, and ends a pause that has been answered. */
Feed *feed_open(const void *ctx, const Pipeline *pipeline, Error *error);
bool feed_is_paused(const Feed *feed);

/*
 * Spools one line, without touching the target. After an error, the caller adds the line's number
 * and may only close the feed.
 */
MUST_CHECK bool feed_take(Feed *feed, const char *line, size_t length, Error *error);

/* feed_apply() applies the complete transactions in the spool, until one pauses the target. */
bool feed_is_due(const Feed *feed);
MUST_CHECK bool feed_apply(Feed *feed, Error *error);

/* Applies what is left, and records in the target which transaction must come next. */
MUST_CHECK bool feed_close(Feed *feed, Error *error);

#endif
