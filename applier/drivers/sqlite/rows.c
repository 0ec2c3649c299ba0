/* The SQLite driver: how values are stored, written and read back. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers/sqlite/sqlite.h"
#include "target/lookup.h"

/* How a column's values are bound. Otherwise they are text, which its affinity may convert. */
typedef enum Storage
{
	STORAGE_TEXT,
	STORAGE_FLAG,
	STORAGE_FLOAT, /* SQLite's own conversion is not always to the nearest double */
	STORAGE_BLOB,
	STORAGE_INSTANT, /* its date functions want the minutes of a time zone */
} Storage;

Type
sqlite_parse_type(const char *sql)
{
	Type type = type_parse(sql);
	const char *name = type.name;

	/* The rules of affinity. */
	type.is_array = false;
	if (strstr(name, "int"))
		type.semantic = SEMANTIC_BIGINT;
	else if (strstr(name, "char") || strstr(name, "clob") || strstr(name, "text"))
		type.semantic = SEMANTIC_TEXT;
	else if (strstr(name, "blob") || !name[0])
		type.semantic = SEMANTIC_OTHER;
	else if (strstr(name, "real") || strstr(name, "floa") || strstr(name, "doub"))
		type.semantic = SEMANTIC_DOUBLE;
	else
		type.coerces_numbers = true;
	return type;
}

static Storage
storage_of(const TargetColumn *column)
{
	Type type = sqlite_parse_type(column->type);

	if (type.semantic == SEMANTIC_BOOLEAN)
		return STORAGE_FLAG;
	if (type.semantic == SEMANTIC_DOUBLE || type.semantic == SEMANTIC_DECIMAL)
		return type.coerces_numbers ? STORAGE_TEXT : STORAGE_FLOAT;
	if (column->holds == SEMANTIC_BINARY && type.semantic != SEMANTIC_TEXT)
		return STORAGE_BLOB;
	return column->holds == SEMANTIC_TIMESTAMPTZ ? STORAGE_INSTANT : STORAGE_TEXT;
}

static void
add_literal(Sql *sql, const TargetColumn *column, const char *text)
{
	column = column ? column : &(const TargetColumn){.type = "text"};

	Storage storage = storage_of(column);
	Value value = value_of_text(text);
	Type type = sqlite_parse_type(column->type);

	if (storage == STORAGE_FLAG)
		buffer_add_byte(&sql->text, value_is_true(value) ? '1' : '0');
	else if (storage == STORAGE_FLOAT && strstr(text, "Infinity"))
		buffer_add_text(&sql->text, text[0] == '-' ? "-9e999" : "9e999");
	else if (semantic_is_number(type.semantic) && text[0] &&
			 !text[strspn(text, "0123456789.e+-")] && !strstr(text, "--"))
		buffer_add_text(&sql->text, text);
	else if (storage == STORAGE_BLOB && value_is_bytes(value))
	{
		buffer_add_byte(&sql->text, 'x');
		buffer_add_quoted(&sql->text, text + 2, '\'');
	}
	else if (storage == STORAGE_INSTANT && value_ends_with(value, "+00"))
		buffer_add_quoted(&sql->text, text_format(sql, "%s:00", text), '\'');
	else
		buffer_add_quoted(&sql->text, text, '\'');
}

/* A column of an adopted table may have a collation that ignores case. */
static const char *
equal(const Sql *sql, const TargetColumn *column, const char *left, const char *right)
{
	if (column->holds != SEMANTIC_TEXT && column->holds != SEMANTIC_ENUM)
		return NULL;
	return sql_expand(sql, "$a = $b COLLATE BINARY", "a", left, "b", right);
}

/* Only a rebuild sets one, to keep the collation that the user gave the column. */
static const char *
collation(const void *ctx, const TargetColumn *column)
{
	const char *name = json_string_value(column->collation);

	return name ? sql_name(sql_new(ctx, &sqlite_dialect), name) : NULL;
}

const Dialect sqlite_dialect = {
	.quote = '"',
	.placeholder_type = "",
	.date_in_order = "CASE WHEN $column GLOB '*BC' OR $column = '-infinity' THEN '' "
					 "WHEN $column GLOB '[0-9][0-9][0-9][0-9]-*' THEN $column ELSE '~' END",
	.refuses_new_case = true,
	.compares_rows = true,
	.literal = add_literal,
	.equal = equal,
	.collation = collation};

