/* Runs the queries of one chunk, and puts their rows into it. */
#ifndef SOURCE_SNAPSHOT_FETCH_H
#define SOURCE_SNAPSHOT_FETCH_H

#include "source/snapshot/locked_table.h"

typedef struct Fetch
{
	LockedTable *locked;
	Chunk *chunk;
	const char *columns; /* that the request asks for, each after a comma */
	char last_ctid[32];
	size_t dropped; /* bytes that came after the chunk was full */
} Fetch;

/* The settings are SQL that steers the planner, until the table is unlocked. */
MUST_CHECK bool fetch_start(Fetch *fetch, LockedTable *locked, Chunk *chunk, const char *settings,
							Error *error);

/* The query selects a row's ctid or an empty text, whether it is young, and then the columns. */
MUST_CHECK bool fetch_rows(Fetch *fetch, const char *query, Error *error);

/* Makes the transaction usable again after a query has failed. */
MUST_CHECK bool fetch_recover(Fetch *fetch, Error *error);

#endif
