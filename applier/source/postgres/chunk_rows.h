/* The queries that fetch a chunk's rows: by their place on disk, or by their keys. */
#ifndef SOURCE_POSTGRES_CHUNK_ROWS_H
#define SOURCE_POSTGRES_CHUNK_ROWS_H

#include "source/postgres/locked_table.h"

/* A LockedTableReader, whose argument is the Chunk. */
bool chunk_rows_read(LockedTable *locked, void *chunk, Error *error);

#endif
