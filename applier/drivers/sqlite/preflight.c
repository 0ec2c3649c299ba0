/* The SQLite driver: looks at the file, and at a table in it. */
#include <errno.h>
#include <libgen.h>
#include <strings.h>
#include <unistd.h>

#include "drivers/obstacle.h"
#include "drivers/sqlite/sqlite.h"
#include "model/problem.h"

bool
sqlite_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	const char *path = ((Sqlite *) target)->path;
	SCOPED char *copy = text_copy(target, path);
	const char *folder = dirname(copy);

	(void) uses;
	(void) error;

	/* The journal and the claim are files of their own. */
	if (access(text_format(copy, "%s/.", folder), W_OK | X_OK) != 0)
		problem_hint(problem_add(problems, SEVERITY_ERROR, "cannot create files in \"%s\": %s",
								 folder, strerror(errno)),
					 "The folder must exist, and be writable.");
	else if (access(path, W_OK) != 0 && errno != ENOENT)
		problem_hint(problem_add(problems, SEVERITY_ERROR, "cannot write to \"%s\": %s", path,
								 strerror(errno)),
					 "Give the file to the user who runs driftline.");
	return true;
}

/*
 * SQLite goes through all tables to tell the kind of one. We make only ordinary ones, so a list of
 * the others holds until someone else commits.
 */
static bool
list_non_tables(Sqlite *sqlite, const void *ctx, Error *error)
{
	sqlite3_stmt *rows = sqlite_prepare(sqlite, ctx, "PRAGMA data_version", NULL, NULL, error);
	bool ok = true;
	int64_t version = sqlite_next(sqlite, rows, &ok, error) ? sqlite3_column_int64(rows, 0) : 0;

	if (!ok || (version != 0 && version == sqlite->listed_version))
		return ok;
	json_object_clear(sqlite->non_tables);
	rows = sqlite_prepare(sqlite, ctx,
						  "SELECT name, type FROM pragma_table_list WHERE type <> 'table'", NULL,
						  NULL, error);
	while (sqlite_next(sqlite, rows, &ok, error))
		json_object_set_new_nocheck(sqlite->non_tables, sqlite_text(rows, 0),
									json_string(sqlite_text(rows, 1)));
	sqlite->listed_version = ok ? version : 0;
	return ok;
}

static bool
read_kind(Sqlite *sqlite, const void *ctx, TargetTable *table, Error *error)
{
	const char *name;
	json_t *kind;

	if (!list_non_tables(sqlite, ctx, error))
		return false;
	json_object_foreach(sqlite->non_tables, name, kind)
		if (sqlite3_stricmp(name, table->name) == 0)
			table->obstacle = text_equal(json_string_value(kind), "view") ? "it is a view"
																		  : "it is a virtual table";
	table->is_no_table = table->obstacle != NULL;
	return true;
}

/* A column's collation decides which rows match, and that of the primary key which conflict. */
static const char *
collation_obstacle(Sqlite *sqlite, const TargetTable *table, const char *column, const char *of_key)
{
	const char *collation = NULL;

	sqlite3_table_column_metadata(sqlite->db, NULL, table->name, column, NULL, &collation, NULL,
								  NULL, NULL);
	collation = of_key ? of_key : collation;
	if (collation == NULL || strcasecmp(collation, "BINARY") == 0)
		return NULL;
	return text_format(table, "has the collation %s, which takes distinct values for one",
					   collation);
}

/* Triggers and foreign keys are no obstacle, since they are off for this connection. */
static bool
read_table(Sqlite *sqlite, const void *ctx, const TargetTable *name, TargetTable **found,
		   Error *error)
{
	TargetTable *table = table_new(ctx, NULL, name->name);
	SCOPED void *reading = memory_context(sqlite);
	sqlite3_stmt *rows = sqlite_prepare(
		sqlite, reading,
		"SELECT name, type, \"notnull\", dflt_value, pk, hidden, CASE WHEN pk THEN "
		"(SELECT k.coll FROM pragma_index_list(?1) i, pragma_index_xinfo(i.name) k "
		"WHERE i.origin = 'pk' AND k.key AND k.cid = c.cid AND upper(k.coll) <> 'BINARY') END "
		"FROM pragma_table_xinfo(?1) c ORDER BY cid",
		name->name, NULL, error);
	bool ok = read_kind(sqlite, reading, table, error);

	while (!table->is_no_table && sqlite_next(sqlite, rows, &ok, error))
	{
		const char *column = sqlite_text(rows, 0);
		bool is_generated = sqlite3_column_int(rows, 5) != 0;
		const char *merges = collation_obstacle(sqlite, table, column, sqlite_text(rows, 6));
		const TargetColumn *ours = merges ? table_find_name(name, column, true) : NULL;

		/* An upsert would overwrite the other row, so such a key is in the way of every write. */
		table_add(table, &(TargetColumn){
							 .id = table->ncolumns + 1,
							 .name = column,
							 .type = sqlite_text(rows, 1),
							 .not_null = sqlite3_column_int(rows, 2) != 0,
							 .default_sql = is_generated ? "" : sqlite_text(rows, 3),
							 .generated = is_generated,
							 .obstacle = is_generated							? "is generated"
										 : ours && table_in_key(name, ours->id) ? merges
																				: NULL,
							 .key_obstacle = merges,
						 });
		if (sqlite3_column_int(rows, 4))
			*APPEND(table, table->key, table->nkey) = table->ncolumns;
	}
	*found = table->ncolumns > 0 || table->is_no_table ? table : NULL;
	return ok;
}

bool
sqlite_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
			   bool *has_rows, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;

	*found = NULL;
	*has_rows = false;
	if (sqlite->db && !read_table(sqlite, ctx, name, found, error))
		return false;
	if (*found == NULL || (*found)->is_no_table)
		return true;

	SCOPED Sql *sql = sql_new(sqlite, &sqlite_dialect);
	sqlite3_stmt *rows =
		sqlite_prepare(sqlite, sql, sql_format(sql, "SELECT 1 FROM %T", name), NULL, NULL, error);
	bool ok = true;

	*has_rows = sqlite_next(sqlite, rows, &ok, error);
	return ok;
}

bool
sqlite_check_table(Sqlite *sqlite, const TargetTable *table, Error *error)
{
	if (json_object_get(sqlite->checked, table->name))
		return true;

	SCOPED void *ctx = memory_context(sqlite);
	TargetTable *actual;
	bool ok =
		read_table(sqlite, ctx, table, &actual, error) && obstacle_check(table, actual, error);

	if (ok)
		json_object_set_new_nocheck(sqlite->checked, table->name, json_true());
	return ok;
}
