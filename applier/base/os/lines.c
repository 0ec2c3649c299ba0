#include "base/os/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#define READ_BYTES ((size_t) 256 * 1024)
#define MAX_LINE_GB 1
#define MAX_LINE_BYTES ((size_t) MAX_LINE_GB * 1024 * 1024 * 1024)
#define WAIT_MS 20
#define UTF8_BOM "\xEF\xBB\xBF"

struct Lines
{
	const char *path;
	int descriptor;
	Buffer bytes;
	size_t start;	 /* of the next line */
	size_t searched; /* no line ends between the start and here */
	int64_t count;
	bool is_drained;
};

static int
lines_close(Lines *lines)
{
	if (lines->descriptor != STDIN_FILENO)
		close(lines->descriptor);
	return 0;
}

Lines *
lines_open(const void *ctx, const char *path, Error *error)
{
	/* Opening a named pipe must not wait for its writer. */
	int descriptor =
		text_equal(path, "-") ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat facts;

	if (descriptor < 0)
	{
		error_format(error, ERROR_USAGE, "could not read \"%s\": %m", path);
		return NULL;
	}

	Lines *lines = NEW(ctx, Lines);

	*lines = (Lines){text_copy(lines, path), descriptor, buffer_make(lines)};
	talloc_set_destructor(lines, lines_close);
	if (fstat(descriptor, &facts) == 0 && S_ISDIR(facts.st_mode))
	{
		error_format(error, ERROR_USAGE, "\"%s\" is a folder", path);
		error_hint(error, "Name the files in it, in their order.");
		TALLOC_FREE(lines);
	}
	return lines;
}

static bool
read_more(Lines *lines, bool *is_idle, Error *error)
{
	Buffer *bytes = &lines->bytes;

	if (lines->start > 0)
		memmove(bytes->data, bytes->data + lines->start, bytes->length - lines->start);
	lines->searched = bytes->length -= lines->start;
	lines->start = 0;
	*is_idle = poll(&(struct pollfd){lines->descriptor, POLLIN}, 1, WAIT_MS) <= 0;
	if (!clock_check_stop(error))
		return false;
	if (*is_idle)
		return true;

	ssize_t length = read(lines->descriptor, buffer_reserve(bytes, READ_BYTES), READ_BYTES);

	if (length < 0)
		return errno == EAGAIN || errno == EINTR ||
			   error_set(error, ERROR_FAILED, "could not read \"%s\": %m", lines->path);
	bytes->length += (size_t) length;
	lines->is_drained = length == 0;
	return true;
}

static const char *
find_end(const Lines *lines)
{
	size_t left = lines->bytes.length - lines->searched;

	return left ? memchr(lines->bytes.data + lines->searched, '\n', left) : NULL;
}

bool
lines_read(Lines *lines, Line *line, Error *error)
{
	const Buffer *bytes = &lines->bytes;
	const char *end;
	bool is_idle = false;

	while (!(end = find_end(lines)) && !lines->is_drained && !is_idle &&
		   bytes->length - lines->start <= MAX_LINE_BYTES)
		if (!read_more(lines, &is_idle, error))
			return false;
	if ((end ? (size_t) (end - bytes->data) : bytes->length) - lines->start > MAX_LINE_BYTES)
		return error_set(error, ERROR_FAILED, "line %" PRId64 " of \"%s\" is longer than %d GB",
						 lines->count + 1, lines->path, MAX_LINE_GB) ||
			   error_hint(error,
						  "The input must be what the output plugin driftline prints, with a "
						  "record on each line.");
	*line = (Line){.number = lines->count,
				   .is_end = lines->is_drained && lines->start == bytes->length};
	if (is_idle || line->is_end)
		return true;
	line->data = bytes->data + lines->start;
	line->length = end ? (size_t) (end - line->data) : bytes->length - lines->start;
	line->number = ++lines->count;
	lines->searched = lines->start += line->length + (end != NULL);
	if (line->number == 1 && line->length >= strlen(UTF8_BOM) &&
		memcmp(line->data, UTF8_BOM, strlen(UTF8_BOM)) == 0)
	{
		line->data += strlen(UTF8_BOM);
		line->length -= strlen(UTF8_BOM);
	}
	return true;
}
