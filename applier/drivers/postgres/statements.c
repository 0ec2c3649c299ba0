#include "drivers/postgres/statements.h"

#include "drivers/postgres/binary.h"

/* What the planner assumes of an array that it cannot see. */
#define FEW_ROWS 10

/* One column of the rows, in binary form, which needs no escapes. */
typedef struct Parameter
{
	const Value *const *rows;
	int column;
	uint32_t type;
	Encoder encoder;
} Parameter;

static void
choose_encoder(Parameter *parameter)
{
	if ((parameter->encoder = postgres_encoder(parameter->type)) == NULL)
		parameter->encoder = postgres_encoder(parameter->type = POSTGRES_TEXT_OID);
}

/* Goes row by row, as the values lie. A parameter with a value that is declined turns to text. */
static bool
fill_arrays(const Writing *writing, Parameter *parameters, int count)
{
	size_t nrows = writing->write->nrows;

	for (int i = 0; i < count; i++)
	{
		choose_encoder(&parameters[i]);

		const int64_t header[] = {1 /* dimension */, 1 /* may have nulls */, parameters[i].type,
								  (int64_t) nrows, 1};

		writing->values[i].length = 0;
		for (size_t word = 0; word < LENGTH_OF(header); word++)
			postgres_add_integer(&writing->values[i], header[word], 4);
	}
	for (size_t row = 0; row < nrows; row++)
		for (int i = 0; i < count; i++)
			if (!postgres_encode(&writing->values[i], parameters[i].encoder,
								 parameters[i].rows[row][parameters[i].column]))
			{
				parameters[i].type = POSTGRES_TEXT_OID;
				return false;
			}
	return true;
}

/* The same for a single row. */
static bool
fill_scalars(const Writing *writing, Parameter *parameters, int count)
{
	for (int i = 0; i < count; i++)
	{
		Value value = parameters[i].rows[0][parameters[i].column];

		choose_encoder(&parameters[i]);
		if (value.length < 0)
			continue;
		writing->values[i].length = 0;
		buffer_reserve(&writing->values[i], 0);
		if (!parameters[i].encoder(&writing->values[i], value))
		{
			parameters[i].type = POSTGRES_TEXT_OID;
			return false;
		}
	}
	return true;
}

/*
 * The parameters as a relation u, whose column c1 is the first column and so on to the last match.
 * The inner SELECT hides their length. Knowing it, the planner would rather read the whole table
 * for each batch than look rows up.
 */
static void
prepare_rows(Writing *writing)
{
	const Write *write = writing->write;
	int count = write->ncolumns + write->nmatch;
	Parameter *parameters = NEW_ARRAY(writing->sql, Parameter, count);
	Sql *sql = sql_new(writing->sql, &postgres_dialect);
	bool hides = write->nrows > FEW_ROWS && write->table->nkey > 0;

	writing->values = NEW_ARRAY(writing->sql, Buffer, count);
	for (int i = 0; i < count; i++)
	{
		bool is_match = i >= write->ncolumns;
		int column = is_match ? write->match[i - write->ncolumns] : write->columns[i];

		parameters[i] =
			(Parameter){is_match && write->old_rows ? write->old_rows : write->rows, column,
						writing->layout->guard ? POSTGRES_TEXT_OID : writing->columns[column]->oid};
		writing->values[i] = buffer_make(writing->values);
	}
	while (!(writing->is_lone ? fill_scalars : fill_arrays)(writing, parameters, count))
		;
	for (int i = 0; i < count; i++)
	{
		const char *type = parameters[i].type == POSTGRES_TEXT_OID
							   ? "text"
							   : writing->columns[parameters[i].column]->type;

		sql_add(sql, i ? ", " : "(SELECT ");
		if (writing->is_lone)
			sql_add(sql, "$%d::%s", i + 1, type);
		else if (writing->layout->guard)
			sql_add(sql, "unnest((%scurrent_setting('" STATEMENT_SETTING "')::%s[]))",
					hides ? "SELECT " : "", i + 1, type);
		else
			sql_add(sql, "unnest((%s$%d::%s[]))", hides ? "SELECT " : "", i + 1, type);
		sql_add(sql, " AS c%d", i + 1);
	}
	writing->rows = count > 0 ? sql_finish(sql, ") AS u")->sql
							  : sql_format(sql, "generate_series(1, %d) AS u", (int) write->nrows);
}

