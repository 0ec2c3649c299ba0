/* The ClickHouse driver: its URL, and requests to the server's HTTP interface. */
#ifndef DRIVERS_CLICKHOUSE_LINK_H
#define DRIVERS_CLICKHOUSE_LINK_H

#include "base/format/url.h"
#include "model/value/value.h"

/* The server's numbers for the errors that callers expect. */
#define CLICKHOUSE_UNKNOWN_TABLE 60
#define CLICKHOUSE_THROWN 395

typedef struct ClickHouseAddress
{
	const Url *url;
	const char *server; /* host:port */
	bool uses_tls;
	int interval; /* the least number of seconds between commits */
} ClickHouseAddress;

MUST_CHECK bool clickhouse_address_parse(const void *ctx, const char *text,
										 ClickHouseAddress *address, Error *error);

typedef struct ClickHouseLink ClickHouseLink;

/* It connects when it is first used. */
ClickHouseLink *clickhouse_link_new(const void *ctx, const ClickHouseAddress *address);

/*
 * Gives that id to every later command. The server runs one query of an id at a time, so they wait
 * for whatever a killed applier has left running.
 */
void clickhouse_link_serialize(ClickHouseLink *link, const char *query_id);

/* The server's number for the error of the last request, or 0. */
int clickhouse_link_code(const ClickHouseLink *link);

MUST_CHECK bool clickhouse_command(ClickHouseLink *link, const char *sql, Error *error);

/* The statement ends with the FORMAT of the data. */
MUST_CHECK bool clickhouse_insert(ClickHouseLink *link, const char *sql, Value data, Error *error);

/* The fields last until it returns, and each ends in a NUL. It may send commands, but no query. */
typedef bool (*FieldVisitor)(void *argument, Value *fields, Error *error);

/* Reads rows of that many fields, in bounded memory. */
MUST_CHECK bool clickhouse_query(ClickHouseLink *link, const char *sql, int nfields,
								 FieldVisitor visit, void *argument, Error *error);

/* For a query of one column. */
MUST_CHECK bool clickhouse_query_texts(ClickHouseLink *link, const void *ctx, const char *sql,
									   TextList *texts, Error *error);

/* With no row, the number is 0. */
MUST_CHECK bool clickhouse_query_number(ClickHouseLink *link, const char *sql, uint64_t *number,
										Error *error);

#endif
