/*
 * Where the transactions that a slot has sent end, so that each can name the one before it.
 *
 * A reader also confirms WAL that held nothing for it, so the slot's position does not tell what
 * was sent last. A file beside the slot's own state does, and goes away with the slot.
 */
#ifndef DRIFTLINE_TRAIL_H
#define DRIFTLINE_TRAIL_H

#include "replication/slot.h"

typedef struct Trail Trail;

/* Marks the slot as one that has sent nothing. A slot with no file may have sent anything. */
extern void trail_start(ReplicationSlot *slot);

/* Lasts as long as the current memory context. */
extern Trail *trail_open(ReplicationSlot *slot);

/*
 * For every transaction that is decoded, given where its commit starts. Returns a position since
 * which the slot has sent nothing, or an invalid one if none is known.
 */
extern XLogRecPtr trail_advance(Trail *trail, XLogRecPtr commit);

/* Before a transaction's last message is sent. */
extern void trail_add(Trail *trail, XLogRecPtr end);

#endif
