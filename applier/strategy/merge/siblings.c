#include "strategy/merge/siblings.h"

#include "strategy/rules/type_loss.h"

Siblings
siblings_of(const Planner *planner, const Mapping *mapping, const TargetTable *name)
{
	Catalog *catalog = planner->private->whole ? planner->private->whole : planner->catalog;
	Siblings siblings = {.ignore_case = planner->scope.target->capabilities->names_ignore_case};

	for (Mapping *each = NULL;
		 (each = catalog_next_named(catalog, each, name, siblings.ignore_case));)
		if (each->id != mapping->id && each->tenant)
			*APPEND(planner->private->scratch, siblings.items, siblings.count) = each;
	return siblings;
}

bool
siblings_use(const Siblings *siblings, const char *name)
{
	for (int i = 0; i < siblings->count; i++)
	{
		const TargetColumn *column =
			table_find_name(siblings->items[i]->table, name, siblings->ignore_case);

		if (column && column->origin != ORIGIN_SIBLING)
			return true;
	}
	return false;
}

static void
follow_type(Planner *planner, Mapping *sibling, TargetColumn *own, const TargetColumn *column)
{
	const Capabilities *can = planner->scope.target->capabilities;

	if (type_same(own->type, column->type))
		return;
	if (own->origin != ORIGIN_SIBLING &&
		type_loss_widen(can, own->type, column->type) != WIDENING_EXACT)
		planner_want_values(planner, sibling, false);
	own->type = column->type;
	own->pinned = true;
	own->native = false;
}

static void
follow(Planner *planner, Mapping *sibling, const TargetTable *before, const TargetTable *after)
{
	TargetTable *table = table_new(sibling, after->schema, after->name);

	catalog_edit(planner->catalog, sibling);

	/* Where steps are only planned, the real table would seem to have columns of the user's. */
	document_set_flag(planner->private->inspected, text_of_number(sibling->id).text, true);
	for (const TargetColumn *column = after->columns; column < after->columns + after->ncolumns;
		 column++)
	{
		const TargetColumn *was = table_find(before, column->id);
		const TargetColumn *known = was ? table_find_name(sibling->table, was->name, false) : NULL;
		TargetColumn own = known ? *known : table_as_sibling(column, ++sibling->last_column_id);

		follow_type(planner, sibling, &own, column);
		own.name = column->name;
		own.not_null = column->not_null;
		own.sort_place = column->sort_place;
		own.partitioning = column->partitioning;
		own.placed_as = column->placed_as;
		table_add(table, &own);
	}
	for (int i = 0; i < after->nkey; i++)
		*APPEND(table, table->key, table->nkey) =
			table->columns[table_index(after, after->key[i])].id;
	talloc_free(sibling->table);
	sibling->table = table;
}

void
siblings_follow(Planner *planner, const Siblings *siblings, const TargetTable *before,
				const TargetTable *after)
{
	/* A preview has them only to look at. */
	for (int i = 0; i < siblings->count && !planner->private->whole; i++)
		follow(planner, siblings->items[i], before, after);
}

void
siblings_drop(Planner *planner, Mapping *mapping)
{
	const TargetTable *before = mapping->table;
	Siblings siblings = mapping->tenant ? siblings_of(planner, mapping, before) : (Siblings){0};

	if (siblings.count == 0)
	{
		planner_step(planner, STEP_DROP, mapping->id, before, NULL);
		return;
	}

	TargetTable *after = table_copy(planner->private->scratch, before);

	planner_row_step(planner, STEP_DELETE, mapping, before);
	for (int i = 0; i < before->ncolumns; i++)
		if (!siblings_use(&siblings, before->columns[i].name))
			table_remove(after, before->columns[i].id);
	if (after->ncolumns == before->ncolumns)
		return;
	planner_step(planner, STEP_ALTER, mapping->id, before, after);
	siblings_follow(planner, &siblings, before, after);
}

bool
siblings_change(const Planner *planner, const Mapping *mapping, const Selection *selection)
{
	bool is_merged = selection->scope.rule->merge_by != NULL;

	if (mapping->tenant && is_merged && table_same_name(mapping->table, selection->name, false))
		return false;
	return (mapping->tenant && siblings_of(planner, mapping, mapping->table).count > 0) ||
		   (is_merged && siblings_of(planner, mapping, selection->name).count > 0);
}

void
planner_want_siblings_copied(Planner *planner, const Mapping *mapping)
{
	Siblings siblings =
		mapping->tenant ? siblings_of(planner, mapping, mapping->table) : (Siblings){0};

	for (int i = 0; i < siblings.count; i++)
		planner_want_copy(planner, siblings.items[i], false);
}
