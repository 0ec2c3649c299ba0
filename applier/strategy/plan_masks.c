/* Keeps masks with their tables, and finds those that a change would leave without effect. */
#include "strategy/planner_internal.h"
#include "strategy/rules/mask.h"

/* Whether the values of a column will be less hidden, once they are in the other table. */
static bool
hides_less(const Selection *to, const Mapping *root, const Binding *from, const char *name)
{
	int index = root ? description_find_name(root->source, name) : -1;
	const Binding *binding = index >= 0 ? &root->bindings[index] : root ? &(Binding){0} : from;
	const ColumnRule *rule = mask_rule(to, binding, name);
	Mask mask = rule ? rule->mask : MASK_NONE;

	return !binding->ignored && mask < (from->ignored ? MASK_EXCLUDE : from->mask);
}

void
plan_masks_follow(Planner *planner, const Mapping *from, const Description *table,
				  const Mapping *root)
{
	void *ctx = planner->private->scratch;
	Selection to = selection_of(ctx, planner->scope, table);

	for (int i = 0; from && from->bindings && to.scope.rule && i < from->source->ncolumns; i++)
	{
		const char *name = from->source->columns[i].name;

		if (hides_less(&to, root, &from->bindings[i], name))
			planner_ask(
				planner, to.scope,
				(Question){EVENT_MASK_LOST, table->qualified, name,
						   text_format(ctx,
									   "The rule for \"%s\" hides column \"%s\", but the "
									   "rule for \"%s\", where its rows now are, hides less.",
									   from->source->qualified, name, table->qualified),
						   "To keep the values hidden, add the mask to that rule, and reload "
						   "\"driftline run\" with SIGHUP."});
	}
}

static bool
is_met(const Description *table, const Binding *bindings, const char *name)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (text_equal(bindings[i].rule_name, name) || text_equal(table->columns[i].name, name))
			return true;
	return false;
}

void
plan_masks_met(Planner *planner, Scope scope, Mapping *mapping, const Description *table,
			   const Binding *bindings)
{
	TextList waived = {0};

	for (int i = 0; i < scope.rule->ncolumns; i++)
	{
		const char *name = scope.rule->columns[i].name;

		if (scope.rule->columns[i].mask == MASK_NONE || text_equal(name, UNLISTED_COLUMNS) ||
			is_met(table, bindings, name))
			continue;
		if (!text_list_has(&mapping->waived_masks, name))
			planner_ask(
				planner, scope,
				(Question){
					EVENT_MASK_LOST, table->qualified, name,
					text_format(planner->private->scratch,
								"The rule for \"%s\" hides a column \"%s\", which the "
								"table does not have.",
								table->qualified, name),
					"If those values are in another column, correct the rule, and "
					"reload \"driftline run\" with SIGHUP. If the column is gone or still to "
					"come, accept: the mask covers any column that gets the name."});
		text_list_add(mapping, &waived, name);
	}
	for (int i = 0; i < mapping->waived_masks.count; i++)
		talloc_free(mapping->waived_masks.items[i]);
	talloc_free(mapping->waived_masks.items);
	mapping->waived_masks = waived;
}

void
plan_masks_remember(Planner *planner, const Mapping *mapping, const Description *table)
{
	void *ctx = planner->private->scratch;
	Selection selection = selection_of(ctx, planner->scope, table);
	Mapping departed = {
		.state = MAPPING_DEPARTED,
		.source = description_copy(ctx, table),
		.bindings = NEW_ARRAY(ctx, Binding, table->ncolumns),
		.former_oid = table->oid,
		.transform_digest = mapping ? mapping->transform_digest : NULL,
	};
	bool hides = false;

	for (int i = 0; i < table->ncolumns; i++)
	{
		Binding *binding = &departed.bindings[i];

		binding->name = table->columns[i].name;
		if (mapping)
			*binding = mapping->bindings[i];
		else
			mask_bind(ctx, binding, mask_rule(&selection, binding, binding->name));
		hides |= binding->mask != MASK_NONE || binding->ignored;
	}
	if (!hides)
		return;
	mask_description(departed.source, departed.bindings);
	departed.source->oid = 0;
	catalog_add(planner->catalog, mapping_copy(ctx, &departed));
}

Mapping *
plan_masks_recall(const Planner *planner, const Sighting *sighting)
{
	CATALOG_EACH_SIDELINED(mapping, planner->catalog)
	{
		if (mapping->state != MAPPING_DEPARTED)
			continue;

		/* After a restore of the source, only the name is left to go by. */
		if (mapping->former_oid ? mapping->former_oid == sighting->oid
								: sighting->table && text_equal(mapping->source->qualified,
																sighting->table->qualified))
			return mapping;
	}
	return NULL;
}

static bool
is_namesake(const Mapping *mapping, const Description *table)
{
	return mapping && text_equal(mapping->source->qualified, table->qualified) &&
		   mapping_hides_columns(mapping);
}

/* A migration may build a new table from the old one, and then swap the two. */
const Mapping *
plan_masks_find_namesake(const Planner *planner, const Description *table)
{
	for (int i = 0; i < catalog_count_changes(planner->catalog); i++)
		if (is_namesake(catalog_change(planner->catalog, i).before, table))
			return catalog_change(planner->catalog, i).before;
	CATALOG_EACH_SIDELINED(mapping, planner->catalog)
		if (mapping->state == MAPPING_DEPARTED && is_namesake(mapping, table))
			return mapping;
	return NULL;
}
