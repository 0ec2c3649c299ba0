/* The SQLite driver: the claim, which is a lock on a file beside the database. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/sqlite/sqlite.h"

/* Closing any descriptor of the database itself would drop SQLite's locks on it. */
static char *
lock_path(const Sqlite *sqlite)
{
	return text_format(sqlite, "%s-%s.lock", sqlite->path, sqlite->target.pipeline);
}

static int
open_lock_file(const Sqlite *sqlite, int flags)
{
	SCOPED char *path = lock_path(sqlite);

	return open(path, flags | O_CLOEXEC, 0644);
}

/* Returns its inode, or 0. A replacement has another, since we still hold the old one open. */
static ino_t
find_file(const Sqlite *sqlite, int which)
{
	static const char *const suffixes[SQLITE_FILES] = {"", "-wal", "-shm"};
	SCOPED char *path = suffixes[which] ? text_format(sqlite, "%s%s", sqlite->path, suffixes[which])
										: lock_path(sqlite);
	struct stat facts;

	return stat(path, &facts) == 0 ? facts.st_ino : 0;
}

bool
sqlite_check_files(Sqlite *sqlite, Error *error)
{
	int gone = 0;

	while (gone < SQLITE_FILES &&
		   (sqlite->files[gone] == 0 || sqlite->files[gone] == find_file(sqlite, gone)))
		gone++;
	if (gone == SQLITE_FILES)
		return sqlite_check_overwritten(sqlite, error);

	/*
	 * Our -wal file must not be laid over a backup. If the database is another file now, it is
	 * emptied into the old one. Otherwise the backup may have been copied into ours.
	 */
	sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite->last_look.is_taken = false;
	return (gone > 0 || sqlite_exec(sqlite, "PRAGMA wal_checkpoint(TRUNCATE)", error)) &&
		   error_set(error, ERROR_TRANSIENT,
					 "\"%s\", or a file beside it, has been removed or replaced", sqlite->path);
}

/* The lock file is one byte long while its holder waits, for "status" to see. */
void
sqlite_say_waiting(Sqlite *sqlite, bool waiting)
{
	if (sqlite->claim >= 0 && waiting != sqlite->said_waiting &&
		ftruncate(sqlite->claim, waiting) == 0)
		sqlite->said_waiting = waiting;
}

bool
sqlite_claim(Target *target, bool *claimed, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	int descriptor = open_lock_file(sqlite, O_RDWR | O_CREAT);

	if (descriptor < 0)
	{
		error_format(error, errno == ENOSPC ? ERROR_TRANSIENT : ERROR_FAILED,
					 "could not create a file beside \"%s\": %s", sqlite->path, strerror(errno));
		return error_hint(error, "The folder must exist, and be writable.");
	}
	*claimed = fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
	if (!*claimed)
	{
		close(descriptor);
		return true;
	}
	sqlite->claim = descriptor;
	sqlite->said_waiting = true;
	sqlite_say_waiting(sqlite, false);
	if (!sqlite_open_file(sqlite, true, error) ||
		!sqlite_exec(
			sqlite,
			text_format(sqlite,
						"PRAGMA journal_mode = WAL; %s; SELECT 1 FROM driftline_state LIMIT 1",
						state_table_creation(sqlite, &sqlite_state_table)),
			error))
		return false;
	for (int i = 0; i < SQLITE_FILES; i++)
		sqlite->files[i] = find_file(sqlite, i);
	return sqlite_check_overwritten(sqlite, error);
}

bool
sqlite_activity(Target *target, const void *ctx, Activity *activity, Error *error)
{
	int descriptor = open_lock_file((Sqlite *) target, O_RDONLY);
	struct flock lock = {.l_type = F_WRLCK};

	(void) ctx;
	(void) error;
	*activity = (Activity){0};
	if (descriptor < 0)
		return true;
	activity->claimed = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
	if (activity->claimed && lseek(descriptor, 0, SEEK_END) > 0)
		activity->waiting = "a lock on the database, held by another writer";
	close(descriptor);
	return true;
}

bool
sqlite_leave(Target *target, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	bool ok = sqlite->claim >= 0 && target->driver->begin(target, false, error);

	if (!ok)
		return sqlite->claim < 0;

	void *ctx = memory_context(sqlite);
	bool is_used = sqlite_next(
		sqlite, sqlite_prepare(sqlite, ctx, "SELECT 1 FROM driftline_state", NULL, NULL, error),
		&ok, error);

	talloc_free(ctx);
	unlink(lock_path(sqlite));
	memset(sqlite->files, 0, sizeof(sqlite->files));
	return ok && (is_used || sqlite_exec(sqlite, "DROP TABLE driftline_state", error)) &&
		   target->driver->commit(target, error);
}
