/* Values, from PostgreSQL's text to JSON. */
#include <ctype.h>

#include "drivers/kafka/fields.h"

#define UNAVAILABLE "__debezium_unavailable_value"

void
kafka_add_string(Buffer *out, Value text)
{
	const char *end = text.data + text.length;
	const char *plain = text.data;

	buffer_add_byte(out, '"');
	for (const char *at = plain; at < end; at++)
	{
		if ((unsigned char) *at >= ' ' && *at != '"' && *at != '\\')
			continue;
		buffer_add(out, plain, (size_t) (at - plain));
		plain = at + 1;

		/* Keys are compared as bytes, so these are the escapes that Connect's converter writes. */
		const char *special = "\"\\\b\f\n\r\t";
		const char *found = *at ? strchr(special, *at) : NULL;

		if (found)
			buffer_add(out, (char[]){'\\', "\"\\bfnrt"[found - special]}, 2);
		else
			buffer_format(out, "\\u%04X", (unsigned) *at);
	}
	buffer_add(out, plain, (size_t) (end - plain));
	buffer_add_byte(out, '"');
}

void
kafka_add_integer(Buffer *out, int64_t number)
{
	if (number < 0)
		buffer_add_byte(out, '-');
	buffer_add_digits(out, number < 0 ? -(uint64_t) number : (uint64_t) number, 1);
}

static bool
skip_digits(const char **at, const char *end)
{
	const char *start = *at;

	while (*at < end && isdigit((unsigned char) **at))
		++*at;
	return *at > start;
}

static bool
skip_one_of(const char **at, const char *end, const char *characters)
{
	bool found = *at < end && **at && strchr(characters, **at);

	*at += found;
	return found;
}

/* A script or a type rule can bring any text to a number's column. */
static const char *
add_number(Buffer *out, Value value, bool is_float)
{
	const char *at = value.data;
	const char *end = at + value.length;

	skip_one_of(&at, end, "-");

	bool ok = skip_one_of(&at, end, "0") || skip_digits(&at, end);
	bool is_whole = at == end;

	if (is_float && skip_one_of(&at, end, "."))
		ok &= skip_digits(&at, end);
	if (is_float && skip_one_of(&at, end, "eE"))
	{
		skip_one_of(&at, end, "+-");
		ok &= skip_digits(&at, end);
	}
	if (!ok || at < end)
		return "it is not a number as JSON writes them";
	buffer_add(out, value.data, (size_t) value.length);
	if (is_float && is_whole)
		buffer_add(out, ".0", 2);
	return NULL;
}

static const char *
add_boolean(Buffer *out, Value value)
{
	bool yes = value_is(value, "t") || value_is(value, "1") || value_is(value, "true");

	if (!yes && !value_is(value, "f") && !value_is(value, "0") && !value_is(value, "false"))
		return "it is not a boolean";
	buffer_add_text(out, yes ? "true" : "false");
	return NULL;
}

static const char *
add_scalar(Buffer *out, const KafkaField *field, Value value)
{
	switch (field->encoding)
	{
		case ENCODING_FLOAT:
			/* JSON has no such numbers, and Connect's converter would read a string as 0. */
			if (value_is(value, "NaN") || value_is(value, "Infinity") ||
				value_is(value, "-Infinity"))
				return "it is not a finite number";
			return add_number(out, value, true);
		case ENCODING_STRING:
			kafka_add_string(out, value);
			return NULL;
		case ENCODING_BOOLEAN:
			return add_boolean(out, value);
		case ENCODING_INTEGER:
			return add_number(out, value, false);
		case ENCODING_DECIMAL:
		case ENCODING_VARIABLE_DECIMAL:
		case ENCODING_MONEY:
			return kafka_add_decimal(out, field, value);
		case ENCODING_BYTES:
			return kafka_add_bytes(out, value);
		case ENCODING_BITS:
			return kafka_add_bits(out, value);
		default:
			return kafka_add_time(out, field, value);
	}
}

