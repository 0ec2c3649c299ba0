/*
 * The Hive driver: commits. A transaction's files are written where Hive does not look. The state
 * then commits with a list of what is left to do, and whoever has the claim next does that again.
 */
#include "base/clock.h"
#include "base/failpoint.h"
#include "drivers/hive/hive.h"
#include "model/value/moment.h"

#define KEY_TO_DO HIVE_KEYS "to_do"
#define KEY_RETIRED HIVE_KEYS "retired" /* folders, each with the time at which it may go */

/* Under these limits, compaction writes about as much as the commits did, or 1 MB for each. */
#define FEW_FILES 100
#define BYTES_PER_FILE ((int64_t) 1024 * 1024)
#define FEW_REVISIONS 100000

static bool
wants_compaction(const HiveTable *table)
{
	const HiveGeneration *now = &table->now;

	return table->is_changed && !table->is_dropped &&
		   (now->files >= FEW_FILES + now->bytes / BYTES_PER_FILE ||
			(now->revisions >= FEW_REVISIONS && now->revisions >= now->lines / 2));
}

/* A query that has begun may still be reading the folder. */
static void
retire(Hive *hive, const HiveTable *table, json_t *retired)
{
	const char *start = text_format(table, "%s/", table->log);
	const char *folder;
	json_t *time;

	document_set_integer(
		retired,
		table->is_dropped ? table->log : hive_table_folder(table, table, table->first_generation),
		table->is_dropped ? 0 : clock_now() + hive->address->grace * SECOND);
	json_object_foreach(retired, folder, time)
		if ((table->is_purged || table->is_dropped) && text_starts_with(folder, start))
			json_integer_set(time, 0);
}

static void
note_changes(Hive *hive, HiveTable *table, json_t *to_do, json_t *retired)
{
	const char *folder = hive_table_folder(table, table, table->now.number);
	bool has_moved = table->now.number != table->first_generation;

	if (has_moved || table->is_dropped)
		retire(hive, table, retired);
	if (table->is_dropped)
		return;
	if (has_moved)
		document_append(to_do, "locate", json_string(table->shape->name));
	for (int i = 0; i < table->now.npending; i++)
	{
		const HiveFile *file = &table->now.pending[i];

		document_append(to_do, "move",
						json_pack("{ssssss}", "from",
								  hive_files_pending(table, hive, table, file->name), "folder",
								  folder, "name", file->name));
		table->now.files++;
		table->now.bytes += file->bytes;
	}
	hive_table_save(hive, table);
}

bool
hive_commit_tables(Hive *hive, Error *error)
{
	HiveTransaction *transaction = hive->transaction;
	json_t *to_do = document_object(transaction);
	json_t *retired = document_object(transaction);
	const char *folder;
	json_t *time;
	void *next;

	for (HiveTable *table = transaction->tables; table; table = table->next)
		if (wants_compaction(table) && !hive_rewrite(hive, table, NULL, table->shape, error))
			return false;
	if (!hive_files_flush(hive, error))
		return false;
	json_object_update(retired, state_cache_load(transaction, &hive->state->cache, KEY_RETIRED));
	for (HiveTable *table = transaction->tables; table; table = table->next)
		if (table->is_changed)
			note_changes(hive, table, to_do, retired);
	json_object_foreach_safe(retired, next, folder, time)
		if (json_integer_value(time) <= clock_now())
		{
			document_append(to_do, "remove", json_string(folder));
			json_object_del(retired, folder);
		}
	hive_state_save(hive->state, KEY_RETIRED, retired);
	hive_state_save(hive->state, KEY_TO_DO, to_do);
	if (!hive_state_commit(hive->state, error))
		return false;
	if (json_object_size(to_do) > 0)
		failpoint("files-committed");
	return hive_publish(hive, error);
}

static bool
move_file(Hive *hive, const void *ctx, const json_t *move, Error *error)
{
	HiveStore *store = hive->store;
	const char *from = document_text(move, "from");
	const char *folder = document_text(move, "folder");
	const char *path = text_format(ctx, "%s/%s", folder, document_text(move, "name"));
	Buffer start = buffer_make(ctx);
	bool moved;

	if (!store->make_folder(store, folder, error) || !store->move(store, from, path, &moved, error))
		return false;

	if (moved || !store->read(store, from, 0, 1, &start, error))
		return moved;

	/* It has been moved before, or else been lost, which hive_files_check will find. */
	if (start.length == 0)
		return true;

	/* On some mounts a move is two calls, and a kill can leave both names. */
	return store->remove(store, path, error) && store->move(store, from, path, &moved, error) &&
		   (moved || error_set(error, ERROR_FAILED, "could not move a file to \"%s\"", path));
}

static bool
locate(Hive *hive, const void *ctx, const json_t *to_do, Error *error)
{
	Sql *sql = sql_new(ctx, &hive_dialect);

	DOCUMENT_EACH(name, to_do, "locate")
	{
		const HiveTable *table = hive_table_require(hive, json_string_value(name), error);

		if (!table || !hive->store->make_folder(
						  hive->store, hive_table_folder(ctx, table, table->now.number), error))
			return false;
		hive_sql_create_log(sql, hive, table);
		hive_sql_locate_log(sql, hive, table);
	}
	return sql->count == 0 || hive_sql_run(hive, sql, NULL, NULL, error);
}

static bool
publish(Hive *hive, Error *error)
{
	SCOPED void *ctx = memory_context(hive);
	const json_t *to_do = state_cache_load(ctx, &hive->state->cache, KEY_TO_DO);

	DOCUMENT_EACH(move, to_do, "move")
		if (!move_file(hive, ctx, move, error))
			return false;
	if (!locate(hive, ctx, to_do, error))
		return false;
	DOCUMENT_EACH(folder, to_do, "remove")
		if (!hive->store->remove(hive->store, json_string_value(folder), error))
			return false;
	return true;
}

bool
hive_publish(Hive *hive, Error *error)
{
	if (publish(hive, error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;

	/* The transaction has committed, so it is too late to pause before it. */
	error->kind = ERROR_FAILED;
	error_format_outer(error, "could not point Hive at a table's new files");
	return error_hint(error, "Let the user alter the external table, and run driftline again.");
}

bool
hive_remove_retired(Hive *hive, Error *error)
{
	json_t *retired = state_cache_load(hive->transaction, &hive->state->cache, KEY_RETIRED);
	const char *folder;
	json_t *time;

	json_object_foreach(retired, folder, time)
		if (!hive->store->remove(hive->store, folder, error))
			return false;
	return true;
}
