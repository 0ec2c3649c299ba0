/* Turns the lines of the JSON stream into the records that every read mode yields. */
#ifndef SOURCE_JSONL_JSONL_H
#define SOURCE_JSONL_JSONL_H

#include "base/buffer.h"
#include "model/record.h"

typedef struct JsonlReader
{
	/*
	 * For a row of a table that the input has not described: sets *table to what the reader knows
	 * of it, or to NULL if the row is of no interest. Returns false if it knows nothing.
	 */
	bool (*recall)(void *argument, uint32_t oid, const char *name, const Description **table);
	void *argument;

	bool is_muted;				/* lines are checked, but only begin and commit yield records */
	Buffer records;				/* of the last line */
	bool changes_table;			/* they do more than describe one */
	const Description *inexact; /* their table, if a value is not what the source has */
	Position begun;				/* the "lsn" of the last begin or commit */
	Position follows;			/* of the last begin; 0 if it has none */
	int64_t missing;			/* how many records the last commit counts that have not come */
	int64_t count;				/* since the last begin */

	struct KnownTable *tables;
	Buffer word;
} JsonlReader;

JsonlReader *jsonl_new(const void *ctx);

/* Says in the error what is wrong with the line, but not where it is. */
MUST_CHECK bool jsonl_read(JsonlReader *jsonl, const char *line, size_t length, Error *error);

/* The reader has thrown records away, so descriptions have to be repeated. */
void jsonl_restart(JsonlReader *jsonl);

#endif
