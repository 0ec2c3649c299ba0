/* Reads a file that a person wrote. */
#include <errno.h>
#include <stdio.h>

#include "config/parts.h"

#define LARGEST_FILE_MB 16
#define LARGEST_FILE ((size_t) LARGEST_FILE_MB * 1024 * 1024)
#define UTF8_BOM "\xEF\xBB\xBF"

bool
config_text_read_bytes(const char *path, Buffer *bytes, Error *error)
{
	FILE *file = fopen(path, "rbe");

	if (file == NULL)
		return error_set(error, ERROR_USAGE, "could not read \"%s\": %m", path);
	while (!feof(file) && !ferror(file) && bytes->length <= LARGEST_FILE)
		bytes->length += fread(buffer_reserve(bytes, BUFSIZ), 1, BUFSIZ, file);

	int failure = ferror(file) ? errno : 0;

	fclose(file);
	if (bytes->length > LARGEST_FILE)
		return error_set(error, ERROR_USAGE, "\"%s\" is too large: the limit is %d MB", path,
						 LARGEST_FILE_MB) ||
			   error_hint(error, "Check that this is the file that you meant.");
	return failure == 0 ||
		   error_set(error, ERROR_USAGE, "could not read \"%s\": %s", path, strerror(failure));
}

static char *
normalise(const void *ctx, const char *path, Buffer *bytes, Error *error)
{
	const char *text = buffer_text(bytes);
	size_t valid = text_valid_length(text, strlen(text));
	Buffer out = buffer_make(bytes->ctx);
	int line = 1;

	for (size_t i = text_starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0; i < valid; i++)
	{
		bool ends_line = text[i] == '\n' || text[i] == '\r';

		if (text[i] == '\r' && text[i + 1] == '\n')
			continue;
		line += ends_line;
		buffer_add(&out, ends_line ? "\n" : &text[i], 1);
	}
	if (valid == bytes->length)
		return text_copy(ctx, buffer_text(&out));
	error_format(error, ERROR_USAGE, "%s:%d: the file is not UTF-8 text", path, line);
	error_format_part(error->hint, sizeof(error->hint), "Save it as UTF-8.");
	return NULL;
}

char *
config_text_read(const void *ctx, const char *path, Error *error)
{
	void *scratch = memory_context(ctx);
	Buffer bytes = buffer_make(scratch);
	char *text =
		config_text_read_bytes(path, &bytes, error) ? normalise(ctx, path, &bytes, error) : NULL;

	talloc_free(scratch);
	return text;
}
