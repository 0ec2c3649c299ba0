/* The planner's entry points for changes to tables. */
#include "strategy/plan.h"

#include "model/leaves.h"
#include "strategy/plan_review.h"
#include "strategy/planner_internal.h"

/* What becomes of an attached table depends on its root, whose record comes next. */
static void
settle_attached(Planner *planner, const TableRecord *next)
{
	PlannerPrivate *private = planner->private;
	const Mapping *root = next && record_find_change(next, "attach_partition", 0)
							  ? catalog_find(planner->catalog, next->oid)
							  : NULL;

	for (int i = 0; i < private->nattached; i++)
		preview_sighting(planner, &(Sighting){.mapping_id = private->attached[i],
											  .attached = true,
											  .root = mapping_is_replicated(root) ? root : NULL});
	TALLOC_FREE(private->attached);
	private->nattached = 0;
}

void
plan_record(Planner *planner, const TableRecord *record)
{
	PlannerPrivate *private = planner->private;
	const Mapping *mapping = catalog_find(planner->catalog, record->oid);
	const Description *table = leaves_restore(planner_begin(planner), record->description,
											  mapping ? mapping->source : NULL);

	if (record->op == TABLE_OTHER)
		return;
	if (mapping && mapping_is_replicated(mapping) &&
		document_is(record_find_change(record, "drop_table", 0), "cause", "attached"))
	{
		*APPEND(private, private->attached, private->nattached) = mapping->id;
		return;
	}
	settle_attached(planner, record);
	preview_sighting(planner, &(Sighting){record->oid, table, record, .ask = true});
}

void
plan_found(Planner *planner, const Description *table, bool ask)
{
	planner_begin(planner);
	preview_sighting(planner, &(Sighting){table->oid, table, .ask = ask});
}

void
plan_missing(Planner *planner, Mapping *mapping)
{
	planner_begin(planner);
	preview_sighting(planner, &(Sighting){.mapping_id = mapping->id});
}

static void
reconfigure(const void *ctx, Planner *planner, const Mapping *mapping)
{
	Sighting sighting = {
		.table = description_copy(ctx, mapping->source),
		.mapping_id = mapping->id,
		.reconfiguring = true,
	};

	if (mapping->state == MAPPING_ACTIVE || mapping->state == MAPPING_WATCHED)
		preview_sighting(planner, &sighting);
}

void
plan_reconfigure(Planner *planner, Mapping *mapping)
{
	reconfigure(planner_begin(planner), planner, mapping);
}

void
plan_resume(Planner *planner)
{
	planner->private->may_have_parked = true;
}

/* The table that took its name may have gone since, or have been given another. */
static void
settle_parked(const void *ctx, Planner *planner, const Mapping *mapping)
{
	const TargetTable *name = selection_of(ctx, planner->scope, mapping->source).name;
	const Mapping *holder = name ? plan_find_holder(planner, name) : NULL;

	if (!holder || holder->state != MAPPING_ACTIVE || holder == mapping)
		reconfigure(ctx, planner, mapping);
	else
		planner_conflict(
			planner, holder->source->qualified,
			text_format(ctx, "Table \"%s\" has the same target name.", mapping->source->qualified));
}

void
plan_finish(Planner *planner)
{
	void *ctx = planner_begin(planner);

	settle_attached(planner, NULL);
	if (planner->private->may_have_parked)
		CATALOG_EACH(mapping, planner->catalog)
			if (mapping->state == MAPPING_ACTIVE && mapping_is_parked(mapping))
				settle_parked(ctx, planner, mapping);
	plan_partial_tables(planner);
	for (int i = 0; i < catalog_count_changes(planner->catalog); i++)
	{
		const Mapping *before = catalog_change(planner->catalog, i).before;
		const Mapping *mapping = catalog_change(planner->catalog, i).after;

		if (planner->lacks_source && mapping && mapping_awaits_copy(mapping) &&
			!(before && mapping_awaits_copy(before)))
			planner_refuse_copy(planner, mapping);
	}
}
