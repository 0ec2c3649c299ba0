#include "strategy/diff/revision.h"

#include "model/decision.h"
#include "model/value/user_type.h"

Option
revision_ask(Revision *revision, Event event, const char *column, int column_id, const char *what)
{
	const char *table = revision->new->qualified;
	Question question = {
		.event = event,
		.table = table,
		.column = column,
		.what = text_format(revision->ctx, "Column \"%s\" of \"%s\" %s.", column, table, what),
		.mapping_id = revision->mapping->id,
		.column_id = column_id,
	};
	int index = description_find_name(revision->new, column);
	const json_t *retyping =
		event == EVENT_CHANGE_TYPE ? revision_change(revision, "change_type", index) : NULL;

	/* A migration can fill a new column from any other. So can USING, which may have gone unseen.
	 */
	if (event == EVENT_ADD_COLUMN || document_flag(retyping, "using") ||
		document_is(retyping, "values", "unknown"))
		question.may_reveal = revision_may_reveal(revision, index);
	if (question.may_reveal)
		question.hint = "The table has hidden columns. If this one is derived from them, give it a "
						"mask or exclude it, and reload \"driftline run\" with SIGHUP.";

	/* That would only put off the new values until each row is next written. */
	if (question.may_reveal && retyping)
		question.unavailable = 1U << OPTION_IGNORE;

	/* The read mode cannot tell whether rows were updated before the drop or after it. */
	if (event == EVENT_DROP_COLUMN && revision->sighting->record)
		DOCUMENT_EACH(change, revision->sighting->record->document, "changes")
			if (document_flag(change, "ambiguous") && document_is(change, "column", column))
			{
				question.unsound = OPTION_KEEP;
				question.hint =
					"An update in this transaction lacks the column, either as dropped or as "
					"unchanged. With \"keep\", the rows that it updated get NULL there.";
			}
	return planner_ask(revision->planner, revision->selection->scope, question);
}

bool
revision_rewrites(const Revision *revision)
{
	return revision->sighting->record && revision->sighting->record->rewrite_follows;
}

const json_t *
revision_change(const Revision *revision, const char *event, int column)
{
	const TableRecord *record = revision->sighting->record;

	return record ? record_find_change(record, event, revision->new->columns[column].attnum) : NULL;
}

static void
plan_types(Revision *revision)
{
	json_t *needed = document_array(revision->ctx);
	bool changed = revision->creating || !json_equal(revision->old->types, revision->new->types);

	for (int i = 0; i < revision->new->ncolumns; i++)
	{
		const TargetColumn *column = table_find(revision->after, revision->bindings[i].id);

		if (column && column->native)
		{
			user_type_collect(revision->new->types, revision->new->columns[i].type.oid, needed);
			changed |= column->retyped || !table_find(revision->mapping->table, column->id);
		}
	}
	if (changed && json_array_size(needed) > 0)
		planner_step(revision->planner, STEP_TYPES, revision->mapping->id, NULL, NULL)->types =
			document_own(revision->ctx, json_deep_copy(needed));
}

static void
plan_creation(Revision *revision)
{
	Planner *planner = revision->planner;
	Mapping *mapping = revision->mapping;
	const TargetTable *found =
		plan_name(planner, revision->selection->scope, mapping, revision->after, revision->after);
	const TargetTable *actual = found ? plan_adoption(planner, found, revision->after) : NULL;

	plan_types(revision);
	if (actual == NULL)
		planner_step(planner, STEP_CREATE, mapping->id, NULL, revision->after);
	else if (step_alters(actual, revision->after))
		planner_step(planner, STEP_ALTER, mapping->id, actual, revision->after);
	mapping->refill = mapping->preserved_rows ? REFILL_MERGE : REFILL_INSERT;
}

