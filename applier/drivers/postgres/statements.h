/* The PostgreSQL driver: one statement for a write of any number of rows. */
#ifndef DRIVERS_POSTGRES_STATEMENTS_H
#define DRIVERS_POSTGRES_STATEMENTS_H

#include "drivers/postgres/layout.h"

/* In the sandbox a statement has no parameters, and reads each array from a setting. */
#define STATEMENT_SETTING "driftline.column_%d"

/*
 * Follows "written AS (" and a write, and makes that fail unless it affects the given number of
 * rows. SQL has no other way to raise an error.
 */
#define STATEMENT_MUST_FIND                                                                        \
	" RETURNING 1) SELECT ('driftline found ' || count(*) || ' rows, and will write again')::int " \
	"FROM written HAVING count(*) <> %zu"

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
	Buffer *values; /* of the statement's parameters, once it has been built */
	bool is_lone;	/* those are one row's values, and not arrays, so that its plan can be kept */
	const char *rows;
	Guide guide;			/* for a table with no key */
	bool switches_currency; /* the statement leaves lc_monetary at the server's own */
} Writing;

const char *statement_build(Writing *writing);

/* The same, but it fails unless it finds every row. */
const char *statement_build_finding(Writing *writing);

/*
 * The same, as a query for one row: how many rows it wrote, how many it should have, and the index
 * of a column that got another value than it should have, or NULL.
 */
const char *statement_build_checked(Writing *writing);

#endif
