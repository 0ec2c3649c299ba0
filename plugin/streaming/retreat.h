/*
 * The way back from streaming.
 *
 * The server frees the changes that it has streamed. So when those turn out not to be what the
 * transaction's commit would have given, all we can do is end with an error, and decode the WAL
 * again. A file beside the slot's own state keeps the next reader from meeting the same error.
 */
#ifndef DRIFTLINE_RETREAT_H
#define DRIFTLINE_RETREAT_H

#include "replication/logical.h"

/* Raises that error. "reason" is a sentence about the transaction. */
extern void retreat(LogicalDecodingContext *ctx, TransactionId xid, const char *reason);

/* Does this reader start before the place where another had to retreat? */
extern bool retreat_is_needed(LogicalDecodingContext *ctx);

/*
 * Some of the server's functions fail while the transaction that is decoded is still running,
 * because they nest catalog scans. If the error has another cause, it will recur without streaming.
 */
#define RETREAT_ON_INTERNAL_ERROR(ctx, txn, call) \
	do                                            \
	{                                             \
		PG_TRY();                                 \
		{                                         \
			call;                                 \
		}                                         \
		PG_CATCH();                               \
		{                                         \
			retreat_or_rethrow(ctx, (txn)->xid);  \
		}                                         \
		PG_END_TRY();                             \
	} while (0)

extern void retreat_or_rethrow(LogicalDecodingContext *ctx, TransactionId xid);

#endif
