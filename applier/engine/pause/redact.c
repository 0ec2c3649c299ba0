#include "engine/pause/redact.h"

#include <ctype.h>

#include "base/buffer.h"

#define WITHHELD "..."

/* Servers cut long values short. A run of this many bytes is taken for a part of one. */
#define FRAGMENT_BYTES 12
#define SHORT_BYTES 4

/* Classes of SQLSTATE. */
#define DATA_EXCEPTION "22"
#define CONSTRAINT_VIOLATION "23"

static bool
is_word_byte(char byte)
{
	return !isascii(byte) || isalnum(byte) || byte == '_';
}

static bool
splits_word(const char *text, const char *at)
{
	return at > text && is_word_byte(at[-1]) && is_word_byte(at[0]);
}

/* A short value could also be a line number or a type's modifier, but not if quoted or last. */
static bool
stands_alone(const char *text, const char *at, size_t length)
{
	if (length >= SHORT_BYTES)
		return !splits_word(text, at) && !splits_word(text, at + length);
	return at > text &&
		   (at[-1] == ' ' ? at[length] == '\0' : strchr("'\"", at[-1]) && at[length] == at[-1]);
}

/* How many bytes from here on are a value, or a long part of one. */
static size_t
measure_value(const char *text, const char *at, const TextList *values)
{
	size_t longest = 0;

	for (int i = 0; i < values->count; i++)
	{
		const char *value = values->items[i];
		size_t whole = strlen(value);
		size_t length = longest >= FRAGMENT_BYTES ? longest + 1 : FRAGMENT_BYTES;

		if (whole > longest && strncmp(at, value, whole) == 0 && stands_alone(text, at, whole))
			longest = whole;
		for (; strnlen(at, length) == length && memmem(value, whole, at, length); length++)
			longest = length > longest ? length : longest;
	}
	return longest;
}

static void
redact_values(char *text, size_t size, const TextList *values)
{
	Buffer out = buffer_make(memory_context(NULL));

	for (const char *at = text; *at;)
	{
		size_t length = measure_value(text, at, values);

		if (length > 0)
			buffer_add_text(&out, WITHHELD);
		else
			buffer_add_byte(&out, *at);
		at += length > 0 ? length : 1;
	}
	error_format_part(text, size, "%s", buffer_text(&out));
	talloc_free((void *) out.ctx);
}

/* Ends the text with a mark, where the lead ends. */
static void
cut_after(char *text, size_t size, const char *lead, const char *mark)
{
	char *found = strstr(text, lead);

	if (found)
	{
		found += strlen(lead);
		error_format_part(found, size - (size_t) (found - text), "%s", mark);
	}
}

/* Withholds from the first quotation that is no name, to the last: a value may have quotes in it.
 */
static void
cut_quoted(char *text, size_t size, char quote)
{
	static const char *const nouns[] = {"column ", "table ", "relation ", "type ", "key "};

	for (char *open = text, *close; (open = strchr(open, quote)); open = close + 1)
	{
		bool is_name = false;

		for (size_t i = 0; i < LENGTH_OF(nouns); i++)
			is_name |= (size_t) (open - text) >= strlen(nouns[i]) &&
					   text_starts_with(open - strlen(nouns[i]), nouns[i]);
		if (is_name && (close = strchr(open + 1, quote)))
			continue;

		/* MySQL goes on to name the column or the key. */
		char *rest = text_copy(NULL, open + 1);
		const char *end = strrchr(rest, quote);

		for (const char *at = rest; (at = strstr(at, "' for ")); at++)
			end = at;
		error_format_part(open + 1, size - (size_t) (open + 1 - text), WITHHELD "%s",
						  end ? end : "");
		talloc_free(rest);
		return;
	}
}

/* A server may also quote other rows, or a value in another spelling. */
static void
redact_quotations(char *text, size_t size, const char *code)
{
	/* As in: invalid input syntax for type integer: "abc". Token "abc" is invalid. */
	if (text_starts_with(code, DATA_EXCEPTION))
		cut_quoted(text, size, '"');

	/* As in: Duplicate entry 'a-1' for key 'k'. Incorrect integer value: 'abc'. */
	if (code[0] && (strstr(text, "entry '") || strstr(text, "value: '")))
		cut_quoted(text, size, '\'');
}

void
redact_error(Error *error, const TextList *values)
{
	/* As in: Key (email)=(a@b) already exists. Failing row contains (1, a@b). */
	if (strstr(error->detail, ")=("))
		cut_after(error->detail, sizeof(error->detail), ")=(", WITHHELD ").");
	else if (text_starts_with(error->code, CONSTRAINT_VIOLATION))
		cut_after(error->detail, sizeof(error->detail), " (", WITHHELD ").");
	redact_quotations(error->message, sizeof(error->message), error->code);
	redact_quotations(error->detail, sizeof(error->detail), error->code);
	redact_values(error->message, sizeof(error->message), values);
	redact_values(error->detail, sizeof(error->detail), values);
	redact_values(error->hint, sizeof(error->hint), values);
}
