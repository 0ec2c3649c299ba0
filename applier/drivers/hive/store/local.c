/* The Hive driver: a folder in this machine's file system, which may be a mount. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/hive/store/store.h"

#define OPEN_FOLDERS 8

typedef struct Local
{
	HiveStore store;
	const char *folder;
	char *paths[2]; /* the last that were resolved */
} Local;

static char *
resolve(HiveStore *store, int slot, const char *path)
{
	Local *local = (Local *) store;

	talloc_free(local->paths[slot]);
	return local->paths[slot] = text_format(local, "%s/%s", local->folder, path);
}

static bool
fail(const char *action, const char *path, Error *error)
{
	bool passes = errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == ESTALE ||
				  errno == ENOTCONN || errno == ETIMEDOUT;

	return error_set(error, passes ? ERROR_TRANSIENT : ERROR_FAILED, "could not %s \"%s\": %m",
					 action, path);
}

/* Some mounts cannot sync a folder, and have no need to. */
static bool
sync_parent(char *path, Error *error)
{
	char *slash = strrchr(path, '/');

	*slash = '\0';

	int folder = open(path, O_RDONLY | O_CLOEXEC);
	bool ok = (folder >= 0 && (fsync(folder) == 0 || errno == EINVAL)) || fail("sync", path, error);

	if (folder >= 0)
		close(folder);
	*slash = '/';
	return ok;
}

static bool
local_list(HiveStore *store, const char *folder, json_t *sizes, Error *error)
{
	const char *path = resolve(store, 0, folder);
	DIR *listing = opendir(path);
	const struct dirent *entry;
	struct stat facts;

	if (listing == NULL)
		return errno == ENOENT || fail("list", path, error);
	while (errno = 0, (entry = readdir(listing)))
		if (entry->d_name[0] != '.' && fstatat(dirfd(listing), entry->d_name, &facts, 0) == 0)
			json_object_set_new_nocheck(sizes, entry->d_name, json_integer(facts.st_size));

	bool ok = errno == 0 || fail("list", path, error);

	closedir(listing);
	return ok;
}

static bool
local_read(HiveStore *store, const char *name, int64_t offset, size_t length, Buffer *out,
		   Error *error)
{
	const char *path = resolve(store, 0, name);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = 0;

	if (file < 0)
		return errno == ENOENT || fail("open", path, error);
	while (length > 0 && (got = pread(file, buffer_reserve(out, length), length, offset)) > 0)
	{
		out->length += (size_t) got;
		length -= (size_t) got;
		offset += got;
	}

	bool ok = got >= 0 || fail("read", path, error);

	close(file);
	return ok;
}

static bool
local_write(HiveStore *store, const char *name, const Buffer *data, Error *error)
{
	char *path = resolve(store, 0, name);
	FILE *file = fopen(path, "we");

	if (file == NULL)
		return fail("create", path, error);

	bool ok = (fwrite(data->data, 1, data->length, file) == data->length && fflush(file) == 0 &&
			   fsync(fileno(file)) == 0) ||
			  fail("write", path, error);

	return (fclose(file) == 0 || fail("write", path, error)) && ok && sync_parent(path, error);
}

static bool
local_move(HiveStore *store, const char *from, const char *to, bool *moved, Error *error)
{
	const char *old = resolve(store, 0, from);
	char *new = resolve(store, 1, to);

	*moved = renameat2(AT_FDCWD, old, AT_FDCWD, new, RENAME_NOREPLACE) == 0;

	/* NFS lacks that flag, and many FUSE mounts lack links too. */
	if (!*moved && errno == EINVAL)
		*moved = link(old, new) == 0 && unlink(old) == 0;
	if (!*moved && (errno == EPERM || errno == ENOSYS || errno == EOPNOTSUPP))
	{
		if (access(new, F_OK) == 0)
			return true;
		*moved = rename(old, new) == 0;
	}
	if (*moved)
		return sync_parent(new, error);
	return errno == ENOENT || errno == EEXIST || fail("rename", old, error);
}

/* The target's own folder is never made: it may be a mount that is not there. */
static bool
local_make_folder(HiveStore *store, const char *folder, Error *error)
{
	char *path = resolve(store, 0, folder);
	char *end = path + strlen(((Local *) store)->folder);
	bool ok = true;

	while (ok && *end)
	{
		end += 1 + strcspn(end + 1, "/");

		char next = *end;

		*end = '\0';
		ok = mkdir(path, ACCESSPERMS) == 0 ? sync_parent(path, error)
										   : errno == EEXIST || fail("create", path, error);
		*end = next;
	}
	return ok;
}

static int
remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
	(void) facts;
	(void) kind;
	(void) place;
	return remove(path);
}

static bool
local_remove(HiveStore *store, const char *name, Error *error)
{
	char *path = resolve(store, 0, name);

	if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0)
		return sync_parent(path, error);
	return errno == ENOENT || fail("remove", path, error);
}

static bool
local_check(HiveStore *store, Error *error)
{
	const char *path = resolve(store, 0, "");

	return access(path, W_OK | X_OK) == 0 || fail("write to the folder", path, error);
}

HiveStore *
hive_local_open(const void *ctx, const HiveAddress *address)
{
	Local *local = NEW(ctx, Local);

	local->store = (HiveStore){local_list,		  local_read,	local_write, local_move,
							   local_make_folder, local_remove, local_check};
	local->folder = address->folder;
	return &local->store;
}
