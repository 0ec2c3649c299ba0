/*
 * Conversion from the server's encoding to UTF-8.
 */
#ifndef DRIFTLINE_UTF8_H
#define DRIFTLINE_UTF8_H

#include "lib/stringinfo.h"

#define UTF8_REPLACEMENT "\xEF\xBF\xBD"
#define UTF8_INVALID "\xFF"

/* Counts the characters that were replaced, so that a caller can tell whether its text had any. */
extern uint64 utf8_stand_ins;

/* Finds the conversion, or raises an error if there is none. Needs a transaction. */
extern void utf8_prepare(void);

/*
 * Appends text as UTF-8. Bytes of SQL_ASCII pass through, and a character that Unicode lacks
 * becomes the stand-in, where the server's own conversion would raise an error.
 */
extern void utf8_append(StringInfo out, const char *text, int length, const char *stand_in);

extern char *utf8_from_server(const char *text);

#endif
