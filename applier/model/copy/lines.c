#include "model/copy/lines.h"

#include <assert.h>

#include "model/value/copy_text.h"

/* PostgreSQL's limit for an index. */
#define MAX_KEY_COLUMNS 32

/* A line is stored after its length and a byte for is_young. */
#define HEADER (sizeof(int32_t) + 1)

void
row_lines_add(RowLines *lines, RowLine line)
{
	char *at = buffer_reserve(&lines->data, HEADER + (size_t) line.text.length);

	memcpy(at, &line.text.length, sizeof(int32_t));
	at[HEADER - 1] = (char) line.is_young;
	memcpy(at + HEADER, line.text.data, (size_t) line.text.length);
	lines->data.length += HEADER + (size_t) line.text.length;
	lines->count++;
}

RowLine
row_lines_next(const RowLines *lines, size_t *offset)
{
	const char *at = lines->data.data + *offset;
	RowLine line = {{at + HEADER}, at[HEADER - 1]};

	memcpy(&line.text.length, at, sizeof(int32_t));
	*offset += HEADER + (size_t) line.text.length;
	return line;
}

/* Parsing changes the text, and work that is rejected has to read it again. */
bool
row_line_parse(Value line, Buffer *space, Value *values, int count, Error *error)
{
	space->length = 0;

	char *copy = memcpy(buffer_reserve(space, (size_t) line.length), line.data, line.length);

	return copy_text_parse(copy, (size_t) line.length, values, count, error);
}

Value
row_line_of(Buffer *space, const Value *row, const int *columns, int count)
{
	space->length = 0;
	for (int i = 0; i < count; i++)
	{
		if (i > 0)
			buffer_add_byte(space, '\t');
		copy_text_add(space, row[columns[i]]);
	}
	return (Value){buffer_text(space), (int32_t) space->length};
}

bool
row_line_spread(Value line, Buffer *space, const int *columns, int count, Value *row, int width,
				Error *error)
{
	Value key[MAX_KEY_COLUMNS];

	assert(count <= MAX_KEY_COLUMNS);
	if (!row_line_parse(line, space, key, count, error))
		return false;
	for (int i = 0; i < width; i++)
		row[i] = (Value){NULL, VALUE_ABSENT};
	for (int i = 0; i < count; i++)
		row[columns[i]] = key[i];
	return true;
}
