/*
 * Publishes a copy's progress as the text of a statement. pg_stat_activity shows the last statement
 * of an idle connection, so "status" can read it there.
 */
#include "source/postgres/server.h"

/* A slot's name has no character that needs quoting. */
#define OPENING "SELECT 'copying for %s'"

bool
progress_post(Source *source, const CopyProgress *progress, Error *error)
{
	Server *server = (Server *) source;
	char *sql = text_format(server,
							OPENING ", %" PRIu32 " AS relid, %" PRId64 " AS rows, %" PRId64
									" AS estimate, %d AS number, %d AS total",
							server->slot, progress->oid, progress->rows, progress->estimate,
							progress->number, progress->total);
	bool ok = pq_run(server->pq, sql, error);

	talloc_free(sql);
	return ok;
}

bool
progress_read(Source *source, CopyProgress *progress, Error *error)
{
	Server *server = (Server *) source;
	Pq *pq = server->pq;
	char *opening = text_format(server, OPENING, server->slot);
	bool ok = pq_query(pq, error,
					   "SELECT n[1], n[2], n[3], n[4], n[5] FROM pg_stat_activity, "
					   "regexp_match(query, repeat(', (\\d+) AS \\w+', 5)) AS n "
					   "WHERE starts_with(query, $1) AND usename = session_user "
					   "AND datname = current_database() ORDER BY query_start DESC",
					   opening);

	talloc_free(opening);
	if (ok)
		*progress = (CopyProgress){(uint32_t) pq_integer(pq, 0, 0), pq_integer(pq, 0, 1),
								   pq_integer(pq, 0, 2), (int) pq_integer(pq, 0, 3),
								   (int) pq_integer(pq, 0, 4)};
	return ok;
}
