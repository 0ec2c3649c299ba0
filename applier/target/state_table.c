#include "target/state_table.h"

#include "target/sql.h"

char *
state_table_creation(const void *ctx, const StateTable *table)
{
	return text_format(ctx, "CREATE TABLE IF NOT EXISTS %s (%s, PRIMARY KEY (pipeline, %s))",
					   table->name, table->columns, table->key);
}

/* In the pattern, $1 is always the pipeline. */
static bool
run(Target *target, const char *pattern, StateQuery *query, Error *error)
{
	const StateTable *table = target->driver->state_table;
	SCOPED char *sql = sql_expand(target, pattern, "table", table->name, "key", table->key);

	query->sql = sql;
	return table->run(target, query, error);
}

bool
state_table_read(Target *target, const char *prefix, StateVisitor visit, void *argument,
				 Error *error)
{
	SCOPED char *end = text_format(target, "%s~", prefix);

	return run(target,
			   "SELECT $key, value FROM $table "
			   "WHERE pipeline = $1 AND $key >= $2 AND $key < $3 ORDER BY $key",
			   &(StateQuery){.values = {target->pipeline, prefix, end}, visit, argument}, error);
}

/* With <> in place of the two ranges, SQLite would not use the index. */
bool
state_table_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
						   Error *error)
{
	SCOPED char *end = text_format(target, "%s~", prefix);
	StateQuery query = {
		.values = {target->pipeline, prefix, end}, visit, argument, .needs_lock = true};

	return run(target,
			   "SELECT pipeline, value FROM $table "
			   "WHERE (pipeline < $1 OR pipeline > $1) AND $key >= $2 AND $key < $3",
			   &query, error);
}

bool
state_table_write(Target *target, const char *key, const char *value, Error *error)
{
	const char *put = target->driver->state_table->has_replace
						  ? "REPLACE INTO $table VALUES ($1, $2, $3)"
						  : "INSERT INTO $table VALUES ($1, $2, $3) "
							"ON CONFLICT (pipeline, $key) DO UPDATE SET value = excluded.value";

	return run(target, value ? put : "DELETE FROM $table WHERE pipeline = $1 AND $key = $2",
			   &(StateQuery){.values = {target->pipeline, key, value}}, error);
}

bool
state_table_replace(Target *target, const char *key, const char *old, const char *value,
					bool *found, Error *error)
{
	StateQuery query = {.values = {target->pipeline, key, old, value}, .must_find = true};
	bool ok =
		run(target, "UPDATE $table SET value = $4 WHERE pipeline = $1 AND $key = $2 AND value = $3",
			&query, error);

	*found = ok && query.affected > 0;
	return ok;
}
