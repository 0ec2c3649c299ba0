/* The MySQL family's driver: connections whose waits can be stopped, and their errors. */
#include <errmsg.h>
#include <fcntl.h>
#include <mysqld_error.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "base/format/url.h"
#include "base/os/tcp.h"
#include "drivers/mysql/mysql.h"

#define DEFAULT_PORT 3306
#define CONNECT_SECONDS 10

/* The longest row or other packet that is read. No server can be set to take a longer one. */
#define REPLY_BYTES (1024UL * 1024 * 1024)

/* A request that fails with one of these errors may succeed when it is tried again. */
static const unsigned transient_errors[] = {
	ER_DISK_FULL,
	ER_ERROR_ON_WRITE,
	ER_CON_COUNT_ERROR,
	ER_SERVER_SHUTDOWN,
	ER_RECORD_FILE_FULL,
	ER_NET_READ_ERROR,
	ER_NET_READ_INTERRUPTED,
	ER_NET_ERROR_ON_WRITE,
	ER_NET_WRITE_INTERRUPTED,
	ER_ERROR_DURING_COMMIT,
	ER_TOO_MANY_USER_CONNECTIONS,
	ER_LOCK_WAIT_TIMEOUT,
	ER_LOCK_DEADLOCK,
	ER_OPTION_PREVENTS_STATEMENT,
	ER_QUERY_INTERRUPTED,
	ER_TABLE_DEF_CHANGED,
	ER_OUTOFMEMORY,
	ER_OUT_OF_RESOURCES,
	ER_CANT_CREATE_THREAD,
	ER_USER_LIMIT_REACHED,
	ER_MAX_PREPARED_STMT_COUNT_REACHED,
	/* The server is read-only for now, or is a node of Galera that has left its cluster. */
	ER_OPEN_AS_READONLY,
	ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION,
	ER_READ_ONLY_MODE,
	ER_UNKNOWN_COM_ERROR,
	/* A statement has run out of time, on MariaDB and on MySQL. */
	1969,
	3024,
	CR_CONNECTION_ERROR,
	CR_CONN_HOST_ERROR,
	CR_UNKNOWN_HOST,
	CR_SERVER_GONE_ERROR,
	CR_SERVER_LOST,
	CR_SERVER_LOST_EXTENDED,
	/* Killed, on MariaDB; idle too long, on MySQL. */
	1927,
	4031,
	/* TiDB: write conflicts, a concurrent schema change, a shortage, and a transaction too old. */
	8002,
	8005,
	8022,
	8027,
	8028,
	8176,
	8229,
	8252,
	/* Its storage is busy or away. */
	9001,
	9002,
	9003,
	9004,
	9005,
	9006,
	9007,
	9008,
	9010,
	/* SequoiaDB: timeouts, the network, no primary node, a lock. */
	40013,
	40015,
	40016,
	40079,
	40104,
	40134,
	40190,
	40250,
};

static const char *const parameters[] = {"ssl-mode", "ssl-ca", "ssl-cert",
										 "ssl-key",	 "socket", NULL};

typedef enum TlsMode
{
	TLS_PREFERRED,
	TLS_DISABLED,
	TLS_REQUIRED,
	TLS_VERIFY_IDENTITY,
} TlsMode;

static bool
read_tls_mode(const Url *url, TlsMode *mode, Error *error)
{
	static const char *const names[] = {"preferred", "disabled", "required", "verify_identity"};
	const char *name = url_parameter(url, "ssl-mode");

	*mode = url_parameter(url, "ssl-ca") ? TLS_VERIFY_IDENTITY : TLS_PREFERRED;
	for (size_t i = 0; name && i < LENGTH_OF(names); i++)
		if (strcasecmp(name, names[i]) == 0)
		{
			*mode = (TlsMode) i;
			return true;
		}
	if (name == NULL)
		return true;
	error_format(error, ERROR_USAGE, "unknown ssl-mode \"%s\"", name);
	return error_hint(error, "Choose disabled, preferred, required or verify_identity.");
}

