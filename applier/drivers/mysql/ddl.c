/* The MySQL family's driver: the statements for a step. */
#include "drivers/mysql/mysql.h"

/* Of a row's 65,535 bytes, those that VARCHAR columns may declare. */
#define VARCHAR_BYTES 48000
#define PREFIX_CHARACTERS 700

/* An ALTER TABLE that is being written. */
typedef struct Altering
{
	Sql *sql;
	const Facts *facts;
	const TargetTable *table;
	bool is_open;
} Altering;

static size_t
row_bytes(const TargetTable *table, int count)
{
	size_t bytes = 0;

	for (int i = 0; i < count; i++)
	{
		Type type = mydb_parse_type(table->columns[i].type);

		bytes += mydb_bytes(&type);
	}
	return bytes;
}

/* A VARCHAR that the row has no room for is stored as TEXT, with its type in a comment. */
static bool
overflows(const TargetTable *table, const TargetColumn *column, int counted)
{
	Type type = mydb_parse_type(column->type);

	return type.semantic == SEMANTIC_TEXT && !mydb_is_large(&type) &&
		   !table_in_key(table, column->id) && row_bytes(table, counted) > VARCHAR_BYTES;
}

static bool
takes_default(const Facts *facts, const TargetColumn *column, bool as_text, const char *value)
{
	Type type = mydb_parse_type(column->type);

	return value && !(facts->flavor->lacks_text_defaults && (as_text || mydb_is_large(&type)));
}

/* MySQL keeps such a default as the text of an expression, and garbles quotes in that. */
static void
add_text_default(Sql *sql, const TargetColumn *column, const Type *type, const char *value)
{
	bool is_plain = true;

	for (const char *at = value; *at; at++)
		is_plain &= *at >= ' ' && *at <= '~' && *at != '\'' && *at != '\\';
	if (is_plain || type->semantic == SEMANTIC_BINARY)
	{
		sql_add(sql, " DEFAULT (%V)", column, value);
		return;
	}
	sql_add(sql, " DEFAULT (CONVERT(x'");
	buffer_add_hex(&sql->text, value, strlen(value));
	sql_add(sql, "' USING utf8mb4))");
}

static void
add_definition(Sql *sql, const Facts *facts, const TargetColumn *column, bool as_text,
			   const char *fallback)
{
	Type type = mydb_parse_type(column->type);

	sql_add(sql, "%N %s %s", column->name, as_text ? "TEXT" : column->type,
			column->not_null ? "NOT NULL" : "NULL");
	if (takes_default(facts, column, as_text, fallback) && (as_text || mydb_is_large(&type)))
		add_text_default(sql, column, &type, fallback);
	else if (takes_default(facts, column, as_text, fallback))
		sql_add(sql, " DEFAULT %V", column, fallback);
	if (as_text)
		sql_add(sql, " COMMENT %V", NULL, text_format(sql, MYDB_TYPE_COMMENT "%s", column->type));
}

/* A loose key is an index on prefixes. It finds the rows, and the driver keeps them unique. */
static void
add_key(Sql *sql, const Facts *facts, const TargetTable *table)
{
	int prefix = PREFIX_CHARACTERS / (table->nkey > 0 ? table->nkey : 1);

	if (!mydb_key_is_loose(table, facts->collation != NULL))
	{
		sql_add(sql, "PRIMARY KEY (%K)%s", table, facts->flavor->key_options);
		return;
	}
	for (int i = 0; i < table->nkey; i++)
	{
		const TargetColumn *column = table_find(table, table->key[i]);
		Type type = mydb_parse_type(column->type);

		sql_add(sql, "%s%N", i ? ", " : "KEY " MYDB_LOOSE_KEY " (", column->name);
		if (mydb_is_large(&type) || (type.semantic != SEMANTIC_DECIMAL && type.precision > prefix))
			sql_add(sql, "(%d)", prefix);
	}
	sql_add(sql, ")");
}

static void
create_table(Sql *sql, const Facts *facts, const TargetTable *table)
{
	sql_add(sql, "CREATE TABLE %T (%s", table, table->ncolumns ? "" : SQL_PLACEHOLDER " TINYINT");
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *column = &table->columns[i];

		sql_add(sql, i ? ", " : "");
		add_definition(sql, facts, column, overflows(table, column, i + 1), column->default_value);
	}
	if (table->nkey > 0)
	{
		sql_add(sql, ", ");
		add_key(sql, facts, table);
	}
	sql_finish(sql, ") CHARSET=utf8mb4 COLLATE=%s%s",
			   facts->collation ? facts->collation : "utf8mb4_bin", facts->flavor->table_options);
}

static void
end_statement(Altering *altering)
{
	if (altering->is_open)
		sql_end(altering->sql);
	altering->is_open = false;
}

static void
add_clause(Altering *altering, const char *start)
{
	if (altering->facts->flavor->one_change)
		end_statement(altering);
	if (altering->is_open)
		sql_add(altering->sql, ", %s", start);
	else
		sql_add(altering->sql, "ALTER TABLE %T %s", altering->table, start);
	altering->is_open = true;
}

static void
define(Altering *altering, const char *verb, const TargetColumn *column, const char *fallback)
{
	const TargetTable *table = altering->table;

	add_clause(altering, verb);
	add_definition(altering->sql, altering->facts, column,
				   overflows(table, column, table->ncolumns), fallback);
}

