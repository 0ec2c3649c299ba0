#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"

NumberText
text_of_number(int64_t number)
{
	NumberText decimal;

	snprintf(decimal.text, sizeof(decimal.text), "%" PRId64, number);
	return decimal;
}

char *
text_copy(const void *ctx, const char *text)
{
	return text ? memory_check(talloc_strdup(ctx, text)) : NULL;
}

bool
text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

char *
text_slice(const void *ctx, const char *data, size_t length)
{
	return memory_check(talloc_strndup(ctx, length ? data : "", length));
}

char *
text_format(const void *ctx, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = talloc_vasprintf(ctx, format, args);
	va_end(args);
	return memory_check(text);
}

char *
text_replace(const void *ctx, const char *text, const char *from, const char *to)
{
	char *result = text_copy(ctx, "");

	for (const char *found; (found = strstr(text, from)); text = found + strlen(from))
		result = memory_check(
			talloc_asprintf_append_buffer(result, "%.*s%s", (int) (found - text), text, to));
	return memory_check(talloc_strdup_append_buffer(result, text));
}

bool
text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The size of the character that starts here, or 0 if it is malformed. */
static size_t
character_size(const unsigned char *at, size_t available)
{
	if (at[0] < 0x80)
		return 1;

	size_t size = at[0] < 0xC2 ? 0 : at[0] < 0xE0 ? 2 : at[0] < 0xF0 ? 3 : at[0] < 0xF5 ? 4 : 0;

	if (size == 0 || size > available)
		return 0;
	for (size_t i = 1; i < size; i++)
		if ((at[i] & 0xC0) != 0x80)
			return 0;

	bool overlong = (at[0] == 0xE0 && at[1] < 0xA0) || (at[0] == 0xF0 && at[1] < 0x90);
	bool no_character = (at[0] == 0xED && at[1] > 0x9F) || (at[0] == 0xF4 && at[1] > 0x8F);

	return overlong || no_character ? 0 : size;
}

/* The steps are those of FNV-1a. */
uint32_t
text_hash_folded(uint32_t hash, const char *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint32_t) tolower((unsigned char) data[i])) * 16777619U;
	return hash;
}

size_t
text_valid_length(const char *data, size_t length)
{
	size_t at = 0;

	while (at < length)
	{
		size_t size = character_size((const unsigned char *) data + at, length - at);

		if (size == 0)
			break;
		at += size;
	}
	return at;
}

size_t
text_count_characters(const char *data, size_t length)
{
	size_t count = 0;

	for (size_t i = 0; i < length; i++)
		count += (data[i] & 0xC0) != 0x80;
	return count;
}

char *
text_printable(const void *ctx, const char *text)
{
	Buffer out = buffer_make(ctx);
	const unsigned char *at = (const unsigned char *) text;
	const unsigned char *end = at + strlen(text);

	while (at < end)
	{
		size_t size = character_size(at, (size_t) (end - at));

		if (size == 0 || *at < 0x20 || *at == 0x7F || (*at == 0xC2 && at[1] < 0xA0))
			buffer_format(&out, "\\x%02x", *at++);
		else
		{
			buffer_add(&out, at, size);
			at += size;
		}
	}
	return buffer_text(&out);
}

char *
text_shell_word(const void *ctx, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=:,@";
	Buffer out = buffer_make(ctx);

	if (*text && text[strspn(text, plain)] == '\0')
		return text_copy(ctx, text);
	buffer_add_byte(&out, '\'');
	for (; *text; text++)
		if (*text == '\'')
			buffer_add_text(&out, "'\\''");
		else
			buffer_add_byte(&out, *text);
	buffer_add_byte(&out, '\'');
	return buffer_text(&out);
}

static int
hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return (digit | ' ') >= 'a' && (digit | ' ') <= 'f' ? (digit | ' ') - 'a' + 10 : -1;
}

bool
text_decode_hex(void *bytes, const char *digits, size_t count)
{
	unsigned char *out = bytes;
	int all = 0;

	for (size_t i = 0; i < count; i++)
	{
		int high = hex_value(digits[2 * i]);
		int low = hex_value(digits[2 * i + 1]);

		all |= high | low;
		out[i] = (unsigned char) (high * 16 + low);
	}
	return all >= 0;
}

char *
text_bytes(const void *ctx, double bytes)
{
	static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < LENGTH_OF(units); unit++)
		bytes /= 1024;
	return text_format(ctx, "%.*f %s", unit > 0, bytes, units[unit]);
}

void
text_list_add(const void *ctx, TextList *list, const char *text)
{
	char **item = APPEND(ctx, list->items, list->count);

	*item = text_copy(list->items, text);
}

TextList
text_list_copy(const void *ctx, const TextList *list)
{
	TextList copy = {0};

	for (int i = 0; i < list->count; i++)
		text_list_add(ctx, &copy, list->items[i]);
	return copy;
}

bool
text_list_has(const TextList *list, const char *text)
{
	for (int i = 0; i < list->count; i++)
		if (text_equal(list->items[i], text))
			return true;
	return false;
}

static int
compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *) a, *(char *const *) b);
}

void
text_list_sort(TextList *list)
{
	if (list->count > 1)
		qsort((void *) list->items, (size_t) list->count, sizeof(char *), compare_texts);
}

char *
text_list_join(const void *ctx, const TextList *list, const char *separator)
{
	Buffer out = buffer_make(ctx);

	for (int i = 0; i < list->count; i++)
		buffer_format(&out, "%s%s", i ? separator : "", list->items[i]);
	return buffer_text(&out);
}