static Url *
read_url(const void *ctx, const char *text, TlsMode *mode, Error *error)
{
	Url *url = url_parse(ctx, text, error);

	if (url == NULL || !url_check_parameters(url, parameters, error) ||
		!read_tls_mode(url, mode, error))
		return NULL;
	if (url->path && !strchr(url->hosts, ','))
		return url;
	error_format(error, ERROR_USAGE, "the URL must name one server and a database");
	error_format_part(error->hint, sizeof(error->hint),
					  "Write %s://user:password@host:port/database.", url->scheme);
	return NULL;
}

static const char *
host_of(const Url *url)
{
	if (url_parameter(url, "socket"))
		return "localhost";
	return url->host && !text_equal(url->host, "localhost") ? url->host : "127.0.0.1";
}

const char *
mydb_identify(const void *ctx, const char *text, Error *error)
{
	TlsMode mode;
	const Url *url = read_url(ctx, text, &mode, error);

	if (url && url_parameter(url, "socket"))
		return text_format(ctx, "mysql://%s/%s", url_parameter(url, "socket"), url->path);
	return url ? text_format(ctx, "mysql://%s:%d/%s", host_of(url),
							 url->port ? url->port : DEFAULT_PORT, url->path)
			   : NULL;
}

static bool
mydb_fail(Mydb *mydb, Error *error)
{
	return mydb_classify(mydb, mysql_errno(mydb->link), mysql_sqlstate(mydb->link),
						 mysql_error(mydb->link), error);
}

/* These errors quote a value, and yet some servers give them the SQLSTATE of a warning, or none. */
static bool
is_data_exception(unsigned number)
{
	return number == WARN_DATA_TRUNCATED || number == ER_TRUNCATED_WRONG_VALUE ||
		   number == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || number == ER_WRONG_VALUE_FOR_TYPE ||
		   number == ER_INVALID_CHARACTER_STRING || number == ER_WRONG_VALUE;
}

/* The numbers are TiDB's, for its limits on a transaction and on a session's memory. */
bool
mydb_is_too_large(const Mydb *mydb)
{
	return mydb->last_error == ER_TRANS_CACHE_FULL || mydb->last_error == 8004 ||
		   mydb->last_error == 8175 || mydb->last_error == 9500;
}

bool
mydb_classify(Mydb *mydb, unsigned number, const char *sqlstate, const char *message, Error *error)
{
	ErrorKind kind =
		number >= CR_MIN_ERROR && number <= CR_MAX_ERROR ? ERROR_FAILED : ERROR_REJECTED;

	for (size_t i = 0; i < LENGTH_OF(transient_errors); i++)
		kind = number == transient_errors[i] ? ERROR_TRANSIENT : kind;

	/* A connection that is cut is reported as a failure of TLS, where that is in use. */
	if (number == CR_SSL_CONNECTION_ERROR && mydb->packet_bytes > 0)
		kind = ERROR_TRANSIENT;
	error_format(error, kind, "%s", message);
	snprintf(error->code, sizeof(error->code), "%s",
			 is_data_exception(number) ? MYDB_DATA_EXCEPTION : sqlstate);
	mydb->last_error = number;
	if (mydb_is_too_large(mydb))
		return error_hint(error, "No row is at fault. Raise that limit at the target, and resume.");
	if (number == ER_TABLEACCESS_DENIED_ERROR || number == ER_DBACCESS_DENIED_ERROR)
		return error_hint(
			error,
			"At the target, grant user \"%s\" that privilege. It needs SELECT, INSERT, UPDATE, DELETE, "
			"CREATE, ALTER, INDEX and DROP on the database.",
			mydb->user);
	return false;
}

static void
start_library(void)
{
	mysql_library_init(0, NULL, NULL);
}

