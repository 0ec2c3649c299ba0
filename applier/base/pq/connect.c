#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pq/parts.h"
#include "base/pq/pq.h"
#include "base/text.h"

#define CONNECT_SECONDS "10"

/* libpq's shortest connect_timeout. A failure that took longer may have been one. */
#define SLOW_FAILURE_MS 2000

#define SQLSTATE_LENGTH 5
#define MAX_PARAMETERS 16

/* Connection parameters. A later one overrides an earlier one. The lists end with NULL. */
typedef struct Parameters
{
	const char *keywords[MAX_PARAMETERS];
	const char *values[MAX_PARAMETERS];
	int count;
} Parameters;

/* Only settings that the server has are set. */
static const char session_settings[] =
	"SELECT pg_catalog.set_config(name, value, false) FROM (VALUES"
	" ('search_path', 'pg_catalog'), ('DateStyle', 'ISO, MDY'), ('TimeZone', 'UTC'),"
	" ('IntervalStyle', 'postgres'), ('bytea_output', 'hex'), ('extra_float_digits', '3'),"
	" ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'),"
	" ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),"
	" ('row_security', 'off'), ('jit', 'off'), ('statement_timeout', '0'), ('lock_timeout', '0'),"
	" ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),"
	" ('transaction_timeout', '0'), ('client_min_messages', 'warning'),"
	" ('tcp_keepalives_idle', '20'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '4')"
	") AS wanted (name, value) WHERE pg_catalog.current_setting(name, true) IS NOT NULL";

/* Ends the backend of a killed applier even while it waits. Some platforms refuse it. */
static const char watch_client[] = "SET client_connection_check_interval = '1s'";

static const char *
option_value(const PQconninfoOption *options, const char *keyword, const char *variable,
			 const char *fallback)
{
	for (; options->keyword; options++)
		if (strcmp(options->keyword, keyword) == 0 && options->val && options->val[0])
			return options->val;

	const char *inherited = getenv(variable);

	return inherited ? inherited : fallback;
}

/*
 * Detects a password with an unescaped "@" or "/". libpq would read part of it as the host, port or
 * database, and print that in errors.
 */
static bool
has_unescaped_password(const char *url)
{
	const char *authority = strstr(url, "://");

	if (authority == NULL || !text_starts_with(url, "postgres"))
		return false;
	authority += 3;

	const char *rest = authority + strcspn(authority, "@/");

	return *rest && memchr(rest + 1, '@', strcspn(rest + 1, "?")) &&
		   memchr(authority, ':', (size_t) (rest - authority));
}

const char *
pq_identify(const void *ctx, const char *url, Error *error)
{
	/* libpq's own message would quote the string, and with it the password. */
	PQconninfoOption *options = has_unescaped_password(url) ? NULL : PQconninfoParse(url, NULL);
	const char *port = options ? option_value(options, "port", "PGPORT", "5432") : "";
	const char *identity = NULL;

	if (options && port[strspn(port, "0123456789,")] == '\0')
	{
		const char *host = option_value(options, "host", "PGHOST", "");
		const char *user = option_value(options, "user", "PGUSER", "");
		const char *service = option_value(options, "service", "PGSERVICE", NULL);

		host = option_value(options, "hostaddr", "PGHOSTADDR", host);
		identity = text_format(ctx, "postgresql://%s:%s/%s%s%s",
							   strcmp(host, "localhost") == 0 ? "127.0.0.1" : host, port,
							   option_value(options, "dbname", "PGDATABASE", user),
							   service ? "?service=" : "", service ? service : "");
	}
	else
	{
		error_format(error, ERROR_USAGE, "malformed PostgreSQL connection string");
		error_hint(error, "Write postgresql://user:password@host:port/database, with any of "
						  "@ / ? %% in the password percent-encoded.");
	}
	PQconninfoFree(options);
	return identity;
}

static void
add_option(Buffer *out, const char *keyword, const char *value)
{
	buffer_format(out, "%s='", keyword);
	for (; *value; value++)
		buffer_format(out, "%s%c", strchr("'\\", *value) ? "\\" : "", *value);
	buffer_add_text(out, "' ");
}

