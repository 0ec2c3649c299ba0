#include "target/sql.h"

Sql *
sql_new(const void *ctx, const Dialect *dialect)
{
	Sql *sql = NEW(ctx, Sql);

	sql->dialect = dialect;
	sql->only = "";
	sql->text = buffer_make(sql);
	return sql;
}

static void
fold(char *text, size_t length, Fold to)
{
	char first = to == FOLD_LOWER ? 'A' : 'a';

	for (size_t i = 0; i < length && to != FOLD_NONE; i++)
		if (text[i] >= first && text[i] <= first + 'z' - 'a')
			text[i] ^= 'a' ^ 'A';
}

char *
sql_fold(const void *ctx, const Dialect *dialect, const char *name)
{
	char *folded = text_copy(ctx, name);

	fold(folded, strlen(folded), dialect->fold);
	return folded;
}

static void
add_name(Sql *sql, const char *name)
{
	size_t start = sql->text.length;

	if (sql->dialect->escapes_names && strchr(name, '\\'))
		name = text_replace(sql, name, "\\", "\\\\");
	buffer_add_quoted(&sql->text, name, sql->dialect->quote);
	fold(sql->text.data + start, sql->text.length - start, sql->dialect->fold);
}

static void
add_table(Sql *sql, const TargetTable *table)
{
	if (table->schema)
	{
		add_name(sql, table->schema);
		buffer_add_byte(&sql->text, '.');
	}
	add_name(sql, table->name);
}

static void
add_key(Sql *sql, const TargetTable *table)
{
	for (int i = 0; i < table->nkey; i++)
		sql_add(sql, "%s%N", i ? ", " : "", table_find(table, table->key[i])->name);
}

static void
add_columns(Sql *sql, const Write *write)
{
	for (int i = 0; i < write->ncolumns; i++)
		sql_add(sql, "%s%N", i ? ", " : "", write->table->columns[write->columns[i]].name);
}

static void
add_value(Sql *sql, const TargetColumn *column, const char *text)
{
	if (text)
		sql->dialect->literal(sql, column, text);
	else
		buffer_add_text(&sql->text, "NULL");
}

void
sql_add_list(Sql *sql, const char *format, va_list args)
{
	for (const char *at = format; *at; at++)
	{
		if (*at != '%')
			buffer_add_byte(&sql->text, *at);
		else if (*++at == 's')
			buffer_add_text(&sql->text, va_arg(args, const char *));
		else if (*at == 'd')
			buffer_format(&sql->text, "%d", va_arg(args, int));
		else if (*at == 'N')
			add_name(sql, va_arg(args, const char *));
		else if (*at == 'T')
			add_table(sql, va_arg(args, const TargetTable *));
		else if (*at == 'K')
			add_key(sql, va_arg(args, const TargetTable *));
		else if (*at == 'C')
			add_columns(sql, va_arg(args, const Write *));
		else if (*at == 'V')
		{
			const TargetColumn *column = va_arg(args, const TargetColumn *);

			add_value(sql, column, va_arg(args, const char *));
		}
		else
			buffer_add_byte(&sql->text, '%');
	}
}

void
sql_add(Sql *sql, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	sql_add_list(sql, format, args);
	va_end(args);
}

char *
sql_format(const Sql *sql, const char *format, ...)
{
	Sql *aside = sql_new(sql, sql->dialect);
	va_list args;

	va_start(args, format);
	sql_add_list(aside, format, args);
	va_end(args);
	return buffer_text(&aside->text);
}

char *
sql_expand_list(const void *ctx, const char *pattern, const char *const *pairs)
{
	Buffer out = buffer_make(ctx);

	for (const char *at = pattern; *at;)
	{
		const char *const *pair = pairs;

		while (*pair && !(*at == '$' && text_starts_with(at + 1, *pair)))
			pair += 2;
		if (*pair)
			buffer_add_text(&out, pair[1]);
		else
			buffer_add_byte(&out, *at);
		at += 1 + (*pair ? strlen(*pair) : 0);
	}
	return buffer_text(&out);
}

const char *
sql_equal(const Sql *sql, const TargetColumn *column, const char *left, const char *right)
{
	const char *special =
		sql->dialect->equal ? sql->dialect->equal(sql, column, left, right) : NULL;

	return special ? special : text_format(sql, "%s = %s", left, right);
}

const char *
sql_name(const Sql *sql, const char *name)
{
	return sql_format(sql, "%N", name);
}

bool
sql_same_schema(const Sql *sql, const TargetTable *a, const TargetTable *b)
{
	return !b->schema || text_equal(sql_name(sql, a->schema), sql_name(sql, b->schema));
}

Statement *
sql_end(Sql *sql)
{
	Statement *statement = APPEND(sql, sql->statements, sql->count);

	statement->sql = buffer_text(&sql->text);
	sql->text = buffer_make(sql);
	return statement;
}

Statement *
sql_finish(Sql *sql, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	sql_add_list(sql, format, args);
	va_end(args);
	return sql_end(sql);
}

TextList
sql_texts(const Sql *sql)
{
	TextList texts = {0};

	for (int i = 0; i < sql->count; i++)
		text_list_add(sql, &texts, sql->statements[i].sql);
	return texts;
}

const char *
sql_savepoint(Savepoint action)
{
	static const char *const statements[] = {
		[SAVEPOINT_SET] = "SAVEPOINT driftline_row",
		[SAVEPOINT_RELEASE] = "RELEASE SAVEPOINT driftline_row",
		[SAVEPOINT_UNDO] = "ROLLBACK TO SAVEPOINT driftline_row; RELEASE SAVEPOINT driftline_row",
	};

	return statements[action];
}

void
sql_add_string(Buffer *text, Value value, bool escapes_backslashes)
{
	char *out = buffer_reserve(text, 2 * (size_t) value.length + 2);
	const char *start = out;

	*out++ = '\'';
	for (int32_t i = 0; i < value.length; i++)
	{
		if (value.data[i] == '\'' || (value.data[i] == '\\' && escapes_backslashes))
			*out++ = value.data[i];
		*out++ = value.data[i];
	}
	*out++ = '\'';
	text->length += (size_t) (out - start);
}

const char *
sql_select(const Sql *sql, const TargetTable *table)
{
	TextList names = {0};

	for (int i = 0; i < table->ncolumns; i++)
		text_list_add(sql, &names, sql_name(sql, table->columns[i].name));
	return sql_format(sql, "SELECT %s FROM %s%T",
					  names.count ? text_list_join(sql, &names, ", ") : "''", sql->only, table);
}
