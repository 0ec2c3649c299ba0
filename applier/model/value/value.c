#include "model/value/value.h"

#include <ctype.h>

bool
value_ends_with(Value value, const char *suffix)
{
	int32_t length = (int32_t) strlen(suffix);

	return value.length >= length &&
		   memcmp(value.data + value.length - length, suffix, length) == 0;
}

bool
value_cut(Value *value, const char *suffix)
{
	bool found = value_ends_with(*value, suffix);

	value->length -= found ? (int32_t) strlen(suffix) : 0;
	return found;
}

Value
value_trim_fraction(Value value)
{
	if (value.length > 0 && memchr(value.data, '.', (size_t) value.length))
	{
		while (value_cut(&value, "0"))
			;
		value_cut(&value, ".");
	}
	return value;
}

bool
value_is_bytes(Value value)
{
	if (value.length < 2 || value.length % 2 != 0 || memcmp(value.data, "\\x", 2) != 0)
		return false;
	for (int32_t i = 2; i < value.length; i++)
		if (!isxdigit((unsigned char) value.data[i]))
			return false;
	return true;
}

Value
value_of_bytes(Buffer *space, const void *data, size_t length)
{
	buffer_clear(space);
	buffer_add_text(space, "\\x");
	buffer_add_hex(space, data, length);
	return (Value){buffer_text(space), (int32_t) space->length};
}

Value *
value_copy_row(Arena *arena, const Value *row, int count, const Value *earlier)
{
	size_t size = (size_t) count * sizeof(Value);

	for (int i = 0; i < count; i++)
		size += row[i].length > 0 ? (size_t) row[i].length : 0;

	Value *copy = arena_alloc(arena, size);
	char *data = (char *) (copy + count);

	for (int i = 0; i < count; i++)
	{
		copy[i] =
			earlier && row[i].length == VALUE_ABSENT ? earlier[i] : (Value){data, row[i].length};
		if (row[i].length > 0)
			data = mempcpy(data, row[i].data, (size_t) row[i].length);
	}
	return copy;
}
