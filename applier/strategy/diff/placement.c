/* Gives a table the sort key and the partitioning of its rule. */
#include "strategy/diff/revision.h"

/* The column that has met the name keeps it through renames, for as long as the source has it. */
static TargetColumn *
find_column(const TargetTable *table, const char *name)
{
	TargetColumn *named = table_find_name(table, name, false);

	for (int i = 0; i < table->ncolumns; i++)
		if (text_equal(table->columns[i].placed_as, name) &&
			(table->columns[i].origin != ORIGIN_KEPT || named == NULL))
			return &table->columns[i];
	return named;
}

void
revision_placement(Revision *revision)
{
	const Scope *scope = &revision->selection->scope;
	const Rule *rule = scope->rule;
	TargetTable *after = revision->after;
	const TargetTable *was = table_copy(revision->ctx, after);
	const TargetColumn *found;
	int place = 0;

	if (!scope->target->capabilities->places_rows)
		return;
	for (int i = 0; i < after->ncolumns; i++)
	{
		after->columns[i].sort_place = 0;
		after->columns[i].partitioning = PARTITIONING_NONE;
		after->columns[i].placed_as = NULL;
	}
	for (int i = 0; i < rule->sort_key.count; i++)
		if ((found = find_column(was, rule->sort_key.items[i])))
		{
			TargetColumn *column = table_find(after, found->id);

			column->sort_place = ++place;
			column->placed_as = text_copy(after, rule->sort_key.items[i]);
		}
	if (rule->partition_by && (found = find_column(was, rule->partition_by)))
	{
		TargetColumn *column = table_find(after, found->id);

		column->partitioning = rule->partitioning;
		column->placed_as = text_copy(after, rule->partition_by);
	}
}
