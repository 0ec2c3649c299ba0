/* The Hive driver: statements. They keep to what Hive has had since 0.13, and each is one line. */
#include "drivers/hive/hive.h"

/* Where the mark of a field is, and its value, once a serial has been put before it. */
#define MARK_AT (HIVE_SERIAL_DIGITS + 1)
#define VALUE_AT (HIVE_SERIAL_DIGITS + 2)

const Dialect hive_dialect = {.quote = '`', .fold = FOLD_LOWER};

char *
hive_sql_spell(const void *ctx, const char *name)
{
	Buffer out = buffer_make(ctx);

	for (const char *at = sql_fold(ctx, &hive_dialect, name); *at; at++)
		if (hive_is_plain((char[]){*at, '\0'}, "_"))
			buffer_add_byte(&out, *at);
		else
			buffer_format(&out, "_x%02x", (unsigned char) *at);
	return buffer_text(&out);
}

const char *
hive_sql_name(const Sql *sql, const Hive *hive, const char *name)
{
	return sql_format(sql, "%N.%N", hive->address->database, hive_sql_spell(sql, name));
}

static bool
check_column(const TargetColumn *column, Error *error)
{
	Type type = hive_parse_type(column->type);
	SCOPED void *ctx = memory_context(NULL);
	bool is_known = hive_type_name(ctx, &type) != NULL;

	/* Hive refuses the first two. It or its client would act on the others, even in quotes. */
	bool is_safe = !strpbrk(column->name, ".:;'\"\\`") && !strstr(column->name, "${") &&
				   text_equal(column->name, text_printable(ctx, column->name));

	if (!is_safe)
	{
		error_format(error, ERROR_REJECTED, "Hive cannot have a column named \"%s\"", column->name);
		return error_hint(error, "Give it another name with \"rename\" in the table's rule.");
	}
	if (is_known)
		return true;
	error_format(error, ERROR_REJECTED, "driftline cannot give column \"%s\" the type %s in Hive",
				 column->name, column->type);
	return error_hint(error,
					  "Have the type rule name BOOLEAN, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, "
					  "DECIMAL(p,s), STRING, VARCHAR(n), BINARY, DATE or TIMESTAMP.");
}

bool
hive_sql_check(const TargetTable *table, Error *error)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (!check_column(&table->columns[i], error))
			return false;
	return true;
}

static void
add_fields(Sql *sql, const HiveTable *table)
{
	sql_add(sql, "(line_serial STRING, line_kind STRING, line_row STRING");
	for (int id = 1; id <= table->nfields; id++)
		sql_add(sql, ", c%d STRING", id);
	sql_add(sql, ")");
}

/* The URL's parser has seen to it that the location needs no escapes. */
static void
end_with_location(Sql *sql, const Hive *hive, const HiveTable *table)
{
	sql_finish(sql, " LOCATION '%s/%s'", hive->address->location,
			   hive_table_folder(sql, table, table->now.number));
}

void
hive_sql_create_log(Sql *sql, const Hive *hive, const HiveTable *table)
{
	sql_add(sql, "CREATE EXTERNAL TABLE IF NOT EXISTS %s ", hive_sql_name(sql, hive, table->log));
	add_fields(sql, table);
	sql_add(sql, " ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS TEXTFILE");
	end_with_location(sql, hive, table);
}

/* Unlike ADD COLUMNS, this can be repeated. */
void
hive_sql_widen_log(Sql *sql, const Hive *hive, const HiveTable *table)
{
	sql_add(sql, "ALTER TABLE %s REPLACE COLUMNS ", hive_sql_name(sql, hive, table->log));
	add_fields(sql, table);
	sql_end(sql);
}

void
hive_sql_locate_log(Sql *sql, const Hive *hive, const HiveTable *table)
{
	sql_add(sql, "ALTER TABLE %s SET", hive_sql_name(sql, hive, table->log));
	end_with_location(sql, hive, table);
}

