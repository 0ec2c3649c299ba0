#include "postgres.h"

#include <unistd.h>

#include "replication/snapbuild.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "streaming/retreat.h"

/* It is in the class of errors after which a client tries again. */
#define ERRCODE_RETREAT MAKE_SQLSTATE('4', '0', 'D', '0', '1')

/*
 * A retreat reads the WAL again from the oldest open transaction. Streaming stays off for this many
 * times as long as that took, so that retreats cannot take much of the time.
 */
#define REST_FACTOR 20

/* The file holds one XLogRecPtr. It is not synced, since losing it only repeats the error. */
static const char *
path_of(LogicalDecodingContext *ctx)
{
	static char path[MAXPGPATH];

	snprintf(path, sizeof(path), "pg_replslot/%s/driftline_retreat", NameStr(ctx->slot->data.name));
	return path;
}

void
retreat_start(Retreat *retreat, LogicalDecodingContext *ctx)
{
	FILE *file = AllocateFile(path_of(ctx), PG_BINARY_R);
	XLogRecPtr place;

	*retreat = (Retreat){.started = GetCurrentTimestamp()};
	if (file != NULL && fread(&place, sizeof(place), 1, file) == 1 &&
		!SnapBuildXactNeedsSkip(ctx->snapshot_builder, place))
		retreat->place = place;
	if (file != NULL)
		FreeFile(file);
	ctx->streaming = retreat->place == InvalidXLogRecPtr;
}

/*
 * Without streaming, the server does not note which transactions are in the middle of a row. So we
 * say that all are, and it corrects that at each one's next whole row.
 */
static void
resume_streaming(LogicalDecodingContext *ctx)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &ctx->reorder->toplevel_by_lsn)
	{
		ReorderBufferTXN *txn = dlist_container(ReorderBufferTXN, node, iterator.cur);

		txn->txn_flags |= RBTXN_HAS_PARTIAL_CHANGE;
	}
	ctx->streaming = true;
}

void
retreat_follow(Retreat *retreat, LogicalDecodingContext *ctx)
{
	TimestampTz now;

	if (retreat->place == InvalidXLogRecPtr || ctx->reader->ReadRecPtr < retreat->place)
		return;
	now = GetCurrentTimestamp();
	if (retreat->resumes == 0)
		retreat->resumes = now + REST_FACTOR * (now - retreat->started);
	else if (now >= retreat->resumes)
	{
		retreat->place = InvalidXLogRecPtr;
		resume_streaming(ctx);
	}
}

void
retreat_prepare(LogicalDecodingContext *ctx)
{
	FILE *file = AllocateFile(path_of(ctx), PG_BINARY_W);

	if (file == NULL || fwrite(&ctx->reader->ReadRecPtr, sizeof(XLogRecPtr), 1, file) != 1 ||
		FreeFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", path_of(ctx)));
}

/* A file that stays only keeps the next reader from streaming for a while. */
void
retreat_cancel(LogicalDecodingContext *ctx)
{
	(void) unlink(path_of(ctx));
}

void
retreat_now(LogicalDecodingContext *ctx, TransactionId xid, const char *reason)
{
	retreat_prepare(ctx);
	ereport(ERROR, errcode(ERRCODE_RETREAT),
			errmsg("transaction %u must be decoded again without streaming", xid),
			errdetail("%s", reason), errhint("Read the slot again."));
}