static void
plan_move(Revision *revision)
{
	Mapping *mapping = revision->mapping;
	const TargetTable *name = revision->selection->name;

	if (table_same_name(mapping->table, name, false))
		return;

	/* A table that was renamed by hand is not in its own way. */
	if (!decision_has_moved(revision->planner->decision, mapping->id, name->schema, name->name))
		plan_name(revision->planner, revision->selection->scope, mapping, name, NULL);
	planner_step(revision->planner, STEP_RENAME, mapping->id, mapping->table, revision->after);
	mapping->table->schema = text_copy(mapping->table, name->schema);
	mapping->table->name = text_copy(mapping->table, name->name);
	mapping->displaced_by = NULL;
}

static void
add_relabel(Revision *revision, int column_id, TextList from, TextList to)
{
	Mapping *mapping = revision->mapping;
	Step *step = planner_step(revision->planner, STEP_RELABEL, mapping->id, mapping->table, NULL);

	step->column_id = column_id;
	step->from = from;
	step->to = to;
}

/*
 * A step that commits in parts knows its remaining rows by their old labels. So labels that take
 * one another's names go by way of spare ones.
 */
static void
plan_relabel(Revision *revision, const Step *relabel)
{
	TextList spare = {0};
	bool overlaps = false;

	for (int i = 0; i < relabel->to.count; i++)
	{
		overlaps |= text_list_has(&relabel->from, relabel->to.items[i]);
		text_list_add(revision->ctx, &spare, text_format(revision->ctx, "driftline_label_%d", i));
	}
	overlaps &= revision->selection->scope.target->capabilities->commits_in_parts;
	if (overlaps)
		add_relabel(revision, relabel->column_id, relabel->from, spare);
	add_relabel(revision, relabel->column_id, overlaps ? spare : relabel->from, relabel->to);
}

static void
plan_alteration(Revision *revision)
{
	Planner *planner = revision->planner;
	Mapping *mapping = revision->mapping;

	plan_move(revision);
	revision_rows(revision);
	plan_types(revision);

	/* The copy will bring the new labels. */
	if (mapping_needs_copy(mapping) && !mapping_preserves(mapping))
		revision->relabels.count = 0;
	for (int i = 0; i < revision->relabels.count; i++)
		plan_relabel(revision, &revision->relabels.items[i]);
	if (step_alters(mapping->table, revision->after))
		planner_step(planner, STEP_ALTER, mapping->id, mapping->table, revision->after);
}

static void
store(Revision *revision)
{
	Mapping *mapping = revision->mapping;
	TargetTable *after = revision->after;

	for (int i = 0; i < after->ncolumns; i++)
	{
		TargetColumn *column = &after->columns[i];

		column->unfilled |= revision->sighting->reconfiguring && mapping_needs_copy(mapping) &&
							mapping_keeps_past(mapping) &&
							(column->cleared || !table_find(mapping->table, column->id));
		column->fill = NULL;
		column->retyped = column->cleared = false;
	}
	talloc_free(mapping->table);
	mapping->table = table_copy(mapping, after);
	talloc_free(mapping->bindings);
	mapping->bindings = talloc_steal(mapping, revision->bindings);
	talloc_free(mapping->kept);
	mapping->kept = talloc_steal(mapping, revision->kept);
	mapping->nkept = revision->nkept;
	catalog_describe(revision->planner->catalog, mapping, revision->new);
}

void
revision_plan(Revision *revision)
{
	Mapping *mapping = revision->mapping;
	const TargetTable *name = revision->selection->name;
	void *ctx = revision->planner->private->scratch;

	revision->ctx = ctx;
	revision->old = mapping->source;
	revision->new = description_copy(ctx, revision->sighting->table);
	if (revision->creating)
		mapping->table = table_new(mapping, NULL, "");
	revision->after = table_copy(ctx, mapping->table);
	revision->after->schema = name->schema;
	revision->after->name = name->name;
	for (int i = 0; i < revision->after->ncolumns; i++)
		revision->after->columns[i].stale = false;

	revision_bind(revision);
	revision_masks(revision);
	revision_columns(revision);
	revision_replacements(revision);
	revision_transform(revision);
	revision_mode(revision);
	revision_names(revision);
	revision_key(revision);
	if (revision->creating)
		plan_creation(revision);
	else
		plan_alteration(revision);
	store(revision);
}
