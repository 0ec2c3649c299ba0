/*
 * The ClickHouse driver: the lines that a transaction has for one table, in chunks of one insert
 * each. All but the last chunk wait in a file, since a few small changes can fetch many large
 * values.
 */
#ifndef DRIVERS_CLICKHOUSE_LINES_H
#define DRIVERS_CLICKHOUSE_LINES_H

#include <stdio.h>

#include "base/error.h"
#include "model/value/value.h"

/* An insert of this size makes a part that is large enough. A chunk may grow to twice that. */
#define CLICKHOUSE_CHUNK_BYTES ((size_t) 32 * 1024 * 1024)

typedef struct ClickHouseLines
{
	Buffer last;  /* TabSeparatedWithNames, as each chunk is */
	size_t count; /* without the names */
	int nfiled;	  /* chunks */
	size_t *ends; /* of those */
	size_t filed; /* bytes */
	FILE *file;
} ClickHouseLines;

ClickHouseLines *clickhouse_lines_new(const void *ctx);

/* Moves the last chunk to the file. */
MUST_CHECK bool clickhouse_lines_file(ClickHouseLines *lines, Error *error);

/* Replaces what the buffer holds. An offset counts through all chunks, the last included. */
MUST_CHECK bool clickhouse_lines_read(const ClickHouseLines *lines, size_t offset, size_t length,
									  Buffer *out, Error *error);

/* Visits each chunk, or as much of it as comes after that offset. */
typedef bool (*ChunkVisitor)(void *argument, Value chunk, Error *error);
MUST_CHECK bool clickhouse_lines_each(const ClickHouseLines *lines, size_t from, ChunkVisitor visit,
									  void *argument, Error *error);

#endif
