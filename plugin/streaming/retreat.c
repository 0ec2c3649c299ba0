#include "postgres.h"

#include "replication/snapbuild.h"
#include "storage/fd.h"

#include "streaming/retreat.h"

/* It is in the class of errors after which a client tries again. */
#define ERRCODE_RETREAT MAKE_SQLSTATE('4', '0', 'D', '0', '1')

/* The file holds one XLogRecPtr. It is not synced, since losing it only repeats the error. */
static FILE *
open_file(LogicalDecodingContext *ctx, const char *mode)
{
	char path[MAXPGPATH];

	snprintf(path, sizeof(path), "pg_replslot/%s/driftline_retreat", NameStr(ctx->slot->data.name));
	return AllocateFile(path, mode);
}

void
retreat(LogicalDecodingContext *ctx, TransactionId xid, const char *reason)
{
	FILE *file = open_file(ctx, PG_BINARY_W);

	if (file == NULL || fwrite(&ctx->reader->ReadRecPtr, sizeof(XLogRecPtr), 1, file) != 1 ||
		FreeFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to the folder of replication slot \"%s\": %m",
					   NameStr(ctx->slot->data.name)));

	ereport(ERROR, errcode(ERRCODE_RETREAT),
			errmsg("transaction %u must be decoded again without streaming", xid),
			errdetail("%s", reason),
			errhint("Read the slot again. Transactions will then be sent whole."));
}

bool
retreat_is_needed(LogicalDecodingContext *ctx)
{
	FILE *file = open_file(ctx, PG_BINARY_R);
	XLogRecPtr place;
	bool found;

	if (file == NULL)
		return false;
	found = fread(&place, sizeof(place), 1, file) == 1;
	FreeFile(file);
	return found && !SnapBuildXactNeedsSkip(ctx->snapshot_builder, place);
}

void
retreat_or_rethrow(LogicalDecodingContext *ctx, TransactionId xid)
{
	ErrorData *error;

	if (geterrcode() != ERRCODE_INTERNAL_ERROR)
		PG_RE_THROW();
	MemoryContextSwitchTo(ctx->context);
	error = CopyErrorData();
	FlushErrorState();
	retreat(ctx, xid, psprintf("Streaming it failed: %s.", error->message));
}
