/*
 * The Hive driver: what ties the folder to the database. Hive takes a folder that it cannot find
 * for an empty one, so with a wrong location the views would have no rows, and nothing would fail.
 */
#include <inttypes.h>

#include "drivers/hive/hive.h"

#define KEY_ORIGIN HIVE_KEYS "origin"

static json_t *
load(const void *ctx, const Hive *hive)
{
	return state_cache_load(ctx, &hive->state->cache, KEY_ORIGIN);
}

bool
hive_origin_check(Hive *hive, Error *error)
{
	if (!hive->store->check(hive->store, error))
		return error->kind == ERROR_FAILED && !error->hint[0] &&
			   error_hint(error,
						  "Create the folder, and let driftline write to it and Hive read it.");
	if (!hive_state_refresh(hive->state, error))
		return false;

	const json_t *origin = load(hive->transaction, hive);

	if (document_integer(origin, "tables") == 0 ||
		(document_is(origin, "database", hive->address->database) &&
		 document_is(origin, "location", hive->address->location)))
		return true;
	error_format(error, ERROR_FAILED, "the target's files belong to database \"%s\", at \"%s\"",
				 document_text(origin, "database"), document_text(origin, "location"));
	return error_hint(error, "Put those back in the URL, or give the target a new name.");
}

/* Whether another pipeline in the folder has its views in the same database. */
bool
hive_origin_is_shared(const void *ctx, const Hive *hive, const HiveState *other)
{
	return document_is(state_cache_load(ctx, &other->cache, KEY_ORIGIN), "database",
					   hive->address->database);
}

void
hive_origin_start(Hive *hive, const char *writer)
{
	json_t *origin = document_object(hive->transaction);

	document_set_text(origin, "mark", text_format(hive->transaction, "_log_%.6s_", writer));
	if (!state_cache_get(&hive->state->cache, KEY_ORIGIN))
		hive_state_save(hive->state, KEY_ORIGIN, origin);
}

char *
hive_origin_mark(const void *ctx, const Hive *hive)
{
	return text_copy(ctx, document_text(load(ctx, hive), "mark"));
}

/* A step that is run again comes to the same name. */
char *
hive_origin_add(const void *ctx, Hive *hive, const char *name, bool *is_first)
{
	json_t *origin = load(ctx, hive);
	int64_t number = document_integer(origin, "tables") + 1;

	*is_first = number == 1;
	document_set_integer(origin, "tables", number);
	document_set_text(origin, "database", hive->address->database);
	document_set_text(origin, "location", hive->address->location);
	hive_state_save(hive->state, KEY_ORIGIN, origin);
	return text_format(ctx, "%.80s%s%" PRId64, hive_sql_spell(ctx, name),
					   document_text(origin, "mark"), number);
}

static bool
note_probe(void *is_seen, char *text, Error *error)
{
	(void) error;
	*(bool *) is_seen |= strstr(text, "driftline-probe") != NULL;
	return true;
}

bool
hive_origin_probe(Hive *hive, Sql *sql, const HiveTable *table, Error *error)
{
	HiveStore *store = hive->store;
	const char *path =
		text_format(sql, "%s/probe", hive_table_folder(sql, table, table->now.number));
	Buffer line = buffer_make(sql);
	bool is_seen = false;

	hive_line_print(&line, &(HiveLine){0, HIVE_DELETE, value_of_text("driftline-probe")});
	sql_finish(sql, "SELECT line_row FROM %s LIMIT 1", hive_sql_name(sql, hive, table->log));
	if (!store->write(store, path, &line, error) ||
		!hive_sql_run(hive, sql, note_probe, &is_seen, error) || !store->remove(store, path, error))
		return false;
	sql->count = 0;
	if (is_seen)
		return true;
	error_format(error, ERROR_REJECTED, "Hive does not find driftline's files at \"%s\"",
				 hive->address->location);
	return error_hint(error,
					  "Set \"location\" in the URL to the folder as Hive's servers name it.");
}
