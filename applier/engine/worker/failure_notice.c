#include "engine/worker/failure_notice.h"

#include "base/pq/pq.h"

/* A slot's name needs no quoting, and printable text has no line break to end the comment. */
#define OPENING "SELECT 'failure of %s' -- "

struct Notice
{
	Pq *pq;
};

void
failure_notice_post(const void *ctx, Notice **notice, Scope scope, const char *text)
{
	char *sql = text_format(NULL, OPENING, scope.target->slot);
	Error ignored;

	if (*notice == NULL)
	{
		*notice = NEW(ctx, Notice);
		(*notice)->pq = pq_connect(*notice, scope.config->source_url, "source", false, &ignored);
	}
	if ((*notice)->pq == NULL ||
		!pq_run((*notice)->pq, text_format(sql, "%s%s", sql, text_printable(sql, text)), &ignored))
		TALLOC_FREE(*notice);
	talloc_free(sql);
}

bool
failure_notice_read(const void *ctx, Scope scope, const char **text, Error *error)
{
	Pq *pq = pq_connect(ctx, scope.config->source_url, "source", false, error);
	bool ok = pq && pq_query(pq, error,
							 "SELECT substr(query, length($1) + 1) FROM pg_stat_activity "
							 "WHERE starts_with(query, $1) AND usename = session_user "
							 "AND datname = current_database() ORDER BY query_start DESC",
							 text_format(pq, OPENING, scope.target->slot));

	*text = ok ? text_copy(ctx, pq_text(pq, 0, 0)) : NULL;
	talloc_free(pq);
	return ok;
}
