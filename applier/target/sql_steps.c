/* The statements for steps that SQL targets spell alike. */
#include "target/sql.h"

#define MOVING "driftline_moving"

static void
add_definition(Sql *sql, const TargetColumn *column, const char *fallback)
{
	const char *collation = sql->dialect->collation ? sql->dialect->collation(sql, column) : NULL;

	sql_add(sql, "%N %s", column->name, column->type);
	if (collation)
		sql_add(sql, " COLLATE %s", collation);
	sql_add(sql, column->not_null ? " NOT NULL" : "");
	if (fallback)
		sql_add(sql, " DEFAULT %V", column, fallback);
}

static void
define(Sql *sql, const TargetColumn *column, const char *fallback)
{
	(sql->dialect->define ? sql->dialect->define : add_definition)(sql, column, fallback);
}

void
sql_add_create(Sql *sql, const TargetTable *table, bool with_key, const char *constraints)
{
	const char *type = sql->dialect->placeholder_type;

	sql_add(sql, "CREATE TABLE %T (", table);
	if (table->ncolumns == 0 && type)
		sql_add(sql, *type ? "%N %s" : "%N", SQL_PLACEHOLDER, type);
	for (int i = 0; i < table->ncolumns; i++)
	{
		sql_add(sql, i ? ", " : "");
		define(sql, &table->columns[i], table->columns[i].default_value);
	}
	if (with_key && table->nkey > 0)
		sql_add(sql, ", PRIMARY KEY (%K)", table);
	sql_add(sql, constraints ? ", %s)" : ")", constraints);
}

static const char *
equals_value(const Sql *sql, const TargetColumn *column, const char *text)
{
	return sql_equal(sql, column, sql_name(sql, column->name), sql_format(sql, "%V", column, text));
}

/* The condition that the column has one of the values, among which NULL may be. */
static void
add_one_of(Sql *sql, const TargetColumn *column, const TextList *values)
{
	bool is_exact = !sql->dialect->equal || !sql->dialect->equal(sql, column, "", "");

	if (values->count == 1 && values->items[0] == NULL)
	{
		sql_add(sql, "%N IS NULL", column->name);
		return;
	}
	sql_add(sql, is_exact ? "(%N IN (" : "(", column->name);
	for (int i = 0; i < values->count; i++)
	{
		const char *value = values->items[i];

		sql_add(sql, i == 0 ? "" : is_exact ? ", " : " OR ");
		if (is_exact)
			sql_add(sql, "%V", column, value);
		else
			sql_add(sql, "%s", value ? equals_value(sql, column, value) : "1 = 0");
	}
	sql_add(sql, is_exact ? ")" : "");
	if (text_list_has(values, NULL))
		sql_add(sql, " OR %N IS NULL", column->name);
	sql_add(sql, ")");
}

static void
add_bound(Sql *sql, const TargetColumn *column, const Bound *bound)
{
	if (bound->is_list)
	{
		add_one_of(sql, column, &bound->values);
		return;
	}

	const char *name = sql_name(sql, column->name);
	const char *value = sql->dialect->date_in_order && semantic_is_moment(column->holds)
							? sql_expand(sql, sql->dialect->date_in_order, "column", name)
							: name;

	sql_add(sql, "%s IS NOT NULL", name);
	if (bound->from)
		sql_add(sql, " AND %s >= %V", value, column, bound->from);
	if (bound->to)
		sql_add(sql, " AND %s < %V", value, column, bound->to);
}

const char *
sql_same_key(const Sql *sql, const TargetTable *table, const char *other)
{
	TextList conditions = {0};

	for (int i = 0; i < table->nkey; i++)
	{
		const TargetColumn *column = table_find(table, table->key[i]);

		text_list_add(sql, &conditions,
					  sql_equal(sql, column, sql_format(sql, "%T.%N", table, column->name),
								sql_format(sql, "%s.%N", other, column->name)));
	}
	return text_list_join(sql, &conditions, " AND ");
}

