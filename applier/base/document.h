/* Control documents: Jansson values that a talloc context owns, and forgiving accessors. */
#ifndef BASE_DOCUMENT_H
#define BASE_DOCUMENT_H

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

/* A flag for printing, without which 0.1 is 0.10000000000000001. */
#define DOCUMENT_REALS JSON_REAL_PRECISION(15)

/* Hands the reference to ctx, and returns the value. */
json_t *document_own(const void *ctx, json_t *value);
json_t *document_object(const void *ctx);
json_t *document_array(const void *ctx);

/* A deep copy, or NULL for NULL. */
json_t *document_copy(const void *ctx, const json_t *value);

/* Returns NULL unless the text is a JSON object or array. */
json_t *document_parse(const void *ctx, const char *data, size_t length);
char *document_print(const void *ctx, const json_t *value);

/* A field that is missing, or of another type, reads as NULL, 0 or false. */
const char *document_text(const json_t *object, const char *key);
int64_t document_integer(const json_t *object, const char *key);
bool document_flag(const json_t *object, const char *key);
bool document_is(const json_t *object, const char *key, const char *text);
TextList document_texts(const void *ctx, const json_t *object, const char *key);

/* A new string, or null for NULL. Text that is not UTF-8 is escaped. */
json_t *document_string(const char *text);

/* A new object with the error's "message", and its "detail" and "hint" if it has them. */
json_t *document_error(const Error *error);

/* These leave out NULL, false and an empty list. */
void document_set_text(json_t *object, const char *key, const char *text);
void document_set_flag(json_t *object, const char *key, bool flag);
void document_set_texts(json_t *object, const char *key, const TextList *list);
void document_set_integer(json_t *object, const char *key, int64_t number);

/* Appends to the array in that field, which it creates. Takes the reference; returns the item. */
json_t *document_append(json_t *object, const char *key, json_t *item);

/* Loops over the array in a field. */
#define DOCUMENT_EACH(item, object, key)                                                      \
	for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0)                 \
		for (json_t * item; (item = json_array_get(json_object_get(object, key), item##_at)); \
			 item##_at++)

#endif
