#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/stringinfo.h"
#include "storage/fd.h"

#include "stream/trail.h"

/* What the reader has confirmed is cut off the file each time that it has grown by this much. */
#define TRIM_BYTES (64 * 1024)

struct Trail
{
	ReplicationSlot *slot;
	char *path;
	StringInfoData ends; /* XLogRecPtrs, ascending, as the file has them */
	int descriptor;		 /* -1 until a transaction has been decoded */
	int trim_at;
	MemoryContextCallback on_reset;
};

static char *
path_of(ReplicationSlot *slot)
{
	return psprintf("pg_replslot/%s/driftline", NameStr(slot->data.name));
}

static void
report_failure(const char *path)
{
	/* A short write sets no errno. */
	if (errno == 0)
		errno = ENOSPC;
	ereport(ERROR, errcode_for_file_access(), errmsg("could not access file \"%s\": %m", path));
}

static int
open_empty(const char *path)
{
	int descriptor = BasicOpenFile(path, O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);

	if (descriptor < 0)
		report_failure(path);
	return descriptor;
}

void
trail_start(ReplicationSlot *slot)
{
	close(open_empty(path_of(slot)));
}

static void
close_file(void *argument)
{
	Trail *trail = argument;

	if (trail->descriptor >= 0)
		close(trail->descriptor);
	trail->descriptor = -1;
}

static void
append(Trail *trail, XLogRecPtr end)
{
	appendBinaryStringInfo(&trail->ends, (char *) &end, sizeof(end));
}

Trail *
trail_open(ReplicationSlot *slot)
{
	Trail *trail = palloc0(sizeof(Trail));
	XLogRecPtr end;
	FILE *file;

	*trail = (Trail){.slot = slot, .path = path_of(slot), .descriptor = -1};
	initStringInfo(&trail->ends);
	trail->on_reset = (MemoryContextCallback){.func = close_file, .arg = trail};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &trail->on_reset);

	if ((file = AllocateFile(trail->path, PG_BINARY_R)) == NULL)
	{
		if (errno != ENOENT)
			report_failure(trail->path);
		return trail;
	}
	while (fread(&end, sizeof(end), 1, file) == 1)
		append(trail, end);
	if (ferror(file))
		report_failure(trail->path);
	FreeFile(file);

	/* Whatever committed before a new slot's first position is as good as sent. */
	if (trail->ends.len == 0)
		append(trail, slot->data.confirmed_flush);
	return trail;
}

/* The length of the part that is not past the position. */
static int
length_up_to(const Trail *trail, XLogRecPtr position)
{
	const XLogRecPtr *ends = (const XLogRecPtr *) trail->ends.data;
	int count = trail->ends.len / (int) sizeof(XLogRecPtr);

	while (count > 0 && ends[count - 1] > position)
		count--;
	return count * (int) sizeof(XLogRecPtr);
}

static void
write_from(Trail *trail, int start)
{
	errno = 0;
	if (write(trail->descriptor, trail->ends.data + start, trail->ends.len - start) !=
		trail->ends.len - start)
		report_failure(trail->path);
}

/* Of what has been confirmed, only the last can come before a transaction that is sent again. */
static void
rewrite_file(Trail *trail)
{
	StringInfo ends = &trail->ends;
	int cut =
		Max(0, length_up_to(trail, trail->slot->data.confirmed_flush) - (int) sizeof(XLogRecPtr));
	char *draft = psprintf("%s.new", trail->path);

	memmove(ends->data, ends->data + cut, ends->len - cut);
	ends->len -= cut;
	trail->trim_at = 2 * ends->len + TRIM_BYTES;

	close_file(trail);
	trail->descriptor = open_empty(draft);
	write_from(trail, 0);
	if (ends->len > 0 && rename(draft, trail->path) != 0)
		report_failure(trail->path);
	pfree(draft);
}

XLogRecPtr
trail_advance(Trail *trail, XLogRecPtr commit)
{
	/* The rest was sent but not confirmed, or only peeked at, and is now decoded again. */
	if (trail->descriptor < 0)
	{
		trail->ends.len = length_up_to(trail, commit);
		rewrite_file(trail);
	}
	if (trail->ends.len == 0)
		return InvalidXLogRecPtr;
	return ((XLogRecPtr *) (trail->ends.data + trail->ends.len))[-1];
}

void
trail_add(Trail *trail, XLogRecPtr end)
{
	append(trail, end);

	/* An empty file would mark the slot as new, so the first entry makes it. */
	if (trail->ends.len == sizeof(end) || trail->ends.len >= trail->trim_at)
		rewrite_file(trail);
	else
		write_from(trail, trail->ends.len - (int) sizeof(end));
}
