/* Rows or keys in memory, each as a line of COPY's text format. */
#ifndef MODEL_COPY_LINES_H
#define MODEL_COPY_LINES_H

#include "base/error.h"
#include "model/value/value.h"

typedef struct RowLines
{
	Buffer data;
	int count;
} RowLines;

typedef struct RowLine
{
	Value text;	   /* without its line break */
	bool is_young; /* the row has been written since the copy's horizon */
} RowLine;

void row_lines_add(RowLines *lines, RowLine line);

/* Returns the line at *offset, and moves that on. There is one while it is within the data. */
RowLine row_lines_next(const RowLines *lines, size_t *offset);

/* Splits a line into that many values, which last until the space is next used. */
MUST_CHECK bool row_line_parse(Value line, Buffer *space, Value *values, int count, Error *error);

/* The line of these columns of a row, in place of what the space held. */
Value row_line_of(Buffer *space, const Value *row, const int *columns, int count);

/* The reverse: sets those columns of a row of that width, and leaves the others absent. */
MUST_CHECK bool row_line_spread(Value line, Buffer *space, const int *columns, int count,
								Value *row, int width, Error *error);

#endif