const char *
sqlite_or_abort(const void *ctx, const char *statement)
{
	int verb = (int) strcspn(statement, " ");

	if (!text_starts_with(statement, "INSERT ") && !text_starts_with(statement, "UPDATE "))
		return statement;
	return text_format(ctx, "%.*s OR ABORT%s", verb, statement, statement + verb);
}

static int
bind_blob(sqlite3_stmt *statement, int place, Value value)
{
	size_t size = value_count_bytes(value);
	unsigned char *bytes = memory_check(malloc(size + 1));

	text_decode_hex(bytes, value.data + 2, size);
	return sqlite3_bind_blob64(statement, place, bytes, size, free);
}

static int
bind_value(sqlite3_stmt *statement, int place, Storage storage, Value value)
{
	char text[64];
	bool is_short = value.length < (int32_t) sizeof(text) - 4;

	if (value.length < 0)
		return sqlite3_bind_null(statement, place);
	if (storage == STORAGE_FLAG)
		return sqlite3_bind_int(statement, place, value_is_true(value));
	if (storage == STORAGE_BLOB && value_is_bytes(value))
		return bind_blob(statement, place, value);

	/* A NaN would become NULL, so it stays text. */
	if (storage == STORAGE_FLOAT && is_short && !value_is(value, "NaN"))
	{
		snprintf(text, sizeof(text), "%.*s", value.length, value.data);
		return sqlite3_bind_double(statement, place, strtod(text, NULL));
	}
	if (storage == STORAGE_INSTANT && is_short && value_ends_with(value, "+00"))
	{
		snprintf(text, sizeof(text), "%.*s:00", value.length, value.data);
		return sqlite3_bind_text(statement, place, text, -1, SQLITE_TRANSIENT);
	}
	return sqlite3_bind_text(statement, place, value.length ? value.data : "", value.length,
							 SQLITE_STATIC);
}

static Storage *
storages_of(const void *ctx, const TargetTable *table)
{
	Storage *storages = NEW_ARRAY(ctx, Storage, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
		storages[i] = storage_of(&table->columns[i]);
	return storages;
}

static void
add_insert(Sql *sql, const Write *write)
{
	const TargetTable *table = write->table;

	sql_add(sql, write->ncolumns ? "INSERT INTO %T (%C) VALUES (" : "INSERT INTO %T DEFAULT VALUES",
			table, write);
	for (int i = 0; i < write->ncolumns; i++)
		sql_add(sql, i + 1 < write->ncolumns ? "?, " : "?)");
	for (int i = 0; write->kind == WRITE_UPSERT && i < write->ncolumns; i++)
	{
		const char *name = table->columns[write->columns[i]].name;

		sql_add(sql, i ? ", " : " ON CONFLICT (%K) DO UPDATE SET ", table);
		sql_add(sql, "%N = excluded.%N", name, name);
	}
	if (write->kind != WRITE_UPSERT || !write->is_mostly_same)
		return;
	sql_add(sql, " WHERE (%C) IS NOT (", write);
	for (int i = 0; i < write->ncolumns; i++)
		sql_add(sql, "excluded.%N COLLATE BINARY%s", table->columns[write->columns[i]].name,
				i + 1 < write->ncolumns ? ", " : ")");
}

/* Without a key, it changes only one of the rows that are equal. */
static void
add_update_or_delete(Sql *sql, const Write *write)
{
	const TargetTable *table = write->table;
	bool keyless = table->nkey == 0;

	sql_add(sql, write->kind == WRITE_DELETE ? "DELETE FROM %T" : "UPDATE %T SET ", table);
	for (int i = 0; i < write->ncolumns; i++)
		sql_add(sql, "%s%N = ?", i ? ", " : "", table->columns[write->columns[i]].name);
	if (keyless)
		sql_add(sql, " WHERE _rowid_ = (SELECT _rowid_ FROM %T", table);
	for (int i = 0; i < write->nmatch; i++)
		sql_add(sql, " %s %N %s ?", i ? "AND" : "WHERE", table->columns[write->match[i]].name,
				keyless ? "COLLATE BINARY IS" : "=");
	if (keyless)
		sql_add(sql, " LIMIT 1)");
}

bool
sqlite_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;

	if (!sqlite_check_table(sqlite, write->table, error) ||
		(write_searches(write) && !sqlite_prepare_search(sqlite, write->table, error)))
		return false;

	SCOPED Sql *sql = sql_new(sqlite, &sqlite_dialect);
	const Storage *storages = storages_of(sql, write->table);

	/* The parameters are the columns, then the match columns. */
	if (write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT)
		add_insert(sql, write);
	else
		add_update_or_delete(sql, write);

	sqlite3_stmt *statement =
		sqlite_prepare(sqlite, sql, sqlite_or_abort(sql, sql_end(sql)->sql), NULL, NULL, error);
	bool ok = statement != NULL;

	*found = 0;
	for (size_t row = 0; ok && row < write->nrows; row++)
	{
		const Value *values = write->rows[row];
		const Value *old = write->old_rows ? write->old_rows[row] : values;
		int code = SQLITE_OK;

		for (int i = 0; i < write->ncolumns && code == SQLITE_OK; i++)
			code = bind_value(statement, i + 1, storages[write->columns[i]],
							  values[write->columns[i]]);
		for (int i = 0; i < write->nmatch && code == SQLITE_OK; i++)
			code = bind_value(statement, write->ncolumns + i + 1, storages[write->match[i]],
							  old[write->match[i]]);
		ok = (code == SQLITE_OK && sqlite3_step(statement) == SQLITE_DONE) ||
			 sqlite_fail(sqlite, error);
		*found += (size_t) sqlite3_changes(sqlite->db);
		sqlite3_reset(statement);
	}
	return ok;
}

