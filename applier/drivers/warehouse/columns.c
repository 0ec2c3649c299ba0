/*
 * The warehouse family: the statements for columns. They go by the table as it is, so they can be
 * built again, and go on, after any one of them.
 *
 * A column that cannot be retyped in place is rebuilt: a new one is added and filled, and takes
 * the old one's name. Unlike a new table, that keeps the grants and the other columns' indexes.
 */
#include "drivers/warehouse/warehouse.h"

typedef struct Altering
{
	Sql *sql;
	const Vendor *vendor;
	const Layout *layout;
	const TargetTable *table;
} Altering;

static const TargetColumn *
find_actual(const Altering *altering, const char *name)
{
	const Capabilities *can = altering->vendor->can;

	return table_find_name(altering->layout->table, name, can->names_ignore_case);
}

static const char *
declared_type(const Sql *sql, const TargetColumn *column)
{
	const char *suffix = type_map_parse(warehouse_vendor(sql)->types, column->type).own->suffix;

	return text_format(sql, "%s%s", column->type, suffix ? suffix : "");
}

/* A longer one is more than some servers keep, and driftline itself writes every column. */
static const char *
default_of(const TargetColumn *column)
{
	const char *value = column->default_value;

	return value && strlen(value) < WAREHOUSE_SHORT_BYTES / 2 ? value : NULL;
}

void
warehouse_define(Sql *sql, const TargetColumn *column, const char *fallback)
{
	sql_add(sql, "%N %s", column->name, declared_type(sql, column));
	if (fallback && default_of(column))
		sql_add(sql, " DEFAULT %V", column, fallback);
	sql_add(sql, column->not_null ? " NOT NULL" : "");
}

/* Adds a statement about the column, unless the vendor has no pattern for it. */
static void
alter(const Altering *altering, const char *pattern, const TargetColumn *column)
{
	Sql *sql = altering->sql;

	if (pattern)
		sql_finish_about(sql, altering->table, pattern, "column", sql_name(sql, column->name),
						 "type", declared_type(sql, column), "nullability",
						 column->not_null ? "NOT NULL" : "NULL", "value",
						 sql_format(sql, "%V", column, default_of(column)), "name",
						 sql_name(sql, column->default_sql ? column->default_sql : ""));
}

/* With its default for a fill, existing rows get that without an UPDATE. */
static void
add_column(const Altering *altering, const TargetColumn *column, bool with_default)
{
	const Spelling *spelling = altering->vendor->spelling;
	TargetColumn added = *column;

	added.not_null &= with_default && spelling->set_not_null;
	sql_add_column(
		altering->sql, altering->table, &added, with_default ? column->default_value : NULL,
		with_default && !added.not_null && spelling->default_fills ? spelling->default_fills : "");
}

/* For a column that is nullable, and has no default. */
static void
complete_column(const Altering *altering, const TargetColumn *column)
{
	if (column->fill)
		sql_fill(altering->sql, altering->table, column);
	if (default_of(column))
		alter(altering, altering->vendor->spelling->set_default, column);
	if (column->not_null)
		alter(altering, altering->vendor->spelling->set_not_null, column);
}

static void
alter_alone(const Altering *altering, const char *pattern, const TargetColumn *column)
{
	sql_finish(altering->sql, "%s", altering->vendor->commit);
	alter(altering, pattern, column);
	sql_finish(altering->sql, "%s", altering->vendor->begin);
}

static void
drop_column(const Altering *altering, const TargetColumn *actual)
{
	const StorageKey *keys = altering->vendor->storage_keys;

	for (int i = 0; altering->layout->stored_by && keys[i].columns; i++)
		if (text_list_has(&altering->layout->stored_by[i], actual->name))
		{
			alter_alone(altering, keys[i].remove, actual);
			alter_alone(altering, keys[i].restore, actual);
			altering->layout->stored_by[i].count = 0;
		}
	if (actual->default_sql && altering->vendor->defaults_hold_columns)
		alter(altering, altering->vendor->spelling->drop_default, actual);
	alter(altering, "ALTER TABLE $table DROP COLUMN $column", actual);
}

