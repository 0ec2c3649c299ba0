/* Turns a row of the JSON stream into a record. */
#ifndef SOURCE_JSONL_ROW_H
#define SOURCE_JSONL_ROW_H

#include "base/format/json_scan.h"
#include "source/jsonl/reader.h"

/* The members of a line that say what a row is. */
typedef struct Members
{
	JsonSpan op, schema, table, oid, partition_oid, keyless, rewrite, old, new, unchanged, unknown;
	JsonSpan inexact;
} Members;

/* Decodes a JSON string, or returns "" for any other value. The text lasts until the next call. */
const char *jsonl_word(JsonlReader *jsonl, JsonSpan value);

/* Returns 0 if the value is not an OID. */
uint32_t jsonl_oid(JsonSpan value);

/* Appends a row's record. */
MUST_CHECK bool jsonl_add_row(JsonlReader *jsonl, char type, const Members *members,
							  const Description *table, Error *error);

#endif
