/* The PostgreSQL driver: connection, claim, transactions and state. */
#include "drivers/postgres/postgres.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/format/digest.h"
#include "drivers/drivers.h"
#include "drivers/postgres/layout.h"
#include "drivers/postgres/made.h"
#include "drivers/postgres/stage.h"
#include "drivers/postgres/statements.h"
#include "drivers/postgres/views.h"
#include "target/state_table.h"

static const Capabilities capabilities = {
	.name = "PostgreSQL",
	.defers_commits = true,
	.pipelines_commits = true,
	.has_indexes = true,
	.updates_rows = true,
	.builds_online = true,
	.has_schemas = true,
	.name_bytes = 63,
	.native_types = true,
	.types = {[SEMANTIC_TEXT] = "text"},
	.parse_type = type_parse,
};

static bool
find_state(Postgres *postgres, Error *error)
{
	if (postgres->has_state)
		return true;
	if (!pq_run(postgres->pq,
				"SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
				"WHERE n.nspname = 'driftline' AND c.relname = 'state'",
				error))
		return false;
	postgres->has_state = pq_rows(postgres->pq) > 0;
	return true;
}

static bool
send_state_hastily(Postgres *postgres, StateQuery *query, int count, const Buffer *values,
				   Error *error)
{
	SCOPED char *checked = query->must_find
							   ? text_format(postgres, "WITH written AS (%s" STATEMENT_MUST_FIND,
											 query->sql, (size_t) 1)
							   : NULL;

	query->affected = 1;
	return postgres_send_lone(postgres, checked ? checked : query->sql, count, values, -1, error);
}

static bool
run_state_query(Target *target, StateQuery *query, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Pq *pq = postgres->pq;
	Buffer values[STATE_QUERY_VALUES];
	int count = 0;

	if (query->visit && !find_state(postgres, error))
		return false;
	if (query->visit && !postgres->has_state)
		return true;
	if (query->needs_lock && !pq_run(pq,
									 "SELECT pg_advisory_xact_lock(hashtext('driftline.state'), 1) "
									 "WHERE NOT current_setting('transaction_read_only')::bool",
									 error))
		return false;
	for (; query->values[count]; count++)
		values[count] = postgres_text_value(query->values[count]);

	if (target->is_hasty && !query->visit)
		return send_state_hastily(postgres, query, count, values, error);
	if (!(query->visit ? pq_send(pq, query->sql, count, values, -1, error)
					   : postgres_send_lone(postgres, query->sql, count, values, -1, error)) ||
		!pq_settle(pq, error))
		return !query->visit && postgres_explain(postgres, error);
	query->affected = pq_affected(pq);
	for (int i = 0; query->visit && i < pq_rows(pq); i++)
		if (!query->visit(query->argument, pq_text(pq, i, 0), pq_text(pq, i, 1), error))
			return false;
	return true;
}

static const StateTable state_table = {
	.name = "driftline.state",
	.key = "key",
	.columns = "pipeline text COLLATE \"C\", key text COLLATE \"C\", value text NOT NULL",
	.run = run_state_query,
};

/* For a statement that costs the server next to nothing. A busy server may delay one of them. */
static bool
run_timed(Postgres *postgres, const char *sql, Error *error)
{
	int64_t started = clock_now();
	bool ok = pq_run(postgres->pq, sql, error);
	int64_t took = clock_now() - started;

	postgres->round_trip_us = MIN(postgres->round_trip_us, (size_t) MAX(took, 0));
	return ok;
}

static bool
set_up_session(Postgres *postgres, Error *error)
{
	Pq *pq = postgres->pq;

	/* A position is confirmed to the source on the strength of a commit here. */
	if (!pq_run(pq,
				"SELECT quote_ident(current_user), CASE current_setting('synchronous_commit') "
				"WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END",
				error))
		return false;
	postgres->role = text_copy(postgres, pq_text(pq, 0, 0));
	postgres->round_trip_us = SIZE_MAX;

	/* A pooler may hand over a session that has our prepared statements' names. */
	return (run_timed(postgres, "SET session_replication_role = replica", error) ||
			text_equal(error->code, "42501")) &&
		   currency_read(pq, &postgres->target.currency, error) &&
		   run_timed(postgres, "DEALLOCATE ALL", error);
}

static int
postgres_close(Postgres *postgres)
{
	layout_forget(postgres);
	return 0;
}

static Target *
postgres_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	Postgres *postgres = NEW(ctx, Postgres);
	const char *hex = text_slice(postgres, digest_of(pipeline, strlen(pipeline)).hex, 15);

	postgres->target = (Target){&postgres_driver, pipeline};
	postgres->claim_key = text_format(postgres, "%lld", strtoll(hex, NULL, 16));
	talloc_set_destructor(postgres, postgres_close);
	postgres->watched = document_object(postgres);
	postgres->synced_types = document_array(postgres);
	postgres->pq = pq_connect(postgres, url, "target", false, error);
	if (postgres->pq == NULL || !set_up_session(postgres, error))
	{
		talloc_free(postgres);
		return NULL;
	}
	postgres->pq->refusal = ERROR_REJECTED;
	return &postgres->target;
}

