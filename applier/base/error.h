/* Errors, worded as PostgreSQL's are: a message, then a detail and a hint in full sentences. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/memory.h"

typedef enum ErrorKind
{
	ERROR_FAILED,	 /* needs the operator: the target stops */
	ERROR_USAGE,	 /* bad arguments or configuration */
	ERROR_TRANSIENT, /* a lost connection or the like: retried */
	ERROR_REJECTED,	 /* the target cannot take this row or DDL: it pauses */
	ERROR_STOPPED,	 /* a signal asked the program to end */
} ErrorKind;

/* The class of SQLSTATEs for a violated constraint, and the code of a lock that was not got. */
#define SQLSTATE_INTEGRITY "23"
#define SQLSTATE_LOCK_TIMEOUT "55P03"

/* The class for a server that is out of disk, memory or the like. */
#define SQLSTATE_RESOURCES "53"

/* A driver's own, for what it has to prepare outside a transaction. */
#define SQLSTATE_NOT_READY "55D00"

#define BLAME_BYTES 128

/* The names of what a PostgreSQL server has blamed, or empty strings. */
typedef struct Blame
{
	char schema[BLAME_BYTES];
	char table[BLAME_BYTES];
	char column[BLAME_BYTES];
	char constraint[BLAME_BYTES];
	char type[BLAME_BYTES];
} Blame;

typedef struct Error
{
	ErrorKind kind;
	char code[6]; /* the SQLSTATE, if a server gave one */
	char message[1024];
	char detail[2048];
	char hint[1024];
	Blame blame;
} Error;

void error_format(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
void error_format_part(char *part, size_t size, const char *format, ...) PRINTF_LIKE(3);
void error_format_outer(Error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool
error_false(void)
{
	return false;
}

/* All four yield false, so that a function can end with "return error_set(...)". */
#define error_set(error, kind, ...) (error_format(error, kind, __VA_ARGS__), error_false())
#define error_detail(error, ...) \
	(error_format_part((error)->detail, sizeof((error)->detail), __VA_ARGS__), error_false())
#define error_hint(error, ...) \
	(error_format_part((error)->hint, sizeof((error)->hint), __VA_ARGS__), error_false())

/* Says what was being done; the old message becomes the start of the detail. */
#define error_wrap(error, ...) (error_format_outer(error, __VA_ARGS__), error_false())

#endif
