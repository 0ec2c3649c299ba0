/* The columns of a table's row mode, and what a change of mode does to the rows that are there. */
#include "strategy/diff/revision.h"

/* A column that two modes have in common keeps its values, under its new name. */
static void
plan_column(Revision *revision, const ModeColumnInfo *info, const char *name)
{
	TargetColumn *column = table_find_origin(revision->after, info->origin);
	Stamp stamp = revision->planner->stamp;

	if (column == NULL)
	{
		TypeChoice choice = type_rules_choose(revision->ctx, revision->selection->scope, NULL,
											  (TypeReference){.sql = info->type});

		column = table_add(revision->after, &(TargetColumn){
												.id = ++revision->mapping->last_column_id,
												.name = name,
												.origin = info->origin,
												.holds = choice.holds,
												.not_null = info->origin != ORIGIN_ENDED,
											});
		revision_set_type(column, choice);

		/* A copy at this very position may bring a version after theirs. */
		stamp.position -= stamp.position > 0;
		if (column->not_null && (!revision->creating || revision->siblings.count > 0))
			column->fill = mode_print_stamp(revision->ctx, stamp, info->origin);
	}
	column->name = name;
}

static void
lower_mode(Revision *revision, RowMode mode)
{
	Mapping *mapping = revision->mapping;
	TargetTable *after = revision->after;

	if (mapping_keeps_past(mapping) || revision->siblings.count > 0)
		planner_discards_rows(
			revision->planner, revision->selection->scope, mapping,
			text_format(revision->ctx, "mode %s has no place for what mode %s has kept%s",
						mode_name(mode), mode_name(mode_of(after)),
						revision->siblings.count > 0
							? ", so the merged table has to be emptied of every source table's rows"
							: ""));
	revision->discards_past = revision->copy_needed = true;
	for (int i = after->ncolumns - 1; i >= 0; i--)
		if (after->columns[i].origin == ORIGIN_LSN ||
			(mode == MODE_MIRROR && mode_owns(after->columns[i].origin)))
			table_remove(after, after->columns[i].id);
}

void
revision_mode(Revision *revision)
{
	const ModeSettings *settings = &revision->selection->scope.rule->mode;

	/* Nothing could refill the table. Its successor brings the change. */
	if (revision->mapping->state == MAPPING_WATCHED)
		return;
	if (settings->mode < mode_of(revision->after))
		lower_mode(revision, settings->mode);
	for (int i = 0; i < MODE_COLUMNS; i++)
		if (mode_columns[i].mode == settings->mode)
			plan_column(revision, &mode_columns[i],
						settings->names[i] ? settings->names[i] : mode_columns[i].name);
}
