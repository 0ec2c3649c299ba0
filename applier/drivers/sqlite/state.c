/* The SQLite driver: state, in the table driftline_state. */
#include "drivers/sqlite/sqlite.h"

/* The query's parameters are the pipeline and the prefix. */
static bool
visit_pairs(Target *target, const char *query, const char *prefix, StateVisitor visit,
			void *argument, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	bool ok = true;

	if (sqlite->db == NULL)
		return true;

	SCOPED void *ctx = memory_context(sqlite);
	sqlite3_stmt *rows =
		sqlite_prepare(sqlite, ctx, "SELECT 1 FROM sqlite_master WHERE name = 'driftline_state'",
					   NULL, NULL, error);

	if (sqlite_next(sqlite, rows, &ok, error))
	{
		rows = sqlite_prepare(sqlite, ctx, query, target->pipeline, prefix, error);
		while (sqlite_next(sqlite, rows, &ok, error))
			ok = visit(argument, sqlite_text(rows, 0), sqlite_text(rows, 1), error);
	}
	return ok;
}

bool
sqlite_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
				  Error *error)
{
	return visit_pairs(target,
					   "SELECT key, value FROM driftline_state "
					   "WHERE pipeline = ?1 AND key >= ?2 AND key < ?2 || '~' ORDER BY key",
					   prefix, visit, argument, error);
}

/* A transaction that writes has the whole database's lock already. */
bool
sqlite_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
					  Error *error)
{
	return visit_pairs(target,
					   "SELECT pipeline, value FROM driftline_state "
					   "WHERE (pipeline < ?1 OR pipeline > ?1) AND key >= ?2 AND key < ?2 || '~'",
					   prefix, visit, argument, error);
}

/* The statement's parameters are the pipeline, the key, and those of the values that are given. */
static bool
change_state(Target *target, const char *sql, const char *key, const char *value, const char *old,
			 Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED void *ctx = memory_context(sqlite);
	sqlite3_stmt *statement = sqlite_prepare(sqlite, ctx, sql, target->pipeline, key, error);
	bool ok = true;

	if (statement && value)
		sqlite3_bind_text(statement, 3, value, -1, SQLITE_STATIC);
	if (statement && old)
		sqlite3_bind_text(statement, 4, old, -1, SQLITE_STATIC);
	sqlite_next(sqlite, statement, &ok, error);
	return ok;
}

bool
sqlite_write_state(Target *target, const char *key, const char *value, Error *error)
{
	return change_state(target,
						value ? "INSERT OR REPLACE INTO driftline_state VALUES (?1, ?2, ?3)"
							  : "DELETE FROM driftline_state WHERE pipeline = ?1 AND key = ?2",
						key, value, NULL, error);
}

bool
sqlite_replace_state(Target *target, const char *key, const char *old, const char *value,
					 bool *found, Error *error)
{
	bool ok = change_state(
		target,
		"UPDATE driftline_state SET value = ?3 WHERE pipeline = ?1 AND key = ?2 AND value = ?4",
		key, value, old, error);

	*found = ok && sqlite3_changes(((Sqlite *) target)->db) > 0;
	return ok;
}
