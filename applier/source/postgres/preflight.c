/* What a source with replication slots needs of its server and its role. Nothing here writes. */
#include "model/problem.h"
#include "source/postgres/server.h"

#define OLDEST_VERSION 14
#define STANDBY_DECODES_SINCE 16
#define TAKEN_BY_VERIFY 2

static bool
preflight_plugin(Server *server, json_t *problems, Error *error)
{
	const char *list;

	if (!server_missing_plugin(server, &list, error))
		return false;
	if (list)
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "the source's output_plugin_libraries does not list \"%s\"",
								 server->plugin),
					 "As a superuser, run: ALTER SYSTEM SET output_plugin_libraries = %s; "
					 "SELECT pg_reload_conf();",
					 list);
	return true;
}

static bool
preflight_pooler(const Server *server, json_t *problems, Error *error)
{
	Pq *pq = pq_connect(NULL, server->config->source_url, "source", true, error);
	bool connected = pq != NULL;

	talloc_free(pq);
	if (connected || error->kind != ERROR_FAILED)
		return connected;
	error_format_outer(error,
					   "could not make a replication connection through the source's pooler");
	error_format_part(error->hint, sizeof(error->hint),
					  "Connect to the server itself, or through PgBouncer 1.23 or later in session "
					  "mode. Read mode poll needs no replication connection.");
	problem_add_error(problems, SEVERITY_ERROR, error);
	return true;
}

bool
server_preflight_needs(Server *server, json_t *problems, Error *error)
{
	Pq *pq = server->pq;
	int oldest = server->source.is_standby ? STANDBY_DECODES_SINCE : OLDEST_VERSION;

	if (server->source.identity.major_version < oldest)
		problem_hint(
			problem_add(problems, SEVERITY_ERROR, "%s must be PostgreSQL %d or later",
						server->source.is_standby ? "a source that is a standby" : "the source",
						oldest),
			"Upgrade it%s.", server->source.is_standby ? ", or read from the primary" : "");
	if (!pq_run(
			pq,
			"SELECT current_setting('wal_level'), rolsuper OR rolreplication OR EXISTS ("
			"SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')), "
			"quote_ident(rolname) FROM pg_roles WHERE rolname = session_user",
			error))
		return false;
	if (!text_equal(pq_text(pq, 0, 0), "logical"))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "the source's wal_level is \"%s\", not \"logical\"",
								 pq_text(pq, 0, 0)),
					 "As a superuser, run: ALTER SYSTEM SET wal_level = logical; "
					 "and then restart the server.");
	if (!pq_flag(pq, 0, 1))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "role %s lacks the REPLICATION privilege at the source",
								 pq_text(pq, 0, 2)),
					 "As a superuser, run: ALTER ROLE %s REPLICATION;", pq_text(pq, 0, 2));
	return (!pq->is_pooled || preflight_pooler(server, problems, error)) &&
		   preflight_plugin(server, problems, error);
}

bool
server_check(Source *source, Error *error)
{
	json_t *problems = json_array();
	bool ok = server_preflight_needs((Server *) source, problems, error) &&
			  problem_require_none(problems, error);

	json_decref(problems);
	return ok;
}

/* Each target keeps one and, while it copies, takes another. With fewer, copies take turns. */
static void
preflight_room(json_t *problems, const char *setting, int64_t limit, int64_t others, int ntargets)
{
	int64_t ample = others + 2 * (int64_t) ntargets;

	if (limit < ample)
		problem_hint(
			problem_add(problems, limit <= others + ntargets ? SEVERITY_ERROR : SEVERITY_WARNING,
						"the source's %s is %" PRId64 ", of which others use %" PRId64
						", and each target takes one, and two while it copies",
						setting, limit, others),
			"As a superuser, run: ALTER SYSTEM SET %s = %" PRId64 "; and then restart the server.",
			setting, ample + TAKEN_BY_VERIFY);
}

