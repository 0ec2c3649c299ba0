/* Records that await their turn: in memory, and on disk when there are many. */
#ifndef SOURCE_SPOOL_H
#define SOURCE_SPOOL_H

#include "model/record.h"

typedef struct Spool Spool;

/* What suits a spool that holds a batch of transactions. */
#define SPOOL_BATCH_BYTES ((size_t) 11 * 1024 * 1024)

Spool *spool_new(const void *ctx, size_t memory_bytes);

/* The bytes must be whole records. */
MUST_CHECK bool spool_add(Spool *spool, const char *data, size_t length, Error *error);
uint64_t spool_size(const Spool *spool);

/* Reads the record at *offset and moves that on. The record lasts until the next call. */
MUST_CHECK bool spool_read(Spool *spool, uint64_t *offset, Record *record, Error *error);

/* Keeps that many bytes, which must end with a record. */
void spool_truncate(Spool *spool, uint64_t size);

/* Gives back the disk space of the records before the offset, which cannot be read again. */
void spool_release(Spool *spool, uint64_t offset);

void spool_clear(Spool *spool);

#endif
