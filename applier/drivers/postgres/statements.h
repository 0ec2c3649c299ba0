/* The PostgreSQL driver: one statement over arrays for a write of any number of rows. */
#ifndef DRIVERS_POSTGRES_STATEMENTS_H
#define DRIVERS_POSTGRES_STATEMENTS_H

#include "drivers/postgres/layout.h"

/* In the sandbox a statement has no parameters, and reads each array from a setting. */
#define STATEMENT_SETTING "driftline.column_%d"

/* What an index is on: one of the match columns, or the hash of several. */
typedef struct Guide
{
	int *matches; /* their places among those */
	int count;	  /* 0 if there is no such index */
	bool is_hash;
} Guide;

typedef struct Writing
{
	Postgres *postgres;
	const Write *write;
	const Layout *layout;
	const LayoutColumn **columns; /* for each of the table's, by index */
	bool *is_set;				  /* likewise: an update assigns to it */
	Sql *sql;
	Buffer *arrays; /* the statement's parameters, once it has been built */
	const char *rows;
	Guide guide;			/* for a table with no key */
	bool switches_currency; /* the statement leaves lc_monetary at the server's own */
} Writing;

const char *statement_build(Writing *writing);

/*
 * The same, as a query for one row: how many rows it wrote, how many it should have, and the index
 * of a column that got another value than it should have, or NULL.
 */
const char *statement_build_checked(Writing *writing);

#endif
