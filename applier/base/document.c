#include "base/document.h"

#include <stdlib.h>

static int
release(json_t **holder)
{
	json_decref(*holder);
	return 0;
}

json_t *
document_own(const void *ctx, json_t *value)
{
	json_t **holder = NEW(ctx, json_t *);

	*holder = value;
	talloc_set_destructor(holder, release);
	return value;
}

json_t *
document_object(const void *ctx)
{
	return document_own(ctx, memory_check(json_object()));
}

json_t *
document_array(const void *ctx)
{
	return document_own(ctx, memory_check(json_array()));
}

json_t *
document_copy(const void *ctx, const json_t *value)
{
	return value ? document_own(ctx, memory_check(json_deep_copy(value))) : NULL;
}

json_t *
document_parse(const void *ctx, const char *data, size_t length)
{
	json_t *value = json_loadb(data, length, 0, NULL);

	return value ? document_own(ctx, value) : NULL;
}

char *
document_print(const void *ctx, const json_t *value)
{
	char *printed =
		memory_check(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | DOCUMENT_REALS));
	char *text = text_copy(ctx, printed);

	free(printed);
	return text;
}

const char *
document_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

int64_t
document_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool
document_flag(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

bool
document_is(const json_t *object, const char *key, const char *text)
{
	return text_equal(document_text(object, key), text);
}

TextList
document_texts(const void *ctx, const json_t *object, const char *key)
{
	TextList list = {0};

	DOCUMENT_EACH(item, object, key)
		text_list_add(ctx, &list, json_string_value(item));
	return list;
}

json_t *
document_string(const char *text)
{
	json_t *value = text ? json_string(text) : json_null();

	if (value == NULL)
	{
		char *escaped = text_printable(NULL, text);

		value = memory_check(json_string(escaped));
		talloc_free(escaped);
	}
	return value;
}

void
document_set_text(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, document_string(text));
}

void
document_set_flag(json_t *object, const char *key, bool flag)
{
	if (flag)
		json_object_set_new(object, key, json_true());
}

void
document_set_texts(json_t *object, const char *key, const TextList *list)
{
	for (int i = 0; i < list->count; i++)
		document_append(object, key, document_string(list->items[i]));
}

void
document_set_integer(json_t *object, const char *key, int64_t number)
{
	json_object_set_new(object, key, json_integer(number));
}

json_t *
document_append(json_t *object, const char *key, json_t *item)
{
	if (json_object_get(object, key) == NULL)
		json_object_set_new(object, key, json_array());
	json_array_append_new(json_object_get(object, key), item);
	return item;
}

json_t *
document_error(const Error *error)
{
	json_t *object = json_object();

	document_set_text(object, "message", error->message);
	document_set_text(object, "detail", error->detail[0] ? error->detail : NULL);
	document_set_text(object, "hint", error->hint[0] ? error->hint : NULL);
	return object;
}
