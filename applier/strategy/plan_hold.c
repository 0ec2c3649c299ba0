/* What a held table remembers. plan_release.c plans it. */
#include "strategy/plan_hold.h"

#include "strategy/planner_internal.h"
#include "strategy/rules/mask.h"

Mapping *
plan_hold_find(Catalog *catalog, TableIdentity table)
{
	Mapping *mapping = catalog_get(catalog, table.mapping_id);

	/* A watched mapping stands for a table that is gone, and not for the one that takes it over. */
	if (mapping && (mapping->state != MAPPING_WATCHED || table.oid == 0))
		return mapping;
	if ((mapping = catalog_find(catalog, table.oid)) || table.oid == 0)
		return mapping;
	CATALOG_EACH_SIDELINED(each, catalog)
		if (each->state == MAPPING_HELD && each->former_oid == table.oid)
			return each;
	return NULL;
}

Mapping *
plan_hold(Planner *planner, TableIdentity table, const char *qualified)
{
	void *ctx = planner_begin(planner);
	Mapping *mapping = plan_hold_find(planner->catalog, table);
	Held held = {.revision = 1, .is_gone = mapping == NULL};

	if (mapping && mapping->state == MAPPING_HELD)
		return mapping;
	if (mapping)
	{
		catalog_edit(planner->catalog, mapping);

		/* A copy cannot go on once rows have been skipped. */
		if (mapping->progress)
			planner_want_copy(planner, mapping, false);
		held.state = mapping->state;
		held.before = held_outline(ctx, mapping);
		held.lacks_values = mapping_hides_columns(mapping);
	}
	else
	{
		/* The record that brings the table will describe it. */
		const char *dot = strchrnul(qualified, '.');

		mapping = NEW(ctx, Mapping);
		mapping->source = description_copy(
			mapping,
			&(Description){.schema = text_slice(ctx, qualified, (size_t) (dot - qualified)),
						   .name = *dot ? dot + 1 : dot});
		mapping->bindings = NEW_ARRAY(mapping, Binding, 0);
		mapping->former_oid = table.oid;
		catalog_add(planner->catalog, mapping);
	}
	mapping->state = MAPPING_HELD;
	held_store(mapping, &held);
	return mapping;
}

/* Whether the row's key may no longer be in the table. */
static bool
removes_key(const Description *table, const Row *row)
{
	if (row->type == RECORD_INSERT || (row->old == NULL && !row->keyless))
		return false;
	if (row->keyless || row->new == NULL || table->nkey == 0 || row->ncolumns != table->ncolumns)
		return true;
	for (int i = 0; i < table->nkey; i++)
		if (!value_equal(row->old[table->key[i]], row->new[table->key[i]]))
			return true;
	return false;
}

void
plan_skip_row(Planner *planner, Mapping *mapping, const Row *row)
{
	if (removes_key(mapping->source, row))
		planner_note_missed_removal(planner, mapping,
									row->new && !row->keyless && mapping->source->nkey > 0);
	if (held_has_skipped(mapping, row->keyless))
		return;

	Held *held = held_load(planner, mapping);

	held->skipped_rows = true;
	held->skipped_keyless |= row->keyless;
	held->revision += row->keyless;
	catalog_edit(planner->catalog, mapping);
	held_store(mapping, held);
	talloc_free(held);
}

/* What an option would preserve is not what the source had, once rows have been skipped. */
static void
note_event(Held *held, Event event)
{
	if (held->skipped_rows && !text_list_has(&held->outdated, event_name(event)))
		text_list_add(held, &held->outdated, event_name(event));
}

/* A partition's bounds may be hidden values, and the copy makes them needless. */
static void
note_truncation(Held *held, const json_t *change)
{
	json_t *partition = json_deep_copy(json_object_get(change, "partition"));
	json_t *saved = json_object();

	json_object_del(partition, "bounds");
	document_set_text(saved, "cause", document_text(change, "cause"));
	json_object_set_new(held->truncations, text_of_number(document_integer(partition, "oid")).text,
						saved);
	if (partition)
		json_object_set_new(saved, "partition", partition);
	note_event(held, EVENT_TRUNCATE);
}

static char *
change_key(const Held *held, const char *event, int64_t attnum)
{
	return text_format(held, "%s %" PRId64, event, attnum);
}