char *
pq_conninfo(const void *ctx, const char *url, const char *database, const char **password)
{
	PQconninfoOption *options = memory_check(PQconninfoParse(url, NULL));
	Buffer out = buffer_make(ctx);

	for (const PQconninfoOption *option = options; option->keyword; option++)
		if (password && text_equal(option->keyword, "password"))
			*password = text_copy(ctx, option->val);
		else if (database && text_equal(option->keyword, "dbname"))
			add_option(&out, option->keyword, database);
		else if (option->val)
			add_option(&out, option->keyword, option->val);
	PQconninfoFree(options);
	return buffer_text(&out);
}

static int
pq_close(Pq *pq)
{
	PQclear(pq->result);
	PQfinish(pq->conn);
	return 0;
}

static void
ignore_notice(void *argument, const char *message)
{
	(void) argument;
	(void) message;
}

static void
set_parameter(Parameters *parameters, const char *keyword, const char *value)
{
	parameters->keywords[parameters->count] = keyword;
	parameters->values[parameters->count++] = value;
}

static bool
asks_for_replication(const char *url)
{
	PQconninfoOption *options = PQconninfoParse(url, NULL);
	bool asks = false;

	for (const PQconninfoOption *option = options; option && option->keyword; option++)
		asks |= text_equal(option->keyword, "replication") && option->val;
	PQconninfoFree(options);
	return asks;
}

static Parameters
parameters_for(const char *url, bool replication)
{
	Parameters parameters = {0};

	set_parameter(&parameters, "fallback_application_name", "driftline");
	set_parameter(&parameters, "connect_timeout", CONNECT_SECONDS);

	/* Keepalives notice a dead link only while nothing awaits an acknowledgement. */
	set_parameter(&parameters, "keepalives_idle", "20");
	set_parameter(&parameters, "keepalives_interval", "5");
	set_parameter(&parameters, "keepalives_count", "4");
	set_parameter(&parameters, "tcp_user_timeout", "40000");
	set_parameter(&parameters, "dbname", url);
	set_parameter(&parameters, "client_encoding", "UTF8");

	/* PgBouncer before 1.23 refuses this parameter, whatever its value. */
	if (replication || asks_for_replication(url))
		set_parameter(&parameters, "replication", replication ? "database" : "false");
	return parameters;
}

static Parameters
parameters_beside(const Pq *pq)
{
	Parameters parameters = parameters_for(pq->url, false);

	set_parameter(&parameters, "host", PQhost(pq->conn));
	set_parameter(&parameters, "hostaddr", PQhostaddr(pq->conn));
	set_parameter(&parameters, "port", PQport(pq->conn));
	set_parameter(&parameters, "connect_timeout", CONNECT_SECONDS);
	set_parameter(&parameters, "target_session_attrs", "any");
	return parameters;
}