/* No escape is read alike by Hive, its variables and its clients, so other text goes in hex. */
static const char *
constant(const Sql *sql, const char *text)
{
	Buffer hex = buffer_make(sql);

	if (hive_is_plain(text, " .:_-" HIVE_PLAIN HIVE_NULL) && !strstr(text, "--"))
		return sql_format(sql, "'%s'", text);
	buffer_add_hex(&hex, text, strlen(text));
	return sql_format(sql, "CAST(unhex('%s') AS STRING)", buffer_text(&hex));
}

/* The last field that says anything of the column, after its line's serial. */
static void
add_latest(Sql *sql, const HiveTable *table, int id)
{
	const char *fill = document_text(table->fills, text_of_number(id).text);

	sql_add(sql,
			", max(CASE WHEN line_kind = 'D' THEN concat(line_serial, '" HIVE_NULL "')"
			" WHEN c%d IS NULL THEN concat(line_serial, %s)"
			" WHEN c%d <> '" HIVE_UNCHANGED "' THEN concat(line_serial, c%d) END) AS c%d",
			id, constant(sql, fill ? fill : HIVE_NULL), id, id, id);
}

static void
add_value(Sql *sql, const TargetColumn *column)
{
	Type type = hive_parse_type(column->type);
	const char *mark = sql_format(sql, "substr(latest.c%d, %d, 1)", column->id, MARK_AT);
	const char *text = sql_format(sql, "substr(latest.c%d, %d)", column->id, VALUE_AT);
	const char *plain = sql_format(sql, "CASE WHEN %s = '" HIVE_PLAIN "' THEN %s", mark, text);
	const char *hex = sql_format(sql, "WHEN %s = '" HIVE_HEX "' THEN", mark);

	if (type.semantic == SEMANTIC_BINARY)
		sql_add(sql, "unhex(CASE %s %s END)", hex, text);
	else if (type.semantic == SEMANTIC_BOOLEAN)
		sql_add(sql, "(%s END = 't')", plain);
	else if (type.semantic == SEMANTIC_TEXT)
		sql_add(sql, "CAST(%s %s CAST(unhex(%s) AS STRING) END AS %s)", plain, hex, text,
				hive_type_name(sql, &type));
	else
		sql_add(sql, "CAST(%s END AS %s)", plain, hive_type_name(sql, &type));
	sql_add(sql, " AS %N", column->name);
}

void
hive_sql_view(Sql *sql, const Hive *hive, const HiveTable *table, bool replaces)
{
	const TargetTable *shape = table->shape;

	sql_add(sql, "CREATE %sVIEW %s AS SELECT %s", replaces ? "OR REPLACE " : "",
			hive_sql_name(sql, hive, shape->name), shape->ncolumns ? "" : "1 AS driftline_row");
	for (int i = 0; i < shape->ncolumns; i++)
	{
		sql_add(sql, i > 0 ? ", " : "");
		add_value(sql, &shape->columns[i]);
	}
	sql_add(sql, " FROM (SELECT max(CASE WHEN line_kind <> 'A'"
				 " THEN concat(line_serial, line_kind) END) AS fate");
	for (int i = 0; i < shape->ncolumns; i++)
		add_latest(sql, table, shape->columns[i].id);
	sql_finish(sql, " FROM %s GROUP BY line_row) latest WHERE substr(latest.fate, %d) = 'P'",
			   hive_sql_name(sql, hive, table->log), MARK_AT);
}

bool
hive_sql_run(Hive *hive, const Sql *sql, HiveVisitor visit, void *argument, Error *error)
{
	HiveQuery query = {sql_texts(sql), visit, argument};

	if (hive->address->command)
		return hive_command_run(hive->address->command, &query, error);
	if (hive->session == NULL)
		hive->session = hive_session_open(hive, hive->address, error);
	return hive->session && hive_session_run(hive->session, &query, error);
}