/* Ends a statement that has been written as far as its WHERE. Without one it is about all rows. */
static void
end_action(Sql *sql, const char *remaining, const char *where)
{
	const char *action = text_copy(sql, buffer_text(&sql->text));
	Statement *statement = sql_finish(sql, where ? " WHERE %s" : "", where);

	statement->action = action;
	statement->remaining = remaining;
}

const char *
sql_in_bounds(const Sql *sql, const TargetTable *table, const Bound *bounds, int nbounds)
{
	Sql *condition = sql_new(sql, sql->dialect);

	for (int i = 0; i < nbounds; i++)
	{
		sql_add(condition, i ? " AND " : "");
		add_bound(condition, table_find(table, bounds[i].column_id), &bounds[i]);
	}
	return nbounds > 0 ? sql_end(condition)->sql : "1 = 1";
}

void
sql_delete(Sql *sql, const Step *step)
{
	const char *condition = sql_in_bounds(sql, step->before, step->bounds, step->nbounds);

	sql_add(sql, "DELETE FROM %s%T", sql->only, step->before);
	end_action(sql, condition, step_empties(step) ? NULL : condition);
}

static const char *
lacks_fill(const Sql *sql, const TargetColumn *column)
{
	return column->fill ? sql_format(sql, "(%N IS NULL OR NOT (%s))", column->name,
									 equals_value(sql, column, column->fill))
						: sql_format(sql, "%N IS NOT NULL", column->name);
}

static void
update(Sql *sql, const Step *step)
{
	const char *condition = sql_in_bounds(sql, step->before, step->bounds, step->nbounds);
	TextList lacks = {0};

	sql_add(sql, "UPDATE %s%T SET ", sql->only, step->before);
	for (int i = 0; i < step->after->ncolumns; i++)
	{
		const TargetColumn *column = &step->after->columns[i];
		const TargetColumn *from = table_find(step->before, column->fill_from);

		sql_add(sql, "%s%N = %s", i ? ", " : "", column->name,
				from ? sql_name(sql, from->name) : sql_format(sql, "%V", column, column->fill));
		text_list_add(
			sql, &lacks,
			from ? sql_format(sql, "(%N IS NULL AND %N IS NOT NULL)", column->name, from->name)
				 : lacks_fill(sql, column));
	}
	end_action(sql, sql_format(sql, "%s AND (%s)", condition, text_list_join(sql, &lacks, " OR ")),
			   condition);
}

static void
relabel(Sql *sql, const Step *step)
{
	const TargetColumn *column = table_find(step->before, step->column_id);
	Sql *condition = sql_new(sql, sql->dialect);

	sql_add(sql, "UPDATE %s%T SET %N = CASE", sql->only, step->before, column->name);
	for (int i = 0; i < step->from.count; i++)
		sql_add(sql, " WHEN %s THEN %V", equals_value(sql, column, step->from.items[i]), column,
				step->to.items[i]);
	sql_add(sql, " END");
	add_one_of(condition, column, &step->from);

	const char *labelled = sql_end(condition)->sql;

	end_action(sql, labelled, labelled);
}

static const char *
or_else(const char *pattern, const char *usual)
{
	return pattern ? pattern : usual;
}

void
sql_drop_table(Sql *sql, const TargetTable *table)
{
	sql_finish_about(sql, table, or_else(sql->dialect->drop_table, "DROP TABLE $table"));
}

/* Renames the table, or with "column" one of its columns, unless the name would stay the same. */
static void
add_rename(Sql *sql, const char *pattern, const TargetTable *table, const char *column,
		   const char *to)
{
	const char *from = sql_name(sql, column ? column : table->name);
	const char *path = sql_format(sql, column ? "%T.%s" : "%T", table, from);

	if (!text_equal(from, sql_name(sql, to)))
		sql_finish_about(sql, table, pattern, "column", from, "to", sql_name(sql, to), "path",
						 sql_format(sql, "%V", NULL, path), "bare",
						 sql_format(sql, "%V", NULL, to));
}

