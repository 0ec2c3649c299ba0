/* What "check" finds: a JSON array of {"severity", "message", "detail", "hint", "others"}. */
#ifndef MODEL_PROBLEM_H
#define MODEL_PROBLEM_H

#include "base/document.h"
#include "base/error.h"

typedef enum Severity
{
	SEVERITY_NOTE,
	SEVERITY_WARNING, /* replication can start, but may pause or put something at risk later */
	SEVERITY_ERROR,	  /* "run" would fail, or pause before it has copied everything */
} Severity;

/* The message is worded as an error's is. Both return the new problem. */
json_t *problem_add(json_t *problems, Severity severity, const char *format, ...) PRINTF_LIKE(3);
json_t *problem_add_error(json_t *problems, Severity severity, const Error *error);

/* Names the cure. */
void problem_hint(json_t *problem, const char *format, ...) PRINTF_LIKE(2);

/* Names a cause whose cure differs from table to table, as in "At the source, run: SQL". */
void problem_set_cause(json_t *problem, const char *cause);

/*
 * Merges problems with the same cause into the first, which gets the rest in "others" and a hint
 * that cures them all. Problems with no named cause are merged if their hints are equal.
 */
void problem_group(json_t *problems);

int problem_count(const json_t *problems, Severity severity);

/* Fails with the first problem that is an error, if there is one. */
MUST_CHECK bool problem_require_none(const json_t *problems, Error *error);

#endif
