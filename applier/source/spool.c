#include "source/spool.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>

#include "base/buffer.h"
#include "base/os/scratch_file.h"

#define WINDOW_BYTES ((size_t) 256 * 1024)

struct Spool
{
	size_t memory_bytes;
	FILE *file;
	uint64_t file_size;
	Buffer tail;   /* what follows the file */
	Buffer window; /* a part of the file */
	uint64_t window_start;
};

static int
spool_free(Spool *spool)
{
	if (spool->file)
		fclose(spool->file);
	return 0;
}

Spool *
spool_new(const void *ctx, size_t memory_bytes)
{
	Spool *spool = NEW(ctx, Spool);

	spool->memory_bytes = memory_bytes;
	spool->tail = buffer_make(spool);
	spool->window = buffer_make(spool);
	talloc_set_destructor(spool, spool_free);
	return spool;
}

static bool
spill(Spool *spool, const char *data, size_t length, Error *error)
{
	if (spool->file == NULL && (spool->file = scratch_file_open(error)) == NULL)
		return false;
	if (fseeko(spool->file, (off_t) spool->file_size, SEEK_SET) != 0 ||
		(length > 0 && fwrite(data, length, 1, spool->file) != 1) || fflush(spool->file) != 0)
		return scratch_file_fail(error);
	spool->file_size += length;
	return true;
}

bool
spool_add(Spool *spool, const char *data, size_t length, Error *error)
{
	if (spool->tail.length + length <= spool->memory_bytes)
	{
		buffer_add(&spool->tail, data, length);
		return true;
	}
	if (!spill(spool, spool->tail.data, spool->tail.length, error))
		return false;
	buffer_clear(&spool->tail);
	return spill(spool, data, length, error);
}

uint64_t
spool_size(const Spool *spool)
{
	return spool->file_size + spool->tail.length;
}

/* Makes the window hold at least that much from the offset on. */
static bool
move_window(Spool *spool, uint64_t offset, size_t length, Error *error)
{
	if (offset >= spool->window_start &&
		offset + length <= spool->window_start + spool->window.length)
		return true;
	length = length > WINDOW_BYTES ? length : WINDOW_BYTES;
	length = length < spool->file_size - offset ? length : (size_t) (spool->file_size - offset);
	buffer_clear(&spool->window);
	errno = EIO;
	if (fseeko(spool->file, (off_t) offset, SEEK_SET) != 0 ||
		fread(buffer_reserve(&spool->window, length), length, 1, spool->file) != 1)
		return scratch_file_fail(error);
	spool->window.length = length;
	spool->window_start = offset;
	return true;
}

bool
spool_read(Spool *spool, uint64_t *offset, Record *record, Error *error)
{
	const Buffer *buffer = &spool->tail;
	uint64_t start = spool->file_size;

	assert(*offset < spool_size(spool));
	if (*offset < spool->file_size)
	{
		buffer = &spool->window;
		if (!move_window(spool, *offset, RECORD_HEADER, error))
			return false;

		size_t length = record_read_32(buffer->data + (*offset - spool->window_start) + 1);

		if (!move_window(spool, *offset, RECORD_HEADER + length, error))
			return false;
		start = spool->window_start;
	}

	const char *at = buffer->data + (*offset - start);

	if (!record_next(&at, buffer->data + buffer->length, record, error))
		return false;
	*offset += RECORD_HEADER + (uint64_t) record->length;
	return true;
}

void
spool_truncate(Spool *spool, uint64_t size)
{
	assert(size <= spool_size(spool));
	if (size < spool->file_size)
		spool->file_size = size;
	spool->tail.length = (size_t) (size - spool->file_size);
	buffer_clear(&spool->window);
}

/* A file system that cannot make holes keeps the space until the spool is freed. */
void
spool_release(Spool *spool, uint64_t offset)
{
	if (spool->file)
		(void) fallocate(fileno(spool->file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
						 (off_t) offset);
}

void
spool_clear(Spool *spool)
{
	spool_free(spool);
	spool->file = NULL;
	spool->file_size = spool->window_start = 0;
	buffer_clear(&spool->tail);
	buffer_clear(&spool->window);
}
