#include "source/postgres/server.h"

#include <stdlib.h>

#include "base/clock.h"
#include "model/value/copy_text.h"

#define FAILOVER_SLOTS_SINCE 17
#define RELOAD_POLL_MS 5
#define SLOT_WAIT_MS 5000
#define SLOT_POLL_MS 20

typedef struct Describing
{
	DescriptionVisitor visit;
	void *argument;
} Describing;

Server *
server_open(const void *ctx, const ReadMode *mode, const Config *config, const char *slot,
			Error *error)
{
	Server *server = NEW(ctx, Server);
	Pq *pq = pq_connect(server, config->source_url, "source", false, error);
	const char *place = NULL;

	if (pq == NULL || !(place = pq_locate(server, pq, error)) ||
		!currency_read(pq, &server->source.currency, error) ||
		!pq_run(pq,
				"SET synchronous_commit = local; SET default_transaction_read_only = off;"
				"SELECT s.system_identifier, d.oid, pg_is_in_recovery(), "
				"getdatabaseencoding(), CASE WHEN NOT pg_is_in_recovery() THEN "
				"('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int8 END "
				"FROM pg_control_system() s, pg_database d "
				"WHERE d.datname = current_database()",
				error))
	{
		talloc_free(server);
		return NULL;
	}
	server->source.mode = mode;
	server->source.identity =
		(SourceIdentity){text_copy(server, pq_text(pq, 0, 0)), pq_integer(pq, 0, 1),
						 PQserverVersion(pq->conn) / 10000, pq_integer(pq, 0, 4)};
	server->source.unchecked_text = !text_equal(pq_text(pq, 0, 3), "UTF8");
	server->is_sql_ascii = text_equal(pq_text(pq, 0, 3), "SQL_ASCII");
	server->source.is_standby = pq_flag(pq, 0, 2);
	server->source.place = server->source.is_standby
							   ? place + strcspn(place, " ")
							   : text_slice(server, place, strcspn(place, " "));
	server->config = config;
	server->slot = slot;
	server->pq = pq;
	return server;
}

bool
server_missing_plugin(Server *server, const char **list, Error *error)
{
	/* Only some releases have the setting, and only some roles may read it. */
	if (!pq_query(server->pq, error,
				  "SELECT concat_ws(', ', nullif(setting, ''), $1::text) FROM pg_settings "
				  "WHERE name = 'output_plugin_libraries' "
				  "AND $1 <> ALL (string_to_array(translate(setting, ' \"', ''), ','))",
				  server->plugin))
		return false;
	*list = text_copy(server, pq_text(server->pq, 0, 0));
	return true;
}

bool
server_allow_plugin(Server *server, const char *list, Error *error)
{
	bool ok =
		pq_run(server->pq,
			   text_format(server, "ALTER SYSTEM SET output_plugin_libraries = %s", list), error) &&
		pq_run(server->pq, "SELECT pg_reload_conf()", error);

	while (ok && list)
		ok = clock_sleep(RELOAD_POLL_MS, error) && server_missing_plugin(server, &list, error);
	return ok;
}

static bool
visit_description(void *argument, char *line, size_t length, Error *error)
{
	const Describing *describing = argument;
	void *ctx = memory_context(NULL);
	Value text;
	bool ok = copy_text_parse(line, length, &text, 1, error);

	if (ok)
	{
		const json_t *record =
			document_parse(ctx, text.data, text.length < 0 ? 0 : (size_t) text.length);
		const Description *description = description_load(ctx, record, error);

		ok = description && describing->visit(describing->argument, description, error);
	}
	talloc_free(ctx);
	return ok;
}

bool
server_read_descriptions(Pq *pq, const char *query, DescriptionVisitor visit, void *argument,
						 Error *error)
{
	Describing describing = {visit, argument};
	char *copy = text_format(pq, "COPY (%s) TO STDOUT", query);
	bool ok = pq_copy_out(pq, copy, visit_description, &describing, error);

	talloc_free(copy);
	return ok;
}

bool
server_explain(Error *error)
{
	if (text_equal(error->code, "53400"))
		return error_hint(error, "Raise max_replication_slots at the source: each target takes one "
								 "slot, and briefly another as it starts.");
	if (strstr(error->detail, "enlarge string buffer") || strstr(error->message, "alloc request") ||
		text_equal(error->code, "54000"))
		return error_hint(error,
						  "A row's text must fit in 1 GB, where bytea takes two bytes for "
						  "each. Leave its table out of the rules, or shrink the row and resync.");
	if (strstr(error->message, "unrecognized driftline option"))
		return error_hint(error, "Install this release of driftline's extension at the source.");
	if (text_equal(error->code, "58P01") && strstr(error->message, "wal2json"))
		return error_hint(error,
						  "Install wal2json on the source's machine, or choose another read mode.");
	if (strstr(error->message, "output plugin") || strstr(error->detail, "output_plugin_libraries"))
		return error_hint(
			error,
			"As a superuser, add the read mode's plugin to the list, as in: ALTER SYSTEM SET "
			"output_plugin_libraries = pgoutput, test_decoding, driftline; "
			"SELECT pg_reload_conf();");
	return false;
}

