/* Reads a chunk's rows from a place on, in the order of the disk. */
#ifndef SOURCE_SNAPSHOT_BY_PLACE_H
#define SOURCE_SNAPSHOT_BY_PLACE_H

#include "source/snapshot/locked_table.h"

MUST_CHECK bool by_place_read(LockedTable *locked, Chunk *chunk, Error *error);

#endif
