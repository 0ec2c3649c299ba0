#include "model/step/step.h"

#include "model/value/moment.h"
#include "model/value/number.h"

static bool
is_timestamp(Semantic semantic)
{
	return semantic == SEMANTIC_TIMESTAMP || semantic == SEMANTIC_TIMESTAMPTZ;
}

const TargetTable *
step_table(const Step *step)
{
	return step->before ? step->before : step->after;
}

Bound
step_bound_of(const void *ctx, const TargetColumn *column, const char *value)
{
	Bound bound = {column->id, .is_list = true};

	*APPEND(ctx, bound.values.items, bound.values.count) = text_copy(ctx, value);
	return bound;
}

/* What is not finite comes after all else, but for its minus sign. */
static int
compare(Semantic holds, const char *value, const char *bound)
{
	Number numbers[2];
	Moment moments[2];

	if (semantic_is_number(holds) && number_parse(value_of_text(bound), &numbers[1]))
		return number_parse(value_of_text(value), &numbers[0])
				   ? number_compare(&numbers[0], &numbers[1])
			   : value[0] == '-' ? -1
								 : 1;
	if (!semantic_is_moment(holds) || !moment_parse(bound, &moments[1]))
		return strcmp(value, bound);
	if (!moment_parse(value, &moments[0]))
		return value[0] == '-' ? -1 : 1;

	int64_t days = moment_days(&moments[0]) - moment_days(&moments[1]);
	int64_t later = days != 0 ? days : moments[0].time - moments[1].time;

	return (later > 0) - (later < 0);
}

bool
step_bound_includes(const Step *step, const Bound *bound, Value value)
{
	Semantic holds = table_find(step->before, bound->column_id)->holds;

	if (value.length < 0)
		return text_list_has(&bound->values, NULL);
	for (int i = 0; i < bound->values.count; i++)
		if (bound->values.items[i] && compare(holds, value.data, bound->values.items[i]) == 0)
			return true;
	return !bound->is_list && (!bound->from || compare(holds, value.data, bound->from) >= 0) &&
		   (!bound->to || compare(holds, value.data, bound->to) < 0);
}

bool
step_converts(const TargetColumn *before, const TargetColumn *after)
{
	bool changes_zone =
		before->holds != after->holds && is_timestamp(before->holds) && is_timestamp(after->holds);

	return after->retyped || after->cleared || (changes_zone && !after->native);
}

bool
step_same_default(const TargetColumn *a, const TargetColumn *b)
{
	return text_equal(a->default_sql, b->default_sql) &&
		   text_equal(a->default_value, b->default_value);
}

bool
step_same_collation(const TargetColumn *a, const TargetColumn *b)
{
	return a->collation == b->collation || json_equal(a->collation, b->collation);
}

bool
step_alters_column(const TargetColumn *before, const TargetColumn *after)
{
	return step_converts(before, after) || before->not_null != after->not_null ||
		   !step_same_default(before, after) || !step_same_collation(before, after) ||
		   (before->generated && !after->generated) || after->left_domain || after->fill ||
		   before->sort_place != after->sort_place || before->partitioning != after->partitioning;
}

bool
step_alters(const TargetTable *before, const TargetTable *after)
{
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *now = &after->columns[i];
		const TargetColumn *was = table_find(before, now->id);

		if (was == NULL || !text_equal(was->name, now->name) || step_alters_column(was, now))
			return true;
	}
	return before->ncolumns != after->ncolumns || !table_same_key(before, after);
}

void
step_narrow(Step *step, int column_id)
{
	const TargetTable *full = step->after;
	const TargetColumn *now = table_find(full, column_id);
	TargetTable *narrow = table_copy(full, step->before);
	TargetColumn *was = table_find(narrow, column_id);

	if (was && now)
		*was = *now;
	else if (now)
		table_add(narrow, now);
	else
		table_remove(narrow, column_id);
	if (table_in_key(step->before, column_id) && !table_in_key(full, column_id))
		narrow->nkey = 0;
	step->after = narrow;
}
