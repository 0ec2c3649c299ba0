/*
 * The file is an array of XLogRecPtrs. The first is its reach: the position up to which it lists
 * all that was sent. The rest are the ends of those transactions, in ascending order. An empty file
 * belongs to a new slot, and a slot with no file may have sent anything.
 *
 * A slot can move past the reach: by pg_replication_slot_advance(), which calls no plugin, or for a
 * reader that keeps no trail. Anything may then have been lost, so the slot's position is listed as
 * if a transaction had ended there.
 *
 * The file on disk must never claim more than it has, even after a power loss. While transactions
 * are few, each is synced before it is sent, and the reach is REACH_ALL. That would be too slow in
 * a burst, so the reach is then set to where the burst began, until things are quiet again.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/stringinfo.h"
#include "replication/snapbuild.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "stream/trail.h"

/* Confirmed entries are removed whenever the file has grown by this much. */
#define TRIM_BYTES (64 * 1024)

/* A reach that extends to whatever position the reader has confirmed. */
#define REACH_ALL PG_UINT64_MAX

/* Commits that are decoded closer together than this are a burst. */
#define BURST_MS 100

#define ENTRY_SIZE ((int) sizeof(XLogRecPtr))

struct Trail
{
	LogicalDecodingContext *ctx;
	char *path;
	int descriptor;		 /* -1 once the trail is closed */
	StringInfoData ends; /* the file's entries */
	int written;		 /* how many bytes of them it has so far */
	int trim_at;
	XLogRecPtr reach;
	bool in_burst; /* the entries past the reach that the file states are not written yet */
	bool in_transaction;
	TimestampTz last_commit;
	MemoryContextCallback on_reset;
};

/* A walsender whose reader hangs up exits without calling the plugin's shutdown callback. */
static Trail *trail_to_close = NULL;

static char *
path_of(const char *slot_name)
{
	return psprintf("pg_replslot/%s/driftline", slot_name);
}

static void
report_failure(const char *path)
{
	/* A short write sets no errno. */
	if (errno == 0)
		errno = ENOSPC;
	ereport(ERROR, errcode_for_file_access(), errmsg("could not access file \"%s\": %m", path));
}

static bool
write_at(const Trail *trail, const void *data, int length, int offset)
{
	errno = 0;
	return pwrite(trail->descriptor, data, length, offset) == length;
}

static bool
sync_entries(Trail *trail)
{
	if (!write_at(trail, trail->ends.data + trail->written, trail->ends.len - trail->written,
				  ENTRY_SIZE + trail->written))
		return false;
	trail->written = trail->ends.len;
	return pg_fsync(trail->descriptor) == 0;
}

/* The entries must be on disk before the reach that vouches for them. */
static bool
write_reach(Trail *trail, XLogRecPtr reach)
{
	return sync_entries(trail) && write_at(trail, &reach, ENTRY_SIZE, 0) &&
		   pg_fsync(trail->descriptor) == 0;
}

static void
append(Trail *trail, XLogRecPtr end)
{
	appendBinaryStringInfo(&trail->ends, (char *) &end, ENTRY_SIZE);
}

static XLogRecPtr
last_end(const Trail *trail)
{
	if (trail->ends.len == 0)
		return InvalidXLogRecPtr;
	return ((XLogRecPtr *) (trail->ends.data + trail->ends.len))[-1];
}

/* Returns the size of the entries up to and including the position. */
static int
length_up_to(const Trail *trail, XLogRecPtr position)
{
	const XLogRecPtr *ends = (const XLogRecPtr *) trail->ends.data;
	int count = trail->ends.len / ENTRY_SIZE;

	while (count > 0 && ends[count - 1] > position)
		count--;
	return count * ENTRY_SIZE;
}

/* Reads a slot's file. The reach is left as the file states it. */
static Trail *
load(const char *slot_name, XLogRecPtr confirmed)
{
	Trail *trail = palloc0(sizeof(Trail));
	XLogRecPtr end;
	FILE *file;

	*trail = (Trail){.path = path_of(slot_name), .descriptor = -1, .reach = REACH_ALL};
	initStringInfo(&trail->ends);
	if ((file = AllocateFile(trail->path, PG_BINARY_R)) == NULL)
	{
		if (errno != ENOENT)
			report_failure(trail->path);
		return trail;
	}

	/* Whatever committed before a new slot's first position is as good as sent. */
	if (fread(&trail->reach, ENTRY_SIZE, 1, file) != 1)
	{
		trail->reach = confirmed;
		append(trail, confirmed);
	}

	/* A power loss may have left zeros in place of the entries that were not synced. */
	while (fread(&end, ENTRY_SIZE, 1, file) == 1 && end > last_end(trail) && end <= trail->reach)
		append(trail, end);
	if (ferror(file))
		report_failure(trail->path);
	FreeFile(file);
	return trail;
}

static void
close_file(Trail *trail)
{
	if (trail->descriptor >= 0)
		close(trail->descriptor);
	trail->descriptor = -1;
}

/* Replaces the file durably, and leaves it open. */
static void
save(Trail *trail, XLogRecPtr reach)
{
	char *draft = psprintf("%s.new", trail->path);

	close_file(trail);
	trail->descriptor = BasicOpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);
	if (trail->descriptor < 0 || !write_at(trail, &reach, ENTRY_SIZE, 0) ||
		!write_at(trail, trail->ends.data, trail->ends.len, ENTRY_SIZE))
		report_failure(draft);
	durable_rename(draft, trail->path, ERROR);
	trail->written = trail->ends.len;
	trail->in_burst = false;
	pfree(draft);
}

