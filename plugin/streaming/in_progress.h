/*
 * A transaction that is sent in blocks before it commits.
 *
 * The reader must end up with the records that decoding at the commit would have given. So a
 * transaction keeps its own history and its own tables from block to block, which no other sees,
 * and the reader is told how much of it to keep after a rollback to a savepoint.
 *
 * That is not always enough. Names are those of the commit (see schema/catalog_view.h), and another
 * transaction may change them after a block has gone. Nor can a history take a look back. In such
 * cases the transaction is "spoiled": no more of it is sent, and if it commits, we retreat.
 */
#ifndef DRIFTLINE_IN_PROGRESS_H
#define DRIFTLINE_IN_PROGRESS_H

#include "schema/history.h"

typedef struct InProgress InProgress;

/* The transaction is in the list "all" until it commits or aborts. */
extern InProgress *in_progress_create(dlist_head *all, Output *output);

/* Returns the history with which to decode the block. */
extern History *in_progress_open_block(InProgress *transaction, ReorderBufferTXN *txn);

/* Call it before each change, with the (sub)transaction that made it. Returns whether to go on. */
extern bool in_progress_admit(InProgress *transaction, ReorderBufferTXN *writer, XLogRecPtr lsn);

/* The server has found that the writer has aborted, and has dropped the rest of the block. */
extern void in_progress_break_block(InProgress *transaction);

extern void in_progress_close_block(InProgress *transaction, ReorderBufferTXN *txn);

/* Spoils the transactions whose blocks are outdated by one that has just committed. */
extern void in_progress_check_against(dlist_head *all, const History *committed);

/* These two free the transaction. */
extern void in_progress_commit(InProgress *transaction, ReorderBufferTXN *txn, dlist_head *all);
extern void in_progress_abort(InProgress *transaction, ReorderBufferTXN *txn);

#endif
