/* Turns the lines of the JSON stream into the records that every read mode yields. */
#ifndef SOURCE_JSONL_JSONL_H
#define SOURCE_JSONL_JSONL_H

#include "source/jsonl/reader.h"

JsonlReader *jsonl_new(const void *ctx);

/* Says in the error what is wrong with the line, but not where it is. */
MUST_CHECK bool jsonl_read(JsonlReader *jsonl, const char *line, size_t length, Error *error);

/* Call this after discarding records, so that descriptions are yielded again. */
void jsonl_restart(JsonlReader *jsonl);

#endif
