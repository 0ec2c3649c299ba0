/* PCRE2 patterns that match a whole name. Safe to share between threads. */
#ifndef BASE_FORMAT_PATTERN_H
#define BASE_FORMAT_PATTERN_H

#include "base/error.h"

typedef struct Pattern Pattern;

/* Returns NULL, with ERROR_USAGE, for a malformed pattern. */
Pattern *pattern_compile(const void *ctx, const char *text, Error *error);

typedef enum Match
{
	MATCH_NO,
	MATCH_YES,
	MATCH_UNKNOWN, /* PCRE2 reached one of its limits; as a condition, this counts as a match */
} Match;

Match pattern_matches(const Pattern *pattern, const char *subject);

/* The bytes that it takes, compiled. */
size_t pattern_size(const Pattern *pattern);
int pattern_count_captures(const Pattern *pattern);

/* Fills $0 to $9 in the template from a match; $$ is a dollar sign. NULL if there is no match. */
char *pattern_expand(const void *ctx, const Pattern *pattern, const char *subject,
					 const char *template);

#endif
