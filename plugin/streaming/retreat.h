/*
 * The way back from streaming.
 *
 * The server frees the changes that it has streamed. So when those turn out not to be what the
 * transaction's commit would have given, all we can do is end with an error, and decode the WAL
 * again. Some of the server's own code also fails only while a transaction is in progress.
 *
 * A file beside the slot's own state keeps the next reader from streaming until it is past that
 * place. The file exists during every block, and so covers any error, and a crash too.
 */
#ifndef DRIFTLINE_RETREAT_H
#define DRIFTLINE_RETREAT_H

#include "replication/logical.h"

/* What a reader that has had to start without streaming is waiting for. */
typedef struct Retreat
{
	XLogRecPtr place; /* invalid if it is not waiting */
	TimestampTz started;
	TimestampTz resumes; /* 0 until it has passed the place */
} Retreat;

/* Turns streaming on, unless the reader starts before the place where another has failed. */
extern void retreat_start(Retreat *retreat, LogicalDecodingContext *ctx);

/* Call it after each commit. It turns streaming on when the time has come. */
extern void retreat_follow(Retreat *retreat, LogicalDecodingContext *ctx);

/* If decoding ends between these two, the next reader starts without streaming. */
extern void retreat_prepare(LogicalDecodingContext *ctx);
extern void retreat_cancel(LogicalDecodingContext *ctx);

/* Ends decoding in that way. "reason" is a sentence about the transaction. */
extern void retreat_now(LogicalDecodingContext *ctx, TransactionId xid, const char *reason);

#endif
