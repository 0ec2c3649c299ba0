#include "config/node.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/format/suggest.h"

#define SHORT_VALUE 4
#define LARGEST_EXPANSION_MB 64

void
reader_format(Reader *reader, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *cause = memory_check(talloc_vasprintf(reader->scratch, format, args));
	va_end(args);
	error_format(reader->error, ERROR_USAGE, "%s:%d: %s", reader->path, line, cause);
}

bool
reader_charge(Reader *reader, int line, size_t size)
{
	reader->size += size;
	return reader->size <= (size_t) LARGEST_EXPANSION_MB * 1024 * 1024 ||
		   reader_fail(reader, line, "the file passes the limit of %d MB here",
					   LARGEST_EXPANSION_MB) ||
		   error_detail(
			   reader->error,
			   "An alias, a variable, a pattern or a script counts in full each time that it is used.") ||
		   error_hint(reader->error,
					  "Let one rule's pattern match many tables, or split the pipeline.");
}

/* A short value counts only as a whole word, or "a" would be found all over a message. */
static bool
appears_at(const char *text, const char *at, const char *value)
{
	size_t length = strlen(value);

	if (!text_starts_with(at, value))
		return false;
	return length > SHORT_VALUE || (!isalnum((unsigned char) at[length]) &&
									(at == text || !isalnum((unsigned char) at[-1])));
}

/* The variable with the longest value that appears here. */
static const char *
variable_at(const Reader *reader, const char *text, const char *at, size_t *length)
{
	const char *found = NULL;

	*length = 0;
	for (int i = 0; i < reader->variables.count; i++)
	{
		const char *value = getenv(reader->variables.items[i]);

		if (value && strlen(value) > *length && appears_at(text, at, value))
		{
			found = reader->variables.items[i];
			*length = strlen(value);
		}
	}
	return found;
}

static void
hide_variables(const Reader *reader, char *part, size_t size)
{
	Buffer out = buffer_make(reader->scratch);

	for (const char *at = part; *at;)
	{
		size_t length;
		const char *name = variable_at(reader, part, at, &length);

		if (name)
			buffer_format(&out, "${%s}", name);
		else
			buffer_add_byte(&out, *at);
		at += name ? length : 1;
	}
	error_format_part(part, size, "%s", buffer_text(&out));
}

void
reader_adopt_error(Reader *reader)
{
	Error *error = reader->error;

	error->kind = ERROR_USAGE;
	hide_variables(reader, error->message, sizeof(error->message));
	hide_variables(reader, error->detail, sizeof(error->detail));
	hide_variables(reader, error->hint, sizeof(error->hint));
}

bool
reader_locate_error(Reader *reader, int line)
{
	Error *error = reader->error;

	reader_adopt_error(reader);
	error_format_part(error->message, sizeof(error->message), "%s:%d: %s", reader->path, line,
					  text_copy(reader->scratch, error->message));
	return false;
}

const char *
reader_show(const Reader *reader, const char *text)
{
	size_t length = strcspn(text, ":=@/ \t\n");

	return text[length] ? text_format(reader->scratch, "%.*s...", (int) length + 1, text) : text;
}

bool
reader_unknown(Reader *reader, int line, const char *what, const char *word, const TextList *valid)
{
	const char *nearest = suggest_nearest(word, valid);
	const char *all = text_list_join(reader->scratch, valid, ", ");

	reader_format(reader, line, "unknown %s \"%s\"", what, reader_show(reader, word));
	if (nearest)
		return error_hint(reader->error, "Did you mean \"%s\"? Valid here: %s.", nearest, all);
	return error_hint(reader->error, "Valid here: %s.", all);
}

static const char *
describe_kind(const Node *node)
{
	static const char *const kinds[] = {
		[NODE_NULL] = "empty",
		[NODE_TEXT] = "text",
		[NODE_LIST] = "a list",
		[NODE_MAP] = "a map",
	};

	return kinds[node->kind];
}

bool
node_text(Reader *reader, const Node *node, const char **text)
{
	*text = NULL;
	if (node == NULL)
		return true;
	if (node->kind == NODE_NULL)
		return reader_fail(reader, node->line, "\"%s\" has no value", node->key);
	if (node->kind != NODE_TEXT)
		return reader_fail(reader, node->line, "\"%s\" must be text, but is %s", node->key,
						   describe_kind(node)) ||
			   error_hint(reader->error, "Put text that begins with [ or { in single quotes.");
	if (node->text[0] == '\0' && node->written[0])
		return reader_fail(reader, node->line, "\"%s\" is empty, because %s is", node->key,
						   node->written);
	if (node->text[0] == '\0')
		return reader_fail(reader, node->line, "\"%s\" is empty", node->key);
	*text = text_copy(reader->ctx, node->text);
	return true;
}

