#include "base/format/json_scan.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_DEPTH 32
#define MAX_DIGITS 18  /* that always fit an integer */
#define ESCAPE_BYTES 6 /* \uXXXX */

static const char escapes[] = "\"\\/bfnrt";
static const char escaped[] = "\"\\/\b\f\n\r\t";

/* The skip functions return the end of what they skipped, or NULL if it is malformed. */

static const char *
skip_space(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
		at++;
	return at;
}

/* The number in a \u escape, or 0. */
static long
read_unit(const char *at, const char *end)
{
	if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u')
		return 0;
	for (int i = 2; i < ESCAPE_BYTES; i++)
		if (!isxdigit((unsigned char) at[i]))
			return 0;
	return strtol((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16);
}

static const char *
skip_escape(const char *at, const char *end, long *character)
{
	const char *simple = end - at > 1 && at[1] ? strchr(escapes, at[1]) : NULL;

	*character = simple ? escaped[simple - escapes] : read_unit(at, end);
	if (simple)
		return at + 2;
	if (*character < 0xD800 || *character > 0xDFFF)
		return *character ? at + ESCAPE_BYTES : NULL;

	long low = read_unit(at + ESCAPE_BYTES, end);

	if (*character >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
		return NULL;
	*character = 0x10000 + ((*character - 0xD800) << 10) + (low - 0xDC00);
	return at + 2 * ESCAPE_BYTES;
}

static const char *
skip_string(const char *at, const char *end)
{
	long character;

	if (at == end || *at++ != '"')
		return NULL;
	while (at && at < end && *at != '"' && (unsigned char) *at >= ' ')
		at = *at == '\\' ? skip_escape(at, end, &character) : at + 1;
	return at && at < end && *at == '"' ? at + 1 : NULL;
}

static const char *
skip_digits(const char *at, const char *end)
{
	const char *start = at;

	while (at < end && isdigit((unsigned char) *at))
		at++;
	return at > start ? at : NULL;
}

static const char *
skip_number(const char *at, const char *end)
{
	at += *at == '-';
	at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
	if (at && at < end && *at == '.')
		at = skip_digits(at + 1, end);
	if (at && end - at > 1 && (*at == 'e' || *at == 'E'))
		at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
	return at;
}

static const char *
skip_word(const char *at, const char *end, const char *word)
{
	size_t length = strlen(word);

	return (size_t) (end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

/* Up to the member's value. */
static const char *
skip_key(const char *at, const char *end, JsonSpan *key)
{
	*key = (JsonSpan){at, skip_string(at, end)};
	at = key->end ? skip_word(skip_space(key->end, end), end, ":") : NULL;
	return at ? skip_space(at, end) : NULL;
}

static const char *
skip_value(const char *at, const char *end, int depth)
{
	if (at == NULL || at == end || depth > MAX_DEPTH)
		return NULL;
	if (*at == '"')
		return skip_string(at, end);
	if (isalpha((unsigned char) *at))
		return skip_word(at, end, *at == 't' ? "true" : *at == 'f' ? "false" : "null");
	if (*at != '{' && *at != '[')
		return skip_number(at, end);

	const char *closing = *at == '{' ? "}" : "]";
	const char *first = skip_space(at + 1, end);
	JsonSpan key;

	if (skip_word(first, end, closing))
		return first + 1;
	do
	{
		at = skip_space(at + 1, end);
		at = skip_value(*closing == '}' ? skip_key(at, end, &key) : at, end, depth + 1);
		at = at ? skip_space(at, end) : NULL;
	} while (at && at < end && *at == ',');
	return at ? skip_word(at, end, closing) : NULL;
}

bool
json_scan_whole(JsonSpan *text)
{
	const char *end = text->end;

	text->at = skip_space(text->at, end);
	text->end = skip_value(text->at, end, 0);
	return text->end && skip_space(text->end, end) == end;
}

/* *rest begins at the bracket or comma that precedes the next item. */
bool
json_scan_next(JsonSpan *rest, JsonSpan *key, JsonSpan *value)
{
	const char *at = rest->at ? skip_space(rest->at + 1, rest->end) : NULL;

	if (at == NULL || at + 1 >= rest->end)
		return false;
	value->at = key ? skip_key(at, rest->end, key) : at;
	value->end = skip_value(value->at, rest->end, 0);
	rest->at = value->end ? skip_space(value->end, rest->end) : NULL;
	return rest->at != NULL;
}

/* Jansson is left whatever needs converting. */
static json_t *
load_scalar(JsonSpan value)
{
	size_t length = (size_t) (value.end - value.at);
	bool is_negative = *value.at == '-';
	json_int_t number = 0;

	if (*value.at == '"' && memchr(value.at, '\\', length) == NULL)
		return json_stringn(value.at + 1, length - 2);
	if (isalpha((unsigned char) *value.at))
		return *value.at == 'n' ? json_null() : json_boolean(*value.at == 't');
	if (length > MAX_DIGITS || skip_digits(value.at + is_negative, value.end) != value.end)
		return json_loadb(value.at, length, JSON_DECODE_ANY, NULL);
	for (const char *at = value.at + is_negative; at < value.end; at++)
		number = 10 * number + (*at - '0');
	return json_integer(is_negative ? -number : number);
}

/* Takes the reference to the item. An array has no keys. */
static bool
add_item(json_t *parent, JsonSpan key, json_t *item)
{
	if (key.at == NULL)
		return json_array_append_new(parent, item) == 0;

	size_t length = (size_t) (key.end - key.at);

	if (memchr(key.at, '\\', length) == NULL)
		return json_object_setn_new(parent, key.at + 1, length - 2, item) == 0;

	json_t *name = load_scalar(key);
	bool ok = json_object_set_new(parent, json_string_value(name), item) == 0;

	json_decref(name);
	return ok;
}

/* Moves *at past the value. */
static json_t *
load_value(const char **at, const char *end, int depth)
{
	const char *start = *at;

	if (start == NULL || start == end || depth > MAX_DEPTH)
		return NULL;
	if (*start != '{' && *start != '[')
		return (*at = skip_value(start, end, depth)) ? load_scalar((JsonSpan){start, *at}) : NULL;

	const char *closing = *start == '{' ? "}" : "]";
	json_t *parent = *start == '{' ? json_object() : json_array();

	if ((*at = skip_word(skip_space(start + 1, end), end, closing)))
		return parent;
	*at = start;
	do
	{
		JsonSpan key = {0};

		*at = skip_space(*at + 1, end);
		*at = *start == '{' ? skip_key(*at, end, &key) : *at;

		json_t *item = load_value(at, end, depth + 1);

		*at = item && add_item(parent, key, item) ? skip_space(*at, end) : end;
	} while (*at < end && **at == ',');
	if ((*at = skip_word(*at, end, closing)))
		return parent;
	json_decref(parent);
	return NULL;
}

json_t *
json_scan_load(JsonSpan text)
{
	const char *at = skip_space(text.at, text.end);
	json_t *value = load_value(&at, text.end, 0);

	if (value == NULL || skip_space(at, text.end) == text.end)
		return value;
	json_decref(value);
	return NULL;
}

static void
add_character(Buffer *out, long character)
{
	static const unsigned char leads[] = {0x00, 0xC0, 0xE0, 0xF0};
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_byte(out, (char) (leads[more] | character >> 6 * more));
	while (more-- > 0)
		buffer_add_byte(out, (char) (0x80 | (character >> 6 * more & 0x3F)));
}

void
json_scan_decode(JsonSpan string, Buffer *out)
{
	const char *end = string.end - 1;

	for (const char *at = string.at + 1; at && at < end;)
	{
		const char *escape = memchr(at, '\\', (size_t) (end - at));
		long character;

		buffer_add(out, at, (size_t) ((escape ? escape : end) - at));
		at = escape ? skip_escape(escape, end, &character) : NULL;
		if (at)
			add_character(out, character);
	}
}
