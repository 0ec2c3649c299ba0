/*
 * Remembers where the transactions that a slot has sent end, so that each can name the one before.
 *
 * A reader also confirms WAL that held nothing for it, so the slot's position does not tell what
 * was sent last. A file beside the slot's own state does, and goes away with the slot.
 */
#ifndef DRIFTLINE_TRAIL_H
#define DRIFTLINE_TRAIL_H

#include "replication/logical.h"

typedef struct Trail Trail;

/* Starts the file of a slot that is being created or copied. */
extern void trail_start(ReplicationSlot *slot);

/* The trail is closed with the current memory context or the process, if not before. */
extern Trail *trail_open(LogicalDecodingContext *ctx);
extern void trail_close(Trail *trail);

/*
 * Call this for a reader that keeps no trail. The next reader that keeps one reports a gap for
 * whatever this one consumes.
 */
extern void trail_bypass(LogicalDecodingContext *ctx);

/*
 * Call this for every transaction that is decoded, with the start of its commit record. Returns a
 * position since which the slot has sent nothing, or an invalid one if none is known.
 */
extern XLogRecPtr trail_begin(Trail *trail, XLogRecPtr commit);

/* Call this before the transaction's last message is sent, or instead of sending any. */
extern void trail_commit(Trail *trail, XLogRecPtr end, bool is_sent);

#endif
