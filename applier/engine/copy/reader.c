#include "engine/copy/reader.h"

#include <assert.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/thread.h"

struct ChunkReader
{
	Source *source;
	const char *target; /* for the log */
	Snapshot *snapshot;
	bool is_borrowed;

	pthread_t thread;
	bool is_running; /* the thread has yet to be joined */
	Chunk *chunk;
	bool ok;
	Error error;
};

static int
chunk_reader_free(ChunkReader *reader)
{
	if (reader->is_running)
		pthread_join(reader->thread, NULL);
	if (!reader->is_borrowed)
		talloc_free(reader->snapshot);
	return 0;
}

ChunkReader *
chunk_reader_new(const void *ctx, Source *source, const char *target, Snapshot *given)
{
	ChunkReader *reader = NEW(ctx, ChunkReader);

	*reader = (ChunkReader){source, target, given, given != NULL};
	talloc_set_destructor(reader, chunk_reader_free);
	return reader;
}

static void *
read_chunk(void *argument)
{
	ChunkReader *reader = argument;

	log_set_target(reader->target);
	reader->ok = reader->source->mode->snapshot.read_chunk(reader->source, &reader->snapshot,
														   reader->chunk, &reader->error);
	return NULL;
}

bool
chunk_reader_start(ChunkReader *reader, Chunk *chunk, Error *error)
{
	assert(!reader->is_running);
	reader->chunk = chunk;
	reader->is_running = thread_start(&reader->thread, read_chunk, reader, error);
	return reader->is_running;
}

bool
chunk_reader_poll(ChunkReader *reader, int wait_ms)
{
	if (reader->is_running && thread_join_within(reader->thread, wait_ms))
		reader->is_running = false;
	return !reader->is_running;
}

bool
chunk_reader_take(ChunkReader *reader, Error *error)
{
	while (!chunk_reader_poll(reader, CLOCK_TICK_MS))
		;
	if (!reader->ok)
		*error = reader->error;
	return reader->ok;
}