bool
server_take_slot(Pq *pq, const char *command, Error *error)
{
	int64_t deadline = clock_ms() + SLOT_WAIT_MS;

	while (!pq_run(pq, command, error))
	{
		if (!text_equal(error->code, "55006") || clock_ms() > deadline)
			return server_explain(error);
		if (!clock_sleep(SLOT_POLL_MS, error))
			return false;
	}
	return true;
}

char *
server_scratch_slot(const Pq *pq)
{
	return text_format(pq, "driftline_scratch_%" PRId64, pq->backend);
}

bool
server_inspect_slot(Source *source, SlotState *state, Error *error)
{
	Server *server = (Server *) source;
	Pq *pq = server->pq;

	if (!pq_query(pq, error,
				  "SELECT s.slot_name IS NOT NULL, s.wal_status = 'lost' "
				  "OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL, "
				  "s.database IS DISTINCT FROM current_database() OR s.plugin <> $2, "
				  "s.confirmed_flush_lsn, head, head - s.restart_lsn, s.safe_wal_size, "
				  "pg_size_bytes(current_setting('max_slot_wal_keep_size')), s.datoid, "
				  "(extract(epoch FROM clock_timestamp()) * 1000000)::int8, pg_is_in_recovery(), "
				  "current_setting('event_triggers', true) = 'off', pg_backend_pid(), "
				  "(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8, "
				  "pg_is_in_recovery() OR EXISTS (SELECT FROM pg_replication_origin) "
				  "FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() "
				  "ELSE pg_current_wal_lsn() END) AS wal (head) "
				  "LEFT JOIN pg_replication_slots s ON s.slot_name = $1",
				  server->slot, server->plugin))
		return false;
	if (pq_flag(pq, 0, 10) != server->source.is_standby)
		return error_set(error, ERROR_TRANSIENT, "the source has been promoted");
	if (pq_integer(pq, 0, 12) != pq->backend)
		return error_set(error, ERROR_TRANSIENT,
						 "a pooler has moved us to another session at the source");
	*state = (SlotState){
		.exists = pq_flag(pq, 0, 0),
		.lost = pq_flag(pq, 0, 1),
		.foreign = pq_flag(pq, 0, 0) && pq_flag(pq, 0, 2),
		.confirmed = position_parse(pq_text(pq, 0, 3)),
		.head = position_parse(pq_text(pq, 0, 4)),
		.retained = pq_integer(pq, 0, 5),
		.headroom = pq_integer(pq, 0, 6),
		.limit = pq_integer(pq, 0, 7),
		.database = pq_integer(pq, 0, 8),
		.time = pq_integer(pq, 0, 9),
		.started_at = pq_integer(pq, 0, 13),
		.has_foreign_times = pq_flag(pq, 0, 14),
	};
	state->unwatched = state->exists && !state->lost && server->has_triggers && pq_flag(pq, 0, 11);
	state->lost |= state->unwatched;
	server->confirmed = state->confirmed;
	return state->exists || give_up_find_marker(source, state, error);
}

bool
server_require_triggers(Server *server, Error *error)
{
	if (!pq_run(server->pq, "SELECT current_setting('event_triggers', true) = 'off'", error))
		return false;
	return !server->has_triggers || !pq_flag(server->pq, 0, 0) ||
		   error_set(error, ERROR_FAILED, "the source's event_triggers is off") ||
		   error_hint(error, "As a superuser, reset it wherever it is set, as in: "
							 "ALTER SYSTEM RESET event_triggers; SELECT pg_reload_conf();");
}

static bool
has_failover_slots(const Source *source)
{
	return source->identity.major_version >= FAILOVER_SLOTS_SINCE && !source->is_standby;
}

bool
server_create_slot(Source *source, Position *start, Error *error)
{
	Server *server = (Server *) source;

	if (!server_require_triggers(server, error))
		return false;
	server->pq->slow_note = SERVER_SLOT_NOTE;
	if (!pq_query(
			server->pq, error,
			has_failover_slots(source)
				? "SELECT lsn FROM pg_create_logical_replication_slot($1, $2, failover => true)"
				: "SELECT lsn FROM pg_create_logical_replication_slot($1, $2)",
			server->slot, server->plugin))
	{
		server_explain(error);
		return error_wrap(error, "could not create replication slot \"%s\"", server->slot);
	}
	*start = server->confirmed = position_parse(pq_text(server->pq, 0, 0));
	return true;
}