/* Saves a trail that no reader is going to keep up to date. */
static void
save_at_rest(Trail *trail, XLogRecPtr confirmed)
{
	PG_TRY();
	{
		save(trail, trail->reach == REACH_ALL ? Max(confirmed, last_end(trail)) : trail->reach);
	}
	PG_FINALLY();
	{
		close_file(trail);
	}
	PG_END_TRY();
}

/* Drops the confirmed entries except the last, which the next transaction may have to name. */
static void
trim(Trail *trail)
{
	StringInfo ends = &trail->ends;
	int cut = Max(0, length_up_to(trail, trail->ctx->slot->data.confirmed_flush) - ENTRY_SIZE);

	memmove(ends->data, ends->data + cut, ends->len - cut);
	ends->len -= cut;
	trail->trim_at = 2 * ends->len + TRIM_BYTES;
	save(trail, REACH_ALL);
}

/*
 * The server does not tell a plugin which slot it is copying, but the copy starts with that slot's
 * restart_lsn. Returns false unless exactly one slot fits.
 */
static bool
find_original(const ReplicationSlot *copy, ReplicationSlotPersistentData *original)
{
	int found = 0;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];
		ReplicationSlotPersistentData data;

		if (!slot->in_use || slot == copy)
			continue;
		SpinLockAcquire(&slot->mutex);
		data = slot->data;
		SpinLockRelease(&slot->mutex);
		if (data.database == copy->data.database && data.restart_lsn == copy->data.restart_lsn &&
			data.confirmed_flush != InvalidXLogRecPtr &&
			strcmp(NameStr(data.plugin), NameStr(copy->data.plugin)) == 0)
		{
			*original = data;
			found++;
		}
	}
	LWLockRelease(ReplicationSlotControlLock);
	return found == 1;
}

void
trail_start(ReplicationSlot *slot)
{
	char *path = path_of(NameStr(slot->data.name));
	ReplicationSlotPersistentData original;
	int descriptor;

	if (find_original(slot, &original))
	{
		Trail *trail = load(NameStr(original.name), original.confirmed_flush);

		trail->path = path;
		save_at_rest(trail, original.confirmed_flush);
		return;
	}

	/* The server syncs the folder when it makes the slot persistent. */
	if ((descriptor = BasicOpenFile(path, O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY)) < 0)
		report_failure(path);
	close(descriptor);
}

void
trail_bypass(LogicalDecodingContext *ctx)
{
	XLogRecPtr confirmed = ctx->slot->data.confirmed_flush;
	Trail *trail = load(NameStr(ctx->slot->data.name), confirmed);

	if (trail->reach == REACH_ALL)
		save_at_rest(trail, confirmed);
}

/* This also runs while an error is cleaned up, so it may not raise one. */
void
trail_close(Trail *trail)
{
	if (trail_to_close == trail)
		trail_to_close = NULL;
	if (trail->descriptor < 0)
		return;
	if (!trail->in_transaction)
		trail->reach = Max(trail->reach, trail->ctx->reader->EndRecPtr);
	if (!write_reach(trail, trail->reach))
		ereport(LOG, errcode_for_file_access(),
				errmsg("could not write to file \"%s\": %m", trail->path));
	close_file(trail);
}

static void
close_with_context(void *trail)
{
	trail_close(trail);
}

static void
close_at_exit(int code, Datum unused)
{
	if (trail_to_close != NULL)
		trail_close(trail_to_close);
}

Trail *
trail_open(LogicalDecodingContext *ctx)
{
	static bool registered = false;
	XLogRecPtr confirmed = ctx->slot->data.confirmed_flush;
	Trail *trail = load(NameStr(ctx->slot->data.name), confirmed);

	/* The reader may also have asked to start later than the slot's position. */
	if (trail->reach == REACH_ALL)
		trail->reach = Max(confirmed, last_end(trail));
	else if (SnapBuildXactNeedsSkip(ctx->snapshot_builder, trail->reach))
	{
		trail->reach = Max(confirmed, trail->reach + 1);
		append(trail, trail->reach);
	}

	/* An earlier trail is still open if a walsender has survived an error. */
	close_at_exit(0, 0);
	if (!registered)
		before_shmem_exit(close_at_exit, 0);
	registered = true;
	trail->ctx = ctx;
	trail->on_reset = (MemoryContextCallback){.func = close_with_context, .arg = trail};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &trail->on_reset);
	trail_to_close = trail;
	trim(trail);
	return trail;
}

XLogRecPtr
trail_begin(Trail *trail, XLogRecPtr commit)
{
	int kept = length_up_to(trail, commit);

	trail->reach = commit;
	trail->in_transaction = true;

	/* The rest was sent but not confirmed, or only peeked at, and is now decoded again. */
	if (kept < trail->ends.len)
	{
		trail->ends.len = kept;
		trim(trail);
	}
	return last_end(trail);
}

/* Appends an entry, and keeps the reach on disk true. */
static bool
write_entry(Trail *trail, XLogRecPtr end, bool is_quiet)
{
	if (!is_quiet && !trail->in_burst)
	{
		if (!write_reach(trail, trail->reach))
			return false;
		trail->in_burst = true;
	}
	append(trail, end);
	return trail->in_burst || sync_entries(trail);
}

void
trail_commit(Trail *trail, XLogRecPtr end, bool is_sent)
{
	bool is_quiet = TimestampDifferenceExceeds(trail->last_commit, GetCurrentTimestamp(), BURST_MS);

	if (is_sent && !write_entry(trail, end, is_quiet))
		report_failure(trail->path);
	if (trail->ends.len >= trail->trim_at)
		trim(trail);
	else if (is_quiet && trail->in_burst)
	{
		if (!write_reach(trail, REACH_ALL))
			report_failure(trail->path);
		trail->in_burst = false;
	}
	if (is_sent)
		trail->last_commit = GetCurrentTimestamp();
	trail->in_transaction = false;
}
