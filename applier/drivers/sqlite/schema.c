/* The SQLite driver: a column's constraints are nowhere but in the text of CREATE TABLE. */
#include <ctype.h>
#include <strings.h>

#include "drivers/sqlite/sqlite.h"

/* Returns what follows the quoted text, the comment or the one character that starts here. */
static const char *
skip_token(const char *at)
{
	static const char *const pairs[][2] = {{"'", "'"}, {"\"", "\""}, {"`", "`"},
										   {"[", "]"}, {"--", "\n"}, {"/*", "*/"}};

	for (size_t i = 0; i < LENGTH_OF(pairs); i++)
		if (text_starts_with(at, pairs[i][0]))
		{
			const char *end = strstr(at + strlen(pairs[i][0]), pairs[i][1]);

			return end ? end + strlen(pairs[i][1]) : at + strlen(at);
		}
	return at + 1;
}

static const char *
skip_space(const char *at)
{
	while (isspace((unsigned char) *at) || text_starts_with(at, "--") || text_starts_with(at, "/*"))
		at = skip_token(at);
	return at;
}

static const char *
skip_name(const char *at)
{
	at = skip_space(at);

	/* A quote that is doubled looks like the start of another text. */
	for (char quote = *at; *at && *at == quote && strchr("'\"`[", quote);)
		if (*(at = skip_token(at)) != quote)
			return at;
	while (isalnum((unsigned char) *at) || *at == '_' || *at == '$' || (unsigned char) *at >= 0x80)
		at++;
	return at;
}

static void
split_definitions(const void *ctx, const char *sql, TextList *definitions)
{
	const char *start = sql;
	int depth = 0;

	for (const char *at = sql; *at; at = skip_token(at))
	{
		bool ends = depth == 1 && (*at == ',' || *at == ')');

		if (ends)
			text_list_add(ctx, definitions, text_slice(ctx, start, (size_t) (at - start)));
		if (ends || depth == 0)
			start = at + 1;
		depth += (*at == '(') - (*at == ')');
	}
}

/* Returns the start of what follows the word, sign or parenthesized text that starts here. */
static const char *
next_word(const char *at)
{
	const char *end = skip_name(at);

	if (end == at)
		for (int depth = 0; *end && (end == at || depth > 0); end = skip_token(end))
			depth += (*end == '(') - (*end == ')');
	return skip_space(end);
}

static bool
is_word(const char *at, const char *word)
{
	return strncasecmp(at, word, strlen(word)) == 0 && skip_name(at) == at + strlen(word);
}

/* A foreign key may have SET NULL, SET DEFAULT and NOT DEFERRABLE, which start nothing new. */
static const char *
next_constraint(const char *at)
{
	static const char *const starts[] = {"CONSTRAINT", "PRIMARY", "NOT",	 "NULL",	  "UNIQUE",
										 "CHECK",	   "DEFAULT", "COLLATE", "REFERENCES"};

	while (*(at = next_word(is_word(at, "SET") ? next_word(at) : at)))
		for (size_t i = 0; i < LENGTH_OF(starts); i++)
			if (is_word(at, starts[i]) && !is_word(next_word(at), "DEFERRABLE"))
				return at;
	return at;
}

const char *
sqlite_after_name(const char *definition)
{
	return skip_name(definition);
}

void
sqlite_list_constraints(const void *ctx, const char *definition, TextList *constraints)
{
	const char *start = skip_space(definition);
	const char *name = text_slice(ctx, start, (size_t) (skip_name(start) - start));

	for (const char *at = next_constraint(start), *end; *at; at = end)
	{
		end = next_constraint(at);

		const char *text = text_slice(ctx, at, (size_t) (end - at));

		if (is_word(at, "CHECK"))
			text_list_add(ctx, constraints, text);
		else if (is_word(at, "UNIQUE"))
			text_list_add(ctx, constraints,
						  text_format(ctx, "UNIQUE (%s)%s", name, skip_name(text)));
		else if (is_word(at, "REFERENCES"))
			text_list_add(ctx, constraints, text_format(ctx, "FOREIGN KEY (%s) %s", name, text));
	}
}

bool
sqlite_is_primary_key(const char *constraint)
{
	const char *at = skip_space(constraint);

	return is_word(is_word(at, "CONSTRAINT") ? next_word(next_word(at)) : at, "PRIMARY");
}

bool
sqlite_read_definitions(Sqlite *sqlite, const void *ctx, const char *table, TextList *definitions,
						Error *error)
{
	SCOPED void *reading = memory_context(ctx);
	sqlite3_stmt *rows = sqlite_prepare(
		sqlite, reading,
		"SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE", table,
		NULL, error);
	bool ok = true;

	*definitions = (TextList){0};
	if (sqlite_next(sqlite, rows, &ok, error))
		split_definitions(ctx, sqlite_text(rows, 0), definitions);
	return ok;
}
