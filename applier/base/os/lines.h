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
	bool is_end; /* none will */
} Line;

/* The path "-" is standard input. Freeing the result closes the file. */
Lines *lines_open(const void *ctx, const char *path, Error *error);

/*
 * Waits a moment for the next line. The last may lack its end, and the first have a UTF-8 mark. One
 * of more than 1 GB, which is the most that PostgreSQL can write, is an error.
 */
MUST_CHECK bool lines_read(Lines *lines, Line *line, Error *error);

#endif
