/* A table's life: how it comes to have a mapping, changes its name, and loses the mapping. */
#include "strategy/diff/revision.h"
#include "strategy/plan_hold.h"

const char *
plan_cause(const Sighting *sighting, const char *event)
{
	return sighting->record ? document_text(record_find_change(sighting->record, event, 0), "cause")
							: NULL;
}

static void
watch(Planner *planner, Mapping *mapping)
{
	planner_forget_oid(planner, mapping);
	mapping->state = MAPPING_WATCHED;
	mapping->preserved_rows = true;
	mapping_end_copy(mapping);
}

/* No strategy has spoken of these rows, so a table that takes them over asks in its copy. */
static void
watch_deselected(Planner *planner, Mapping *mapping)
{
	watch(planner, mapping);
	mapping->copy_unsure = true;
}

/* In a merged table, the rows that bear a name pass to the next table that has it. */
static Mapping *
find_watched(Planner *planner, const Description *table)
{
	CATALOG_EACH_SIDELINED(mapping, planner->catalog)
	{
		if (mapping->state == MAPPING_DESELECTED && text_equal(mapping->tenant, table->qualified))
			watch_deselected(planner, mapping);
		if (mapping->state == MAPPING_WATCHED &&
			text_equal(mapping->source->qualified, table->qualified))
			return mapping;
	}
	return NULL;
}

static Description *
name_only(const void *ctx, const Description *table)
{
	Description bare = {.oid = table->oid, .schema = table->schema, .name = table->name};

	return description_copy(ctx, &bare);
}

static const char *
departure(const Sighting *sighting)
{
	const char *cause = plan_cause(sighting, "drop_table");

	if (sighting->table || text_equal(cause, "renamed"))
		return "was renamed, which counts as a drop";
	if (text_equal(cause, "unlogged"))
		return "was made UNLOGGED";
	if (sighting->attached)
		return sighting->root ? "became a partition, and its target table holds preserved data"
							  : "became a partition of a table that is not replicated";
	return text_equal(cause, "extension") ? "became part of an extension" : "was dropped";
}

static void
leave(Planner *planner, Mapping *mapping, const Sighting *sighting)
{
	void *ctx = planner->private->scratch;
	Selection selection = selection_of(ctx, planner->scope, mapping->source);
	const char *table = mapping->source->qualified;
	Question question = {EVENT_DROP_TABLE, table, .mapping_id = mapping->id,
						 .what = text_format(ctx, "Table \"%s\" %s.", table, departure(sighting))};
	Option option = OPTION_DROP;

	/* A held table's masks were checked when it was attached. */
	if (sighting->root && !sighting->held)
		plan_masks_join(planner, mapping, sighting->root);

	/* The rows of an attached table live on in its root. Preserved ones would not. */
	if (sighting->root == NULL)
		option = planner_ask(planner, selection.scope, question);
	else if (mapping_preserves(mapping))
	{
		Rule pausing = {.match = selection.scope.rule ? selection.scope.rule->match : ""};

		if (offer_in_force(ctx, selection.scope, EVENT_DROP_TABLE).option == OPTION_DROP)
		{
			pausing.strategy.options[EVENT_DROP_TABLE] = OPTION_PAUSE;
			selection.scope.rule = &pausing;
		}
		option = planner_ask(planner, selection.scope, question);
	}

	/* Rows that stay in a merged table need a mapping, or its last drop would take them along. */
	if (option == OPTION_WATCH || (option == OPTION_KEEP && mapping->tenant))
	{
		watch(planner, mapping);
		return;
	}
	if (option == OPTION_DROP)
		siblings_drop(planner, mapping);
	else
		planner_note_name(planner, mapping->table, mapping->table);
	catalog_remove(planner->catalog, mapping);
}

bool
plan_is_dropped(const Sighting *sighting)
{
	return sighting->record && !sighting->record->is_inferred &&
		   text_equal(plan_cause(sighting, "drop_table"), "dropped");
}

static void
depart(Planner *planner, Mapping *mapping, const Sighting *sighting)
{
	const Mapping *last = mapping_copy(planner->private->scratch, mapping);

	leave(planner, mapping, sighting);
	if (!sighting->root && !plan_is_dropped(sighting))
		plan_masks_remember(planner, last, last->source);
}