static bool
widens(const Vendor *vendor, const TargetColumn *was, const TargetColumn *now)
{
	Type from = type_map_parse(vendor->types, was->type).type;
	Type to = type_map_parse(vendor->types, now->type).type;

	if (semantic_is_integer(from.semantic) && semantic_is_integer(to.semantic))
		return from.semantic < to.semantic && from.is_array == to.is_array;
	return strcmp(from.name, to.name) == 0 && from.is_array == to.is_array &&
		   from.semantic != SEMANTIC_CHAR && type_has_room(&from, &to);
}

static bool
needs_rebuild(const Altering *altering, const TargetColumn *actual, const TargetColumn *now)
{
	const Vendor *vendor = altering->vendor;

	if (actual->not_null && !now->not_null && !vendor->spelling->drop_not_null)
		return true;
	if (!now->retyped || (now->cleared && vendor->spelling->retype_cleared))
		return false;
	if (vendor->widens_alone &&
		(actual->default_sql || table_in_key(altering->table, now->id) ||
		 type_map_parse(vendor->types, now->type).type.semantic != SEMANTIC_TEXT))
		return true;
	return altering->layout->must_rebuild || !widens(vendor, actual, now);
}

static const char *
converted(const Sql *sql, const char *value, const TargetColumn *was, const TargetColumn *now)
{
	Form from = type_map_parse(warehouse_vendor(sql)->types, was->type);
	Form to = type_map_parse(warehouse_vendor(sql)->types, now->type);
	const char *pattern = to.own->cast ? to.own->cast : "CAST($value AS $type)";

	if (to.type.semantic == SEMANTIC_TEXT && from.own->output)
		value = sql_expand(sql, from.own->output, "value", value);
	if (from.type.semantic == SEMANTIC_TEXT && to.type.semantic != SEMANTIC_BINARY && to.own->input)
		pattern = to.own->input;
	return sql_expand(sql, pattern, "value", value, "type", now->type);
}

/* A cast may round or cut without an error. A value that can be cast back has lost nothing. */
static void
carry_values(const Altering *altering, const TargetColumn *actual, const TargetColumn *fresh,
			 const TargetColumn *now)
{
	Sql *sql = altering->sql;
	const char *old = sql_name(sql, actual->name);
	const char *new = sql_name(sql, fresh->name);

	sql_finish(sql, "UPDATE %T SET %s = %s", altering->table, new,
			   converted(sql, old, actual, fresh));
	if (!now->retyped || widens(altering->vendor, actual, now))
		return;

	const char *is_lost =
		sql_format(sql, "%s IS NOT NULL AND (%s IS NULL OR NOT (%s))", old, new,
				   warehouse_identical(sql, actual, old, converted(sql, new, fresh, actual)));

	sql_finish_about(sql, altering->table, altering->vendor->spelling->first_row, "condition",
					 is_lost)
		->guards = now;
}

static const char *
rebuilt_name(const Sql *sql, const TargetColumn *column)
{
	return text_format(sql, WAREHOUSE_REBUILT "%d", column->id);
}

static void
start_rebuild(const Altering *altering, const TargetColumn *actual, const TargetColumn *now)
{
	TargetColumn fresh = *now;

	fresh.name = rebuilt_name(altering->sql, now);
	add_column(altering, &fresh, false);
	if (!now->cleared && !now->fill)
		carry_values(altering, actual, &fresh, now);
	complete_column(altering, &fresh);
}

static void
retype_in_place(const Altering *altering, const TargetColumn *column)
{
	const Vendor *vendor = altering->vendor;

	if (column->cleared && vendor->spelling->retype_cleared)
		alter(altering, vendor->spelling->retype_cleared, column);
	else
		(vendor->widens_alone ? alter_alone : alter)(altering, vendor->spelling->widen, column);
}