/* No rewrite will follow, so values that came from one are unknown until the copy. */
static void
note_column_change(Held *held, const json_t *change)
{
	const char *event = document_text(change, "event");
	int64_t attnum = document_integer(change, "attnum");
	const json_t *earlier = json_object_get(held->changes, change_key(held, event, attnum));
	const char *values = document_text(change, "values");
	bool is_using = document_flag(change, "using") || document_flag(earlier, "using");
	bool all_kept =
		text_equal(values, "kept") && (!earlier || document_is(earlier, "values", "kept"));
	json_t *saved = json_pack("{sssI}", "event", event, "attnum", (json_int_t) attnum);

	if (text_equal(event, "change_type"))
	{
		json_object_del(held->changes, change_key(held, "add_column", attnum));
		values = !all_kept && (is_using || earlier) ? "unknown" : values;
	}
	document_set_text(saved, "values", values);
	document_set_text(saved, "missing", document_text(change, "missing"));
	document_set_flag(saved, "using", is_using);
	json_object_set_new(held->changes, change_key(held, event, attnum), saved);
}

static void
note_change(Planner *planner, Mapping *mapping, Held *held, const json_t *change)
{
	const char *event = document_text(change, "event");

	if (text_equal(event, "add_column") || text_equal(event, "change_type") ||
		text_equal(event, "change_collation"))
		note_column_change(held, change);
	else if (text_equal(event, "drop_column"))
	{
		held->skipped_rows |= document_flag(change, "ambiguous");
		note_event(held, EVENT_DROP_COLUMN);
	}
	else if (text_equal(event, "rename_table"))
		note_event(held, EVENT_DROP_TABLE);
	else if (text_equal(event, "attach_partition"))
		planner_want_copy(planner, mapping, false);
	else if (text_equal(event, "truncate"))
	{
		note_truncation(held, change);
		if (document_is(change, "cause", "detached"))
			planner->private->detached_from = mapping->id;
	}
}

