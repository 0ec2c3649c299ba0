/* The SQLite driver: a column's constraints are nowhere but in the text of CREATE TABLE. */
#include <ctype.h>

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
skip_name(const char *at)
{
	while (isspace((unsigned char) *at) || text_starts_with(at, "--") || text_starts_with(at, "/*"))
		at = skip_token(at);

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
			text_list_add(ctx, definitions,
						  skip_name(text_slice(ctx, start, (size_t) (at - start))));
		if (ends || depth == 0)
			start = at + 1;
		depth += (*at == '(') - (*at == ')');
	}
}

bool
sqlite_read_definitions(Sqlite *sqlite, const void *ctx, const char *table, TextList *definitions,
						Error *error)
{
	void *reading = memory_context(ctx);
	sqlite3_stmt *rows = sqlite_prepare(
		sqlite, reading,
		"SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE", table,
		NULL, error);
	bool ok = true;

	*definitions = (TextList){0};
	if (sqlite_next(sqlite, rows, &ok, error))
		split_definitions(ctx, sqlite_text(rows, 0), definitions);
	talloc_free(reading);
	return ok;
}
