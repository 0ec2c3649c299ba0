/* Reads a chunk's rows by their keys. */
#ifndef SOURCE_SNAPSHOT_BY_KEY_H
#define SOURCE_SNAPSHOT_BY_KEY_H

#include "source/snapshot/locked_table.h"

MUST_CHECK bool by_key_read(LockedTable *locked, Chunk *chunk, Error *error);

#endif