/* Whether a selected table first shows in the stream, with no source to fetch its rows from. */
static bool
is_older(const Planner *planner, const Sighting *sighting)
{
	const TableRecord *record = sighting->record;

	if (!planner->lacks_source || !record || record_find_change(record, "create_table", 0))
		return false;

	const json_t *old = json_object_get(record_find_change(record, "rename_table", 0), "old");

	return !old ||
		   config_selects(planner->scope.config,
						  text_format(planner->private->scratch, "%s.%s",
									  document_text(old, "schema"), document_text(old, "table")));
}

static void
arrive(Planner *planner, const Sighting *sighting, const Selection *selection,
	   const Mapping *predecessor)
{
	void *ctx = planner->private->scratch;
	const Description *table = sighting->table;
	const json_t *creation =
		sighting->record ? record_find_change(sighting->record, "create_table", 0) : NULL;
	bool older = !predecessor && is_older(planner, sighting);
	bool has_rows = creation ? document_flag(creation, "existing_rows") : !older;
	Revision revision = {planner, find_watched(planner, table), selection, sighting};
	Question question = {EVENT_CREATE_TABLE, table->qualified,
						 .what = text_format(ctx, "Table \"%s\" is new.", table->qualified)};

	revision.by_name = revision.mapping != NULL;
	revision.creating = revision.mapping == NULL;
	revision.predecessor = predecessor;
	revision.namesake =
		sighting->held ? sighting->held->namesake : plan_masks_find_namesake(planner, table);
	if (revision.creating)
	{
		revision.mapping = NEW(ctx, Mapping);
		revision.mapping->source = name_only(revision.mapping, table);
		catalog_add(planner->catalog, revision.mapping);
		document_set_flag(planner->private->inspected, text_of_number(revision.mapping->id).text,
						  true);
		question.mapping_id = revision.mapping->id;
		if (older)
			planner_note_older(planner, revision.mapping);
		else if (sighting->ask && planner_ask(planner, selection->scope, question) == OPTION_IGNORE)
		{
			revision.mapping->state = MAPPING_IGNORED;
			plan_masks_remember(planner, predecessor, predecessor ? predecessor->source : table);
			return;
		}
	}
	plan_masks_follow(planner, predecessor, table, NULL);
	catalog_edit(planner->catalog, revision.mapping);
	revision.mapping->state = MAPPING_ACTIVE;
	revision.mapping->copy = has_rows || revision.mapping->copy_unsure ? COPY_DUE : COPY_NONE;
	revision_plan(&revision);
	revision.mapping->lacks_past =
		revision.creating && has_rows && !revision.mapping->preserved_rows;

	/* Whatever rows a merged table has, none are this one's. */
	if (revision.mapping->lacks_past && revision.mapping->tenant)
		revision.mapping->copy = COPY_HALF_DONE;
}

/* Under as_drop a rename pauses as a drop, which "rename" is the obvious answer to. */
static bool
pauses_as_drop(const Planner *planner, Scope scope)
{
	void *ctx = planner->private->scratch;

	return offer_in_force(ctx, scope, EVENT_RENAME_TABLE).option == OPTION_AS_DROP &&
		   offer_in_force(ctx, scope, EVENT_DROP_TABLE).option == OPTION_PAUSE &&
		   !offer_refusal(scope, EVENT_RENAME_TABLE, OPTION_RENAME);
}

