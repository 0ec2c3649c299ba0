#include "engine/write/by_hand.h"

#include <stdio.h>

typedef struct Comparison
{
	const void *ctx;
	const Capabilities *can;
	const TargetTable *before;
	const TargetTable *after;
	const TargetTable *actual;
} Comparison;

static const char *
column_missing(const Comparison *c, int id)
{
	bool ignore_case = c->can->names_ignore_case;
	const TargetColumn *was = table_find(c->before, id);
	const TargetColumn *wanted = table_find(c->after, id);
	const TargetColumn *found =
		wanted ? table_find_name(c->actual, wanted->name, ignore_case) : NULL;

	if (was && !table_find_name(c->after, was->name, ignore_case) &&
		table_find_name(c->actual, was->name, ignore_case))
		return text_format(c->ctx, "It still has a column \"%s\".", was->name);
	if (wanted == NULL)
		return NULL;
	if (found == NULL)
		return text_format(c->ctx, "It has no column \"%s\".", wanted->name);

	Type have = c->can->parse_type(found->type);
	Type want = c->can->parse_type(wanted->type);

	if (!type_equal(&have, &want))
		return text_format(c->ctx, "Its column \"%s\" is %s, not %s.", found->name, found->type,
						   wanted->type);
	if (found->not_null && !wanted->not_null)
		return text_format(c->ctx, "Its column \"%s\" is NOT NULL.", found->name);
	return NULL;
}

static void
compare_columns(const Comparison *c, json_t *done)
{
	json_t *missing = json_object();
	bool same_key = c->actual->nkey == c->after->nkey;

	for (int i = 0; i < c->before->ncolumns + c->after->ncolumns; i++)
	{
		int id = i < c->before->ncolumns ? c->before->columns[i].id
										 : c->after->columns[i - c->before->ncolumns].id;

		document_set_text(missing, text_of_number(id).text, column_missing(c, id));
	}
	for (int i = 0; i < c->actual->nkey; i++)
	{
		const char *name = table_find(c->actual, c->actual->key[i])->name;
		const TargetColumn *column = table_find_name(c->after, name, c->can->names_ignore_case);

		same_key &= column && table_in_key(c->after, column->id);
	}
	json_object_set_new(done, "missing", missing);
	document_set_flag(done, "key", same_key);
}

json_t *
by_hand_inspect(const void *ctx, Target *target, const json_t *expected, Error *error)
{
	const Driver *driver = target->driver;
	TargetTable *before = table_load(ctx, json_object_get(expected, "before"));
	TargetTable *after = table_load(ctx, json_object_get(expected, "after"));
	json_t *done = document_own(ctx, json_deep_copy(expected));
	TargetTable *old = NULL;
	TargetTable *new = NULL;
	bool has_rows = false;

	if ((before && !driver->inspect(target, ctx, before, &old, &has_rows, error)) ||
		(after && !driver->inspect(target, ctx, after, &new, &has_rows, error)))
		return NULL;
	document_set_flag(done, "has_rows", has_rows);
	document_set_flag(done, "old_name_in_use",
					  old && after && !table_same_name(before, after, false));
	if (after ? !new : old != NULL)
		document_set_text(
			done, "table",
			text_format(ctx, after ? "There is no table \"%s\"." : "Table \"%s\" is still there.",
						table_label(ctx, after ? after : before)));
	if (before && after && (new || old))
		compare_columns(&(Comparison){ctx, driver->capabilities, before, after, new ? new : old},
						done);
	return done;
}

const char *
by_hand_missing(const json_t *done, int column_id)
{
	json_t *missing = json_object_get(done, "missing");

	if (missing == NULL)
		return by_hand_missing_table(done);
	if (column_id)
		return document_text(missing, text_of_number(column_id).text);
	return json_string_value(json_object_iter_value(json_object_iter(missing)));
}

const char *
by_hand_missing_table(const json_t *done)
{
	return document_text(done, "table");
}

bool
by_hand_is_evident(const void *ctx, const json_t *done, bool trust_new_columns)
{
	const TargetTable *before = table_load(ctx, json_object_get(done, "before"));
	const TargetTable *after = table_load(ctx, json_object_get(done, "after"));

	if (before == NULL || by_hand_missing_table(done) || by_hand_missing(done, 0))
		return false;
	if (after == NULL)
		return true;
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *column = &after->columns[i];
		const TargetColumn *namesake = table_find_name(before, column->name, true);

		if (namesake ? namesake->id != column->id
					 : !trust_new_columns && !table_find(before, column->id))
			return false;
	}
	return document_flag(done, "key") && !document_flag(done, "old_name_in_use");
}

bool
by_hand_dropped(const json_t *done)
{
	return done && !json_object_get(done, "after") && !by_hand_missing_table(done);
}

static void
project_column(TargetTable *table, const TargetColumn *final)
{
	TargetColumn *column = table_find(table, final->id);

	if (column == NULL)
	{
		table_add(table, final)->origin = ORIGIN_FOREIGN;
		return;
	}
	column->native &= text_equal(column->type, final->type);
	column->name = final->name;
	column->type = final->type;
	column->not_null = final->not_null;
	column->default_sql = final->default_sql;
	column->default_value = final->default_value;

	/* No look at a table shows that its values were cleared, so that is done in any case. */
	column->retyped = false;
}

TargetTable *
by_hand_project(const void *ctx, const json_t *done, const TargetTable *table)
{
	TargetTable *shape = table_copy(ctx, table);
	const TargetTable *final = table_load(shape, json_object_get(done, "after"));

	if (final == NULL)
		return shape;
	if (!by_hand_missing_table(done))
	{
		shape->schema = final->schema;
		shape->name = final->name;
	}
	for (int i = 0; i < table->ncolumns; i++)
	{
		int id = table->columns[i].id;

		if (!table_find(final, id) && !by_hand_missing(done, id))
		{
			shape->nkey = table_in_key(shape, id) ? 0 : shape->nkey;
			table_remove(shape, id);
		}
	}
	for (int i = 0; i < final->ncolumns; i++)
		if (!by_hand_missing(done, final->columns[i].id))
			project_column(shape, &final->columns[i]);
	return shape;
}

bool
by_hand_reduce(const void *ctx, const json_t *done, Step *step)
{
	if (by_hand_dropped(done))
		return false;
	if (step->before)
		step->before = by_hand_project(ctx, done, step->before);
	if (step->before == NULL || (step->kind != STEP_ALTER && step->kind != STEP_RENAME))
		return true;
	step->after = by_hand_project(ctx, done, step->after);
	if (step->kind == STEP_RENAME)
		return !table_same_name(step->before, step->after, false);
	if (document_flag(done, "key"))
	{
		step->before->key = step->after->key;
		step->before->nkey = step->after->nkey;
		for (int i = 0; i < step->after->nkey; i++)
			if (!table_find(step->before, step->after->key[i]))
				step->before->nkey = 0;
	}
	return step_alters(step->before, step->after);
}