/* A copy is not made to fail over, and only a replication connection can change that. */
bool
server_copy_slot(Source *source, const char *original, Error *error)
{
	Server *server = (Server *) source;
	SCOPED Pq *pq = pq_connect(server, server->config->source_url, "source", true, error);

	if (pq == NULL)
		return false;

	const char *copy = text_format(pq, "SELECT pg_copy_logical_replication_slot('%s', '%s', false)",
								   original, server->slot);
	const char *alter = text_format(pq, "ALTER_REPLICATION_SLOT \"%s\" (FAILOVER)", server->slot);

	return (pq_run(pq, copy, error) && (!has_failover_slots(source) || pq_run(pq, alter, error))) ||
		   server_explain(error) ||
		   error_wrap(error, "could not create replication slot \"%s\"", server->slot);
}

bool
server_drop_slot(Source *source, Error *error)
{
	Server *server = (Server *) source;

	return (pq_query(server->pq, error,
					 "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
					 "WHERE slot_name = $1",
					 server->slot) &&
			give_up_drop_marker(source, error)) ||
		   error_wrap(error, "could not drop replication slot \"%s\"", server->slot);
}

bool
server_advance_slot(Source *source, Position durable, Error *error)
{
	Server *server = (Server *) source;
	int64_t started = clock_ms();

	if (durable <= server->confirmed)
		return true;

	char *command =
		text_format(server, "SELECT pg_replication_slot_advance('%s', '" POSITION_FORMAT "')",
					server->slot, POSITION_PARTS(durable));
	bool ok = server_take_slot(server->pq, command, error);

	talloc_free(command);
	if (!ok)
		return error_wrap(error, "could not advance replication slot \"%s\"", server->slot);
	server->confirmed = durable;
	server->advance_ms = clock_ms() - started;
	return true;
}

/*
 * Creating a slot starts with a record of the running transactions, and needs no privilege that we
 * lack. What follows is a wait for those transactions, which is cut short.
 */
bool
server_log_restart_point(Source *source, Error *error)
{
	Server *server = (Server *) source;

	if (source->is_standby)
		return true;

	char *query = text_format(
		server,
		"SET LOCAL statement_timeout = '20ms'; SELECT pg_drop_replication_slot(slot_name) FROM "
		"pg_create_logical_replication_slot('driftline_restart_' || pg_backend_pid(), '%s', true)",
		server->plugin);
	bool ok = pq_run(server->pq, query, error);

	talloc_free(query);

	/* These are the timeout, and a lack of free slots. */
	return ok || text_equal(error->code, "57014") || text_equal(error->code, "53400");
}

bool
server_find_fork(Source *source, int64_t timeline, Position *fork, Error *error)
{
	*fork = 0;
	if (timeline > source->identity.timeline)
		return true;

	Pq *pq = pq_connect(source, ((Server *) source)->config->source_url, "source", true, error);
	bool ok =
		pq &&
		pq_run(pq, text_format(pq, "TIMELINE_HISTORY %" PRId64, source->identity.timeline), error);

	/* A line for each ancestor: its number, where it was left, and why. */
	for (char *rest = ok ? text_copy(pq, pq_text(pq, 0, 1)) : NULL; rest;)
	{
		char *line = strsep(&rest, "\n");

		if (strtoll(strsep(&line, "\t"), NULL, 10) == timeline)
			*fork = position_parse(strsep(&line, "\t"));
	}
	talloc_free(pq);
	return ok;
}

bool
server_mark(Source *source, Position *position, Error *error)
{
	Server *server = (Server *) source;

	/* The write position can trail an asynchronous commit. A commit of our own flushes it. */
	if (!pq_run(server->pq,
				server->source.is_standby
					? "SELECT pg_last_wal_replay_lsn()"
					: "SELECT pg_logical_emit_message(true, 'driftline.mark', '')",
				error))
		return false;
	*position = position_parse(pq_text(server->pq, 0, 0));
	return true;
}

bool
server_list_unsupported(Source *source, json_t *tables, Error *error)
{
	Pq *pq = ((Server *) source)->pq;

	if (!pq_run(pq,
				"SELECT * FROM (SELECT n.nspname || '.' || c.relname, CASE "
				"WHEN c.relkind = 'm' THEN 'it is a materialized view' "
				"WHEN c.relkind = 'f' THEN 'it is a foreign table' "
				"WHEN c.relpersistence = 'u' THEN 'it is unlogged' "
				"WHEN EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass "
				"AND d.objid = c.oid AND d.deptype = 'e') THEN 'it belongs to an extension' END "
				"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
				"WHERE c.relkind IN ('r', 'p', 'm', 'f') AND n.nspname !~ '^pg_' "
				"AND n.nspname NOT IN ('information_schema', 'driftline')) AS t (name, reason) "
				"WHERE reason IS NOT NULL ORDER BY 1",
				error))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		json_array_append_new(tables,
							  json_pack("{soso}", "table", document_string(pq_text(pq, i, 0)),
										"reason", document_string(pq_text(pq, i, 1))));
	return true;
}
