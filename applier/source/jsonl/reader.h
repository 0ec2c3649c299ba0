/* The state of a reader of the JSON stream. jsonl.h has its functions. */
#ifndef SOURCE_JSONL_READER_H
#define SOURCE_JSONL_READER_H

#include "base/buffer.h"
#include "model/record.h"

typedef struct JsonlReader
{
	/*
	 * Is called for a row of a table that the input has not described. It sets *table to the
	 * description that the caller has stored, or to NULL if the row is not wanted. It returns false
	 * if the caller does not know the table.
	 */
	bool (*recall)(void *argument, uint32_t oid, const char *name, const Description **table);
	void *argument;

	bool is_muted; /* lines are checked, but only begin and commit yield records */

	/* What the last line has yielded. */
	Buffer records;
	bool changes_table;			/* they change a table, and do not just describe it */
	const Description *inexact; /* the row's table, if a value differs from the source's */

	/* The transaction that is being read. */
	Position begun;	  /* the "lsn" of the last begin or commit */
	Position follows; /* the "follows" of its begin; 0 if that has none */
	int64_t count;	  /* how many of its records have come */
	int64_t missing;  /* how many more its commit says that there were */

	struct KnownTable *tables;
	Buffer word;
} JsonlReader;

#endif
