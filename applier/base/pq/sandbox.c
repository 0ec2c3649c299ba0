#include "base/pq/sandbox.h"

#include "base/text.h"

/* A predicate has to be immutable, and only a volatile function may write. */
static const char create_functions[] =
	"CREATE TEMPORARY TABLE driftline_answer AS SELECT NULL::text[] AS answer; "
	"GRANT SELECT, UPDATE ON pg_temp.driftline_answer TO PUBLIC; "
	"CREATE FUNCTION pg_temp.driftline_execute() RETURNS bool LANGUAGE plpgsql AS $$ "
	"DECLARE statement text := current_setting('driftline.statement', true); a text; b text; c text; "
	"BEGIN IF statement <> '' THEN "
	"IF current_setting('driftline.asks')::bool THEN EXECUTE statement INTO a, b, c; "
	"ELSE EXECUTE statement; END IF; "
	"UPDATE pg_temp.driftline_answer SET answer = ARRAY[a, b, c]; END IF; RETURN false; END $$; "
	"CREATE FUNCTION pg_temp.driftline_enter(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$ "
	"BEGIN RETURN pg_temp.driftline_execute(); END $$; "
	"GRANT EXECUTE ON FUNCTION pg_temp.driftline_execute, pg_temp.driftline_enter TO PUBLIC";

static const char gate_query[] =
	"SELECT gate, to_regclass('pg_temp.driftline_answer') IS NULL, CASE WHEN to_regclass(gate) IS NULL THEN "
	"format('CREATE TABLE %1$s AS SELECT 1 AS n; ALTER TABLE %1$s ALTER n SET STATISTICS 0; "
	"CREATE INDEX ON %1$s (n) WHERE pg_temp.driftline_enter(n); ALTER TABLE %1$s OWNER TO %2$I', "
	"gate, $1::text) END FROM concat('pg_temp.driftline_gate_', quote_ident($1)::regrole::oid) AS gate";

/* Returns the gate's name. */
static char *
open_gate(Pq *pq, const char *role, Error *error)
{
	if (!pq_query(pq, error, gate_query, role))
		return NULL;

	char *gate = text_copy(pq, pq_text(pq, 0, 0));
	const char *create_gate = text_copy(gate, pq_text(pq, 0, 2));

	if ((!pq_flag(pq, 0, 1) || pq_run(pq, create_functions, error)) &&
		(!create_gate || pq_run(pq, create_gate, error)))
		return gate;
	talloc_free(gate);
	return NULL;
}

bool
sandbox_prepare(Pq *pq, const char *role, Error *error)
{
	SCOPED char *gate = open_gate(pq, role, error);

	return gate != NULL;
}

static bool
enter(Pq *pq, const char *role, const char *sql, bool asks, Error *error)
{
	SCOPED char *gate = open_gate(pq, role, error);

	if (gate == NULL ||
		!pq_query(pq, error,
				  "UPDATE pg_temp.driftline_answer SET answer = NULL RETURNING "
				  "set_config('driftline.statement', $1, true) IS NULL, "
				  "set_config('driftline.asks', $2, true)",
				  sql, asks ? "on" : "off") ||
		!pq_run(pq,
				text_format(gate,
							"ANALYZE %s; SET LOCAL driftline.statement = ''; "
							"SELECT answer[1], answer[2], answer[3] FROM pg_temp.driftline_answer "
							"WHERE answer IS NOT NULL",
							gate),
				error))
		return false;

	/* ANALYZE only warns of a table that it may not analyze. */
	return pq_rows(pq) > 0 || error_set(error, pq->refusal, "could not act as role \"%s\"", role) ||
		   error_hint(error, "At the %s, make driftline's role a member of it.", pq->side);
}

bool
sandbox_run(Pq *pq, const char *role, const char *sql, Error *error)
{
	return role ? enter(pq, role, sql, false, error) : pq_run(pq, sql, error);
}

bool
sandbox_ask(Pq *pq, const char *role, const char *sql, Error *error)
{
	return role ? enter(pq, role, sql, true, error) : pq_run(pq, sql, error);
}
