#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "base/json.h"
#include "base/utf8.h"

#define EVERY_BYTE(byte) (UINT64CONST(0x0101010101010101) * (byte))

Json
json_start(StringInfo out, bool oids)
{
	if (out == NULL)
		out = makeStringInfo();
	return (Json){.out = out, .start = out->len, .oids = oids};
}

void
json_key(Json *json, const char *key)
{
	StringInfo out = json->out;

	if (out->len > json->start && strchr("{[:", out->data[out->len - 1]) == NULL)
		appendStringInfoCharMacro(out, ',');
	if (key != NULL)
	{
		appendStringInfoCharMacro(out, '"');
		appendStringInfoString(out, key);
		appendBinaryStringInfo(out, "\":", 2);
	}
}

void
json_open_object(Json *json, const char *key)
{
	json_verbatim(json, key, "{");
}

void
json_close_object(Json *json)
{
	appendStringInfoCharMacro(json->out, '}');
}

void
json_open_array(Json *json, const char *key)
{
	json_verbatim(json, key, "[");
}

void
json_close_array(Json *json)
{
	appendStringInfoCharMacro(json->out, ']');
}

void
json_string(Json *json, const char *key, const char *value)
{
	json_key(json, key);
	if (value == NULL)
		appendStringInfoString(json->out, "null");
	else
		json_quote(json->out, value, (int) strlen(value));
}

void
json_integer(Json *json, const char *key, int64 value)
{
	char digits[MAXINT8LEN + 1];

	pg_lltoa(value, digits);
	json_verbatim(json, key, digits);
}

void
json_boolean(Json *json, const char *key, bool value)
{
	json_verbatim(json, key, value ? "true" : "false");
}

void
json_oid(Json *json, const char *key, Oid value)
{
	if (json->oids)
		json_integer(json, key, value);
}

void
json_verbatim(Json *json, const char *key, const char *value)
{
	json_key(json, key);
	appendStringInfoString(json->out, value);
}

/* Is any byte of the word below "limit"? The limit must be at most 128. */
static inline bool
has_byte_below(uint64 word, int limit)
{
	return ((word - EVERY_BYTE(limit)) & ~word & EVERY_BYTE(0x80)) != 0;
}

/* Counts the leading bytes that need no escape. Those with a bit of "banned" set do need one. */
static int
count_plain(const char *text, int length, uint8 banned)
{
	int count = 0;
	uint64 word;

	for (; length - count >= (int) sizeof(word); count += sizeof(word))
	{
		memcpy(&word, text + count, sizeof(word));
		if ((word & EVERY_BYTE(banned)) != 0 || has_byte_below(word, ' ') ||
			has_byte_below(word ^ EVERY_BYTE('"'), 1) || has_byte_below(word ^ EVERY_BYTE('\\'), 1))
			break;
	}
	for (; count < length; count++)
	{
		uint8 byte = text[count];

		if ((byte & banned) != 0 || byte < ' ' || byte == '"' || byte == '\\')
			break;
	}
	return count;
}

static void
escape_code_point(StringInfo out, pg_wchar code)
{
	static const char special[] = "\"\\\b\f\n\r\t";
	const char *found = code < 0x80 ? memchr(special, (int) code, sizeof(special) - 1) : NULL;

	if (found != NULL)
	{
		appendStringInfoCharMacro(out, '\\');
		appendStringInfoCharMacro(out, "\"\\bfnrt"[found - special]);
	}
	else if (code <= 0xFFFF)
		appendStringInfo(out, "\\u%04x", code);
	else
		appendStringInfo(out, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10),
						 0xDC00 + (code & 0x3FF));
}

/*
 * Escapes one character and returns its length. A byte that is not UTF-8, as SQL_ASCII allows,
 * stands for the code point of the same number.
 */
static int
escape_character(StringInfo out, const char *text, int length)
{
	const unsigned char *bytes = (const unsigned char *) text;
	int size = pg_utf_mblen(bytes);

	if (size == 1 || size > length || !pg_utf8_islegal(bytes, size))
	{
		utf8_stand_ins += IS_HIGHBIT_SET(bytes[0]) != 0;
		escape_code_point(out, bytes[0]);
		return 1;
	}
	escape_code_point(out, utf8_to_unicode(bytes));
	return size;
}

static void
quote_utf8(StringInfo out, const char *text, int length, uint8 banned)
{
	int done = 0;

	appendStringInfoCharMacro(out, '"');
	while (done < length)
	{
		int plain = count_plain(text + done, length - done, banned);

		appendBinaryStringInfo(out, text + done, plain);
		done += plain;
		if (done < length)
			done += escape_character(out, text + done, length - done);
	}
	appendStringInfoCharMacro(out, '"');
}

void
json_quote(StringInfo out, const char *text, int length)
{
	StringInfoData converted;

	if (GetDatabaseEncoding() == PG_UTF8)
	{
		quote_utf8(out, text, length, 0);
		return;
	}
	initStringInfo(&converted);
	utf8_append(&converted, text, length, UTF8_REPLACEMENT);
	quote_utf8(out, converted.data, converted.len, HIGHBIT);
	pfree(converted.data);
}
