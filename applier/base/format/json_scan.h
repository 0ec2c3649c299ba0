/* JSON read in place, for rows: Jansson would pass their numbers through a double. */
#ifndef BASE_FORMAT_JSON_SCAN_H
#define BASE_FORMAT_JSON_SCAN_H

#include "base/buffer.h"

/* The text of one value. All but json_scan_whole take it to be valid. */
typedef struct JsonSpan
{
	const char *at; /* NULL for no value */
	const char *end;
} JsonSpan;

/* Whether the text is one value, from which it trims the white space. No string may hold a NUL. */
MUST_CHECK bool json_scan_whole(JsonSpan *text);

/* Takes the next item off an array, or with a key, the next member off an object. */
bool json_scan_next(JsonSpan *rest, JsonSpan *key, JsonSpan *value);

/* Appends what a string stands for. */
void json_scan_decode(JsonSpan string, Buffer *out);

static inline bool
json_scan_starts(JsonSpan value, char first)
{
	return value.at && *value.at == first;
}

#endif