static const char *
postgres_locate(Target *target, const void *ctx, Error *error)
{
	return pq_locate(ctx, ((Postgres *) target)->pq, error);
}

static bool
postgres_claim(Target *target, bool *claimed, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Pq *pq = postgres->pq;

	if (!pq_query(pq, error,
				  "SELECT CASE WHEN pg_try_advisory_xact_lock($1::int8 + 1) "
				  "THEN pg_try_advisory_lock($1) END, pg_is_in_recovery()",
				  postgres->claim_key))
		return false;

	/* Its state may be behind, and would then be taken for that of a restored backup. */
	if (target->is_applier && pq_flag(pq, 0, 1))
		return error_set(error, ERROR_TRANSIENT, "the target is a standby") ||
			   error_hint(error, "Put the primary in the target's URL.");
	*claimed = pq_flag(pq, 0, 0);
	if (!*claimed || !find_state(postgres, error))
		return !*claimed;
	if (postgres->has_state)
		return true;

	/* The lock is against another pipeline that is doing the same. */
	if (pq_run(pq, "BEGIN; SELECT pg_advisory_xact_lock(hashtext('driftline.state'), 0)", error) &&
		postgres_ensure_schema(postgres, "driftline", error) &&
		pq_run(pq, state_table_creation(postgres, &state_table), error) &&
		pq_run(pq, "COMMIT", error))
		return true;
	if (text_equal(error->code, "42501"))
		error_format_part(
			error->hint, sizeof(error->hint),
			"At the target, run: GRANT CREATE ON DATABASE \"%s\" TO %s; or: CREATE SCHEMA "
			"driftline AUTHORIZATION %s;",
			PQdb(pq->conn), postgres->role, postgres->role);
	return error_wrap(error, "could not create driftline's state at the target");
}

/* The others hold the next key. That the holder still answers shows that it had the claim then. */
static bool
postgres_share_claim(Target *holder, Target *other, Error *error)
{
	const Postgres *postgres = (Postgres *) other;

	return pq_query(postgres->pq, error, "SELECT pg_advisory_lock_shared($1::int8 + 1)",
					postgres->claim_key) &&
		   pq_run(((Postgres *) holder)->pq, "SELECT", error);
}

static bool
postgres_activity(Target *target, const void *ctx, Activity *activity, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Pq *pq = postgres->pq;

	if (!pq_query(
			pq, error,
			"SELECT (SELECT format('a lock%s, held by process %s', ' on ' || t::regclass, "
			"array_to_string(CASE WHEN w.granted THEN ARRAY(SELECT DISTINCT pid FROM pg_locks "
			"WHERE (database, relation) = (d.oid, t)) ELSE pg_blocking_pids(w.pid) END, ', ')) "
			"FROM pg_locks w, coalesce(w.relation, CASE WHEN w.granted THEN w.objid END) AS t "
			"WHERE w.pid = l.pid AND (NOT w.granted OR w.objsubid = 2 "
			"AND w.classid = " POSTGRES_WAIT_KEY "::oid) LIMIT 1) "
			"FROM pg_locks l JOIN pg_database d ON d.oid = l.database "
			"WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 "
			"AND d.datname = current_database() "
			"AND l.classid::int8 << 32 | l.objid::int8 IN ($1::int8, $1::int8 + 1) ORDER BY 1",
			postgres->claim_key))
		return false;
	*activity = (Activity){pq_rows(pq) > 0, text_copy(ctx, pq_text(pq, 0, 0))};
	return true;
}

/* What the role may not drop, or could not make again, was made for it and stays. */
static bool
postgres_leave(Target *target, Error *error)
{
	Postgres *postgres = (Postgres *) target;

	return find_state(postgres, error) &&
		   (!postgres->has_state ||
			pq_run(
				postgres->pq,
				"DO $$ BEGIN "
				"IF EXISTS (SELECT FROM driftline.state) THEN RETURN; END IF; "
				"LOCK TABLE driftline.state; "
				"IF EXISTS (SELECT FROM driftline.state) THEN RETURN; END IF; "
				"DROP TABLE driftline.state; "
				"BEGIN IF has_database_privilege(current_database(), 'CREATE') THEN "
				"DROP SCHEMA driftline; END IF; "
				"EXCEPTION WHEN insufficient_privilege OR dependent_objects_still_exist THEN END; "
				"EXCEPTION WHEN insufficient_privilege THEN END $$",
				error));
}

