#include "model/problem.h"

#include <stdarg.h>

static const char *const severity_names[] = {
	[SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};

static void __attribute__((format(printf, 3, 0)))
set_formatted(json_t *problem, const char *key, const char *format, va_list args)
{
	char *text = memory_check(talloc_vasprintf(NULL, format, args));

	document_set_text(problem, key, text);
	talloc_free(text);
}

json_t *
problem_add(json_t *problems, Severity severity, const char *format, ...)
{
	json_t *problem = json_pack("{ss}", "severity", severity_names[severity]);
	va_list args;

	va_start(args, format);
	set_formatted(problem, "message", format, args);
	va_end(args);
	json_array_append_new(problems, problem);
	return problem;
}

json_t *
problem_add_error(json_t *problems, Severity severity, const Error *error)
{
	json_t *problem = problem_add(problems, severity, "%s", error->message);

	document_set_text(problem, "detail", error->detail[0] ? error->detail : NULL);
	document_set_text(problem, "hint", error->hint[0] ? error->hint : NULL);
	return problem;
}

void
problem_hint(json_t *problem, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_formatted(problem, "hint", format, args);
	va_end(args);
}

void
problem_set_cause(json_t *problem, const char *cause)
{
	document_set_text(problem, "cause", cause);
}

/* Hints that start with the same words, up to a colon, share those words. */
static void
join_hints(json_t *first, const char *hint)
{
	const char *so_far = document_text(first, "hint");
	size_t shared = strcspn(hint, ":") + 1;

	if (text_equal(so_far, hint))
		return;
	if (strncmp(so_far, hint, shared) == 0)
		problem_hint(first, "%s%s", so_far, hint + shared);
	else
		problem_hint(first, "%s %s", so_far, hint);
}

void
problem_group(json_t *problems)
{
	void *ctx = memory_context(NULL);
	json_t *ungrouped = document_own(ctx, json_copy(problems));
	json_t *by_cause = document_object(ctx);
	size_t index;
	json_t *problem;

	json_array_clear(problems);
	json_array_foreach(ungrouped, index, problem)
	{
		const char *hint = document_text(problem, "hint");
		const char *cause = document_text(problem, "cause");
		const char *key = hint ? text_format(ctx, "%s %s", document_text(problem, "severity"),
											 cause ? cause : hint)
							   : NULL;
		json_t *first = key ? json_object_get(by_cause, key) : NULL;

		json_object_del(problem, "cause");
		if (first)
		{
			join_hints(first, hint);
			document_append(first, "others", json_incref(problem));
			continue;
		}
		json_array_append(problems, problem);
		if (key)
			json_object_set(by_cause, key, problem);
	}
	talloc_free(ctx);
}

int
problem_count(const json_t *problems, Severity severity)
{
	int count = 0;

	for (size_t i = 0; i < json_array_size(problems); i++)
		count += document_is(json_array_get(problems, i), "severity", severity_names[severity]);
	return count;
}

bool
problem_require_none(const json_t *problems, Error *error)
{
	for (size_t i = 0; i < json_array_size(problems); i++)
	{
		const json_t *problem = json_array_get(problems, i);
		const char *hint = document_text(problem, "hint");

		if (document_is(problem, "severity", severity_names[SEVERITY_ERROR]))
			return error_set(error, ERROR_FAILED, "%s", document_text(problem, "message")) ||
				   error_hint(error, "%s", hint ? hint : "");
	}
	return true;
}