/* Reads an element up to its delimiter. A quoted one is unescaped into the space. */
static Value
read_element(const char **at, const char *end, char delimiter, Buffer *space)
{
	Value element = {*at, 0};

	if (**at != '"')
	{
		while (*at < end && **at != delimiter)
			++*at;
		element.length = (int32_t) (*at - element.data);
		return value_is(element, "NULL") ? value_of_text(NULL) : element;
	}
	space->length = 0;
	for (++*at; *at < end && **at != '"'; ++*at)
	{
		*at += **at == '\\';
		buffer_add_byte(space, **at);
	}
	++*at;
	return (Value){buffer_text(space), (int32_t) space->length};
}

static const char *
add_array(Buffer *out, const KafkaField *field, Value value)
{
	if (value.length > 0 && value.data[0] == '[')
		return "the array's first index is not 1";
	if (value.length < 2 || value.data[0] != '{' || value.data[value.length - 1] != '}')
		return "it is not an array";
	if (value.data[1] == '{')
		return "the array has more than one dimension";

	char delimiter = text_equal(field->type.name, "box") ? ';' : ',';
	const char *end = value.data + value.length - 1;
	const char *why = NULL;
	SCOPED void *ctx = memory_context(out->ctx);
	Buffer space = buffer_make(ctx);

	buffer_add_byte(out, '[');
	for (const char *at = value.data + 1; at < end && !why; at++)
	{
		if (at > value.data + 1)
			buffer_add_byte(out, ',');

		Value element = read_element(&at, end, delimiter, &space);

		if (at > end || (at < end && *at != delimiter))
			why = "it is not an array";
		else if (element.length < 0)
			buffer_add_text(out, "null");
		else
			why = add_scalar(out, field, element);
	}
	buffer_add_byte(out, ']');
	return why;
}

const char *
kafka_add_value(Buffer *out, const KafkaField *field, Value value)
{
	if (value.length >= 0)
		return field->type.is_array ? add_array(out, field, value) : add_scalar(out, field, value);
	buffer_add_text(out, "null");
	return field->optional ? NULL : "it is NULL, and the field is not optional";
}

void
kafka_add_blank(Buffer *out, const KafkaField *field)
{
	static const char *const zeros[] = {
		[ENCODING_STRING] = "\"\"",
		[ENCODING_BOOLEAN] = "false",
		[ENCODING_INTEGER] = "0",
		[ENCODING_FLOAT] = "0.0",
		[ENCODING_DECIMAL] = "\"AA==\"",
		[ENCODING_VARIABLE_DECIMAL] = "{\"scale\":0,\"value\":\"AA==\"}",
		[ENCODING_MONEY] = "\"AA==\"",
		[ENCODING_BYTES] = "\"\"",
		[ENCODING_BITS] = "\"\"",
		[ENCODING_DATE] = "0",
		[ENCODING_TIME] = "0",
		[ENCODING_TIMESTAMP] = "0",
		[ENCODING_ZONED_TIME] = "\"00:00:00Z\"",
		[ENCODING_ZONED_TIMESTAMP] = "\"1970-01-01T00:00:00.000000Z\"",
		[ENCODING_INTERVAL] = "\"P0Y0M0DT0H0M0S\"",
		[ENCODING_DURATION] = "0",
	};

	buffer_add_text(out, field->optional		? "null"
						 : field->type.is_array ? "[]"
												: zeros[field->encoding]);
}

bool
kafka_has_placeholder(const KafkaField *field)
{
	return field->encoding == ENCODING_STRING ||
		   field->encoding == (field->type.is_array ? ENCODING_INTEGER : ENCODING_BYTES);
}

void
kafka_add_unchanged(Buffer *out, const KafkaField *field)
{
	if (!kafka_has_placeholder(field))
		kafka_add_blank(out, field);
	else if (field->encoding == ENCODING_STRING)
		buffer_add_text(out,
						field->type.is_array ? "[\"" UNAVAILABLE "\"]" : "\"" UNAVAILABLE "\"");
	else if (field->encoding == ENCODING_BYTES)
		kafka_add_base64(out, UNAVAILABLE, strlen(UNAVAILABLE));
	else
	{
		for (size_t i = 0; i < strlen(UNAVAILABLE); i++)
			buffer_format(out, "%c%d", i ? ',' : '[', UNAVAILABLE[i]);
		buffer_add_byte(out, ']');
	}
}
