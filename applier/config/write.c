#include "config/write.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/document.h"

static bool
is_plain(const char *text)
{
	size_t length = strlen(text);

	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char) *at) && (at == text || !strchr("_-./:@?=&%", *at)))
			return false;
	return length > 0 && text[length - 1] != ':' && strcasecmp(text, "null") != 0;
}

/* A JSON string is a YAML one too. */
const char *
config_write_quote(const void *ctx, const char *text)
{
	if (is_plain(text))
		return text;

	char *dumped =
		memory_check(json_dumps(document_own(ctx, document_string(text)), JSON_ENCODE_ANY));
	const char *quoted = text_copy(ctx, dumped);

	free(dumped);
	return quoted;
}

const char *
config_write_literal(const void *ctx, const char *text)
{
	Buffer escaped = buffer_make(ctx);

	for (; *text; text++)
		buffer_format(&escaped, "%s%c", text_starts_with(text, "${") ? "$" : "", *text);
	return config_write_quote(ctx, buffer_text(&escaped));
}

bool
config_write_file(const char *path, const char *text, mode_t mode, Error *error)
{
	char *draft = text_format(NULL, "%s.%d.new", path, (int) getpid());
	int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	bool ok = descriptor >= 0 && dprintf(descriptor, "%s", text) >= 0 && fsync(descriptor) == 0 &&
			  rename(draft, path) == 0;

	if (!ok)
		error_format(error, ERROR_FAILED, "could not write \"%s\": %m", path);
	if (!ok && descriptor >= 0)
		unlink(draft);
	if (descriptor >= 0)
		close(descriptor);
	talloc_free(draft);
	return ok;
}
