#include "engine/rehearsal.h"

bool
rehearsal_collect(void *descriptions, const Description *table, Error *error)
{
	Descriptions *list = descriptions;

	(void) error;
	*APPEND(list, list->items, list->count) = description_copy(list, table);
	return true;
}

Rehearsal *
rehearsal_new(const void *ctx, const Pipeline *pipeline)
{
	Rehearsal *rehearsal = NEW(ctx, Rehearsal);

	rehearsal->pipeline = pipeline;
	rehearsal->catalog = catalog_new(rehearsal);
	rehearsal->names = document_object(rehearsal);
	rehearsal->new_names = document_object(rehearsal);
	return rehearsal;
}

bool
rehearsal_attach(Rehearsal *rehearsal, Target *target, Error *error)
{
	const State *state = state_fetch(rehearsal, target, true, error);
	Error later;

	if (state == NULL)
	{
		target->driver->rollback(target, &later);
		return false;
	}
	rehearsal->target = target;
	rehearsal->state = state;
	target->catalog = rehearsal->catalog = state->catalog;
	return true;
}

/* Each look is a transaction of its own, so that none stays open at a working target. */
static bool
inspect(Rehearsal *rehearsal, const TargetTable *name, Occupant *occupant, Error *error)
{
	Target *target = rehearsal->target;
	Error later;

	if (!target->driver->begin(target, true, error))
		return false;

	bool ok = neighbors_look(rehearsal, target, &rehearsal->neighbors, name, occupant, error);

	return target->driver->rollback(target, ok ? error : &later) && ok;
}

static Occupant
look(void *argument, const TargetTable *name)
{
	Rehearsal *rehearsal = argument;
	const json_t *left = json_object_get(rehearsal->names, table_label(rehearsal, name));
	Occupant occupant = {0};

	if (json_is_object(left))
		return (Occupant){table_load(rehearsal, left), true};
	if (left == NULL && rehearsal->target && !rehearsal->look_failed)
		rehearsal->look_failed = !inspect(rehearsal, name, &occupant, &rehearsal->look_error);
	return occupant;
}

Planner *
rehearsal_planner(Rehearsal *rehearsal)
{
	Planner *planner = planner_new(rehearsal, rehearsal->pipeline->scope, rehearsal->catalog);

	planner->look = look;
	planner->look_argument = rehearsal;
	planner->source_currency = rehearsal->source_currency;
	if (rehearsal->target)
		planner->target_currency = rehearsal->target->currency;
	return planner;
}

void
rehearsal_note_steps(Rehearsal *rehearsal, const Planner *planner)
{
	for (int i = 0; i < planner->steps.count; i++)
	{
		const Step *step = &planner->steps.items[i];

		if (step->kind == STEP_DROP || step->kind == STEP_RENAME)
			json_object_set_new(rehearsal->new_names, table_label(planner, step->before),
								json_null());
		if (step->kind == STEP_CREATE || step->kind == STEP_RENAME || step->kind == STEP_ALTER)
			json_object_set_new(rehearsal->new_names, table_label(planner, step->after),
								table_save(step->after));
	}
}

void
rehearsal_commit(Rehearsal *rehearsal)
{
	json_object_update(rehearsal->names, rehearsal->new_names);
	json_object_clear(rehearsal->new_names);
	catalog_commit(rehearsal->catalog);
}

void
rehearsal_rollback(Rehearsal *rehearsal)
{
	json_object_clear(rehearsal->new_names);
	catalog_rollback(rehearsal->catalog);
}

static bool
is_among(const Descriptions *tables, const Description *table, bool by_name)
{
	for (int i = 0; i < tables->count; i++)
		if (by_name ? text_equal(tables->items[i]->qualified, table->qualified)
					: tables->items[i]->oid == table->oid)
			return true;
	return false;
}

static void
align_mapping(Rehearsal *rehearsal, Planner *planner, Mapping *mapping, const Descriptions *tables,
			  bool by_name)
{
	if (!is_among(tables, mapping->source, by_name))
	{
		plan_missing(planner, mapping);
		rehearsal_note_steps(rehearsal, planner);
		return;
	}
	if (!state_follows(&rehearsal->state->head, planner->scope.target))
	{
		plan_reconfigure(planner, mapping);
		rehearsal_note_steps(rehearsal, planner);
	}
	if (by_name)
		planner_forget_oid(planner, mapping);
}

Planner *
rehearsal_align(Rehearsal *rehearsal, const Descriptions *tables, bool by_name)
{
	Planner *planner = rehearsal_planner(rehearsal);
	const Head *head = rehearsal->state ? &rehearsal->state->head : &(Head){0};
	int64_t *ids = NULL;
	int count = 0;

	/* Planning one mapping can remove another. */
	CATALOG_EACH(mapping, rehearsal->catalog)
		if (mapping->state != MAPPING_WATCHED)
			*APPEND(planner, ids, count) = mapping->id;
	for (int i = 0; i < count; i++)
	{
		Mapping *mapping = catalog_get(rehearsal->catalog, ids[i]);

		if (mapping)
			align_mapping(rehearsal, planner, mapping, tables, by_name);
	}

	/* What a first run or a new rule finds is copied whatever create_table says. */
	bool ask =
		head->exists && head->scan == SCAN_NONE && state_follows(head, planner->scope.target);

	for (int i = 0; i < tables->count; i++)
	{
		plan_found(planner, tables->items[i], ask);
		rehearsal_note_steps(rehearsal, planner);
	}
	plan_finish(planner);
	rehearsal_note_steps(rehearsal, planner);
	return planner;
}
