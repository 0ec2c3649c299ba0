/* A file or a pipe, line by line, with waits that can be stopped. */
#ifndef BASE_OS_LINES_H
#define BASE_OS_LINES_H

#include "base/error.h"

typedef struct Lines Lines;

typedef struct Line
{
	const char *data; /* without its end, and valid until the next read; NULL if none came */
	size_t length;
	int64_t number;
	bool is_end; /* the input has ended */
} Line;

/* The path "-" is standard input. Freeing the result closes the file. */
Lines *lines_open(const void *ctx, const char *path, Error *error);

/*
 * Waits briefly for the next line. The last line may lack a newline, and the first may have a byte
 * order mark. A line over 1 GB, which PostgreSQL cannot write, is an error.
 */
MUST_CHECK bool lines_read(Lines *lines, Line *line, Error *error);

#endif