static bool
preflight_slots(Server *server, const void *ctx, json_t *problems, Error *error)
{
	const Config *config = server->config;
	Pq *pq = server->pq;
	TextList slots = {0};

	for (int i = 0; i < config->ntargets; i++)
		text_list_add(ctx, &slots, config->targets[i].slot);

	const char *ours = text_format(ctx, "{%s}", text_list_join(ctx, &slots, ","));

	if (!pq_query(
			pq, error,
			"WITH slot AS (SELECT active_pid, slot_name = ANY ($1) "
			"OR slot_name ~ '^driftline_scratch_|^given_up_driftline_' AS ours FROM pg_replication_slots) "
			"SELECT current_setting('max_replication_slots'), "
			"(SELECT count(*) FROM slot WHERE NOT ours), current_setting('max_wal_senders'), "
			"(SELECT count(*) FROM pg_stat_replication "
			"WHERE NOT EXISTS (SELECT FROM slot WHERE ours AND active_pid = pid)), "
			"current_setting('max_slot_wal_keep_size') = '-1'",
			ours))
		return false;
	preflight_room(problems, "max_replication_slots", pq_integer(pq, 0, 0), pq_integer(pq, 0, 1),
				   config->ntargets);
	preflight_room(problems, "max_wal_senders", pq_integer(pq, 0, 2), pq_integer(pq, 0, 3),
				   config->ntargets);
	if (pq_flag(pq, 0, 4))
		problem_hint(
			problem_add(problems, SEVERITY_WARNING,
						"the source's max_slot_wal_keep_size is unlimited, so WAL can fill its "
						"disk while %s",
						config->max_retained_wal < 0 ? "a target is paused, unreachable or stopped"
													 : "\"driftline run\" is stopped"),
			"Choose a size that the disk can spare, and as a superuser run: ALTER SYSTEM SET "
			"max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf();");
	return give_up_list_strays(&server->source, problems, error);
}

static bool
preflight_prepared(Pq *pq, json_t *problems, Error *error)
{
	if (!pq_run(pq,
				"SELECT quote_literal(gid), database FROM pg_prepared_xacts "
				"WHERE prepared < now() - interval '1 minute' ORDER BY prepared",
				error))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "no slot can be made and no table copied until prepared "
								 "transaction %s ends",
								 pq_text(pq, i, 0)),
					 "In database \"%s\", run COMMIT PREPARED or ROLLBACK PREPARED on it.",
					 pq_text(pq, i, 1));
	return true;
}

/* Only some releases have the setting, and few roles may read it. */
static bool
is_plugin_list_hidden(Pq *pq)
{
	Error error;

	return !pq_run(pq, "SELECT current_setting('output_plugin_libraries', true)", &error);
}

/* The plugin is loaded before a new slot waits for open transactions, so a timeout is a success. */
static bool
try_plugin(const Server *server, Pq *pq, Error *error)
{
	const char *slot = server_scratch_slot(pq);

	return (pq_run(pq, "SET lock_timeout = 100", error) &&
			pq_run(pq,
				   text_format(pq,
							   "SELECT pg_drop_replication_slot(slot_name) "
							   "FROM pg_create_logical_replication_slot('%s', '%s', true)",
							   slot, server->plugin),
				   error)) ||
		   text_equal(error->code, "55P03") || server_explain(error);
}

/* A proxy, say, lets the one kind of connection through and not the other. */
static void
preflight_replication(const Server *server, const void *ctx, json_t *problems)
{
	bool is_hidden = is_plugin_list_hidden(server->pq);
	Error error;

	if (problem_count(problems, SEVERITY_ERROR) == 0)
	{
		Pq *pq =
			pq_connect(ctx, server->config->source_url, "source for replication", true, &error);

		if (pq == NULL ||
			((is_hidden || server->may_lack_plugin) && !try_plugin(server, pq, &error)))
			problem_add_error(problems, SEVERITY_ERROR, &error);
	}
	else if (is_hidden)
		problem_hint(
			problem_add(problems, SEVERITY_WARNING,
						"the source's output_plugin_libraries must list \"%s\", which this "
						"role cannot find out until the errors are cured",
						server->plugin),
			"If it does not, as a superuser add it to what is there, as in: ALTER SYSTEM SET "
			"output_plugin_libraries = pgoutput, test_decoding, %s; SELECT pg_reload_conf();",
			server->plugin);
}

