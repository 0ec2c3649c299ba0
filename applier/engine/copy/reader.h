/* Reads one chunk at a time from the source, in a thread, so that the stream goes on meanwhile. */
#ifndef ENGINE_COPY_READER_H
#define ENGINE_COPY_READER_H

#include "source/source.h"

typedef struct ChunkReader ChunkReader;

/*
 * A snapshot that is given is borrowed, and serves as the kept one. Freeing the reader waits for
 * its read, and ends any snapshot of its own.
 */
ChunkReader *chunk_reader_new(const void *ctx, Source *source, const char *target, Snapshot *given);

/* No one else may touch the chunk until it has been taken. */
MUST_CHECK bool chunk_reader_start(ChunkReader *reader, Chunk *chunk, Error *error);

/* Waits that long at most, and says whether the read has ended. */
bool chunk_reader_poll(ChunkReader *reader, int wait_ms);

/* Waits for the read to end, and gives its error. */
MUST_CHECK bool chunk_reader_take(ChunkReader *reader, Error *error);

#endif