static bool
try_connect(Mydb *mydb, const Url *url, TlsMode mode)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const unsigned seconds = CONNECT_SECONDS;
	const unsigned local_infile = 0;
	const unsigned long reply_bytes = REPLY_BYTES;
	const my_bool yes = true;

	pthread_once(&once, start_library);
	if (mydb->link)
		mysql_close(mydb->link);
	mydb->link = memory_check(mysql_init(NULL));
	mysql_options(mydb->link, MYSQL_OPT_NONBLOCK, NULL);
	mysql_options(mydb->link, MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
	mysql_options(mydb->link, MYSQL_OPT_LOCAL_INFILE, &local_infile);
	mysql_options(mydb->link, MYSQL_OPT_MAX_ALLOWED_PACKET, &reply_bytes);
	mysql_options(mydb->link, MYSQL_SET_CHARSET_NAME, "utf8mb4");
	if (mode != TLS_DISABLED)
		mysql_ssl_set(mydb->link, url_parameter(url, "ssl-key"), url_parameter(url, "ssl-cert"),
					  url_parameter(url, "ssl-ca"), NULL, NULL);
	if (mode == TLS_VERIFY_IDENTITY)
		mysql_options(mydb->link, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);

	/* The library takes "localhost" for the local socket. A certificate names it as written. */
	const unsigned protocol =
		url_parameter(url, "socket") ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;

	mysql_options(mydb->link, MYSQL_OPT_PROTOCOL, &protocol);
	return mysql_real_connect(
			   mydb->link, url->host ? url->host : host_of(url), url->user, url->password,
			   url->path, (unsigned) (url->port ? url->port : DEFAULT_PORT),
			   url_parameter(url, "socket"), CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) != NULL;
}

static int
disconnect(Mydb *mydb)
{
	/* Without this, the library would first read all that remains of a result. */
	if (mydb->flight || (mydb->result && !mysql_eof(mydb->result)))
		mariadb_cancel(mydb->link);
	mysql_free_result(mydb->result);
	mysql_close(mydb->link);
	return 0;
}

bool
mydb_connect(Mydb *mydb, const char *text, Error *error)
{
	TlsMode mode;
	const Url *url = read_url(mydb, text, &mode, error);

	if (url == NULL)
		return false;
	mydb->url = text_copy(mydb, text);
	mydb->user = url->user ? url->user : "";
	mydb->database = url->path;
	talloc_set_destructor(mydb, disconnect);
	if (!try_connect(mydb, url, mode) &&
		!(mode == TLS_PREFERRED && mysql_errno(mydb->link) == CR_SSL_CONNECTION_ERROR &&
		  try_connect(mydb, url, TLS_DISABLED)))
	{
		mydb_fail(mydb, error);
		error->kind = error->kind == ERROR_TRANSIENT ? ERROR_TRANSIENT : ERROR_FAILED;
		return error_wrap(error, "could not connect to the target");
	}
	tcp_watch(mysql_get_socket(mydb->link));

	/* Under TLS the library leaves the socket blocking, so that its calls would never yield. */
	if (mysql_get_ssl_cipher(mydb->link) &&
		fcntl(mysql_get_socket(mydb->link), F_SETFL, O_NONBLOCK) != 0)
		return error_set(error, ERROR_FAILED, "could not set up the connection to the target");
	if (mode >= TLS_REQUIRED && mysql_get_ssl_cipher(mydb->link) == NULL)
		return error_set(error, ERROR_FAILED,
						 "the target does not offer TLS, which the URL requires");
	return true;
}

