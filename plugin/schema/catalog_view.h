/*
 * The catalog as the stream sees it: every transaction that committed before this one, and this
 * one's own commands so far.
 *
 * The server decodes a change under the catalog of the moment when it was made. That is not enough,
 * because schemas, types and enum labels can be renamed, and partitions detached, without waiting
 * for a transaction that has written to the table. Such a transaction is sent after the rename, and
 * with the server's snapshot it would bring the old names back.
 *
 * The substitution is safe because whatever decides how a tuple is laid out cannot change while its
 * writer holds a lock. All our callbacks run inside the view, and the server reads no names between
 * them, so the system caches stay true to it.
 */
#ifndef DRIFTLINE_VIEW_H
#define DRIFTLINE_VIEW_H

#include "replication/logical.h"
#include "utils/snapshot.h"

typedef struct View
{
	SnapshotData snapshot;
	Snapshot replaced;		/* the server's own */
	CommandId present;		/* the transaction's commands before this one are visible */
	dlist_head *writes;		/* its catalog writes, in WAL order */
	dlist_node *last_write; /* how far messages have gone through them */
	bool has_end;			/* has the WAL been read up to the commit? */
} View;

/* Sets up for a transaction, in a memory context that lasts as long. */
extern void view_begin(View *view, LogicalDecodingContext *ctx, ReorderBufferTXN *txn);

/*
 * Sets up for the next block of a transaction that is streamed. Until its commit, the view has the
 * transactions that have committed so far.
 */
extern void view_resume(View *view, LogicalDecodingContext *ctx, ReorderBufferTXN *txn);

/* "message_end" is the message's position in a callback for one, and otherwise invalid. */
extern void view_enter(View *view, XLogRecPtr message_end);
extern void view_leave(View *view);

/*
 * Shows the catalog as it was before the given command; pass view->present to come back.
 * "relations" are the OIDs of those that may differ between the two moments.
 */
extern void view_travel(View *view, CommandId command, List *relations);

/* The file that a relation has when the transaction ends; invalid if it is gone by then. Needs
 * "has_end". */
extern Oid view_final_filenode(View *view, Oid relation);

/* Has this transaction created or altered any of the relation's columns so far? */
extern bool view_wrote_columns(View *view, Oid relation);

#endif
