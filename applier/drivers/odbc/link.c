/* ODBC: the connection, and its errors. */
#include <stdio.h>

#include "base/clock.h"
#include "base/os/tcp.h"
#include "base/os/thread.h"
#include "drivers/odbc/odbc.h"

#define LOGIN_SECONDS 10
#define MESSAGE_UNITS 1024

typedef struct Diagnostic
{
	char state[SQL_SQLSTATE_SIZE + 1];
	SQLINTEGER number;
	char *message;
} Diagnostic;

static bool
is_among(SQLINTEGER number, const int *list)
{
	while (*list && *list != number)
		list++;
	return *list != 0;
}

static bool
read_diagnostic(const void *ctx, const Odbc *odbc, SQLSMALLINT type, SQLHANDLE handle,
				SQLSMALLINT index, Diagnostic *diagnostic)
{
	SQLWCHAR state[SQL_SQLSTATE_SIZE + 1];
	SQLWCHAR text[MESSAGE_UNITS] = {0};
	Buffer wide = {.data = (char *) text};
	Buffer message = buffer_make(ctx);
	SQLSMALLINT length;
	Error ignored;

	if (!SQL_SUCCEEDED(SQLGetDiagRecW(type, handle, index, state, &diagnostic->number, text,
									  MESSAGE_UNITS - 1, &length)))
		return false;
	for (size_t i = 0; i < LENGTH_OF(state); i++)
		diagnostic->state[i] = (char) (i < SQL_SQLSTATE_SIZE ? state[i] : 0);
	for (const SQLWCHAR *unit = text; *unit; unit++)
		wide.length += sizeof(SQLWCHAR);
	diagnostic->message = odbc_narrow(odbc, &wide, &message, &ignored)
							  ? buffer_text(&message)
							  : text_copy(ctx, diagnostic->state);

	/* Each layer puts its name in front. */
	while (diagnostic->message[0] == '[' && strchr(diagnostic->message, ']'))
		diagnostic->message = strchr(diagnostic->message, ']') + 1;
	diagnostic->message[strcspn(diagnostic->message, "\n")] = '\0';
	return true;
}

/* Of the warnings, only those about a value that was cut, or a row that was not written, count. */
static bool
is_warning(const Diagnostic *diagnostic)
{
	static const char *const grave[] = {"01004", "01S01", "01S07"};

	for (size_t i = 0; i < LENGTH_OF(grave); i++)
		if (strcmp(diagnostic->state, grave[i]) == 0)
			return false;
	return diagnostic->state[0] == '0' && diagnostic->state[1] <= '1';
}

static bool
is_passing(const Odbc *odbc, const Diagnostic *diagnostic)
{
	static const char *const states[] = {"08", "40", "HYT", "57P"};

	for (size_t i = 0; i < LENGTH_OF(states); i++)
		if (text_starts_with(diagnostic->state, states[i]))
			return true;
	return is_among(diagnostic->number, odbc->address->transient);
}

static bool
is_dead(const Odbc *odbc)
{
	SQLUINTEGER dead = SQL_CD_FALSE;

	SQLGetConnectAttr(odbc->connection, SQL_ATTR_CONNECTION_DEAD, &dead, sizeof(dead), NULL);
	return dead == SQL_CD_TRUE;
}

bool
odbc_check(Odbc *odbc, SQLRETURN result, Error *error)
{
	if (result == SQL_SUCCESS || result == SQL_NO_DATA)
		return true;

	SCOPED void *ctx = memory_context(odbc);
	Diagnostic diagnostic;
	bool has_message = false;
	bool transient = false;
	Error stop;

	/* One row's error in an array is only "information" about the statement. */
	for (SQLSMALLINT i = 1; i < INT16_MAX && read_diagnostic(ctx, odbc, SQL_HANDLE_STMT,
															 odbc->statement, i, &diagnostic);
		 i++)
	{
		transient |= is_passing(odbc, &diagnostic);
		if (has_message || is_warning(&diagnostic))
			continue;
		error_format(error, ERROR_REJECTED, "%s", diagnostic.message);
		snprintf(error->code, sizeof(error->code), "%s", diagnostic.state);
		has_message = true;
	}
	if (!has_message && result == SQL_SUCCESS_WITH_INFO)
		return true;
	if (!has_message)
		error_format(error, ERROR_TRANSIENT, "lost the connection to the target");
	if (transient || is_dead(odbc))
		error->kind = ERROR_TRANSIENT;
	/* A statement that the watcher has cancelled was not rejected. */
	if (!clock_check_stop(&stop))
		*error = stop;
	return false;
}

/*
 * Whatever is not known to be lasting may be a server that is down. A passing fault, such as a
 * database that is still recovering, may come with a refusal of the login.
 */
