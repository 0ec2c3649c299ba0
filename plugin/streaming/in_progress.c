#include "postgres.h"

#include "storage/sinval.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "schema/look.h"
#include "schema/suspects.h"
#include "streaming/in_progress.h"
#include "streaming/retreat.h"

/* Longer than a vacuum keeps a catalog locked from someone who waits for it. */
#define LOCK_TIMEOUT "200ms"

/* A subtransaction. The server's ReorderBufferTXN points to it, for as long as that exists. */
typedef struct Savepoint
{
	XLogRecPtr first_lsn;
	bool has_changes;
	Extent before; /* what had been written when its first change came */
	bool is_alive;
} Savepoint;

struct InProgress
{
	dlist_node node;
	History history; /* its context holds all of this */
	View view;
	Suspects *suspects;
	List *savepoints;
	Extent kept;
	bool has_sent;
	const char *spoiled; /* the reason, or NULL */

	/* Where the history took its latest step. */
	XLogRecPtr step_lsn;
	XLogRecPtr change_lsn;
	uint64 steps_before_change;
};

InProgress *
in_progress_create(dlist_head *all, Output *output)
{
	MemoryContext context = AllocSetContextCreate(
		output->ctx->context, "driftline transaction in progress", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	InProgress *transaction = palloc0(sizeof(InProgress));

	transaction->history = (History){
		.context = context,
		.output = output,
		.tables = tables_create(output),
		.view = &transaction->view,
	};
	transaction->suspects = suspects_create();
	dlist_push_tail(all, &transaction->node);
	MemoryContextSwitchTo(caller);
	return transaction;
}

static void
spoil(InProgress *transaction, const char *reason)
{
	if (transaction->spoiled == NULL)
		transaction->spoiled = reason;
}

/* All that came after a subtransaction's first change is its own work, or its children's. */
static void
roll_back(InProgress *transaction, const Savepoint *savepoint)
{
	if (savepoint->first_lsn <= transaction->step_lsn)
		spoil(transaction, "It has rolled back to a savepoint before a schema change.");
	if (savepoint->has_changes && savepoint->before.length < transaction->kept.length)
		transaction->kept = savepoint->before;
}

/*
 * Notes the new subtransactions, and rolls back those that are gone: the server forgets one when it
 * reads its abort. It calls the plugin then only if it has marked it as streamed, and it does not
 * mark one whose changes it has read back from disk.
 */
static void
update_savepoints(InProgress *transaction, ReorderBufferTXN *txn)
{
	List *alive = NIL;
	dlist_iter iterator;
	ListCell *cell;

	dlist_foreach(iterator, &txn->subtxns)
	{
		ReorderBufferTXN *child = dlist_container(ReorderBufferTXN, node, iterator.cur);
		Savepoint *savepoint = child->output_plugin_private;

		if (savepoint == NULL)
		{
			child->output_plugin_private = savepoint = palloc0(sizeof(Savepoint));
			savepoint->first_lsn = child->first_lsn;
			transaction->savepoints = lappend(transaction->savepoints, savepoint);
		}
		savepoint->is_alive = true;
	}
	foreach(cell, transaction->savepoints)
	{
		Savepoint *savepoint = lfirst(cell);

		if (savepoint->is_alive)
		{
			savepoint->is_alive = false;
			alive = lappend(alive, savepoint);
			continue;
		}
		roll_back(transaction, savepoint);
		pfree(savepoint);
	}

	/* Descriptions have gone with the rows, and the locks that kept them true are released. */
	if (list_length(alive) < list_length(transaction->savepoints))
		tables_forget_all(transaction->history.tables);
	list_free(transaction->savepoints);
	transaction->savepoints = alive;
}

History *
in_progress_open_block(InProgress *transaction, ReorderBufferTXN *txn)
{
	Output *output = transaction->history.output;
	MemoryContext caller = MemoryContextSwitchTo(transaction->history.context);

	retreat_prepare(output->ctx);
	update_savepoints(transaction, txn);
	view_resume(&transaction->view, output->ctx, txn);
	MemoryContextSwitchTo(caller);

	/*
	 * The transaction still has its locks, and writing a composite value locks the type. Waiting
	 * would hold up the whole stream, so we fail and retreat. The setting ends with the block.
	 */
	if (!transaction->view.has_end)
		set_config_option("lock_timeout", LOCK_TIMEOUT, PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_LOCAL, true, ERROR, false);

	/* Since its last block, others may have cached what this transaction has changed. */
	for (uint32 i = 0; i < txn->ninvalidations; i++)
		LocalExecuteInvalidationMessage(&txn->invalidations[i]);
	suspects_watch(transaction->suspects);
	output_open_block(output, txn, transaction->kept);
	return &transaction->history;
}

bool
in_progress_admit(InProgress *transaction, ReorderBufferTXN *writer, XLogRecPtr lsn)
{
	if (transaction->history.steps != transaction->steps_before_change)
		transaction->step_lsn = transaction->change_lsn;
	transaction->steps_before_change = transaction->history.steps;
	transaction->change_lsn = lsn;

	if (writer->toptxn != NULL)
	{
		Savepoint *savepoint = writer->output_plugin_private;

		if (!savepoint->has_changes)
			savepoint->before = transaction->history.output->written;
		savepoint->has_changes = true;
	}
	return transaction->spoiled == NULL;
}

/*
 * Any of our structures may be half changed. With the rest of the block, the server has also
 * dropped the snapshots that show what others have committed, so it may misread the next.
 */
void
in_progress_break_block(InProgress *transaction)
{
	spoil(transaction, "It has rolled back to a savepoint while its changes were being decoded.");
	output_cancel_block(transaction->history.output);
}

void
in_progress_close_block(InProgress *transaction, ReorderBufferTXN *txn)
{
	Output *output = transaction->history.output;

	suspects_watch(NULL);
	transaction->has_sent |= output_close_block(output);
	transaction->kept = output->written;

	/*
	 * Others must not inherit what it has cached: its own changes, what it has misread, or those of
	 * a transaction whose commit has set off the block, and which is decoded next. We flush no more
	 * often, since a block that reads the catalog fails if its writer has rolled back.
	 */
	if (transaction->spoiled != NULL || rbtxn_has_catalog_changes(txn) ||
		(!transaction->view.has_end && XLogRecGetRmid(output->ctx->reader) == RM_XACT_ID))
		InvalidateSystemCaches();
	retreat_cancel(output->ctx);
}

/*
 * Rows are outdated only by a change to their table. A table that the transaction has defined is
 * not visible to others, so their records cannot tell whether they have changed its description.
 */
static bool
is_outdated(const History *open, const History *committed)
{
	bool holds = open->held != NIL;
	ListCell *cell;

	if (((open->defines || holds) && committed->alters) ||
		((open->alters || holds) && committed->defines))
		return true;
	foreach(cell, committed->reported)
	{
		if (tables_have_seen(open->tables, lfirst_oid(cell)))
			return true;
	}
	return false;
}

void
in_progress_check_against(dlist_head *all, const History *committed)
{
	dlist_iter iterator;

	dlist_foreach(iterator, all)
	{
		InProgress *transaction = dlist_container(InProgress, node, iterator.cur);

		if (is_outdated(&transaction->history, committed))
			spoil(transaction, "Another transaction has changed the schema while it was running.");
	}
}

/*
 * Has it inserted or deleted one catalog row twice? Then it has rolled the first time back. Some
 * servers still remember that write's command, and until they have read the second they judge the
 * row by it. A block in between has then seen the row gone, or there, too early.
 */
static bool
has_repeated_write(ReorderBufferTXN *txn)
{
	typedef struct Write
	{
		Oid file;
		ItemPointerData row;
		uint16 is_delete;
	} Write;

	HASHCTL control = {
		.keysize = sizeof(Write), .entrysize = sizeof(Write), .hcxt = CurrentMemoryContext};
	HTAB *writes =
		hash_create("driftline writes", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	dlist_iter iterator;
	bool found = false;

	dlist_foreach(iterator, &txn->tuplecids)
	{
		ReorderBufferChange *change = dlist_container(ReorderBufferChange, node, iterator.cur);
		Write write = {compat_written_file(change), change->data.tuplecid.tid,
					   change->data.tuplecid.cmax != InvalidCommandId};

		hash_search(writes, &write, HASH_ENTER, &found);
		if (found)
			break;
	}
	return found;
}

void
in_progress_commit(InProgress *transaction, ReorderBufferTXN *txn, dlist_head *all)
{
	History *history = &transaction->history;
	MemoryContext caller = MemoryContextSwitchTo(history->context);

	update_savepoints(transaction, txn);
	if (has_repeated_write(txn))
		spoil(transaction, "It has rolled back a schema change, and made it again.");
	MemoryContextSwitchTo(caller);
	if (history->presumed != NIL)
		spoil(transaction, "It may have rewritten only some partitions of a table.");
	if (look_is_due(history))
		spoil(transaction, "Its last schema change has no hint.");

	if (transaction->spoiled != NULL)
		retreat_now(history->output->ctx, txn->xid, transaction->spoiled);

	/* Readers look for their last commit again without streaming, which skips an empty one. */
	if (transaction->has_sent && transaction->kept.length == 0)
		output_abort(history->output, txn->xid);
	output_begin(history->output, txn);
	if (transaction->kept.length > 0)
		output_streamed(history->output, txn->xid, transaction->kept);
	output_commit(history->output, txn);

	dlist_delete(&transaction->node);
	in_progress_check_against(all, history);
	MemoryContextDelete(history->context);
}

void
in_progress_abort(InProgress *transaction, ReorderBufferTXN *txn)
{
	if (transaction->has_sent)
		output_abort(transaction->history.output, txn->xid);
	dlist_delete(&transaction->node);
	MemoryContextDelete(transaction->history.context);
}