bool
node_path(Reader *reader, const Node *node, const char **path)
{
	const char *slash = strrchr(reader->path, '/');

	if (!node_text(reader, node, path))
		return false;
	if (*path && slash && **path != '/')
		*path = text_format(reader->ctx, "%.*s%s", (int) (slash + 1 - reader->path), reader->path,
							*path);
	return true;
}

int
node_count_items(const Node *node)
{
	return node->kind == NODE_LIST ? node->count : 1;
}

Node
node_item(const Node *node, int index)
{
	Node item = node->kind == NODE_LIST ? node->children[index] : *node;

	item.key = node->key;
	return item;
}

bool
node_flag(Reader *reader, const Node *node, bool *flag)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

	*flag = false;
	if (node == NULL)
		return true;
	for (size_t i = 0; node->kind == NODE_TEXT && i < LENGTH_OF(words); i++)
		if (strcasecmp(node->text, words[i]) == 0)
		{
			*flag = i % 2 == 1;
			return true;
		}
	return reader_fail(reader, node->line, "\"%s\" must be true or false", node->key);
}

static int
find_word(const TextList *words, const char *word)
{
	for (int i = 0; i < words->count; i++)
		if (strcasecmp(words->items[i], word) == 0)
			return i;
	return -1;
}

bool
node_count(Reader *reader, const Node *node, int limit, int *count)
{
	char *end = NULL;

	if (node == NULL)
		return true;

	long number = node->kind == NODE_TEXT ? strtol(node->text, &end, 10) : 0;

	if (number < 1 || number > limit || *end)
		return reader_fail(reader, node->line, "\"%s\" must be a whole number from 1 to %d",
						   node->key, limit);
	*count = (int) number;
	return true;
}

bool
node_word(Reader *reader, const Node *node, const char *what, const TextList *words, int *index)
{
	const char *text;

	if (!node_text(reader, node, &text))
		return error_hint(reader->error, "Valid here: %s.",
						  text_list_join(reader->scratch, words, ", "));
	*index = find_word(words, text);
	return *index >= 0 || reader_unknown(reader, node->line, what, node->written, words);
}

bool
node_value_map(Reader *reader, const Node *node, const char *of)
{
	return node->kind == NODE_MAP || node->kind == NODE_NULL ||
		   reader_fail(reader, node->line, "\"%s\" must be a map of %s, but is %s", node->key, of,
					   describe_kind(node));
}

bool
node_map(Reader *reader, const Node *node, const char *of)
{
	if (!node_value_map(reader, node, of))
		return false;
	for (int i = 0; i < node->count; i++)
		if (node->children[i].key[0] == '\0')
			return reader_fail(reader, node->children[i].line, "a key is empty");
	return true;
}

static bool
refuse_key(Reader *reader, const Node *child, const char *what, const TextList *keys)
{
	/* In {key: a,b} the "b" becomes a key with no value, though it is the rest of a secret. */
	if (child->kind == NODE_NULL && suggest_nearest(child->key, keys) == NULL)
		return reader_fail(reader, child->line, "%s has an unknown key with no value", what) ||
			   error_hint(reader->error,
						  "Put a space after each colon, and quotes around a value that has a "
						  "comma. Valid here: %s.",
						  text_list_join(reader->scratch, keys, ", "));
	return reader_unknown(reader, child->line, "key", child->key, keys);
}

bool
node_fields(Reader *reader, const Node *node, const char *what, const Field *fields)
{
	TextList keys = {0};

	for (const Field *field = fields; field->key; field++)
	{
		text_list_add(reader->scratch, &keys, field->key);
		*field->node = NULL;
	}
	if (node->kind != NODE_MAP)
		return reader_fail(reader, node->line, "%s must be a map, but is %s", what,
						   describe_kind(node)) ||
			   error_hint(reader->error, "Write it as indented \"key: value\" lines. Its keys: %s.",
						  text_list_join(reader->scratch, &keys, ", "));
	for (const Node *child = node->children; child < node->children + node->count; child++)
	{
		int index = find_word(&keys, child->key);

		if (index < 0)
			return refuse_key(reader, child, what, &keys);

		const Node *earlier = *fields[index].node;

		if (earlier == NULL)
			*fields[index].node = child;
		else if (!child->merged)
			return reader_fail(reader, child->line, "key \"%s\" is already set on line %d",
							   child->key, earlier->line);
	}
	for (const Field *field = fields; field->key; field++)
		if (field->required && *field->node == NULL)
			return reader_fail(reader, node->line, "%s lacks the key \"%s\"", what, field->key);
	return true;
}
