/* Splits an ALTER into steps so small that inspecting the table shows whether each was done. */
#include "model/step/step.h"

typedef struct Splitting
{
	const void *ctx;
	const Step *whole;
	TargetTable *now;
	Step *steps;
	int count;
} Splitting;

/* Adds a step, and returns the shape that it is to lead to, for the caller to change. */
static TargetTable *
next_shape(Splitting *splitting)
{
	TargetTable *before = table_copy(splitting->ctx, splitting->now);

	for (int i = 0; i < before->ncolumns; i++)
	{
		before->columns[i].fill = NULL;
		before->columns[i].retyped = before->columns[i].cleared = false;
	}
	splitting->now = table_copy(splitting->ctx, before);
	*APPEND(splitting->ctx, splitting->steps, splitting->count) =
		(Step){STEP_ALTER, splitting->whole->mapping_id, before, splitting->now};
	return splitting->now;
}

static void
split_renames(Splitting *splitting, const TargetTable *after)
{
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *wanted = &after->columns[i];
		const TargetColumn *column = table_find(splitting->now, wanted->id);

		if (column == NULL || text_equal(column->name, wanted->name))
			continue;

		const TargetColumn *holder = table_find_name(splitting->now, wanted->name, true);

		if (holder && holder->id != wanted->id)
			table_find(next_shape(splitting), holder->id)->name =
				text_format(splitting->ctx, "driftline_%d", holder->id);
		table_find(next_shape(splitting), wanted->id)->name = wanted->name;
	}
}

/* All in one step, since each may make the target rebuild the table. */
static void
split_changes(Splitting *splitting, const TargetTable *after)
{
	TargetTable *changed = NULL;

	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *wanted = &after->columns[i];
		const TargetColumn *was = table_find(splitting->whole->before, wanted->id);

		if (was && step_alters_column(was, wanted))
		{
			changed = changed ? changed : next_shape(splitting);
			*table_find(changed, wanted->id) = *wanted;
		}
	}
}

Step *
step_split(const void *ctx, const Step *step, int *count)
{
	Splitting splitting = {ctx, step, step->before};
	const TargetTable *after = step->after;

	if (step->kind != STEP_ALTER)
	{
		*APPEND(ctx, splitting.steps, splitting.count) = *step;
		*count = 1;
		return splitting.steps;
	}

	bool same_key = table_same_key(step->before, after);

	if (!same_key && step->before->nkey > 0)
		next_shape(&splitting)->nkey = 0;
	for (int i = 0; i < step->before->ncolumns; i++)
		if (!table_find(after, step->before->columns[i].id))
			table_remove(next_shape(&splitting), step->before->columns[i].id);
	split_renames(&splitting, after);
	for (int i = 0; i < after->ncolumns; i++)
		if (!table_find(step->before, after->columns[i].id))
			table_add(next_shape(&splitting), &after->columns[i]);
	split_changes(&splitting, after);
	if (!same_key && after->nkey > 0)
	{
		TargetTable *keyed = next_shape(&splitting);

		keyed->key = after->key;
		keyed->nkey = after->nkey;
	}
	*count = splitting.count;
	return splitting.steps;
}