/* Binds the columns to their masks. A mask follows its column, and none is given up. */
static Binding *
bind_masks(Mapping *mapping, const Mapping *from, const Selection *selection,
		   const Description *table, bool by_name)
{
	Binding *bindings = NEW_ARRAY(mapping, Binding, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
	{
		const Column *column = &table->columns[i];
		int old = by_name ? description_find_name(from->source, column->name)
						  : description_find_attnum(from->source, column->attnum);
		Binding was = old < 0 ? (Binding){0} : from->bindings[old];
		const ColumnRule *rule = mask_rule(selection, &was, column->name);

		bindings[i] = (Binding){
			.name = text_copy(bindings, column->name),
			.rule_name = text_copy(bindings, was.rule_name),
			.mask = was.mask,
			.ignored = was.ignored,
		};
		if (rule && rule->mask > was.mask)
			mask_bind(bindings, &bindings[i], rule);
	}
	return bindings;
}

/* Whether a mask meets no column, so that the values that it is meant for may be in another. */
static bool
misses_column(const Mapping *mapping, const Selection *selection, const Description *table,
			  const Binding *bindings)
{
	const Rule *rule = selection->scope.rule;

	for (const ColumnRule *column = rule->columns; column < rule->columns + rule->ncolumns;
		 column++)
	{
		bool is_met = column->mask == MASK_NONE || text_equal(column->name, UNLISTED_COLUMNS) ||
					  text_list_has(&mapping->waived_masks, column->name);

		for (int i = 0; i < table->ncolumns; i++)
			is_met |= text_equal(bindings[i].rule_name, column->name);
		if (!is_met)
			return true;
	}
	return false;
}

/* Takes out what may not be stored. While a mask is in doubt, that is any value of a new column. */
static void
hide_values(Held *held, Description *table, const Binding *bindings, bool is_in_doubt)
{
	Binding *strictest = NEW_ARRAY(held, Binding, table->ncolumns);

	held->lacks_values = false;
	for (int i = 0; i < table->ncolumns; i++)
	{
		int attnum = table->columns[i].attnum;
		bool is_new = !held->before || description_find_attnum(held->before->source, attnum) < 0;

		strictest[i].mask = is_new && is_in_doubt ? MASK_EXCLUDE : bindings[i].mask;
		held->lacks_values |= strictest[i].mask != MASK_NONE;

		/* A key's values have been set since, and are not the one that the old rows got. */
		if (strictest[i].mask != MASK_NONE || description_in_key(table, i))
			json_object_del(held->changes, change_key(held, "add_column", attnum));
	}
	mask_description(table, strictest);
}

/* Notes what the table's masks will have to be checked against, which may be gone by then. */
static const Mapping *
note_arrival(Planner *planner, Held *held, const Sighting *sighting)
{
	const Mapping *departed = plan_masks_recall(planner, sighting);

	held->asks = sighting->ask;
	held->namesake = held_outline(held, plan_masks_find_namesake(planner, sighting->table));
	if (!departed && text_equal(plan_cause(sighting, "create_table"), "detached"))
		held->predecessor =
			held_outline(held, catalog_get(planner->catalog, planner->private->detached_from));
	return departed ? departed : held->predecessor;
}

static void
note_description(Planner *planner, Mapping *mapping, Held *held, const Sighting *sighting,
				 const Selection *selection)
{
	Description *table = description_copy(mapping, sighting->table);
	const Mapping *origin = held->is_gone ? note_arrival(planner, held, sighting) : NULL;
	const Mapping *from = origin && mapping->source->ncolumns == 0 ? origin : mapping;
	bool by_name = (from->source->oid ? from->source->oid : from->former_oid) != table->oid;
	Binding *bindings = bind_masks(mapping, from, selection, table, by_name);

	if (by_name && !held->is_gone)
	{
		held->is_restored = true;
		json_object_clear(held->changes);
	}
	hide_values(held, table, bindings, misses_column(mapping, selection, table, bindings));
	catalog_describe(planner->catalog, mapping, table);
	talloc_free(mapping->bindings);
	mapping->bindings = bindings;
	mapping->former_oid = 0;
	held->is_gone = false;
}

static void
note_departure(Planner *planner, Mapping *mapping, Held *held, const Sighting *sighting)
{
	const char *cause = sighting->attached ? "attached"
						: sighting->table  ? "renamed"
										   : plan_cause(sighting, "drop_table");
	uint32_t oid = mapping->source->oid;

	if (sighting->root)
		plan_masks_join(planner, mapping, sighting->root);
	if (held->departure == NULL)
	{
		held->departure = cause && !(text_equal(cause, "dropped") && !plan_is_dropped(sighting))
							  ? cause
							  : "missing";
		held->root_id = sighting->root ? sighting->root->id : 0;
		note_event(held, EVENT_DROP_TABLE);
	}
	planner_forget_oid(planner, mapping);
	mapping->former_oid = plan_is_dropped(sighting) ? 0 : oid;
	held->is_gone = true;
}

void
plan_remember(Planner *planner, Mapping *mapping, const Sighting *sighting)
{
	void *ctx = planner->private->scratch;
	const TableRecord *record = sighting->record;
	TableOp op = record ? record->op : TABLE_CHANGED;
	Held *held = held_load(ctx, mapping);
	Selection selection =
		sighting->table ? selection_of(ctx, planner->scope, sighting->table) : (Selection){0};

	catalog_edit(planner->catalog, mapping);
	held->revision += op == TABLE_CHANGED || op == TABLE_TRUNCATED;
	if (op == TABLE_TRUNCATED)
		note_truncation(held, record->document);
	else if (op == TABLE_REWRITTEN || op == TABLE_STALE)
	{
		planner_want_copy(planner, mapping, true);
		held->skipped_rows = true;
	}
	else if (selection.scope.rule)
	{
		DOCUMENT_EACH(change, record ? record->document : NULL, "changes")
			note_change(planner, mapping, held, change);
		note_description(planner, mapping, held, sighting, &selection);
	}
	else if (!held->is_gone)
		note_departure(planner, mapping, held, sighting);
	held_store(mapping, held);
}

void
plan_masks_join(Planner *planner, const Mapping *partition, const Mapping *root)
{
	if (root->state != MAPPING_HELD)
	{
		TableIdentity outer = planner->private->subject;

		/* It is the root that must not be copied until this is settled. */
		planner->private->subject = (TableIdentity){root->id, root->source->oid};
		plan_masks_follow(planner, partition, root->source, root);
		planner->private->subject = outer;
		return;
	}

	Mapping *mapping = catalog_get(planner->catalog, root->id);
	Held *held = held_load(planner->private->scratch, root);
	bool hides = false;

	for (int i = 0; i < partition->source->ncolumns; i++)
		hides |= partition->bindings[i].mask != MASK_NONE || partition->bindings[i].ignored;
	if (!hides)
		return;
	*APPEND(held, held->donors, held->ndonors) = held_outline(held, partition);
	catalog_edit(planner->catalog, mapping);
	held_store(mapping, held);
}
