/* What the files of the warehouse family's ODBC protocol share. */
#ifndef DRIVERS_ODBC_ODBC_H
#define DRIVERS_ODBC_ODBC_H

#include <iconv.h>
#include <pthread.h>
#include <sql.h>
#include <sqlext.h>

#include "drivers/warehouse/warehouse.h"

typedef struct OdbcDriver
{
	const char *name;	 /* part of the name under which it is installed */
	const char *options; /* that it needs; the URL's own override them */
	const char *place;	 /* in place of the address's, or NULL */
} OdbcDriver;

/* A Vendor's address. */
typedef struct OdbcAddress
{
	const char *place; /* the start of a connection string, with $host, $port and $database */
	int port;
	const OdbcDriver *drivers; /* in order of preference; ends with a zeroed item */
	const char *how_to_install;

	/* The server's own numbers for errors; each list ends with 0. */
	const int *transient;
	const int *refusals; /* of a login, which no retry would cure */

	bool commits_by_hand; /* its driver would commit each statement otherwise */
	bool has_national_text;
} OdbcAddress;

typedef struct Odbc
{
	Link link;
	const OdbcAddress *address;
	SQLHENV environment;
	SQLHDBC connection;
	SQLHSTMT statement;
	bool is_connected;
	bool is_microsofts; /* the driver */
	iconv_t to_wide;
	iconv_t from_wide;

	/* Cancels the statement when the program is asked to stop. */
	pthread_t watcher;
	bool has_watcher;
	pthread_mutex_t mutex;
	pthread_cond_t closing;
	bool is_closing;
	_Atomic bool is_waiting;
} Odbc;

extern const Protocol odbc_protocol;

/* url.c */
const char *odbc_identify(const void *ctx, const Vendor *vendor, const char *text, Error *error);
char *odbc_connection_string(const void *ctx, const Odbc *odbc, const char *text, Error *error);

/* text.c. The first writes no more than two bytes for each of the value's. */
MUST_CHECK bool odbc_widen(const Odbc *odbc, Value value, char *out, size_t *bytes, Error *error);
MUST_CHECK bool odbc_narrow(const Odbc *odbc, const Buffer *wide, Buffer *out, Error *error);

/* A string for a function whose name ends in W; or NULL. */
SQLWCHAR *odbc_string(const void *ctx, const Odbc *odbc, const char *text, Error *error);

/* link.c */
Link *odbc_connect(const void *ctx, const Vendor *vendor, const char *url, Error *error);

/*
 * Takes a statement's result. Fails on an error, or on a warning that a value has lost something.
 */
MUST_CHECK bool odbc_check(Odbc *odbc, SQLRETURN result, Error *error);

/* ODBC passes an attribute's number as a pointer. */
static inline SQLPOINTER
odbc_number(uintptr_t number)
{
	return (SQLPOINTER) number; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