int
mydb_wait(Mydb *mydb, int wanted, Error *error)
{
	struct pollfd socket = {
		.fd = mysql_get_socket(mydb->link),
		.events = (short) ((wanted & MYSQL_WAIT_READ ? POLLIN : 0) |
						   (wanted & MYSQL_WAIT_WRITE ? POLLOUT : 0)),
	};

	for (int silent_ms = CLOCK_TICK_MS; poll(&socket, 1, CLOCK_TICK_MS) <= 0;
		 silent_ms += CLOCK_TICK_MS)
		if (!clock_check_stop(error) || !mydb_bears_silence(mydb, &silent_ms, error))
		{
			mariadb_cancel(mydb->link);
			mydb->is_cut = true;
			return 0;
		}
	return wanted & (MYSQL_WAIT_READ | MYSQL_WAIT_WRITE);
}

static bool
send_query(Mydb *mydb, const char *sql, Error *error)
{
	size_t length = strlen(sql);
	int failed = 0;

	mydb->last_error = 0;
	if (!mydb_settle(mydb, error))
		return false;
	mysql_free_result(mydb->result);
	mydb->result = NULL;

	/* The server would close the connection without saying why. */
	if (mydb->packet_bytes > 0 && length >= mydb->packet_bytes)
	{
		error_format(error, ERROR_REJECTED,
					 "a statement of %zu bytes exceeds the target's max_allowed_packet", length);
		return error_hint(error, "Raise that setting, and start \"driftline run\" again.");
	}
	for (int wanted = mysql_real_query_start(&failed, mydb->link, sql, length); wanted;
		 wanted = mysql_real_query_cont(&failed, mydb->link, wanted))
		if ((wanted = mydb_wait(mydb, wanted, error)) == 0)
			return false;
	return !failed || mydb_fail(mydb, error);
}

static bool
store_result(Mydb *mydb, Error *error)
{
	mysql_free_result(mydb->result);
	mydb->result = NULL;
	for (int wanted = mysql_store_result_start(&mydb->result, mydb->link); wanted;
		 wanted = mysql_store_result_cont(&mydb->result, mydb->link, wanted))
		if ((wanted = mydb_wait(mydb, wanted, error)) == 0)
			return false;
	return mydb->result || mydb_fail(mydb, error);
}

bool
mydb_run(Mydb *mydb, const char *sql, Error *error)
{
	int state = 0;

	if (!send_query(mydb, sql, error))
		return false;
	mydb->affected = 0;
	mydb->warned = false;
	while (state == 0)
	{
		if (mysql_field_count(mydb->link) == 0)
			mydb->affected += mysql_affected_rows(mydb->link);
		else if (!store_result(mydb, error))
			return false;
		mydb->warned |= mysql_warning_count(mydb->link) > 0;
		for (int wanted = mysql_next_result_start(&state, mydb->link); wanted;
			 wanted = mysql_next_result_cont(&state, mydb->link, wanted))
			if ((wanted = mydb_wait(mydb, wanted, error)) == 0)
				return false;
	}
	return state < 0 || mydb_fail(mydb, error);
}

bool
mydb_query(Mydb *mydb, Error *error, const char *format, ...)
{
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	va_list args;

	va_start(args, format);
	sql_add_list(sql, format, args);
	va_end(args);
	return mydb_run(mydb, sql_end(sql)->sql, error);
}

bool
mydb_stream(Mydb *mydb, const char *sql, Error *error)
{
	return send_query(mydb, sql, error) &&
		   ((mydb->result = mysql_use_result(mydb->link)) || mydb_fail(mydb, error));
}

bool
mydb_next_streamed(Mydb *mydb, MYSQL_ROW *row, Error *error)
{
	for (int wanted = mysql_fetch_row_start(row, mydb->result); wanted;
		 wanted = mysql_fetch_row_cont(row, mydb->result, wanted))
		if ((wanted = mydb_wait(mydb, wanted, error)) == 0)
			return false;
	return *row || mysql_errno(mydb->link) == 0 || mydb_fail(mydb, error);
}

MYSQL_ROW
mydb_next(Mydb *mydb)
{
	return mydb->result ? mysql_fetch_row(mydb->result) : NULL;
}
