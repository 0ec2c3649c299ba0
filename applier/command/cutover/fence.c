#include "command/cutover/fence.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "mirror/inventory.h"

#define STATE "'" MIRROR_FENCE ".state'"

/* A transaction that gets past the fence holds this lock until it ends. */
#define PASS_KEY "hashtext('" MIRROR_FENCE "')"

/* One that is still open after this long is ended. */
#define GRACE_MS 500
#define TERMINATE_MS 5000
#define LOOK_MS 2

/* The application waits behind a trigger's lock for no more than PQ_BRIEF_LOCKS at a time. */
#define LOCK_PATIENCE_MS 60000
#define LOCK_RETRY_MS 300

#define FUNCTION(name, type, result)                                                         \
	"CREATE FUNCTION " MIRROR_FENCE "." name "() RETURNS " type " LANGUAGE plpgsql "         \
	"SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$ BEGIN "                    \
	"PERFORM pg_advisory_xact_lock_shared(" PASS_KEY ", 0); "                                \
	"IF pg_sequence_last_value(" STATE ") > 0 THEN RAISE read_only_sql_transaction USING "   \
	"MESSAGE = 'this database takes no more writes, since the application is being moved', " \
	"HINT = 'Connect to the new database.'; END IF; RETURN " result "; END $$; "

/* clang-format off */
static const char create_fence[] =
	"CREATE SCHEMA " MIRROR_FENCE "; CREATE SEQUENCE " MIRROR_FENCE ".state MINVALUE 0; "
	FUNCTION("on_write", "trigger", "NULL")
	FUNCTION("on_command", "event_trigger", "")
	"CREATE EVENT TRIGGER " MIRROR_FENCE "_start ON ddl_command_start "
	"EXECUTE FUNCTION " MIRROR_FENCE ".on_command(); "
	"CREATE EVENT TRIGGER " MIRROR_FENCE "_end ON ddl_command_end "
	"EXECUTE FUNCTION " MIRROR_FENCE ".on_command()";
/* clang-format on */

static const char unfenced_query[] =
	"SELECT c.oid::regclass, format('CREATE OR REPLACE TRIGGER " MIRROR_FENCE
	" BEFORE INSERT OR UPDATE OR DELETE "
	"OR TRUNCATE ON %s EXECUTE FUNCTION " MIRROR_FENCE ".on_write()', c.oid::regclass) "
	"FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') "
	"AND nspname !~ '^(pg_|information_schema$|driftline$)' AND NOT EXISTS (SELECT FROM pg_trigger "
	"WHERE tgrelid = c.oid AND tgname = '" MIRROR_FENCE "' AND tgenabled = 'O')";

static const char fenced_query[] =
	"SELECT tgrelid::regclass, format('DROP TRIGGER IF EXISTS %I ON %s', tgname, tgrelid::regclass) "
	"FROM pg_trigger WHERE tgname = '" MIRROR_FENCE "'";

/* DDL that is older than the event triggers has a transaction ID, and so has a prepared
 * transaction. */
static const char writers_query[] =
	"SELECT coalesce(array_agg(virtualtransaction), '{}') FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid) "
	"WHERE l.pid IS DISTINCT FROM pg_backend_pid() AND CASE locktype "
	"WHEN 'advisory' THEN classid = " PASS_KEY "::oid "
	"AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
	"WHEN 'transactionid' THEN granted AND a.datname = current_database() AND backend_type <> 'autovacuum worker' END";

Pq *
fence_connect(const void *ctx, const char *url, const char *side, Error *error)
{
	Pq *pq = pq_connect(ctx, url, side, false, error);

	if (pq &&
		!pq_run(
			pq,
			"SET session_replication_role = replica; SET default_transaction_read_only = off; "
			"SET default_transaction_isolation = 'read committed'; SET synchronous_commit = local",
			error))
	{
		if (text_equal(error->code, "42501"))
			error_format_part(error->hint, sizeof(error->hint),
							  "A cut-over takes a superuser at the %s. Put one in its URL.", side);
		TALLOC_FREE(pq);
	}
	return pq;
}

