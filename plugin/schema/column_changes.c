/*
 * Changes to columns, and what became of their values in the rows that were already there.
 */
#include "postgres.h"

#include "nodes/nodes.h"

#include "schema/changes.h"

static bool
same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static void
open_change(Json *json, const char *event, const Column *column)
{
	changes_open(json, event);
	json_integer(json, "attnum", column->attnum);
	json_string(json, "column", column->name);
}

/*
 * Finds the value that a new column has in one relation's old rows. A new file means that the
 * relation was rewritten, which erases the missing value. If a hint announced the rewrite and no
 * rows came, the relation was empty. CLUSTER also sends no rows, but has no hint.
 */
static bool
read_old_rows(const Delta *relation, const Column *column, char **missing)
{
	*missing = defaults_read_missing(relation->oid, column->name);
	return *missing != NULL || relation->rewrite_hinted ||
		   relation->before.standing.filenode == relation->after.standing.filenode;
}

/* Returns false unless all of the table's old rows are known to read the same. */
static bool
find_missing(const Delta *table, const Column *column, char **missing)
{
	bool first = true;
	ListCell *cell;

	if (!table->after.description->partitioned)
		return read_old_rows(table, column, missing);

	/* Adding a column alters every leaf, so all of them are here. */
	foreach(cell, table->leaves)
	{
		Delta *leaf = lfirst(cell);
		char *value;

		if (delta_leaf_left(leaf, table->oid) || delta_leaf_joined(leaf, table->oid))
			continue;
		if (!read_old_rows(leaf, column, &value) || (!first && !same_text(value, *missing)))
			return false;
		*missing = value;
		first = false;
	}
	return true;
}

static void
write_add(Json *json, const Delta *table, const Column *column)
{
	char *missing = NULL;

	open_change(json, "add_column", column);
	description_write_column(json, "new", column);
	if (table->values == VALUES_REWRITE)
		json_string(json, "values", "rewrite");
	else if (table->values == VALUES_UNKNOWN || column->is_virtual ||
			 !find_missing(table, column, &missing))
		json_string(json, "values", "unknown");
	else if (missing == NULL)
		json_string(json, "values", "null");
	else
	{
		json_string(json, "values", "missing");
		json_string(json, "missing", missing);
	}
	json_close_object(json);
}

static void
write_reference(Json *json, const char *key, const TypeReference *type)
{
	json_open_object(json, key);
	types_write_reference(json, type);
	json_close_object(json);
}

/* Did the column's values change although no row was rewritten? */
static bool
changed_unwritten(const Column *old, const Column *new, bool retyped)
{
	if (new->is_virtual)
		return retyped || old->expression == NULL || new->expression == NULL ||
			   !equal(stringToNode(old->expression), stringToNode(new->expression));

	/* A forged hint can make us look at a new column before it has been given its value. */
	return new->has_missing && !old->has_missing;
}

static void
write_retype(Json *json, const Delta *table, const Column *old, const Column *new)
{
	bool retyped = old->type.oid != new->type.oid || old->type.typmod != new->type.typmod;
	bool unwritten = changed_unwritten(old, new, retyped);

	if (!retyped && !unwritten && !bms_is_member(new->attnum, table->retyped))
		return;

	open_change(json, "change_type", new);
	write_reference(json, "old", &old->type);
	write_reference(json, "new", &new->type);
	json_boolean(json, "using", unwritten || bms_is_member(new->attnum, table->computed));
	if (table->values == VALUES_REWRITE)
		json_string(json, "values", "rewrite");
	else
		json_string(json, "values",
					unwritten || table->values == VALUES_UNKNOWN ? "unknown" : "kept");
	json_close_object(json);
}

static void
write_text_change(Json *json, const char *event, const Column *column, const char *old,
				  const char *new)
{
	if (same_text(old, new))
		return;
	open_change(json, event, column);
	json_string(json, "old", old);
	json_string(json, "new", new);
	json_close_object(json);
}

static bool
same_default(const Default *a, const Default *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return same_text(a->sql, b->sql) && same_text(a->value, b->value) && a->builtin == b->builtin;
}

static void
write_alterations(Json *json, const Delta *table, const Column *old, const Column *new)
{
	write_text_change(json, "rename_column", new, old->name, new->name);
	write_retype(json, table, old, new);
	if (!same_text(old->collation, new->collation))
	{
		open_change(json, "change_collation", new);
		json_verbatim(json, "old", old->collation != NULL ? old->collation : "null");
		json_verbatim(json, "new", new->collation != NULL ? new->collation : "null");
		json_close_object(json);
	}
	if (old->not_null != new->not_null)
	{
		open_change(json, "change_not_null", new);
		json_boolean(json, "old", old->not_null);
		json_boolean(json, "new", new->not_null);
		json_close_object(json);
	}
	if (!same_default(old->default_value, new->default_value))
	{
		open_change(json, "change_default", new);
		defaults_write(json, "old", old->default_value);
		defaults_write(json, "new", new->default_value);
		json_close_object(json);
	}
	write_text_change(json, "change_generated", new, old->generated, new->generated);
}

void
changes_write_columns(Json *json, const Delta *table)
{
	ListCell *cell;

	foreach(cell, table->before.description->columns)
	{
		Column *old = lfirst(cell);

		if (description_column(table->after.description, old->attnum) != NULL)
			continue;
		open_change(json, "drop_column", old);
		description_write_column(json, "old", old);
		json_close_object(json);
	}

	foreach(cell, table->after.description->columns)
	{
		Column *new = lfirst(cell);
		Column *old = description_column(table->before.description, new->attnum);

		if (old == NULL)
			write_add(json, table, new);
		else
			write_alterations(json, table, old, new);
	}
}