/*
 * Amounts come as the C locale spells them, while the table's constraints and expressions need the
 * server's own lc_monetary. Counting the parsed rows makes sure that all are parsed before the
 * switch.
 */
static void
parse_then_switch_currency(Writing *writing)
{
	const Write *write = writing->write;
	Sql *sql = writing->sql;

	sql_add(sql, "parsed AS MATERIALIZED (SELECT ");
	for (int i = 0; i < write->ncolumns + write->nmatch; i++)
	{
		int column = i < write->ncolumns ? write->columns[i] : write->match[i - write->ncolumns];

		sql_add(sql, "%su.c%d::%s AS c%d", i ? ", " : "", i + 1, writing->columns[column]->type,
				i + 1);
	}
	sql_add(sql,
			" FROM %s), switched AS MATERIALIZED (SELECT "
			"set_config('lc_monetary', NULL, true) IS NOT NULL FROM parsed HAVING count(*) >= 0) ",
			writing->rows);
	writing->rows = "(SELECT * FROM parsed WHERE (TABLE switched)) AS u";
}

/*
 * ON CONFLICT would lock even a row that it leaves alone. A subquery with one result is always
 * planned as a look-up by the key. Equal images are the same value, whatever the type's equality.
 */
static void
skip_same_rows(Writing *writing)
{
	const Write *write = writing->write;
	Sql *sql = sql_new(writing->sql, &postgres_dialect);
	TextList stored = {0};
	TextList sent = {0};
	TextList key = {0};

	for (int i = 0; i < write->ncolumns; i++)
	{
		const LayoutColumn *column = writing->columns[write->columns[i]];

		text_list_add(sql, &stored, sql_format(sql, "s.%N::%s", column->name, column->type));
		text_list_add(sql, &sent, sql_format(sql, "u.c%d::%s", i + 1, column->type));
		if (table_in_key(write->table, write->table->columns[write->columns[i]].id))
			text_list_add(
				sql, &key,
				sql_format(sql, "s.%N %s %s", column->name, column->equals, sent.items[i]));
	}
	writing->rows = sql_format(sql,
							   "(SELECT * FROM %s WHERE (SELECT record_image_eq(ROW(%s), ROW(%s)) "
							   "FROM %s%s AS s WHERE %s) IS NOT TRUE) AS u",
							   writing->rows, text_list_join(sql, &stored, ", "),
							   text_list_join(sql, &sent, ", "), writing->layout->only,
							   writing->layout->name, text_list_join(sql, &key, " AND "));
}

static bool
is_insert(const Write *write)
{
	return write->kind == WRITE_INSERT || write->kind == WRITE_UPSERT;
}

/* The rows of u, and the condition that joins them to those of t. */
static void
add_matching(const Writing *writing)
{
	const Write *write = writing->write;

	if (write_searches(write))
	{
		if (write->kind == WRITE_UPDATE)
			sql_add(writing->sql, "%s, ", writing->rows);
		sql_add(writing->sql, "found f WHERE f.nth <= f.copies AND t.tableoid = f.part "
							  "AND t.ctid = f.place");
		return;
	}
	sql_add(writing->sql, "%s", writing->rows);
	for (int i = 0; i < write->nmatch; i++)
	{
		const LayoutColumn *column = writing->columns[write->match[i]];

		sql_add(writing->sql, " %s t.%N %s u.c%d::%s", i ? "AND" : "WHERE", column->name,
				column->equals, write->ncolumns + i + 1, column->type);
	}
}