/* Returns false if there is no more to plan, as when the mapping has gone or been replaced. */
static bool
follow_name(Planner *planner, Mapping *mapping, const Sighting *sighting,
			const Selection *selection)
{
	void *ctx = planner->private->scratch;
	const char *old = mapping->source->qualified;
	Question question = {EVENT_RENAME_TABLE, old, .mapping_id = mapping->id,
						 .what = text_format(ctx, "Table \"%s\" was renamed to \"%s\".", old,
											 sighting->table->qualified)};
	Scope scope = selection_of(ctx, planner->scope, mapping->source).scope;
	bool is_taken = find_watched(planner, sighting->table) != NULL;
	int ndecided = planner->decided.count;

	question.leads_to_pause = !is_taken && pauses_as_drop(planner, scope);
	if (planner_ask(planner, scope, question) == OPTION_RENAME && !is_taken)
	{
		/* It will be asked again. */
		planner->decided.count = sighting->only_leaves ? ndecided : planner->decided.count;
		return !sighting->only_leaves;
	}

	const Mapping *predecessor = mapping_copy(ctx, mapping);
	int npending = planner->pending.count;

	leave(planner, mapping, sighting);
	if (question.leads_to_pause && planner->pending.count > npending)
	{
		planner->pending.items[npending].renaming = NEW(planner, Choice);
		planner->pending.items[npending].renaming->option = OPTION_RENAME;
	}
	if (!sighting->only_leaves)
		arrive(planner, sighting, selection, predecessor);
	return false;
}

static void
plan_partition_changes(Planner *planner, Mapping *mapping, const TableRecord *record)
{
	DOCUMENT_EACH(change, record->document, "changes")
		if (document_is(change, "event", "truncate"))
			plan_truncate(planner, mapping, json_object_get(change, "partition"),
						  document_text(change, "cause"));
	DOCUMENT_EACH(change, record->document, "changes")
		if (document_is(change, "event", "attach_partition"))
			plan_attach(planner, mapping, change);
}

/* The past of a table that has been renamed stays where it is, under the old name. */
static void
leave_past(Planner *planner, Mapping *mapping)
{
	watch(planner, mapping);
	planner_remove_rows(planner, mapping, NULL, 0);
	mapping->preserved_rows = false;
}

/* Rows cannot move from one table to another, so they are copied. */
static void
start_anew(Planner *planner, Mapping *mapping, const Sighting *sighting, const Selection *selection)
{
	void *ctx = planner->private->scratch;
	const Mapping *predecessor = mapping_copy(ctx, mapping);

	if (mapping->tenant && mapping_keeps_past(mapping) &&
		!text_equal(mapping->tenant, sighting->table->qualified))
		leave_past(planner, mapping);
	else
	{
		if (mapping_preserves(mapping))
			planner_discards_rows(planner, selection->scope, mapping,
								  text_format(ctx, "its rows now belong in table \"%s\"",
											  table_label(ctx, selection->name)));
		siblings_drop(planner, mapping);
		catalog_remove(planner->catalog, mapping);
	}
	arrive(planner,
		   &(Sighting){sighting->oid, sighting->table, .held = sighting->held,
					   .latest = sighting->latest},
		   selection, predecessor);
}

static void
plan_mapped(Planner *planner, Mapping *mapping, const Sighting *sighting,
			const Selection *selection)
{
	const Description *table = sighting->table;
	Revision revision = {planner, mapping, selection, sighting};

	if (!text_equal(mapping->source->schema, table->schema) ||
		!text_equal(mapping->source->name, table->name))
	{
		if (mapping->state == MAPPING_ACTIVE && !follow_name(planner, mapping, sighting, selection))
			return;
		plan_masks_follow(planner, mapping, table, NULL);
	}
	if (siblings_change(planner, mapping, selection))
	{
		start_anew(planner, mapping, sighting, selection);
		return;
	}
	catalog_edit(planner->catalog, mapping);
	if (mapping->state == MAPPING_DESELECTED)
	{
		mapping->state = MAPPING_ACTIVE;
		planner_want_copy(planner, mapping, true);
	}

	/* After a restore of the source, neither OIDs nor attnums mean what they did. */
	revision.by_name = mapping->source->oid != table->oid;
	revision_plan(&revision);
	if (sighting->record)
		plan_partition_changes(planner, mapping, sighting->record);
}

/* A table that had a mapping, but whose rows are not being replicated. */
static void
plan_dormant(Planner *planner, Mapping *mapping, const Sighting *sighting)
{
	const char *cause = plan_cause(sighting, "drop_table");

	if (mapping->state == MAPPING_DEPARTED)
		return;
	if (sighting->table && mapping->state == MAPPING_IGNORED)
		catalog_describe(planner->catalog, mapping, name_only(mapping, sighting->table));
	else if (!sighting->table && mapping->tenant)
		watch_deselected(planner, mapping);
	else if (!sighting->table && (!cause || text_equal(cause, "dropped")))
		catalog_remove(planner->catalog, mapping);
}