static bool
run_for_table(Pq *pq, const char *table, const char *statement, Error *error)
{
	SCOPED char *brief =
		text_format(pq, PQ_BRIEF_LOCKS "; SET LOCAL synchronous_commit = off; %s", statement);

	for (int64_t end = clock_ms() + LOCK_PATIENCE_MS; !pq_run(pq, brief, error);)
	{
		/* It has been dropped or renamed since. */
		if (text_equal(error->code, "42P01"))
			return true;
		if (!text_equal(error->code, SQLSTATE_LOCK_TIMEOUT))
			return false;
		if (clock_ms() > end)
			return error_set(error, ERROR_FAILED, "a long transaction at the %s has table %s",
							 pq->side, table) ||
				   error_hint(error, "Try again when it has ended.");
		if (!clock_sleep(LOCK_RETRY_MS, error))
			return false;
	}
	return true;
}

/* The query gives a table and a statement. Sets *count to how many there were. */
static bool
run_for_tables(Pq *pq, const char *query, int *count, Error *error)
{
	SCOPED void *ctx = memory_context(pq);
	TextList tables = {0};
	TextList statements = {0};

	if (!pq_run(pq, query, error))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
	{
		text_list_add(ctx, &tables, pq_text(pq, i, 0));
		text_list_add(ctx, &statements, pq_text(pq, i, 1));
	}
	for (*count = 0; *count < tables.count; ++*count)
		if (!run_for_table(pq, tables.items[*count], statements.items[*count], error))
			return false;
	return true;
}

bool
fence_install(Pq *pq, Error *error)
{
	int count;

	return (pq_run(pq, "SELECT to_regclass(" STATE ")", error) &&
			(pq_text(pq, 0, 0) || pq_run(pq, create_fence, error)) &&
			run_for_tables(pq, unfenced_query, &count, error)) ||
		   error_wrap(error, "could not prepare the %s for stopping its writes", pq->side);
}

bool
fence_read(Pq *pq, FenceState *state, Error *error)
{
	if (!pq_run(pq, "SELECT pg_sequence_last_value(to_regclass(" STATE "))", error))
		return false;
	*state = (FenceState) pq_integer(pq, 0, 0);
	return true;
}

bool
fence_set(Pq *pq, FenceState state, Error *error)
{
	return pq_query(pq, error, "SELECT setval(to_regclass(" STATE "), $1)",
					text_of_number(state).text);
}

static bool
await_writers(Pq *pq, Error *error)
{
	int64_t started = clock_ms();
	bool has_terminated = false;

	if (!pq_run(pq, writers_query, error))
		return false;

	SCOPED char *writers = text_copy(pq, pq_text(pq, 0, 0));

	while (pq_query(pq, error, "SELECT FROM pg_locks WHERE virtualtransaction = ANY ($1) LIMIT 1",
					writers))
	{
		if (pq_rows(pq) == 0)
			return true;
		if (clock_ms() - started > TERMINATE_MS)
			return error_set(error, ERROR_FAILED,
							 "a transaction at the source has written, and cannot be ended") ||
				   error_hint(error,
							  "Commit or roll back those in pg_prepared_xacts, and try again.");
		if (clock_ms() - started > GRACE_MS && !has_terminated)
		{
			has_terminated = true;
			if (!pq_query(
					pq, error,
					"SELECT pg_terminate_backend(pid) FROM (SELECT DISTINCT pid FROM pg_locks "
					"WHERE virtualtransaction = ANY ($1) AND pid IS NOT NULL) AS writers",
					writers))
				return false;
			log_warning("ended %d session%s at the source that had uncommitted writes", pq_rows(pq),
						pq_rows(pq) == 1 ? "" : "s");
		}
		if (!clock_sleep(LOOK_MS, error))
			return false;
	}
	return false;
}

/* A table may have been created, and written to, since the triggers were. */
bool
fence_raise(Pq *pq, Error *error)
{
	int count = 1;
	bool ok = fence_set(pq, FENCE_UP, error);

	while (ok && count > 0)
		ok = await_writers(pq, error) && run_for_tables(pq, unfenced_query, &count, error);
	return ok;
}

bool
fence_remove(Pq *pq, Error *error)
{
	int count;

	return fence_set(pq, FENCE_DOWN, error) &&
		   ((run_for_tables(pq, fenced_query, &count, error) &&
			 pq_run(pq, "DROP SCHEMA IF EXISTS " MIRROR_FENCE " CASCADE", error)) ||
			error_wrap(error, "the %s takes writes, but still has triggers of the cut-over's",
					   pq->side));
}