/* The text that bind_value would have made this value from. */
static Value
read_value(sqlite3_stmt *rows, int column, Storage storage, Buffer *space)
{
	int type = sqlite3_column_type(rows, column);

	if (type == SQLITE_NULL)
		return value_of_text(NULL);
	if (type == SQLITE_FLOAT)
	{
		double number = sqlite3_column_double(rows, column);

		if (isinf(number))
			return value_of_text(number < 0 ? "-Infinity" : "Infinity");
		buffer_clear(space);
		buffer_format(space, "%.17g", number);
		return value_of_text(buffer_text(space));
	}

	Value value = {type == SQLITE_BLOB ? sqlite3_column_blob(rows, column)
									   : sqlite_text(rows, column)};

	value.length = sqlite3_column_bytes(rows, column);
	if (type == SQLITE_BLOB)
		return value_of_bytes(space, value.data, (size_t) value.length);
	if (storage == STORAGE_INSTANT && value_ends_with(value, "+00:00"))
		value_cut(&value, ":00");
	return value;
}

static bool
scan_where(Target *target, const TargetTable *table, const char *clauses, RowVisitor visit,
		   void *argument, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	SCOPED Sql *sql = sql_new(sqlite, &sqlite_dialect);
	const Storage *storages = storages_of(sql, table);
	Value *values = NEW_ARRAY(sql, Value, table->ncolumns);
	Buffer *spaces = NEW_ARRAY(sql, Buffer, table->ncolumns);
	bool ok = true;

	for (int i = 0; i < table->ncolumns; i++)
		spaces[i] = buffer_make(sql);

	sqlite3_stmt *rows = sqlite_prepare(
		sqlite, sql, sql_format(sql, "%s%s", sql_select(sql, table), clauses), NULL, NULL, error);

	while (sqlite_next(sqlite, rows, &ok, error))
	{
		for (int i = 0; i < table->ncolumns; i++)
			values[i] = read_value(rows, i, storages[i], &spaces[i]);
		ok = visit(argument, values, error);
	}
	return ok;
}

bool
sqlite_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
			Error *error)
{
	return scan_where(target, table, "", visit, argument, error);
}

bool
sqlite_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
				 void *argument, Error *error)
{
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);

	return key_page_read(page, target, &sqlite_dialect, table->nkey, scan_where, error);
}

bool
sqlite_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument, Error *error)
{
	return lookup_read(target, lookup, &sqlite_dialect, scan_where, visit, argument, error);
}
