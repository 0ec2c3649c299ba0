#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void
error_format(Error *error, ErrorKind kind, const char *format, ...)
{
	va_list args;

	error->kind = kind;
	error->code[0] = error->detail[0] = error->hint[0] = '\0';
	error->blame = (Blame){0};
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
}

void
error_format_part(char *part, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(part, size, format, args);
	va_end(args);
}

void
error_format_outer(Error *error, const char *format, ...)
{
	const Error inner = *error;
	size_t length = strlen(inner.message);
	bool ended = length > 0 && strchr(".?", inner.message[length - 1]) != NULL;
	va_list args;

	error_format_part(error->detail, sizeof(error->detail), "%s%s%s%s", inner.message,
					  ended ? "" : ".", inner.detail[0] ? " " : "", inner.detail);
	error->detail[0] = (char) toupper((unsigned char) error->detail[0]);
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
}
