/* The folder of a Hive target. Paths are relative to it, and made of plain characters. */
#ifndef DRIVERS_HIVE_STORE_STORE_H
#define DRIVERS_HIVE_STORE_STORE_H

#include "base/document.h"
#include "drivers/hive/address/address.h"

/* What each of these changes is durable once it returns. */
typedef struct HiveStore HiveStore;
struct HiveStore
{
	/* Adds each entry's name and size to the object. A missing folder is empty. */
	bool (*list)(HiveStore *store, const char *folder, json_t *sizes, Error *error);

	/* Appends that part of the file, or less if the file is shorter or missing. */
	bool (*read)(HiveStore *store, const char *path, int64_t offset, size_t length, Buffer *out,
				 Error *error);
	bool (*write)(HiveStore *store, const char *path, const Buffer *data, Error *error);

	/* Atomic. Clears *moved if the old name is missing or the new one is taken. */
	bool (*move)(HiveStore *store, const char *from, const char *to, bool *moved, Error *error);

	/* With its parents, and with its contents. Neither minds if there is nothing to do. */
	bool (*make_folder)(HiveStore *store, const char *folder, Error *error);
	bool (*remove)(HiveStore *store, const char *path, Error *error);

	/* Fails unless the folder itself exists and may be written to. */
	bool (*check)(HiveStore *store, Error *error);
};

HiveStore *hive_local_open(const void *ctx, const HiveAddress *address);
HiveStore *hive_webhdfs_open(const void *ctx, const HiveAddress *address);

#endif