/* Nothing can refill a table that is gone, but a new mask must still clear what it left. */
static void
plan_watched(Planner *planner, Mapping *mapping, const Sighting *sighting,
			 const Selection *selection)
{
	Revision revision = {planner, mapping, selection, sighting};

	if (!selection->scope.rule || selection->conflict || !revision_changes_masks(&revision))
		return;
	catalog_edit(planner->catalog, mapping);
	revision_plan(&revision);
	mapping_end_copy(mapping);
	mapping->preserved_rows = true;
}

Mapping *
plan_find_mapping(const Planner *planner, const Sighting *sighting)
{
	if (sighting->mapping_id)
		return catalog_get(planner->catalog, sighting->mapping_id);

	Mapping *mapping = plan_hold_find(planner->catalog, (TableIdentity){.oid = sighting->oid});

	if (mapping == NULL && sighting->table && !sighting->record)
		CATALOG_EACH_SIDELINED(each, planner->catalog)
			if (held_goes_by_name(each, sighting->table->qualified))
				return each;
	return mapping;
}

/* Whether the table is new to the rules by this record, and not by a change of configuration. */
static bool
is_announced(const Planner *planner, const TableRecord *record)
{
	return !record || !planner->scan_pending || planner->lacks_source ||
		   record_find_change(record, "create_table", 0) ||
		   record_find_change(record, "rename_table", 0);
}

/* A table with no mapping. */
static void
plan_unmapped(Planner *planner, const Sighting *sighting, const Selection *selection)
{
	bool arrives = selection->scope.rule && is_announced(planner, sighting->record);
	Mapping *departed =
		arrives || plan_is_dropped(sighting) ? plan_masks_recall(planner, sighting) : NULL;
	const Mapping *predecessor = departed;

	if (departed)
	{
		catalog_remove(planner->catalog, departed);
		departed->source->oid = departed->former_oid;
	}
	else if (sighting->held)
		predecessor = sighting->held->predecessor;
	else if (text_equal(plan_cause(sighting, "create_table"), "detached"))
		predecessor = catalog_get(planner->catalog, planner->private->detached_from);
	if (arrives)
		arrive(planner, sighting, selection, predecessor);
}

void
plan_sighting(Planner *planner, const Sighting *sighting)
{
	void *ctx = planner->private->scratch;
	Mapping *mapping = plan_find_mapping(planner, sighting);
	const TableRecord *record = sighting->record;
	bool active = mapping && mapping->state == MAPPING_ACTIVE;
	Selection selection = {0};

	/* The table that had this OID before went while no rule selected it. */
	if (mapping && !active && text_equal(plan_cause(sighting, "create_table"), "created"))
	{
		catalog_remove(planner->catalog, mapping);
		mapping = NULL;
	}
	if (record && record->op == TABLE_TRUNCATED)
	{
		if (active)
			plan_truncate(planner, mapping, json_object_get(record->document, "partition"),
						  document_text(record->document, "cause"));
		return;
	}
	if (record && (record->op == TABLE_REWRITTEN || record->op == TABLE_STALE))
	{
		/* No ddl record explained it, so nothing is known about what it changed. */
		if (active)
			planner_want_copy(planner, mapping, true);
		return;
	}
	if (sighting->table)
		selection = selection_of(ctx, planner->scope, sighting->table);
	if (mapping && mapping->state == MAPPING_WATCHED)
		plan_watched(planner, mapping, sighting, &selection);
	else if (mapping && !active && (mapping->state == MAPPING_IGNORED || !selection.scope.rule))
		plan_dormant(planner, mapping, sighting);
	else if (selection.conflict)
		planner_conflict(planner, sighting->table->qualified, selection.conflict);
	else if (active && !selection.scope.rule && sighting->reconfiguring)
	{
		catalog_edit(planner->catalog, mapping);
		mapping->state = MAPPING_DESELECTED;
	}
	else if (active && !selection.scope.rule)
		depart(planner, mapping, sighting);
	else if (mapping)
		plan_mapped(planner, mapping, sighting, &selection);
	else
		plan_unmapped(planner, sighting, &selection);
}