static void
add_assignments(const Writing *writing)
{
	const Write *write = writing->write;
	const char *separator = " SET ";

	for (int i = 0; i < write->ncolumns; i++)
	{
		const LayoutColumn *column = writing->columns[write->columns[i]];

		if (!writing->is_set[write->columns[i]])
			continue;
		if (write->kind == WRITE_UPSERT)
			sql_add(writing->sql, "%s%N = excluded.%N", separator, column->name, column->name);
		else
			sql_add(writing->sql, "%s%N = u.c%d::%s", separator, column->name, i + 1, column->type);
		separator = ", ";
	}
}

static void
add_insert(const Writing *writing)
{
	const Write *write = writing->write;
	Sql *sql = writing->sql;
	TextList names = {0};
	TextList values = {0};

	for (int i = 0; i < write->ncolumns; i++)
	{
		const LayoutColumn *column = writing->columns[write->columns[i]];

		if (column->is_generated)
			continue;
		text_list_add(sql, &names, sql_name(sql, column->name));
		text_list_add(sql, &values, sql_format(sql, "u.c%d::%s", i + 1, column->type));
	}
	sql_add(sql, "INSERT INTO %s AS t ", writing->layout->name);
	if (names.count > 0)
		sql_add(sql, "(%s) ", text_list_join(sql, &names, ", "));
	sql_add(sql, "OVERRIDING SYSTEM VALUE SELECT %s FROM %s", text_list_join(sql, &values, ", "),
			writing->rows);
	if (write->kind == WRITE_UPSERT)
	{
		sql_add(sql, " ON CONFLICT (%K) DO UPDATE", write->table);
		add_assignments(writing);
	}
}

/* A match column of the rows that were sent or, unless is_sent, of t. */
static const char *
match_value(const Writing *writing, int match, bool is_sent)
{
	const Write *write = writing->write;
	const LayoutColumn *column = writing->columns[write->match[match]];

	return is_sent ? sql_format(writing->sql, "u.c%d::%s", write->ncolumns + match + 1,
								column->exact_type)
				   : sql_format(writing->sql, "t.%N", column->name);
}

/* Rows are compared as text, since not every type has equality and equal values can differ. */
static const char *
match_image(const Writing *writing, bool is_sent)
{
	TextList values = {0};

	for (int i = 0; i < writing->write->nmatch; i++)
		text_list_add(writing->sql, &values, match_value(writing, i, is_sent));
	return text_format(writing->sql, "ROW(%s)::text COLLATE \"C\"",
					   text_list_join(writing->sql, &values, ", "));
}

static const char *
guide_value(const Writing *writing, bool is_sent)
{
	const Guide *guide = &writing->guide;
	TextList values = {0};

	for (int i = 0; i < guide->count; i++)
		text_list_add(writing->sql, &values, match_value(writing, guide->matches[i], is_sent));

	const char *list = text_list_join(writing->sql, &values, ", ");

	return guide->is_hash ? text_format(writing->sql, "hash_record(ROW(%s))", list) : list;
}

/* With a guide, each row is looked up by itself. Otherwise one scan finds them all. */
static void
add_keyless_search(const Writing *writing)
{
	const Guide *guide = &writing->guide;
	const Layout *layout = writing->layout;
	const char *switched = writing->switches_currency ? " WHERE (TABLE switched)" : "";
	Sql *sql = writing->sql;

	sql_add(sql,
			"wanted (image, guide, copies) AS (SELECT %s, %s, count(*) FROM %s GROUP BY 1, 2), "
			"found AS MATERIALIZED (SELECT t.tableoid AS part, t.ctid AS place, ",
			match_image(writing, true),
			guide->count > 0 ? guide_value(writing, true) : "true IS TRUE", writing->rows);
	if (guide->count == 0)
		sql_add(sql,
				"w.copies, row_number() OVER (PARTITION BY w.image) AS nth FROM %s%s AS t "
				"JOIN wanted w ON w.image = %s%s) ",
				layout->only, layout->name, match_image(writing, false), switched);
	else
		sql_add(
			sql,
			"1 AS copies, 1 AS nth FROM wanted w, LATERAL (SELECT t.tableoid, t.ctid FROM %s%s AS t "
			"WHERE %s %s w.guide AND %s = w.image LIMIT w.copies) AS t%s) ",
			layout->only, layout->name, guide_value(writing, false),
			guide->is_hash ? "="
						   : writing->columns[writing->write->match[guide->matches[0]]]->equals,
			match_image(writing, false), switched);
}