static bool
fail_to_connect(const Odbc *odbc, Error *error)
{
	TextList causes = {0};
	Diagnostic diagnostic;
	bool is_lasting = false;
	bool may_pass = false;

	for (SQLSMALLINT i = 1;
		 read_diagnostic(odbc, odbc, SQL_HANDLE_DBC, odbc->connection, i, &diagnostic); i++)
	{
		is_lasting |= text_starts_with(diagnostic.state, "28") ||
					  text_starts_with(diagnostic.state, "IM") ||
					  strstr(diagnostic.message, "Can't open lib") ||
					  strstr(diagnostic.message, "certificate") ||
					  is_among(diagnostic.number, odbc->address->refusals);
		may_pass |= is_among(diagnostic.number, odbc->address->transient);
		if (!text_list_has(&causes, diagnostic.message))
			text_list_add(odbc, &causes, diagnostic.message);
	}
	error_format(error, is_lasting && !may_pass ? ERROR_FAILED : ERROR_TRANSIENT, "%s",
				 text_list_join(odbc, &causes, "; "));
	return error_wrap(error, "could not connect to the target");
}

/* ODBC's calls block, and only another thread can end one. */
static void *
watch(void *argument)
{
	Odbc *odbc = argument;
	Error stop;

	pthread_mutex_lock(&odbc->mutex);
	while (!odbc->is_closing)
	{
		struct timespec until;

		if (odbc->is_waiting && !clock_check_stop(&stop))
			SQLCancel(odbc->statement);
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec++;
		pthread_cond_timedwait(&odbc->closing, &odbc->mutex, &until);
	}
	pthread_mutex_unlock(&odbc->mutex);
	return NULL;
}

static int
odbc_close(Odbc *odbc)
{
	if (odbc->has_watcher)
	{
		pthread_mutex_lock(&odbc->mutex);
		odbc->is_closing = true;
		pthread_cond_signal(&odbc->closing);
		pthread_mutex_unlock(&odbc->mutex);
		pthread_join(odbc->watcher, NULL);
	}
	if (odbc->statement)
		SQLFreeHandle(SQL_HANDLE_STMT, odbc->statement);

	/* A server may take an orderly end of the session for a commit. */
	if (odbc->is_connected && odbc->address->commits_by_hand)
		SQLEndTran(SQL_HANDLE_DBC, odbc->connection, SQL_ROLLBACK);
	if (odbc->is_connected)
		SQLDisconnect(odbc->connection);
	if (odbc->connection)
		SQLFreeHandle(SQL_HANDLE_DBC, odbc->connection);
	if (odbc->environment)
		SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
	iconv_close(odbc->to_wide);
	iconv_close(odbc->from_wide);
	return 0;
}

static bool
is_microsofts(const Odbc *odbc)
{
	char file[MESSAGE_UNITS] = "";

	SQLGetInfo(odbc->connection, SQL_DRIVER_NAME, file, sizeof(file), NULL);
	return strstr(file, "msodbcsql") != NULL;
}

static bool
open_connection(Odbc *odbc, const char *url, Error *error)
{
	if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &odbc->environment)) ||
		!SQL_SUCCEEDED(SQLSetEnvAttr(odbc->environment, SQL_ATTR_ODBC_VERSION,
									 odbc_number(SQL_OV_ODBC3), 0)) ||
		!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->connection)))
		return error_set(error, ERROR_FAILED, "could not start the ODBC driver manager");

	const char *text = odbc_connection_string(odbc, odbc, url, error);
	SQLWCHAR *wide = text ? odbc_string(odbc, odbc, text, error) : NULL;
	TextList sockets = tcp_list_sockets(odbc);

	if (wide == NULL)
		return false;
	SQLSetConnectAttr(odbc->connection, SQL_ATTR_LOGIN_TIMEOUT, odbc_number(LOGIN_SECONDS), 0);
	odbc->is_connected = SQL_SUCCEEDED(SQLDriverConnectW(odbc->connection, NULL, wide, SQL_NTS,
														 NULL, 0, NULL, SQL_DRIVER_NOPROMPT));
	if (!odbc->is_connected ||
		(odbc->address->commits_by_hand &&
		 !SQL_SUCCEEDED(SQLSetConnectAttr(odbc->connection, SQL_ATTR_AUTOCOMMIT,
										  odbc_number(SQL_AUTOCOMMIT_OFF), 0))) ||
		!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, odbc->connection, &odbc->statement)))
		return fail_to_connect(odbc, error);
	tcp_watch_new_sockets(&sockets);

	/* Braces in a name or a constant are no escape sequence. */
	SQLSetStmtAttr(odbc->statement, SQL_ATTR_NOSCAN, odbc_number(SQL_NOSCAN_ON), 0);
	odbc->is_microsofts = is_microsofts(odbc);
	odbc->has_watcher = thread_start(&odbc->watcher, watch, odbc, error);
	return odbc->has_watcher;
}

Link *
odbc_connect(const void *ctx, const Vendor *vendor, const char *url, Error *error)
{
	const char *wide = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "UTF-16BE" : "UTF-16LE";
	Odbc *odbc = NEW(ctx, Odbc);

	*odbc = (Odbc){
		.address = vendor->address,
		.to_wide = iconv_open(wide, "UTF-8"),
		.from_wide = iconv_open("UTF-8", wide),
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.closing = PTHREAD_COND_INITIALIZER,
	};
	if ((intptr_t) odbc->to_wide == -1 || (intptr_t) odbc->from_wide == -1)
		error_format(error, ERROR_FAILED, "the C library cannot convert text to %s", wide);
	else
	{
		talloc_set_destructor(odbc, odbc_close);
		if (open_connection(odbc, url, error))
			return &odbc->link;
	}
	talloc_free(odbc);
	return NULL;
}
