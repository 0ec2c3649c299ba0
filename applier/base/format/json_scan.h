/*
 * JSON read in place, for rows, whose numbers Jansson would pass through a double, and for the
 * records of wide tables, which it is slow to parse.
 */
#ifndef BASE_FORMAT_JSON_SCAN_H
#define BASE_FORMAT_JSON_SCAN_H

#include <jansson.h>

#include "base/buffer.h"

/* The text of one value. All but json_scan_whole and json_scan_load take it to be valid. */
typedef struct JsonSpan
{
	const char *at; /* NULL for no value */
	const char *end;
} JsonSpan;

/* Whether the text is one value, from which it trims the white space. No string may hold a NUL. */
MUST_CHECK bool json_scan_whole(JsonSpan *text);

/* Takes the next item off an array, or with a key, the next member off an object. */
bool json_scan_next(JsonSpan *rest, JsonSpan *key, JsonSpan *value);

/* A new reference to what json_loadb would make, in far less time; NULL unless it is valid. */
json_t *json_scan_load(JsonSpan text);

/* Appends what a string stands for. */
void json_scan_decode(JsonSpan string, Buffer *out);

static inline bool
json_scan_starts(JsonSpan value, char first)
{
	return value.at && *value.at == first;
}

#endif
