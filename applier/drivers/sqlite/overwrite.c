/*
 * The SQLite driver: noticing that the database has been overwritten in place, as cp does. The -wal
 * file then lies over the backup, so that the position is new while some rows are old.
 *
 * In WAL mode only a checkpoint writes to the database, and each leaves its trace in the -shm file.
 * A database that has changed without such a trace was changed by something other than SQLite.
 */
#include <sys/stat.h>

#include "drivers/sqlite/sqlite.h"
#include "model/loss.h"

/* From SQLite's "WAL-mode File Format". The places count words of 32 bits. */
#define SHM_REGION_BYTES 32768
#define CHECKPOINT_LOCK 1
#define PLACE_SALT 8
#define PLACE_BACKFILL 24
#define PLACE_BACKFILL_ATTEMPTED 32

#define OVERWRITTEN "the database file was overwritten while it was open"

/* Takes no look while another connection is in the middle of a checkpoint. */
static bool
take_look(const Sqlite *sqlite, FileLook *look)
{
	sqlite3_file *file = NULL;
	volatile void *region = NULL;
	struct stat facts;

	sqlite3_file_control(sqlite->db, NULL, SQLITE_FCNTL_FILE_POINTER, &file);
	if (file->pMethods->xShmMap(file, 0, SHM_REGION_BYTES, false, &region) != SQLITE_OK ||
		region == NULL ||
		file->pMethods->xShmLock(file, CHECKPOINT_LOCK, 1,
								 SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE) != SQLITE_OK)
		return false;

	const volatile uint32_t *words = region;
	bool is_ours = stat(sqlite->path, &facts) == 0 && facts.st_ino == sqlite->files[0];

	if (is_ours)
		*look = (FileLook){
			.is_taken = true,
			.modified = facts.st_mtim,
			.size = facts.st_size,
			.checkpoints = {words[PLACE_SALT], words[PLACE_BACKFILL],
							words[PLACE_BACKFILL_ATTEMPTED]},
		};
	file->pMethods->xShmLock(file, CHECKPOINT_LOCK, 1, SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE);
	return is_ours;
}

static bool
is_overwritten(const FileLook *before, const FileLook *now)
{
	return before->is_taken &&
		   memcmp(before->checkpoints, now->checkpoints, sizeof(now->checkpoints)) == 0 &&
		   (before->size != now->size || before->modified.tv_sec != now->modified.tv_sec ||
			before->modified.tv_nsec != now->modified.tv_nsec);
}

bool
sqlite_check_overwritten(Sqlite *sqlite, Error *error)
{
	FileLook now;

	if (sqlite->files[0] == 0 || !take_look(sqlite, &now))
		return true;

	bool is_intact = !is_overwritten(&sqlite->last_look, &now);

	sqlite->last_look = now;
	if (is_intact)
		return true;

	/* The session ends, so that the engine meets the note. */
	return (sqlite3_get_autocommit(sqlite->db) || sqlite_exec(sqlite, "ROLLBACK", error)) &&
		   state_table_write(&sqlite->target, loss_key(sqlite, NULL),
							 loss_print(sqlite, OVERWRITTEN), error) &&
		   error_set(error, ERROR_TRANSIENT, OVERWRITTEN);
}