static void
change_in_place(const Altering *altering, const TargetColumn *was, const TargetColumn *actual,
				const TargetColumn *now)
{
	const Spelling *spelling = altering->vendor->spelling;
	bool resets_default = now->retyped || !step_same_default(was, now);
	TargetColumn changed = *now;

	changed.not_null &= actual->not_null;
	if (resets_default && actual->default_sql)
		alter(altering, spelling->drop_default, actual);
	if (actual->not_null && !now->not_null)
		alter(altering, spelling->drop_not_null, actual);
	if (now->retyped)
		retype_in_place(altering, &changed);
	if (now->cleared && !now->fill && !(now->retyped && spelling->retype_cleared))
		sql_fill(altering->sql, altering->table, now);

	/* Only a key's column becomes NOT NULL later. */
	changed.not_null = now->not_null && !actual->not_null && !was->not_null;
	changed.default_value = resets_default ? now->default_value : NULL;
	complete_column(altering, &changed);
}

/* Returns whether a rebuilt column is then waiting to take its place. */
static bool
alter_column(const Altering *altering, const TargetColumn *was, const TargetColumn *now)
{
	const TargetColumn *actual = was ? find_actual(altering, was->name) : NULL;

	if (was == NULL)
	{
		bool with_default = now->fill && text_equal(now->fill, default_of(now));

		add_column(altering, now, with_default);
		if (!with_default)
			complete_column(altering, now);
	}
	else if (!text_equal(was->name, now->name))
		sql_rename_column(altering->sql, altering->table, was->name, now->name);
	else if (actual == NULL && find_actual(altering, rebuilt_name(altering->sql, now)))
		return true;
	else if (step_alters_column(was, now))
	{
		/* If it is not there, the server will say so. */
		actual = actual ? actual : was;
		if (needs_rebuild(altering, actual, now))
		{
			start_rebuild(altering, actual, now);
			return true;
		}
		change_in_place(altering, was, actual, now);
	}
	return false;
}

void
warehouse_abandon_rebuild(Sql *sql, const Step *step, const Layout *layout)
{
	const Altering altering = {sql, warehouse_vendor(sql), layout, step->after};

	for (int i = 0; i < step->after->ncolumns; i++)
	{
		const TargetColumn *column = &step->after->columns[i];
		const TargetColumn *fresh = find_actual(&altering, rebuilt_name(sql, column));

		if (fresh && find_actual(&altering, column->name))
			drop_column(&altering, fresh);
	}
}

void
warehouse_alter_columns(Sql *sql, const Step *step, const Layout *layout)
{
	const Altering altering = {sql, warehouse_vendor(sql), layout, step->after};
	const TargetTable *after = step->after;
	const TargetColumn placeholder = {.name = SQL_PLACEHOLDER,
									  .type = sql->dialect->placeholder_type};
	bool has_placeholder = find_actual(&altering, SQL_PLACEHOLDER) != NULL;
	bool *is_rebuilt = NEW_ARRAY(sql, bool, after->ncolumns);

	warehouse_abandon_rebuild(sql, step, layout);
	if (after->ncolumns == 0 && !has_placeholder)
		add_column(&altering, &placeholder, false);
	for (int i = 0; i < after->ncolumns; i++)
		is_rebuilt[i] = alter_column(&altering, table_find(step->before, after->columns[i].id),
									 &after->columns[i]);

	/* Dropping comes last, since not every server can write to a table after it. */
	for (int i = 0; i < step->before->ncolumns; i++)
	{
		const TargetColumn *was = &step->before->columns[i];
		const TargetColumn *actual = find_actual(&altering, was->name);
		int index = table_index(after, was->id);

		if (actual && (index < 0 || is_rebuilt[index]))
			drop_column(&altering, actual);
		if (index >= 0 && is_rebuilt[index])
			sql_rename_column(sql, after, rebuilt_name(sql, was), was->name);
	}
	if (after->ncolumns > 0 && has_placeholder)
		drop_column(&altering, &placeholder);
}