/* Starts the statement with the queries that its write refers to. Returns whether there are any. */
static bool
add_with(Writing *writing)
{
	bool searches = write_searches(writing->write);

	prepare_rows(writing);
	if (writing->switches_currency)
	{
		sql_add(writing->sql, "WITH ");
		parse_then_switch_currency(writing);
	}
	if (writing->write->kind == WRITE_UPSERT && writing->write->is_mostly_same)
		skip_same_rows(writing);
	if (searches)
	{
		sql_add(writing->sql, writing->switches_currency ? ", " : "WITH ");
		add_keyless_search(writing);
	}
	return searches || writing->switches_currency;
}

static void
add_write(const Writing *writing)
{
	const Layout *layout = writing->layout;

	if (is_insert(writing->write))
	{
		add_insert(writing);
		return;
	}
	if (writing->write->kind == WRITE_DELETE)
		sql_add(writing->sql, "DELETE FROM %s%s AS t USING ", layout->only, layout->name);
	else
	{
		sql_add(writing->sql, "UPDATE %s%s AS t", layout->only, layout->name);
		add_assignments(writing);
		sql_add(writing->sql, " FROM ");
	}
	add_matching(writing);
}

const char *
statement_build(Writing *writing)
{
	add_with(writing);
	add_write(writing);
	return sql_end(writing->sql)->sql;
}

const char *
statement_build_finding(Writing *writing)
{
	sql_add(writing->sql, add_with(writing) ? ", written AS (" : "WITH written AS (");
	add_write(writing);
	sql_add(writing->sql, "%s",
			text_format(writing->sql, STATEMENT_MUST_FIND, writing->write->nrows));
	return sql_end(writing->sql)->sql;
}

/*
 * A row's values as an array of text, with a place for each of the table's columns: those that
 * were sent or, unless is_sent, those of t. What an update does not send must stay as it is.
 */
static void
add_image(const Writing *writing, bool is_sent)
{
	const Write *write = writing->write;

	sql_add(writing->sql, "ARRAY[");
	for (int index = 0; write->kind != WRITE_DELETE && index < write->table->ncolumns; index++)
	{
		const LayoutColumn *column = writing->columns[index];
		int place = 0;

		while (place < write->ncolumns && write->columns[place] != index)
			place++;
		sql_add(writing->sql, index ? ", " : "");
		if (place == write->ncolumns && (is_insert(write) || column->is_generated))
			sql_add(writing->sql, "NULL");
		else if (place < write->ncolumns && is_sent)
			sql_add(writing->sql, "u.c%d::%s::text COLLATE \"C\"", place + 1, column->exact_type);
		else
			sql_add(writing->sql, "t.%N::text COLLATE \"C\"", column->name);
	}
	sql_add(writing->sql, "]::text[]");
}

const char *
statement_build_checked(Writing *writing)
{
	Sql *sql = writing->sql;

	sql_add(sql, add_with(writing) ? ", " : "WITH ");
	sql_add(sql, "expected (image) AS (SELECT ");
	add_image(writing, true);
	if (is_insert(writing->write))
		sql_add(sql, " FROM %s", writing->rows);
	else
	{
		sql_add(sql, " FROM %s%s AS t, ", writing->layout->only, writing->layout->name);
		add_matching(writing);
	}
	sql_add(sql, "), written (image) AS (");
	add_write(writing);
	sql_add(sql, " RETURNING ");
	add_image(writing, false);
	return sql_finish(
			   sql,
			   ") SELECT (SELECT count(*) FROM written), (SELECT count(*) FROM expected), "
			   "(SELECT min(place) - 1 FROM ("
			   "SELECT v.* FROM written, unnest(image) WITH ORDINALITY AS v (value, place) EXCEPT ALL "
			   "SELECT v.* FROM expected, unnest(image) WITH ORDINALITY AS v) AS wrong)")
		->sql;
}
