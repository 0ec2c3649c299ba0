/* Plans what held tables have missed, from what plan_hold.c has remembered. */
#include "strategy/plan.h"
#include "strategy/plan_hold.h"
#include "strategy/planner_internal.h"

typedef struct Releasing
{
	Release release;
	Held *held;
	const Mapping *latest; /* an outline of the table as the source now has it */
	uint32_t former_oid;
	bool is_planned;
} Releasing;

/* Gives the mapping back the state that it had. A new table's mapping goes, and is made anew. */
static Releasing
restore(Planner *planner, Release release)
{
	void *ctx = planner->private->scratch;
	Mapping *mapping = catalog_get(planner->catalog, release.mapping_id);
	Releasing releasing = {release, held_load(ctx, mapping), held_outline(ctx, mapping),
						   mapping->former_oid};
	const Held *held = releasing.held;
	bool has_oid = !held->is_restored && (held->is_gone || mapping->source->oid);

	if (held->before == NULL)
	{
		catalog_remove(planner->catalog, mapping);
		return releasing;
	}
	catalog_edit(planner->catalog, mapping);
	held_swap(mapping);
	mapping->source->oid = has_oid ? mapping->source->oid : 0;
	catalog_describe(planner->catalog, mapping, description_copy(mapping, mapping->source));
	mapping->held = NULL;
	mapping->former_oid = 0;
	mapping->state = selection_of(ctx, planner->scope, mapping->source).scope.rule
						 ? held->state
						 : MAPPING_DESELECTED;
	return releasing;
}

static void
plan_rows(Planner *planner, Mapping *mapping, const Held *held)
{
	bool polls = planner->scope.config->read_mode->polls;
	const char *oid;
	json_t *change;

	json_object_foreach(held->truncations, oid, change)
		preview_sighting(planner,
						 &(Sighting){.record = &(TableRecord){TABLE_TRUNCATED, .document = change},
									 .mapping_id = mapping->id});
	if (held->skipped_keyless && !held->departure)
	{
		/* That call would otherwise start afresh, and drop the steps so far. */
		planner->private->continues = true;
		plan_keyless(planner, mapping);
		planner->private->continues = false;
	}

	/* A cursor has skipped nothing, and goes on from where it was. */
	if (!polls || mapping->cursor == NULL)
		planner_want_copy(planner, mapping, polls);
}

static void
plan_departure(Planner *planner, const Mapping *mapping, const Held *held)
{
	json_t *document =
		document_own(planner->private->scratch, json_pack("{s[{ssss}]}", "changes", "event",
														  "drop_table", "cause", held->departure));

	preview_sighting(planner,
					 &(Sighting){.record = &(TableRecord){TABLE_CHANGED, .document = document},
								 .mapping_id = mapping->id,
								 .attached = text_equal(held->departure, "attached"),
								 .root = catalog_get(planner->catalog, held->root_id),
								 .held = held});
}

static void
plan_latest(Planner *planner, const Releasing *releasing, const Mapping *mapping)
{
	const Held *held = releasing->held;
	const Description *table = releasing->latest->source;
	json_t *document = document_object(planner->private->scratch);
	const char *key;
	json_t *change;

	if (mapping == NULL)
		document_append(document, "changes",
						json_pack("{sssb}", "event", "create_table", "existing_rows", true));
	json_object_foreach(held->changes, key, change)
		document_append(document, "changes", json_incref(change));
	preview_sighting(planner,
					 &(Sighting){table->oid, table,
								 &(TableRecord){TABLE_CHANGED, table->oid, table, document},
								 mapping ? mapping->id : 0, .ask = mapping || held->asks,
								 .held = held, .latest = releasing->latest});

	const Mapping *root = catalog_find(planner->catalog, table->oid);

	for (int i = 0; root && root->state == MAPPING_ACTIVE && i < held->ndonors; i++)
		plan_masks_join(planner, held->donors[i], root);
}

/* The mapping that the table had, unless that has been dropped or left behind. */
static Mapping *
find_own(const Planner *planner, const Releasing *releasing)
{
	Mapping *mapping = releasing->held->before
						   ? catalog_get(planner->catalog, releasing->release.mapping_id)
						   : NULL;

	return mapping && mapping->state != MAPPING_WATCHED ? mapping : NULL;
}