/* A copy worker is not told when the mirror gives a table code, and so asks each time. */
static bool
prepare_sandbox(Postgres *postgres, Error *error)
{
	Target *target = &postgres->target;

	if (target->is_altered || target->catalog == NULL)
		layout_forget(postgres);
	if (postgres->has_gates && !target->is_altered)
		return true;
	target->is_altered = false;
	return postgres->has_gates = layout_prepare_guards(postgres, error);
}

static bool
postgres_begin(Target *target, bool read_only, Error *error)
{
	static const char *const reading[] = {"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL};
	static const char *const writing[] = {"BEGIN ISOLATION LEVEL READ COMMITTED", NULL};
	static const char *const deferring[] = {"BEGIN ISOLATION LEVEL READ COMMITTED",
											"SET LOCAL synchronous_commit = off", NULL};
	Postgres *postgres = (Postgres *) target;

	json_array_clear(postgres->synced_types);
	json_object_clear(postgres->watched);
	TALLOC_FREE(postgres->relinks);
	TALLOC_FREE(postgres->last_written);
	TALLOC_FREE(postgres->views);
	TALLOC_FREE(postgres->staged);
	if (target->schema == SCHEMA_FULL && !prepare_sandbox(postgres, error))
		return false;
	postgres->pq->preamble = read_only ? reading : target->may_defer ? deferring : writing;
	return pq_settle(postgres->pq, error);
}

static bool
postgres_commit(Target *target, Error *error)
{
	Postgres *postgres = (Postgres *) target;

	return stage_finish(postgres, error) && postgres_relink(postgres, error) &&
		   views_restore(postgres, true, error) && layout_confirm(postgres, "COMMIT", error);
}

/* A new enum label cannot be used until it is committed. It does no harm ahead of its rows. */
static bool
commit_labels(Postgres *postgres, Error *error)
{
	const json_t *lists = document_own(postgres, json_copy(postgres->synced_types));

	postgres->needs_labels_first = false;
	if (!postgres_begin(&postgres->target, false, error))
		return false;
	for (size_t i = 0; i < json_array_size(lists); i++)
		if (!postgres_sync_types(postgres, json_array_get(lists, i), error))
			return false;
	return postgres_commit(&postgres->target, error);
}

/* What is still on its way is about to be undone, so a rejection of it is of no interest. */
static bool
abandon_writes(Postgres *postgres, Error *error)
{
	layout_forget(postgres);
	if (!pq_settle(postgres->pq, error) && error->kind != ERROR_REJECTED)
		return false;
	postgres->pq->missed = false;
	return true;
}

static bool
postgres_rollback(Target *target, Error *error)
{
	Postgres *postgres = (Postgres *) target;

	return abandon_writes(postgres, error) && pq_run(postgres->pq, "ROLLBACK", error) &&
		   (!postgres->needs_labels_first || commit_labels(postgres, error));
}

static bool
postgres_savepoint(Target *target, Savepoint action, Error *error)
{
	Postgres *postgres = (Postgres *) target;

	if (action == SAVEPOINT_UNDO && postgres->needs_labels_first)
		return error_set(error, ERROR_REJECTED, "a new enum label has to be committed first");
	return (action != SAVEPOINT_UNDO || abandon_writes(postgres, error)) &&
		   pq_run(postgres->pq, sql_savepoint(action), error);
}

static bool
postgres_clear_way(Target *target, const Error *cause, const TargetTable *table, bool *is_clear,
				   Error *error)
{
	Postgres *postgres = (Postgres *) target;

	if (text_equal(cause->code, SQLSTATE_LOCK_TIMEOUT))
		return *is_clear = postgres_await_readers(postgres, error);
	return target->schema == SCHEMA_TABLES || !cause->code[0] ||
		   made_clear_row(postgres, cause, table, is_clear, error);
}

const Driver postgres_driver = {
	.schemes = (const char *const[]){"postgresql", "postgres", NULL},
	.capabilities = &capabilities,
	.identify = pq_identify,
	.locate = postgres_locate,
	.open = postgres_open,
	.claim = postgres_claim,
	.share_claim = postgres_share_claim,
	.activity = postgres_activity,
	.preflight = postgres_preflight,
	.leave = postgres_leave,
	.begin = postgres_begin,
	.commit = postgres_commit,
	.rollback = postgres_rollback,
	.savepoint = postgres_savepoint,
	STATE_IN_TABLE(&state_table),
	.inspect = postgres_inspect,
	.render = postgres_render,
	.run = postgres_run,
	.clear_way = postgres_clear_way,
	.adopt_types = postgres_adopt_types,
	.list_views = postgres_list_views,
	.keep_indexes = postgres_keep_indexes,
	.analyze = postgres_analyze,
	.stage = postgres_stage,
	.write = postgres_write,
	.await = postgres_await,
	.scan = postgres_scan,
	.look_up = postgres_look_up,
	.scan_keys = postgres_scan_keys,
};
