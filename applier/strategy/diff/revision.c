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

	revision_loosen(revision);
	mapping->refill = REFILL_INSERT;
	if (revision->siblings.count > 0)
	{
		plan_types(revision);
		revision_unite(revision);
		return;
	}

	const TargetTable *found =
		plan_name(planner, revision->selection->scope, mapping, revision->after, revision->after);
	const TargetTable *actual = found ? plan_adoption(planner, found, revision->after) : NULL;

	plan_types(revision);
	if (actual == NULL)
		planner_step(planner, STEP_CREATE, mapping->id, NULL, revision->after);
	else if (step_alters(actual, revision->after))
		planner_step(planner, STEP_ALTER, mapping->id, actual, revision->after);
	if (mapping->preserved_rows)
		mapping->refill = REFILL_MERGE;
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
}

static void
add_relabel(Revision *revision, int column_id, TextList from, TextList to)
{
	Mapping *mapping = revision->mapping;

	for (int i = 0; i < from.count && mapping->tenant; i++)
	{
		const TargetColumn *column = table_find(mapping->table, column_id);
		Step *step = planner_row_step(revision->planner, STEP_UPDATE, mapping, mapping->table);

		*APPEND(revision->ctx, step->bounds, step->nbounds) =
			step_bound_of(revision->ctx, column, from.items[i]);
		table_add(step->after, column)->fill = to.items[i];
	}
	if (mapping->tenant)
		return;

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
	overlaps &= revision->mapping->tenant ||
				revision->selection->scope.target->capabilities->commits_in_parts;
	if (overlaps)
		add_relabel(revision, relabel->column_id, relabel->from, spare);
	add_relabel(revision, relabel->column_id, overlaps ? spare : relabel->from, relabel->to);
}

static void
note_unfilled(const Revision *revision)
{
	const Mapping *mapping = revision->mapping;

	for (int i = 0;
		 i < revision->after->ncolumns && revision->copy_needed && mapping_keeps_past(mapping); i++)
	{
		TargetColumn *column = &revision->after->columns[i];
		bool is_blank = column->cleared || !table_find(mapping->table, column->id);

		column->unfilled |=
			revision->sighting->reconfiguring &&
			(column->origin == ORIGIN_COMPUTED || (table_is_data(column) && is_blank));
	}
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
	note_unfilled(revision);
	revision_loosen(revision);
	if (revision->siblings.count > 0)
		revision_unite(revision);
	else if (step_alters(mapping->table, revision->after))
		planner_step(planner, STEP_ALTER, mapping->id, mapping->table, revision->after);
}

static void
store(Revision *revision)
{
	Mapping *mapping = revision->mapping;
	TargetTable *after = revision->after;

	for (int i = 0; i < after->ncolumns; i++)
	{
		after->columns[i].fill = NULL;
		after->columns[i].retyped = after->columns[i].cleared = false;
	}
	talloc_free(mapping->table);
	mapping->table = table_copy(mapping, after);
	talloc_free((char *) mapping->tenant);
	mapping->tenant = table_has_origin(after, ORIGIN_TENANT)
						  ? text_copy(mapping, revision->new->qualified)
						  : NULL;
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
	revision_join(revision);
	revision->after = table_copy(ctx, mapping->table);
	revision->after->schema = name->schema;
	revision->after->name = name->name;
	for (int i = revision->after->ncolumns - 1; i >= 0; i--)
	{
		revision->after->columns[i].stale = false;
		if (revision->after->columns[i].origin == ORIGIN_SIBLING)
			table_remove(revision->after, revision->after->columns[i].id);
	}

	revision_bind(revision);
	revision_masks(revision);
	revision_columns(revision);
	revision_replacements(revision);
	revision_transform(revision);
	revision_mode(revision);
	revision_tenant(revision);
	revision_names(revision);
	revision_key(revision);
	revision_placement(revision);
	if (revision->creating)
		plan_creation(revision);
	else
		plan_alteration(revision);
	store(revision);
}
