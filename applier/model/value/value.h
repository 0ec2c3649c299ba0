/* A value in PostgreSQL's text form. It is borrowed, and not NUL-terminated. */
#ifndef MODEL_VALUE_VALUE_H
#define MODEL_VALUE_VALUE_H

#include "base/arena.h"
#include "base/buffer.h"

/* In place of a length. */
#define VALUE_NULL (-1)
#define VALUE_ABSENT (-2)  /* not in the WAL: unchanged, or outside the replica identity */
#define VALUE_UNKNOWN (-3) /* it may have changed, but the source cannot compute it */

typedef struct Value
{
	const char *data;
	int32_t length;
} Value;

static inline Value
value_of_text(const char *text)
{
	return (Value){text, text ? (int32_t) strlen(text) : VALUE_NULL};
}

static inline bool
value_equal(Value a, Value b)
{
	return a.length == b.length && (a.length <= 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool
value_is(Value value, const char *text)
{
	return value_equal(value, value_of_text(text));
}

/* A boolean, as PostgreSQL prints it or as a number. */
static inline bool
value_is_true(Value value)
{
	return value.length > 0 && (value.data[0] == 't' || value.data[0] == '1');
}

bool value_ends_with(Value value, const char *suffix);

/* Takes the suffix off, if it is there. */
bool value_cut(Value *value, const char *suffix);

/* Takes the zeros off the end of a time's fraction, as PostgreSQL does. */
Value value_trim_fraction(Value value);

/* A bytea is \x and two digits for each byte. */
bool value_is_bytes(Value value);

static inline size_t
value_count_bytes(Value value)
{
	return (size_t) value.length / 2 - 1;
}

/* The bytea of that data, in place of what the buffer held. */
Value value_of_bytes(Buffer *space, const void *data, size_t length);

/* A copy of a row in the arena. Values that are absent are shared with the earlier row, if any. */
Value *value_copy_row(Arena *arena, const Value *row, int count, const Value *earlier);

#endif
