#include "model/value/copy_text.h"

static char
unescape(char letter)
{
	static const char letters[] = "bfnrtv0";
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? "\b\f\n\r\t\v\0"[found - letters] : letter;
}

static Value
parse_field(char *start, const char *end)
{
	char *out = memchr(start, '\\', (size_t) (end - start));

	if (out == NULL)
		return (Value){start, (int32_t) (end - start)};
	if (end - start == 2 && start[0] == '\\' && start[1] == 'N')
		return (Value){NULL, VALUE_NULL};
	for (const char *in = out; in < end; in++)
		*out++ = *in == '\\' && in + 1 < end ? unescape(*++in) : *in;
	return (Value){start, (int32_t) (out - start)};
}

bool
copy_text_parse(char *line, size_t length, Value *values, int count, Error *error)
{
	char *end = line + length - (length > 0 && line[length - 1] == '\n');
	char *at = line;
	int found = 0;

	for (; found < count && at <= end; found++)
	{
		char *tab = memchr(at, '\t', (size_t) (end - at));
		char *field_end = tab ? tab : end;

		values[found] = parse_field(at, field_end);
		at = field_end + 1;
	}
	if (found < count || (count > 0 && at <= end))
		return error_set(error, ERROR_FAILED, "a copied row does not have %d columns", count);
	return true;
}

void
copy_text_add(Buffer *out, Value value)
{
	static const char escapes[256] = {
		['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', [0] = '0'};
	int32_t from = 0;

	if (value.length < 0)
	{
		buffer_add(out, "\\N", 2);
		return;
	}
	for (int32_t i = 0; i < value.length; i++)
	{
		char letter = escapes[(unsigned char) value.data[i]];

		if (letter)
		{
			buffer_add(out, value.data + from, (size_t) (i - from));
			buffer_add(out, (char[]){'\\', letter}, 2);
			from = i + 1;
		}
	}
	if (from < value.length)
		buffer_add(out, value.data + from, (size_t) (value.length - from));
}