static void
turn_to(Planner *planner, const Releasing *releasing)
{
	planner->decision = releasing->release.decision;
	planner->private->outdated = &releasing->held->outdated;
}

/* Plans what happens under the table's old name. */
static void
plan_past(Planner *planner, const Releasing *releasing)
{
	Mapping *mapping = find_own(planner, releasing);

	turn_to(planner, releasing);
	if (mapping && mapping->state == MAPPING_ACTIVE)
		plan_rows(planner, mapping, releasing->held);
	if (mapping && releasing->held->departure)
		plan_departure(planner, mapping, releasing->held);
}

/* A rename that counts as a drop frees the old name, before any table comes to need it. */
static void
plan_leaving(Planner *planner, Releasing *releasing)
{
	const Mapping *mapping = find_own(planner, releasing);
	const Description *table = releasing->latest->source;

	if (!mapping || mapping->state != MAPPING_ACTIVE ||
		text_equal(mapping->source->qualified, table->qualified))
		return;

	Mapping *predecessor = held_outline(releasing->held, mapping);

	turn_to(planner, releasing);
	preview_sighting(
		planner, &(Sighting){table->oid, table, .mapping_id = mapping->id, .only_leaves = true});
	if (find_own(planner, releasing) == NULL)
	{
		releasing->held->predecessor = predecessor;
		releasing->held->asks = true;
	}
}

static void
plan_present(Planner *planner, const Releasing *releasing)
{
	const Description *latest = releasing->latest->source;

	turn_to(planner, releasing);
	if (!releasing->held->is_gone)
		plan_latest(planner, releasing, find_own(planner, releasing));
	else if (releasing->held->before == NULL && releasing->former_oid && latest->ncolumns > 0)
	{
		Description *table = description_copy(planner->private->scratch, latest);

		table->oid = releasing->former_oid;
		plan_masks_remember(planner, releasing->latest, table);
	}
}

/* A change of configuration passes a held table by, and nothing else revises one that is watched.
 */
static void
plan_new_masks(Planner *planner, const Releasing *releasing)
{
	Mapping *mapping = catalog_get(planner->catalog, releasing->release.mapping_id);

	if (!mapping || mapping->state != MAPPING_WATCHED)
		return;
	turn_to(planner, releasing);
	planner->private->continues = true;
	plan_reconfigure(planner, mapping);
	planner->private->continues = false;
}

/* Whether the table needs a name that another has yet to give up. */
static bool
must_wait(const Planner *planner, const Releasing *all, int count, const Releasing *one)
{
	for (const Releasing *other = all; other < all + count; other++)
	{
		const Mapping *mapping =
			other != one && !other->is_planned ? find_own(planner, other) : NULL;

		if (mapping && text_equal(mapping->source->qualified, one->latest->source->qualified))
			return true;
	}
	return false;
}

/* Returns NULL if all have been planned, or if each of the rest waits for another. */
static Releasing *
choose_next(const Planner *planner, Releasing *all, int count)
{
	for (Releasing *each = all; each < all + count; each++)
		if (!each->is_planned && !must_wait(planner, all, count, each))
			return each;
	return NULL;
}

static void
plan_those_that_can(Planner *planner, Releasing *all, int count)
{
	for (Releasing *next; (next = choose_next(planner, all, count)); next->is_planned = true)
		plan_present(planner, next);
}

void
plan_release(Planner *planner, const Release *releases, int count)
{
	Releasing *all = NEW_ARRAY(planner_begin(planner), Releasing, count);
	const Decision *decision = planner->decision;

	for (int i = 0; i < count; i++)
		all[i] = restore(planner, releases[i]);
	for (int i = 0; i < count; i++)
		plan_past(planner, &all[i]);
	plan_those_that_can(planner, all, count);

	/* The rest have traded names. Of those that are renamed, the first displaces another. */
	for (int i = 0; i < count; i++)
		if (!all[i].is_planned)
			plan_leaving(planner, &all[i]);
	for (int i = 0; i < count; i++)
	{
		plan_those_that_can(planner, all, count);
		if (!all[i].is_planned)
			plan_present(planner, &all[i]);
		all[i].is_planned = true;
	}
	for (int i = 0; i < count; i++)
		plan_new_masks(planner, &all[i]);
	planner->private->outdated = NULL;
	planner->decision = decision;
}
