/* Records that await their turn: in memory, and on disk when there are many. */
#ifndef ENGINE_APPLY_SPOOL_H
#define ENGINE_APPLY_SPOOL_H

#include "model/record.h"

typedef struct Spool Spool;

Spool *spool_new(const void *ctx);

/* The bytes must be whole records. */
MUST_CHECK bool spool_add(Spool *spool, const char *data, size_t length, Error *error);
uint64_t spool_size(const Spool *spool);

/* Reads the record at *offset and moves that on. The record lasts until the next call. */
MUST_CHECK bool spool_read(Spool *spool, uint64_t *offset, Record *record, Error *error);

void spool_clear(Spool *spool);

#endif
