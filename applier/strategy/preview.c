/* Finds what each option would do, by planning the change again on a copy of its mappings. */
#include "strategy/planner_internal.h"

static Occupant
look_through(void *planner, const TargetTable *name)
{
	const Planner *outer = planner;

	return outer->look(outer->look_argument, name);
}

/* The mappings that planning this table can touch. */
static Catalog *
copy_mappings(const void *ctx, const Planner *planner, const Sighting *sighting)
{
	Catalog *catalog = catalog_new(ctx);
	const Mapping *own = plan_find_mapping(planner, sighting);
	const Mapping *departed = own ? NULL : plan_masks_recall(planner, sighting);

	if (own || departed)
		catalog_add(catalog, mapping_copy(catalog, own ? own : departed));
	CATALOG_EACH_SIDELINED(mapping, planner->catalog)
		if (mapping != own && sighting->table && mapping->state == MAPPING_WATCHED &&
			text_equal(mapping->source->qualified, sighting->table->qualified))
			catalog_add(catalog, mapping_copy(catalog, mapping));
	catalog_commit(catalog);
	return catalog;
}

/* Of a whole table's steps, those that belong to this change. */
static Steps
steps_for(const void *ctx, const Ruling *ruling, const Steps *all)
{
	Steps steps = {0};

	for (int i = 0; i < all->count; i++)
	{
		Step step = all->items[i];

		if (step.kind == STEP_ALTER && ruling->column_id)
			step_narrow(&step, ruling->column_id);
		if (!ruling->column_id || step.kind == STEP_ALTER)
			*APPEND(ctx, steps.items, steps.count) = step;
	}
	return steps;
}

static void
preview(Planner *planner, Catalog *catalog, int nnames, const Sighting *sighting,
		const Ruling *ruling, Event event, Choice *choice)
{
	Planner *copy = planner_new(planner, planner->scope, catalog);
	Ruling forced = *ruling;

	forced.event = event;
	forced.option = choice->option;
	copy->stamp = planner->stamp;
	copy->decision = planner->decision;
	copy->source_currency = planner->source_currency;
	copy->target_currency = planner->target_currency;
	copy->lacks_source = planner->lacks_source;
	copy->accepts_older = planner->accepts_older;
	copy->look = look_through;
	copy->look_argument = planner;
	copy->private->whole = planner->catalog;
	copy->private->forced = &forced;
	for (int i = 0; i < nnames; i++)
		*APPEND(copy, copy->private->names, copy->private->nnames) = planner->private->names[i];
	plan_sighting(copy, sighting);
	choice->steps = steps_for(planner, ruling, &copy->steps);
	talloc_steal(planner, copy->private->scratch);
	talloc_free(copy);
	catalog_rollback(catalog);
}

/* Whether to look for the user's own columns, which a change that replaces rows would wipe. */
static bool
needs_inspecting(const Planner *planner, const TableRecord *record)
{
	if (record == NULL)
		return true;

	/* A key-value store has to read every row for that. */
	if (planner->scope.target->capabilities->rollback == ROLLBACK_WRITES)
		return record->rewrite_follows || record_find_change(record, "change_type", 0) ||
			   record_find_change(record, "change_key", 0);
	return record->op != TABLE_DESCRIBED;
}

static void
plan_with_previews(Planner *planner, Mapping *mapping, const Sighting *sighting)
{
	if (mapping && needs_inspecting(planner, sighting->record))
		planner_inspect(planner, mapping);
	if (!planner->previews)
	{
		plan_sighting(planner, sighting);
		return;
	}

	Catalog *before = copy_mappings(planner, planner, sighting);
	int first = planner->pending.count;
	int nnames = planner->private->nnames;

	plan_sighting(planner, sighting);
	for (int i = first; i < planner->pending.count && i < PLAN_MAX_PREVIEWS; i++)
	{
		Ruling *ruling = &planner->pending.items[i];

		for (int c = 0; c < ruling->nchoices; c++)
			preview(planner, before, nnames, sighting, ruling, ruling->event, &ruling->choices[c]);
		if (ruling->renaming)
			preview(planner, before, nnames, sighting, ruling, EVENT_RENAME_TABLE,
					ruling->renaming);
	}
	talloc_free(before);
}

void
preview_sighting(Planner *planner, const Sighting *sighting)
{
	Mapping *mapping = plan_find_mapping(planner, sighting);

	planner->private->subject = mapping ? (TableIdentity){mapping->id, mapping->source->oid}
										: (TableIdentity){0, sighting->oid};
	if (mapping && mapping->state == MAPPING_HELD)
		plan_remember(planner, mapping, sighting);
	else
		plan_with_previews(planner, mapping, sighting);
	planner->private->subject = (TableIdentity){0};
}
