/* The SQLite driver: state, in the table driftline_state. */
#include "drivers/sqlite/sqlite.h"

/* A transaction that writes has the whole database's lock already, and needs no other. */
static bool
run_state_query(Target *target, StateQuery *query, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED void *ctx = memory_context(sqlite);
	const char *find = "SELECT 1 FROM sqlite_master WHERE name = 'driftline_state'";
	bool ok = true;

	if (query->visit &&
		(sqlite->db == NULL ||
		 !sqlite_next(sqlite, sqlite_prepare(sqlite, ctx, find, NULL, NULL, error), &ok, error)))
		return ok;

	/* To SQLite $1 is a name, and ?1 is the first parameter. */
	const char *sql = sql_expand(ctx, query->sql, "", "?");
	sqlite3_stmt *rows = sqlite_prepare(sqlite, ctx, sql, NULL, NULL, error);

	for (int i = 0; rows && query->values[i]; i++)
		sqlite3_bind_text(rows, i + 1, query->values[i], -1, SQLITE_STATIC);
	while (sqlite_next(sqlite, rows, &ok, error) && query->visit)
		ok = query->visit(query->argument, sqlite_text(rows, 0), sqlite_text(rows, 1), error);
	query->affected = ok ? (size_t) sqlite3_changes(sqlite->db) : 0;
	return ok;
}

const StateTable sqlite_state_table = {
	.name = "driftline_state",
	.key = "key",
	.columns = "pipeline TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL",
	.has_replace = true,
	.run = run_state_query,
};