bool
server_preflight(Server *server, json_t *problems, Error *error)
{
	void *ctx = memory_context(server);

	problem_add(problems, SEVERITY_NOTE, "%s", pq_describe(ctx, server->pq));

	bool ok = server_preflight_needs(server, problems, error) &&
			  preflight_slots(server, ctx, problems, error) &&
			  preflight_prepared(server->pq, problems, error);

	if (ok && !server_require_triggers(server, error))
		problem_add_error(problems, SEVERITY_ERROR, error);
	if (ok)
		preflight_replication(server, ctx, problems);
	talloc_free(ctx);
	return ok;
}

bool
server_preflight_table(Source *source, const Description *table, const char **identity_cure,
					   json_t *problems, Error *error)
{
	Pq *pq = ((Server *) source)->pq;

	if (!pq_query(
			pq, error,
			"SELECT quote_ident(current_user), CASE WHEN NOT has_table_privilege(c.oid, 'SELECT') "
			"THEN (SELECT string_agg(DISTINCT relowner::regrole::text, ', ') FROM pg_class "
			"WHERE relnamespace = c.relnamespace AND relkind IN ('r', 'p')) END, "
			"c.relnamespace::regnamespace, "
			"has_schema_privilege(c.relnamespace, 'USAGE'), "
			"has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid), "
			"(SELECT string_agg(format('ALTER TABLE %s REPLICA IDENTITY FULL;', "
			"leaf.oid::regclass), ' ' ORDER BY leaf.oid) FROM " SERVER_KEYLESS_LEAVES
			") FROM pg_class c WHERE c.oid = $1",
			text_of_number(table->oid).text))
		return false;
	*identity_cure = text_copy(table, pq_text(pq, 0, 6));
	if (pq_rows(pq) == 0)
		return true;

	const char *role = pq_text(pq, 0, 0);
	const char *schema = pq_text(pq, 0, 2);

	if (!pq_flag(pq, 0, 3))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "role %s lacks the USAGE privilege on schema \"%s\" at the source",
								 role, table->schema),
					 "At the source, run: GRANT USAGE ON SCHEMA %s TO %s;", schema, role);
	if (!pq_flag(pq, 0, 4))
	{
		json_t *problem =
			problem_add(problems, SEVERITY_ERROR,
						"role %s lacks the SELECT privilege on table \"%s\" at the source", role,
						table->qualified);

		problem_hint(
			problem,
			"At the source, run: GRANT SELECT ON ALL TABLES IN SCHEMA %s TO %s; "
			"ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %s GRANT SELECT ON TABLES TO %s; "
			"That covers later tables too. If the role must not read the whole schema, "
			"grant SELECT on each replicated table instead.",
			schema, role, pq_text(pq, 0, 1), schema, role);
	}
	if (pq_flag(pq, 0, 5))
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "row-level security keeps role %s from copying table \"%s\"", role,
								 table->qualified),
					 "At the source, as a superuser, run: ALTER ROLE %s BYPASSRLS;", role);
	return true;
}

bool
server_sketch(Source *source, DescriptionVisitor visit, void *argument, Error *error)
{
	return server_read_descriptions(
		((Server *) source)->pq,
		"SELECT json_build_object('oid', c.oid::int8, 'schema', n.nspname, 'table', c.relname, "
		"'description', json_build_object("
		"'key', (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'), "
		"'columns', (SELECT coalesce(json_agg(json_build_object('attnum', attnum, 'name', attname, "
		"'type', format_type(atttypid, atttypmod), 'type_oid', atttypid::int8, "
		"'typmod', atttypmod, 'not_null', attnotnull) ORDER BY attnum), '[]') "
		"FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped))) "
		"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE " SERVER_IS_TABLE
		" ORDER BY c.oid",
		visit, argument, error);
}
