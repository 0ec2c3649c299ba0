/* ${VAR} in the configuration's values. What a variable holds is never expanded again. */
#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "config/parts.h"

static size_t
name_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char) text[length]) || text[length] == '_')
		length++;
	return isdigit((unsigned char) text[0]) ? 0 : length;
}

static bool
add_variable(Reader *reader, int line, const char *name, Buffer *out)
{
	const char *value = getenv(name);

	if (value == NULL)
		return reader_fail(reader, line, "environment variable \"%s\" is not set", name) ||
			   error_hint(reader->error, "Export it, or write $${ for a literal ${.");
	if (!reader_charge(reader, line, strlen(value)))
		return false;
	if (text_valid_length(value, strlen(value)) != strlen(value))
		return reader_fail(reader, line, "environment variable \"%s\" is not UTF-8 text", name);
	if (!text_list_has(&reader->variables, name))
		text_list_add(reader->scratch, &reader->variables, name);
	buffer_add_text(out, value);
	return true;
}

bool
config_variables_expand(Reader *reader, Node *node)
{
	Buffer out = buffer_make(reader->scratch);
	int line = node->text_line;

	node->text = node->written;
	if (strstr(node->written, "${") == NULL)
		return true;
	for (const char *at = node->written; *at;)
	{
		if (text_starts_with(at, "$${"))
		{
			buffer_add_text(&out, "${");
			at += strlen("$${");
		}
		else if (text_starts_with(at, "${"))
		{
			const char *name = at + strlen("${");
			size_t length = name_length(name);

			if (length == 0 || name[length] != '}')
				return reader_fail(reader, line, "\"${\" does not begin a variable") ||
					   error_hint(reader->error, "Write ${NAME} for an environment variable, $1 "
												 "for a capture, or $${ for a literal ${.");
			if (!add_variable(reader, line, text_slice(reader->scratch, name, length), &out))
				return false;
			at = name + length + 1;
		}
		else
		{
			line += *at == '\n';
			buffer_add_byte(&out, *at++);
		}
	}
	node->text = buffer_text(&out);
	return true;
}
