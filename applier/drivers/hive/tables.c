/* The Hive driver: what the state says of each table. It is the truth, which Hive is told. */
#include <inttypes.h>
#include <strings.h>

#include "drivers/hive/hive.h"

static char *
key_of(const Hive *hive, const char *name)
{
	void *ctx = hive->transaction;

	return text_format(ctx, HIVE_KEYS "table/%s", hive_sql_spell(ctx, name));
}

static HiveTable *
enlist(Hive *hive)
{
	HiveTable *table = NEW(hive->transaction, HiveTable);

	table->next = hive->transaction->tables;
	table->fills = document_object(table);
	table->now.unwritten = buffer_make(table);
	return hive->transaction->tables = table;
}

static HiveTable *
load(Hive *hive, const json_t *saved)
{
	HiveTable *table = enlist(hive);

	table->log = document_text(saved, "log");
	table->shape = table_load(table, json_object_get(saved, "shape"));
	table->nfields = (int) document_integer(saved, "fields");
	json_object_update(table->fills, json_object_get(saved, "fills"));
	table->serial = document_integer(saved, "serial");
	table->now.number = table->first_generation = document_integer(saved, "generation");
	table->now.files = document_integer(saved, "files");
	table->now.bytes = document_integer(saved, "bytes");
	table->now.lines = document_integer(saved, "lines");
	table->now.revisions = document_integer(saved, "revisions");

	bool is_sound = table->log && table->shape && hive_is_plain(table->log, "_");

	for (int i = 0; is_sound && i < table->shape->ncolumns; i++)
		is_sound = table->shape->columns[i].id > 0 && table->shape->columns[i].id <= table->nfields;
	table->is_dropped = !is_sound;
	return is_sound ? table : NULL;
}

void
hive_table_save(Hive *hive, const HiveTable *table)
{
	json_t *saved = document_object(table);

	document_set_text(saved, "log", table->log);
	json_object_set_new(saved, "shape", table_save(table->shape));
	document_set_integer(saved, "fields", table->nfields);
	json_object_set(saved, "fills", table->fills);
	document_set_integer(saved, "serial", table->serial);
	document_set_integer(saved, "generation", table->now.number);
	document_set_integer(saved, "files", table->now.files);
	document_set_integer(saved, "bytes", table->now.bytes);
	document_set_integer(saved, "lines", table->now.lines);
	document_set_integer(saved, "revisions", table->now.revisions);
	hive_state_save(hive->state, key_of(hive, table->shape->name),
					table->is_dropped ? NULL : saved);
}

bool
hive_table_find(Hive *hive, const char *name, HiveTable **found, Error *error)
{
	for (*found = hive->transaction->tables; *found; *found = (*found)->next)
		if (!(*found)->is_dropped && strcasecmp((*found)->shape->name, name) == 0)
			return true;

	const char *key = key_of(hive, name);

	if (!state_cache_get(&hive->state->cache, key))
		return true;
	if (!(*found = load(hive, state_cache_load(hive->transaction, &hive->state->cache, key))))
		return error_set(error, ERROR_FAILED, "driftline's record of table \"%s\" is damaged",
						 name);
	if (strcasecmp((*found)->shape->name, name) == 0)
		return true;
	error_format(error, ERROR_FAILED, "tables \"%s\" and \"%s\" would have one name in Hive",
				 (*found)->shape->name, name);
	return error_hint(error, "Give one of them another with \"target_table\" in its rule.");
}

HiveTable *
hive_table_require(Hive *hive, const char *name, Error *error)
{
	HiveTable *table = NULL;

	if (hive_table_find(hive, name, &table, error) && table == NULL)
		error_format(error, ERROR_REJECTED, "driftline has not created a table \"%s\" here", name);
	return table;
}

HiveTable *
hive_table_new(Hive *hive, const char *name, bool *is_first)
{
	HiveTable *table = enlist(hive);

	table->log = hive_origin_add(table, hive, name, is_first);
	table->shape = table_new(table, NULL, name);
	table->now.number = table->first_generation = 1;
	table->is_changed = true;
	return table;
}

void
hive_table_rename(Hive *hive, HiveTable *table, const char *name)
{
	state_cache_set(&hive->state->cache, key_of(hive, table->shape->name), NULL);
	table->shape->name = text_copy(table->shape, name);
	table->is_changed = true;
}

char *
hive_table_folder(const void *ctx, const HiveTable *table, int64_t generation)
{
	return text_format(ctx, "%s/%" PRId64, table->log, generation);
}

/* By name, since a table that is adopted gets new ids from its new mapping. */
TargetColumn *
hive_table_column(const HiveTable *table, const TargetColumn *column, Error *error)
{
	TargetColumn *found = table_find_name(table->shape, column->name, true);

	if (found == NULL)
		error_format(error, ERROR_REJECTED, "table \"%s\" has no column \"%s\"", table->shape->name,
					 column->name);
	return found;
}
