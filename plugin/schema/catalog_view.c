/*
 * Builds the historic snapshot behind catalog_view.h, and puts it in place of the server's.
 *
 * A historic snapshot does not work like an ordinary one. Its "xip" lists the catalog-changing
 * transactions that count as committed, not those that are running. Its "subxip" lists the IDs of
 * the transaction being decoded. A catalog row of that transaction is visible if its command is
 * before "curcid"; the commands come from the WAL, through the server's "tuplecids" table.
 *
 * So we take "xip" from the snapshot builder, which stands at this transaction's commit, and not
 * from the moment of each change. Then changing "curcid" alone shows the catalog before any of the
 * transaction's commands, which is how a look gets a before-image with no stored state. The slot's
 * catalog_xmin keeps the old rows from being vacuumed.
 *
 * Three rules keep this safe:
 *
 * - The snapshot is in place only between view_enter() and view_leave(). After an error in between,
 *   the server tears down whichever historic snapshot is set.
 * - The system caches know nothing of "curcid". The server's invalidations keep them right while it
 *   follows the stream. Whoever moves it elsewhere must flush them, as view_travel() does, or read
 *   nothing through them, as view_final_filenode() does.
 * - A caller of view_travel() must come back to view->present before a row is written.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/sinval.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "describe/scan.h"
#include "schema/catalog_view.h"

/*
 * Lists the transaction's own IDs in "subxip". The builder's snapshot counts this transaction as
 * committed, which would show all of its catalog changes at once. But the server looks in "subxip"
 * first, and judges the rows of those IDs by their command. It uses bsearch(), so the array must be
 * sorted.
 */
static void
list_own_xids(Snapshot snapshot, ReorderBufferTXN *txn)
{
	dlist_iter iterator;

	snapshot->subxip = palloc((txn->nsubtxns + 1) * sizeof(TransactionId));
	snapshot->subxip[snapshot->subxcnt++] = txn->xid;
	dlist_foreach(iterator, &txn->subtxns)
	{
		ReorderBufferTXN *child = dlist_container(ReorderBufferTXN, node, iterator.cur);

		snapshot->subxip[snapshot->subxcnt++] = child->xid;
	}
	qsort(snapshot->subxip, snapshot->subxcnt, sizeof(TransactionId), xidComparator);
}

void
view_resume(View *view, LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	/*
	 * The builder reads no further in the WAL until the transaction, or this block of it, has been
	 * sent. So we can borrow its "xip" without copying it.
	 */
	Snapshot committed = compat_builder_snapshot(ctx->snapshot_builder);

	if (view->snapshot.subxip != NULL)
		pfree(view->snapshot.subxip);

	/* Being "copied" and active keeps the snapshot manager from copying or freeing it. */
	view->snapshot = (SnapshotData){
		.snapshot_type = SNAPSHOT_HISTORIC_MVCC,
		.xmin = committed->xmin,
		.xmax = committed->xmax,
		.xip = committed->xip,
		.xcnt = committed->xcnt,
		.copied = true,
		.active_count = 1,
	};
	view->has_end = txn->end_lsn != InvalidXLogRecPtr;
	view->writes = &txn->tuplecids;
	view->last_write = &txn->tuplecids.head;
	if (rbtxn_has_catalog_changes(txn))
		list_own_xids(&view->snapshot, txn);
}

void
view_begin(View *view, LogicalDecodingContext *ctx, ReorderBufferTXN *txn)
{
	view->snapshot.subxip = NULL;
	view->present = FirstCommandId;
	view_resume(view, ctx, txn);
}

/*
 * Returns the command that made the first catalog write at or after "lsn". If there is none, it
 * returns InvalidCommandId, which is higher than any command.
 */
static CommandId
next_writer(View *view, XLogRecPtr lsn)
{
	for (; dlist_has_next(view->writes, view->last_write);
		 view->last_write = view->last_write->next)
	{
		ReorderBufferChange *write =
			dlist_container(ReorderBufferChange, node, view->last_write->next);

		if (write->lsn >= lsn)
			return write->data.tuplecid.cmax != InvalidCommandId ? write->data.tuplecid.cmax
																 : write->data.tuplecid.cmin;
	}
	return InvalidCommandId;
}

/*
 * Puts our snapshot in place of the server's, at the command that the server's has reached.
 *
 * A message needs more care. The server orders it by where its record ends, and other changes by
 * where theirs start. If the next record is another subtransaction's, the two tie, and the server
 * may move on to the next command before it delivers the message. A look would then pass over that
 * command before its invalidations had named any suspect. So we stop short of the first command
 * that wrote to the catalog after the message.
 */
void
view_enter(View *view, XLogRecPtr message_end)
{
	CommandId limit = InvalidCommandId;

	if (message_end != InvalidXLogRecPtr)
		limit = next_writer(view, message_end);

	view->replaced = GetCatalogSnapshot(RelationRelationId);
	view->present = Max(view->present, Min(view->replaced->curcid, limit));
	view->snapshot.curcid = view->present;
	SetupHistoricSnapshot(&view->snapshot, HistoricSnapshotGetTupleCids());
}

void
view_leave(View *view)
{
	SetupHistoricSnapshot(view->replaced, HistoricSnapshotGetTupleCids());
}

void
view_travel(View *view, CommandId command, List *relations)
{
	ListCell *cell;

	view->snapshot.curcid = command;
	ResetCatalogCaches();

	/* A composite value is written with the descriptor in the relation cache, so flush that too. */
	foreach(cell, relations)
	{
		SharedInvalidationMessage message = {
			.rc = {.id = SHAREDINVALRELCACHE_ID, .dbId = MyDatabaseId, .relId = lfirst_oid(cell)}};

		LocalExecuteInvalidationMessage(&message);
	}
}

Oid
view_final_filenode(View *view, Oid relation)
{
	CatalogScan scan = scan_open(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, relation);
	Form_pg_class class;
	Oid filenode;

	/*
	 * The highest command ID shows the transaction's final state. Opening a scan may fill the
	 * caches, so we do that first. Fetching a row fills none, so they need no flush afterwards.
	 */
	view->snapshot.curcid = InvalidCommandId;
	class = scan_next(&scan);
	filenode = class != NULL ? class->relfilenode : InvalidOid;
	view->snapshot.curcid = view->present;
	scan_close(&scan);
	return filenode;
}

bool
view_wrote_columns(View *view, Oid relation)
{
	CatalogScan scan = scan_open(AttributeRelationId, AttributeRelidNumIndexId,
								 Anum_pg_attribute_attrelid, relation);
	bool wrote = false;

	while (!wrote && scan_next(&scan) != NULL)
	{
		TransactionId writer = HeapTupleHeaderGetRawXmin(scan.tuple->t_data);

		wrote = bsearch(&writer, view->snapshot.subxip, view->snapshot.subxcnt,
						sizeof(TransactionId), xidComparator) != NULL;
	}
	scan_close(&scan);
	return wrote;
}
