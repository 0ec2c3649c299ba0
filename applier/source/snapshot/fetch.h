/* Runs the queries of one chunk on one connection, and collects their rows. */
#ifndef SOURCE_SNAPSHOT_FETCH_H
#define SOURCE_SNAPSHOT_FETCH_H

#include "source/snapshot/locked_table.h"

typedef struct Fetch
{
	Pq *pq;
	RowLines *rows;
	size_t max_bytes;
	char last_ctid[32];
	size_t dropped; /* bytes that came after the rows had that many */
} Fetch;

/* Those that the request asks for, each after a comma. */
const char *fetch_columns(LockedTable *locked, const ChunkRequest *request);

/* The settings are SQL that steers the planner, until the table is unlocked. */
MUST_CHECK bool fetch_start(Fetch *fetch, const char *settings, Error *error);

/* The query selects a row's ctid or an empty text, whether it is young, and then the columns. */
MUST_CHECK bool fetch_rows(Fetch *fetch, const char *query, Error *error);

/* Makes the transaction usable again after a query has failed. */
MUST_CHECK bool fetch_recover(Fetch *fetch, Error *error);

#endif
