#include "model/value/jsonb.h"

#include <stdlib.h>

#include "base/format/json_scan.h"
#include "model/value/number.h"

typedef struct Member
{
	const char *key;
	int place;
	JsonSpan value;
} Member;

static int
compare_members(const void *left, const void *right)
{
	const Member *a = left;
	const Member *b = right;
	int order = strcmp(a->key, b->key);

	return order != 0 ? order : a->place - b->place;
}

static const char *
decode(const void *ctx, JsonSpan string)
{
	Buffer text = buffer_make(ctx);

	json_scan_decode(string, &text);
	return buffer_text(&text);
}

/* Of keys that repeat, the last counts. */
static void
add_value(const void *ctx, Buffer *out, JsonSpan value)
{
	Value text = {value.at, (int32_t) (value.end - value.at)};
	bool is_object = *value.at == '{';
	Member *members = NULL;
	int count = 0;
	Number number;

	if (*value.at == '"')
		buffer_add_quoted(out, decode(ctx, value), '"');
	else if (number_parse(text, &number))
		number_print(out, &number);
	else
		buffer_add_byte(out, *value.at);
	if (!is_object && *value.at != '[')
		return;
	for (JsonSpan key, item; json_scan_next(&value, is_object ? &key : NULL, &item);)
	{
		Member member = {is_object ? decode(ctx, key) : "", count, item};

		*APPEND(ctx, members, count) = member;
	}
	if (count > 1)
		qsort(members, (size_t) count, sizeof(Member), compare_members);
	for (int i = 0; i < count; i++)
		if (!is_object || i + 1 == count || !text_equal(members[i].key, members[i + 1].key))
		{
			buffer_add_quoted(out, members[i].key, '"');
			buffer_add_byte(out, ':');
			add_value(ctx, out, members[i].value);
			buffer_add_byte(out, ',');
		}
	buffer_add_byte(out, ']');
}

bool
jsonb_canonical(Buffer *out, Value value)
{
	SCOPED void *ctx = memory_context(NULL);
	JsonSpan whole = {value.data, value.data + value.length};

	if (!json_scan_whole(&whole))
		return false;
	add_value(ctx, out, whole);
	return true;
}