/* At the verbosity PQERRORS_SQLSTATE, a server's error is its severity, ":  " and the code. */
static bool
find_sqlstate(const char *message, char *code)
{
	for (const char *at = message; (at = strstr(at, ":  ")); at++)
		if (strspn(at + 3, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SQLSTATE_LENGTH)
			return snprintf(code, SQLSTATE_LENGTH + 1, "%s", at + 3) > 0;
	return false;
}

/*
 * Whether a failure to connect is worth retrying. libpq shows the SQLSTATE of one only if asked
 * beforehand, so this connects once more. If that works, either the trouble is over, or no server
 * yet matches target_session_attrs, as during a switchover.
 */
static bool
may_pass(Parameters parameters)
{
	char code[SQLSTATE_LENGTH + 1];

	set_parameter(&parameters, "target_session_attrs", "any");

	PGconn *conn = memory_check(PQconnectStartParams(parameters.keywords, parameters.values, true));

	PQsetErrorVerbosity(conn, PQERRORS_SQLSTATE);
	PQreset(conn);

	bool connected = PQstatus(conn) == CONNECTION_OK;
	bool refused = !connected && find_sqlstate(PQerrorMessage(conn), code);

	PQfinish(conn);
	if (connected)
		return true;

	/* A database may be closed only briefly. PgBouncer uses one code for every refusal. */
	if (refused)
		return text_equal(code, "55000") || (pq_is_transient(code) && !text_equal(code, "08P01"));

	PGPing ping = PQpingParams(parameters.keywords, parameters.values, true);

	return ping == PQPING_NO_RESPONSE || ping == PQPING_REJECT;
}

static void
connect_error(const Pq *pq, bool transient, Error *error)
{
	const char *cause = PQerrorMessage(pq->conn);

	error_format(error, transient ? ERROR_TRANSIENT : ERROR_FAILED, "%.*s",
				 (int) strcspn(cause, "\n"), cause);
	error_format_outer(error, "could not connect to the %s", pq->side);
	snprintf(error->code, sizeof(error->code), PQ_NOT_CONNECTED);
	if (strstr(cause, "pg_hba.conf"))
		error_hint(error, "Allow this role, database and host in the server's pg_hba.conf.");
}

static Pq *
open_connection(const void *ctx, const char *url, const char *side, Parameters parameters,
				Error *error)
{
	Pq *pq = NEW(ctx, Pq);
	int64_t started = clock_ms();

	pq->side = side;
	pq->url = text_copy(pq, url);
	pq->refusal = ERROR_FAILED;
	pq->conn = memory_check(PQconnectdbParams(parameters.keywords, parameters.values, true));
	talloc_set_destructor(pq, pq_close);
	if (PQstatus(pq->conn) != CONNECTION_OK)
	{
		connect_error(pq, clock_ms() - started >= SLOW_FAILURE_MS || may_pass(parameters), error);
		TALLOC_FREE(pq);
		return NULL;
	}
	PQsetNoticeProcessor(pq->conn, ignore_notice, NULL);
	PQsetnonblocking(pq->conn, true);
	return pq;
}

bool
pq_ping(const Pq *pq)
{
	Parameters parameters = parameters_beside(pq);

	return PQpingParams(parameters.keywords, parameters.values, true) != PQPING_NO_RESPONSE;
}

Pq *
pq_connect_beside(const Pq *pq, Error *error)
{
	return open_connection(NULL, pq->url, pq->side, parameters_beside(pq), error);
}

Pq *
pq_connect_plain(const void *ctx, const char *url, const char *side, Error *error)
{
	return open_connection(ctx, url, side, parameters_for(url, false), error);
}

/*
 * No pooler shares a replication connection, but one may quietly turn it into an ordinary
 * connection.
 */
static bool
set_up_session(Pq *pq, bool replication, Error *error)
{
	static const char identify[] = "SELECT pg_catalog.pg_backend_pid(), " PQ_INSTANCE;

	if (replication ? !pq_run(pq, identify, error) : !pq_require_session(pq, identify, error))
		return false;
	pq->backend = pq_integer(pq, 0, 0);
	pq->instance = text_copy(pq, pq_text(pq, 0, 1));
	pq->is_pooled = pq->backend != PQbackendPID(pq->conn);
	if (replication && pq->is_pooled && !pq_require_replication(pq, error))
		return false;
	return pq_run(pq, session_settings, error) &&
		   (pq_run(pq, watch_client, error) || error->kind == ERROR_FAILED);
}

Pq *
pq_connect(const void *ctx, const char *url, const char *side, bool replication, Error *error)
{
	Pq *pq = open_connection(ctx, url, side, parameters_for(url, replication), error);

	if (pq && !set_up_session(pq, replication, error))
		TALLOC_FREE(pq);
	return pq;
}

const char *
pq_locate(const void *ctx, Pq *pq, Error *error)
{
	if (!pq_run(pq,
				"SELECT oid, has_function_privilege('pg_control_system()', 'EXECUTE') "
				"AND has_function_privilege('pg_control_checkpoint()', 'EXECUTE') "
				"FROM pg_database WHERE datname = current_database()",
				error))
		return NULL;

	int64_t database = pq_integer(pq, 0, 0);
	bool may_read_history = pq_flag(pq, 0, 1);

	if (may_read_history && !pq_run(pq,
									"SELECT system_identifier || '/' || timeline_id "
									"FROM pg_control_system(), pg_control_checkpoint()",
									error))
		return NULL;
	return text_format(ctx, "(%s/%" PRId64 ") (%s/%" PRId64 ")", pq->instance, database,
					   may_read_history ? pq_text(pq, 0, 0) : pq->instance, database);
}

char *
pq_describe(const void *ctx, const Pq *pq)
{
	int version = PQserverVersion(pq->conn);
	const char *protocol = PQsslInUse(pq->conn) ? PQsslAttribute(pq->conn, "protocol") : NULL;

	return text_format(ctx, "connected to PostgreSQL %d.%d as role %s, %s %s", version / 10000,
					   version % 10000, PQuser(pq->conn), protocol ? "over" : "without",
					   protocol ? protocol : "TLS");
}
