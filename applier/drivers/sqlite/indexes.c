/* The SQLite driver: secondary indexes, and statistics. */
#include "drivers/sqlite/sqlite.h"
#include "target/search_index.h"

static bool
list(Target *target, const TargetTable *table, json_t *indexes, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED void *ctx = memory_context(sqlite);
	sqlite3_stmt *rows = sqlite_prepare(
		sqlite, ctx,
		"SELECT i.name, c.name FROM pragma_index_list(?) i, pragma_index_info(i.name) c",
		table->name, NULL, error);
	bool ok = rows != NULL;

	while (sqlite_next(sqlite, rows, &ok, error))
		document_append(indexes, sqlite_text(rows, 0), document_string(sqlite_text(rows, 1)));
	return ok;
}

static bool
create(Target *target, const Index *index, const char *name, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &sqlite_dialect);
	const TargetTable *table = index->keyed;

	sql_add(sql, "CREATE INDEX %N ON %T (", name, table);
	for (int i = 0; i < table->nkey; i++)
		sql_add(sql, "%s%N%s", i ? ", " : "", table_find(table, table->key[i])->name,
				index->descends[i] ? " DESC" : "");
	return sqlite_exec((Sqlite *) target, sql_finish(sql, ")")->sql, error);
}

static bool
drop(Target *target, const TargetTable *table, const char *name, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &sqlite_dialect);

	(void) table;
	return sqlite_exec((Sqlite *) target, sql_format(sql, "DROP INDEX %N", name), error);
}

static bool
exceeds(Target *target, const TargetTable *table, int rows, bool *does, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED Sql *sql = sql_new(sqlite, &sqlite_dialect);
	sqlite3_stmt *found = sqlite_prepare(
		sqlite, sql, sql_format(sql, "SELECT 1 FROM %T LIMIT 1 OFFSET %d", table, rows), NULL, NULL,
		error);
	bool ok = found != NULL;

	*does = sqlite_next(sqlite, found, &ok, error);
	sqlite3_reset(found);
	return ok;
}

static const IndexStatements statements = {list, create, drop, exceeds, .carries_marked = true};

bool
sqlite_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	return indexes_keep(target, &statements, set, error);
}

bool
sqlite_prepare_search(Sqlite *sqlite, const TargetTable *table, Error *error)
{
	return search_index_require(&sqlite->target, &statements, table, error);
}

bool
sqlite_clear_way(Target *target, const Error *cause, const TargetTable *at_fault, bool *is_clear,
				 Error *error)
{
	(void) at_fault;
	return search_index_supply(target, &statements, cause, is_clear, error);
}

/* Any other index goes through a rebuild, but the search index would cause one. */
bool
sqlite_make_way(Sqlite *sqlite, const Step *step, Error *error)
{
	return indexes_make_way(&sqlite->target, &statements, step, error);
}

/* The limit makes it sample each index, and not read it all. */
bool
sqlite_analyze(Target *target, const TargetTable *table, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &sqlite_dialect);

	return target->driver->begin(target, false, error) &&
		   indexes_conclude(
			   target,
			   sqlite_exec((Sqlite *) target,
						   sql_format(sql, "PRAGMA analysis_limit = 1000; ANALYZE main.%T", table),
						   error),
			   error);
}
