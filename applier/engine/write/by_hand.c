#include "engine/write/by_hand.h"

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
compare_columns(const Comparison *c, ByHand *done)
{
	done->has_compared_columns = true;
	done->same_key = c->actual->nkey == c->after->nkey;

	for (int i = 0; i < c->before->ncolumns + c->after->ncolumns; i++)
	{
		int id = i < c->before->ncolumns ? c->before->columns[i].id
										 : c->after->columns[i - c->before->ncolumns].id;
		const char *what = by_hand_missing(done, id) ? NULL : column_missing(c, id);

		if (what)
			*APPEND(done, done->mismatches, done->nmismatches) = (ColumnMismatch){id, what};
	}
	for (int i = 0; i < c->actual->nkey; i++)
	{
		const char *name = table_find(c->actual, c->actual->key[i])->name;
		const TargetColumn *column = table_find_name(c->after, name, c->can->names_ignore_case);

		done->same_key &= column && table_in_key(c->after, column->id);
	}
}

ByHand *
by_hand_inspect(const void *ctx, Target *target, const TableChange *change, Error *error)
{
	const Driver *driver = target->driver;
	const TargetTable *before = change->before;
	const TargetTable *after = change->after;
	ByHand *done = NEW(ctx, ByHand);
	TargetTable *old = NULL;
	TargetTable *new = NULL;

	if ((before && !driver->inspect(target, ctx, before, &old, &done->has_rows, error)) ||
		(after && !driver->inspect(target, ctx, after, &new, &done->has_rows, error)))
		return NULL;
	done->change = *change;
	done->old_name_in_use = old && after && !table_same_name(before, after, false);
	if (after ? !new : old != NULL)
		done->table_mismatch =
			text_format(ctx, after ? "There is no table \"%s\"." : "Table \"%s\" is still there.",
						table_label(ctx, after ? after : before));
	if (before && after && (new || old))
		compare_columns(&(Comparison){ctx, driver->capabilities, before, after, new ? new : old},
						done);
	return done;
}

const char *
by_hand_missing(const ByHand *done, int column_id)
{
	if (!done->has_compared_columns)
		return done->table_mismatch;
	for (int i = 0; i < done->nmismatches; i++)
		if (column_id == 0 || done->mismatches[i].column_id == column_id)
			return done->mismatches[i].what;
	return NULL;
}

bool
by_hand_is_evident(const ByHand *done, bool trust_new_columns)
{
	const TargetTable *before = done->change.before;
	const TargetTable *after = done->change.after;

	if (before == NULL || done->table_mismatch || by_hand_missing(done, 0))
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
	return done->same_key && !done->old_name_in_use;
}

bool
by_hand_dropped(const ByHand *done)
{
	return done && !done->change.after && !done->table_mismatch;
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
by_hand_project(const void *ctx, const ByHand *done, const TargetTable *table)
{
	TargetTable *shape = table_copy(ctx, table);
	const TargetTable *final = done->change.after ? table_copy(shape, done->change.after) : NULL;

	if (final == NULL)
		return shape;
	if (!done->table_mismatch)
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
by_hand_reduce(const void *ctx, const ByHand *done, Step *step)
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
	if (done->same_key)
	{
		step->before->key = step->after->key;
		step->before->nkey = step->after->nkey;
		for (int i = 0; i < step->after->nkey; i++)
			if (!table_find(step->before, step->after->key[i]))
				step->before->nkey = 0;
	}
	return step_alters(step->before, step->after);
}