void
sql_rename_table(Sql *sql, const TargetTable *from, const TargetTable *to)
{
	const char *pattern = or_else(sql->dialect->rename_table, "ALTER TABLE $table RENAME TO $to");
	bool moves = !sql_same_schema(sql, from, to);
	TargetTable now = *from;

	/* Either name may be taken in the other schema, so a change of both goes by way of a third. */
	if (moves ? !text_equal(from->name, to->name)
			  : sql->dialect->refuses_new_case && table_same_name(from, to, true))
	{
		add_rename(sql, pattern, &now, NULL, MOVING);
		now.name = MOVING;
	}
	if (moves)
		sql_finish_about(sql, &now, sql->dialect->move_table, "schema", sql_name(sql, to->schema));
	now.schema = to->schema;
	add_rename(sql, pattern, &now, NULL, to->name);
}

void
sql_step(Sql *sql, const Step *step)
{
	if (step->kind == STEP_DROP)
		sql_drop_table(sql, step->before);
	else if (step->kind == STEP_RENAME)
		sql_rename_table(sql, step->before, step->after);
	else if (step->kind == STEP_RELABEL)
		relabel(sql, step);
	else if (step->kind == STEP_UPDATE)
		update(sql, step);
	else if (step_empties(step) && !step->spares_readers && sql->dialect->truncate)
		sql_finish_about(sql, step->before, sql->dialect->truncate, "only", sql->only);
	else if (step->kind == STEP_DELETE)
		sql_delete(sql, step);
}

void
sql_add_column(Sql *sql, const TargetTable *table, const TargetColumn *column, const char *fallback,
			   const char *more)
{
	Sql *definition = sql_new(sql, sql->dialect);

	define(definition, column, fallback);
	sql_finish_about(sql, table,
					 or_else(sql->dialect->add_column, "ALTER TABLE $table ADD COLUMN $definition"),
					 "definition", sql_finish(definition, "%s", more)->sql);
}

void
sql_rename_column(Sql *sql, const TargetTable *table, const char *from, const char *to)
{
	add_rename(
		sql,
		or_else(sql->dialect->rename_column, "ALTER TABLE $table RENAME COLUMN $column TO $to"),
		table, from, to);
}

void
sql_drop_columns(Sql *sql, const TargetTable *before, const TargetTable *after)
{
	for (int i = 0; i < before->ncolumns; i++)
		if (table_find(after, before->columns[i].id) == NULL)
			sql_finish(sql, "ALTER TABLE %T DROP COLUMN %N", before, before->columns[i].name);
}

void
sql_rename_columns(Sql *sql, const TargetTable *before, const TargetTable *after)
{
	TargetTable *now = table_copy(sql, before);

	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *wanted = &after->columns[i];
		TargetColumn *column = table_find(now, wanted->id);

		if (column == NULL || text_equal(column->name, wanted->name))
			continue;

		/* Whatever still has the name is due to be renamed too, unless it has been dropped. */
		TargetColumn *holder = table_find_name(now, wanted->name, false);

		if (holder && table_find(after, holder->id))
		{
			const char *spare = text_format(sql, "driftline_%d", holder->id);

			sql_rename_column(sql, before, holder->name, spare);
			holder->name = spare;
		}
		else if (holder)
			holder->name = "";
		sql_rename_column(sql, before, column->name, wanted->name);
		column->name = wanted->name;
	}
}

void
sql_fill(Sql *sql, const TargetTable *table, const TargetColumn *column)
{
	sql_add(sql, "UPDATE %s%T SET %N = %V", sql->only, table, column->name, column, column->fill);
	end_action(sql, lacks_fill(sql, column), NULL);
}
