#include "command/dry_run/dry_run.h"

#include "strategy/plan_hold.h"

bool
dry_run_collect(void *descriptions, const Description *table, Error *error)
{
	Descriptions *list = descriptions;

	(void) error;
	*APPEND(list, list->items, list->count) = description_copy(list, table);
	return true;
}

DryRun *
dry_run_new(const void *ctx, const Pipeline *pipeline)
{
	DryRun *dry_run = NEW(ctx, DryRun);

	dry_run->pipeline = pipeline;
	dry_run->catalog = catalog_new(dry_run);
	dry_run->names = document_object(dry_run);
	dry_run->new_names = document_object(dry_run);
	return dry_run;
}

bool
dry_run_attach(DryRun *dry_run, Target *target, Error *error)
{
	const State *state = state_fetch(dry_run, target, true, error);
	Error later;

	if (state == NULL)
	{
		target->driver->rollback(target, &later);
		return false;
	}
	dry_run->target = target;
	dry_run->state = state;
	target->catalog = dry_run->catalog = state->catalog;
	return true;
}

/* Inspects a table in its own transaction, so that none stays open at a busy target. */
static bool
inspect(DryRun *dry_run, const TargetTable *name, Occupant *occupant, Error *error)
{
	Target *target = dry_run->target;
	Error later;

	if (!target->driver->begin(target, true, error))
		return false;

	bool ok = neighbors_look(dry_run, target, &dry_run->neighbors, name, occupant, error);

	return target->driver->rollback(target, ok ? error : &later) && ok;
}

static Occupant
look(void *argument, const TargetTable *name)
{
	DryRun *dry_run = argument;
	const json_t *left = json_object_get(dry_run->names, table_label(dry_run, name));
	Occupant occupant = {0};

	if (json_is_object(left))
		return (Occupant){table_load(dry_run, left), true};
	if (left == NULL && dry_run->target && !dry_run->look_failed)
		dry_run->look_failed = !inspect(dry_run, name, &occupant, &dry_run->look_error);
	return occupant;
}

Planner *
dry_run_planner(DryRun *dry_run)
{
	Planner *planner = planner_new(dry_run, dry_run->pipeline->scope, dry_run->catalog);

	planner->look = look;
	planner->look_argument = dry_run;
	planner->source_currency = dry_run->source_currency;
	if (dry_run->target)
		planner->target_currency = dry_run->target->currency;
	return planner;
}

void
dry_run_note_steps(DryRun *dry_run, const Planner *planner)
{
	for (int i = 0; i < planner->steps.count; i++)
	{
		const Step *step = &planner->steps.items[i];

		if (step->kind == STEP_DROP || step->kind == STEP_RENAME)
			json_object_set_new(dry_run->new_names, table_label(planner, step->before),
								json_null());
		if (step->kind == STEP_CREATE || step->kind == STEP_RENAME || step->kind == STEP_ALTER)
			json_object_set_new(dry_run->new_names, table_label(planner, step->after),
								table_save(step->after));
	}
}

void
dry_run_commit(DryRun *dry_run)
{
	json_object_update(dry_run->names, dry_run->new_names);
	json_object_clear(dry_run->new_names);
	catalog_commit(dry_run->catalog);
}

void
dry_run_rollback(DryRun *dry_run)
{
	json_object_clear(dry_run->new_names);
	catalog_rollback(dry_run->catalog);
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
align_mapping(DryRun *dry_run, Planner *planner, Mapping *mapping, const Descriptions *tables,
			  bool by_name)
{
	if (!is_among(tables, mapping->source, by_name))
	{
		plan_missing(planner, mapping);
		dry_run_note_steps(dry_run, planner);
		return;
	}
	if (!state_follows(&dry_run->state->head, planner->scope.target))
	{
		plan_reconfigure(planner, mapping);
		dry_run_note_steps(dry_run, planner);
	}
	if (by_name)
		planner_forget_oid(planner, mapping);
}

/* What comes later is to be planned for the held tables too. */
static void
release_all(DryRun *dry_run, Planner *planner)
{
	Release *releases = NULL;
	int count = 0;

	CATALOG_EACH(mapping, dry_run->catalog)
		if (mapping->state == MAPPING_HELD)
			*APPEND(planner, releases, count) = (Release){mapping->id};
	plan_release(planner, releases, count);
	dry_run_note_steps(dry_run, planner);
}

Planner *
dry_run_align(DryRun *dry_run, const Descriptions *tables, bool by_name)
{
	Planner *planner = dry_run_planner(dry_run);
	const Head *head = dry_run->state ? &dry_run->state->head : &(Head){0};
	int64_t *ids = NULL;
	int count = 0;

	release_all(dry_run, planner);

	/* Planning one mapping can remove another. */
	CATALOG_EACH(mapping, dry_run->catalog)
		if (mapping->state != MAPPING_WATCHED)
			*APPEND(planner, ids, count) = mapping->id;
	for (int i = 0; i < count; i++)
	{
		Mapping *mapping = catalog_get(dry_run->catalog, ids[i]);

		if (mapping)
			align_mapping(dry_run, planner, mapping, tables, by_name);
	}

	/* What a first run or a new rule finds is copied whatever create_table says. */
	bool ask =
		head->exists && head->scan == SCAN_NONE && state_follows(head, planner->scope.target);

	for (int i = 0; i < tables->count; i++)
	{
		plan_found(planner, tables->items[i], ask);
		dry_run_note_steps(dry_run, planner);
	}
	plan_finish(planner);
	dry_run_note_steps(dry_run, planner);
	return planner;
}
