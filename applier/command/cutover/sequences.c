#include "command/cutover/sequences.h"

#include "base/text.h"

/* Only a query on a sequence itself gives the value of one that has not been called. */
static const char queries_query[] =
	"SELECT 'SELECT json_agg(s) FROM (' || string_agg(format("
	"'SELECT %L AS name, last_value, is_called FROM %1$s', name), ' UNION ALL ') || ') AS s' "
	"FROM (SELECT c.oid::regclass, row_number() OVER () / 200 FROM pg_class c "
	"JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'S' "
	"AND nspname !~ '^(pg_|driftline(_fence)?$)') AS sequences (name, batch) GROUP BY batch";

bool
sequences_copy(Pq *source, Pq *target, Error *error)
{
	SCOPED void *ctx = memory_context(source);
	TextList queries = {0};

	if (!pq_run(source, queries_query, error))
		return false;
	for (int i = 0; i < pq_rows(source); i++)
		text_list_add(ctx, &queries, pq_text(source, i, 0));
	for (int i = 0; i < queries.count; i++)
		if (!pq_run(source, queries.items[i], error) ||
			!pq_query(
				target, error,
				"SELECT count(setval(name::regclass, last_value, is_called)) "
				"FROM json_to_recordset($1) AS s (name text, last_value int8, is_called bool)",
				pq_text(source, 0, 0)))
			return error_wrap(error, "could not set the target's sequences");
	return true;
}