/* Existing rows get the default with which a column is added, which is faster than an UPDATE. */
static void
add_column(Altering *altering, const TargetColumn *column)
{
	const TargetTable *table = altering->table;

	define(altering, "ADD COLUMN ", column, column->fill);
	if (altering->facts->has_placeholder)
		add_clause(altering, "DROP COLUMN " SQL_PLACEHOLDER);
	end_statement(altering);
	if (column->fill && !takes_default(altering->facts, column,
									   overflows(table, column, table->ncolumns), column->fill))
		sql_fill(altering->sql, table, column);
	if (!text_equal(column->fill, column->default_value))
		define(altering, "MODIFY ", column, column->default_value);
}

/* MODIFY converts values, and there is no USING to say otherwise. */
static void
clear_values(Altering *altering, const TargetColumn *was)
{
	TargetColumn nullable = *was;

	nullable.not_null = false;
	nullable.fill = NULL;
	if (was->not_null)
		define(altering, "MODIFY ", &nullable, was->default_value);
	end_statement(altering);
	sql_fill(altering->sql, altering->table, &nullable);
}

static bool
needs_modify(const TargetColumn *was, const TargetColumn *now)
{
	return now->retyped || now->cleared || was->not_null != now->not_null ||
		   !step_same_default(was, now);
}

static void
alter_column(Altering *altering, const TargetColumn *was, const TargetColumn *now)
{
	if (was == NULL)
		add_column(altering, now);
	else if (!text_equal(was->name, now->name) && altering->facts->flavor->lacks_rename_column)
		define(altering,
			   text_format(altering->sql, "CHANGE %s ", sql_name(altering->sql, was->name)), now,
			   now->default_value);
	else if (!text_equal(was->name, now->name))
	{
		add_clause(altering, "RENAME COLUMN ");
		sql_add(altering->sql, "%N TO %N", was->name, now->name);
	}
	else if (needs_modify(was, now))
		define(altering, "MODIFY ", now, now->default_value);
}

/* Whether the key has to be made again around a change to the type of its columns. */
static bool
disturbs_key(const Facts *facts, const TargetTable *before, const TargetTable *after)
{
	bool exact = facts->collation != NULL;

	for (int i = 0; i < after->nkey; i++)
		if (table_find(after, after->key[i])->retyped)
			return facts->flavor->one_change || mydb_key_is_loose(before, exact) ||
				   mydb_key_is_loose(after, exact);
	return false;
}

static void
alter_table(Sql *sql, const Facts *facts, const TargetTable *before, const TargetTable *after)
{
	Altering altering = {sql, facts, after};
	bool rekeys = !table_same_key(before, after) || disturbs_key(facts, before, after);

	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *now = &after->columns[i];
		const TargetColumn *was = table_find(before, now->id);

		if (was && now->cleared && !now->not_null)
			clear_values(&altering, was);
		if (was && now->fill)
			sql_fill(sql, after, now);
	}
	if (rekeys && facts->key_name)
		add_clause(&altering, text_equal(facts->key_name, "PRIMARY") ? "DROP PRIMARY KEY"
																	 : "DROP KEY " MYDB_LOOSE_KEY);
	if (after->ncolumns == 0 && !facts->has_placeholder)
		add_clause(&altering, "ADD COLUMN " SQL_PLACEHOLDER " TINYINT");
	for (int i = 0; i < before->ncolumns; i++)
		if (!table_find(after, before->columns[i].id))
		{
			add_clause(&altering, "DROP COLUMN ");
			sql_add(sql, "%N", before->columns[i].name);
		}
	for (int i = 0; i < after->ncolumns; i++)
		alter_column(&altering, table_find(before, after->columns[i].id), &after->columns[i]);
	if (rekeys && after->nkey > 0)
	{
		add_clause(&altering, "ADD ");
		add_key(sql, facts, after);
	}
	end_statement(&altering);
}

void
mydb_build(Sql *sql, const Step *step, const Facts *facts)
{
	if (step->kind == STEP_CREATE)
		create_table(sql, facts, step->after);
	else if (step->kind == STEP_ALTER)
		alter_table(sql, facts, step->before, step->after);
	else if (step_empties(step) && facts->flavor->transaction_bytes)
		sql_finish(sql, "TRUNCATE TABLE %T", step->before);
	else
		sql_step(sql, step);
}

TextList
mydb_render(const void *ctx, const Step *step, const Flavor *flavor)
{
	Sql *sql = sql_new(ctx, &mydb_dialect);
	Facts usual = {flavor, flavor->lacks_exact_collation ? NULL : "utf8mb4_0900_bin"};
	int count;
	const Step *parts = step_split(sql, step, &count);

	for (int i = 0; i < count; i++)
	{
		const TargetTable *before = parts[i].before;

		if (parts[i].kind == STEP_ALTER)
		{
			usual.has_placeholder = before->ncolumns == 0;
			usual.key_name = before->nkey == 0									  ? NULL
							 : mydb_key_is_loose(before, usual.collation != NULL) ? MYDB_LOOSE_KEY
																				  : "PRIMARY";
		}
		mydb_build(sql, &parts[i], &usual);
	}
	return sql_texts(sql);
}
