#include "engine/pause/describe.h"

#include "engine/pause/redact.h"
#include "engine/pause/report.h"
#include "strategy/rules/mask.h"

static json_t *
describe_choice(const void *ctx, const Driver *driver, Event event, const Choice *choice)
{
	json_t *item = json_pack("{sss[]}", "option", option_name(choice->option), "sql");

	for (const EventOption *each = event_info(event)->options; each->option; each++)
		if (each->option == choice->option)
			document_set_text(item, "effect", each->effect);
	for (int i = 0; i < choice->steps.count; i++)
	{
		TextList statements = driver->render(ctx, &choice->steps.items[i]);

		document_set_texts(item, "sql", &statements);
	}
	document_set_text(item, "discards", choice->discards);
	return item;
}

json_t *
pause_describe_pending(const Driver *driver, const Ruling *ruling)
{
	void *ctx = memory_context(NULL);
	json_t *item = json_object();

	document_set_text(item, "event", event_name(ruling->event));
	document_set_text(item, "table", ruling->table);
	document_set_text(item, "column", ruling->column);
	document_set_text(item, "what", ruling->what);
	document_set_text(item, "paused_by", ruling->origin);
	document_set_text(item, "hint", ruling->hint);
	document_set_integer(item, "mapping", ruling->mapping_id);
	document_set_integer(item, "column_id", ruling->column_id);
	json_object_set_new(item, "options", json_array());
	for (int i = 0; i < ruling->nchoices; i++)
		document_append(item, "options",
						describe_choice(ctx, driver, ruling->event, &ruling->choices[i]));
	if (ruling->renaming)
	{
		json_t *instead = describe_choice(ctx, driver, EVENT_RENAME_TABLE, ruling->renaming);

		document_set_text(instead, "event", event_name(EVENT_RENAME_TABLE));
		json_object_set_new(item, "instead", instead);
	}
	talloc_free(ctx);
	return item;
}

static const Mapping *
find_mapping(const Catalog *catalog, int64_t id)
{
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		if (catalog_change(catalog, i).id == id && catalog_change(catalog, i).before)
			return catalog_change(catalog, i).before;
	return catalog_get(catalog, id);
}

static void
add_sql(const void *ctx, json_t *item, const Driver *driver, Step step)
{
	TextList statements = driver->render(ctx, &step);

	document_set_texts(item, "needs", &statements);
}

/* What the operator has to run, to give the table the shape that the refused change asks for. */
static void
add_by_hand_sql(const void *ctx, json_t *item, const Driver *driver, CatalogChange change)
{
	TargetTable *before = change.before ? change.before->table : NULL;
	TargetTable *after =
		change.after && change.after->table ? table_copy(ctx, change.after->table) : NULL;

	if (!before || !after)
	{
		if (before || after)
			add_sql(ctx, item, driver, (Step){before ? STEP_DROP : STEP_CREATE, 0, before, after});
		return;
	}
	if (!table_same_name(before, after, false))
	{
		add_sql(ctx, item, driver, (Step){STEP_RENAME, 0, before, after});
		before = table_copy(ctx, before);
		before->schema = after->schema;
		before->name = after->name;
	}
	for (int i = 0; i < after->ncolumns; i++)
	{
		TargetColumn *column = &after->columns[i];
		const TargetColumn *was = table_find(before, column->id);
		const Binding *old = mapping_find_binding(change.before, column->id);
		const Binding *new = mapping_find_binding(change.after, column->id);

		column->retyped = was && !type_same(was->type, column->type);
		column->cleared = was && old && new && !column->not_null &&mask_supersedes(old, new);
	}
	if (step_alters(before, after))
		add_sql(ctx, item, driver, (Step){STEP_ALTER, 0, before, after});
}

/* The changes to the table that the target refused to alter, and the ways around them. */
static void
add_refused(json_t *item, const Driver *driver, const Planner *planner, const Mapping *mapping)
{
	const Catalog *catalog = planner->catalog;
	const Rulings *decided = &planner->decided;
	const Mapping *after = catalog_get(catalog, mapping->id);

	for (int i = 0; i < decided->count; i++)
		if (decided->items[i].mapping_id == mapping->id)
		{
			json_t *change = document_append(item, "changes", json_object());

			document_set_text(change, "event", event_name(decided->items[i].event));
			document_set_text(change, "option", option_name(decided->items[i].option));
			document_set_text(change, "what", decided->items[i].what);
		}
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		if (catalog_change(catalog, i).id == mapping->id)
			add_by_hand_sql(planner, item, driver, catalog_change(catalog, i));
	document_set_flag(item, "preserved_rows", after && after->preserved_rows);
}

static json_t *
describe_error(Error error, Fault fault, const char *table)
{
	if (fault.label)
		error_format_outer(&error, "could not apply row %s of table \"%s\"", fault.label,
						   table ? table : "");
	return document_error(&error);
}

/* The row's values go into a document of their own, which only "status --show-values" shows. */
static void
add_rejection(json_t *pause, const Driver *driver, const Planner *planner, Error rejection,
			  Fault fault)
{
	const Mapping *mapping = find_mapping(planner->catalog, fault.mapping_id);
	const char *table = mapping ? mapping->source->qualified : NULL;
	json_t *with_values = describe_error(rejection, fault, table);

	document_set_text(with_values, "values", fault.contents);
	json_object_set_new(pause, "error_with_values", with_values);
	redact_error(&rejection, &fault.values);

	json_t *item = describe_error(rejection, fault, table);

	document_set_text(item, "table", table);
	document_set_text(item, "row", fault.label);
	document_set_text(item, "code", rejection.code[0] ? rejection.code : NULL);
	if (mapping && !fault.label)
		add_refused(item, driver, planner, mapping);
	json_object_set_new(pause, "error", item);
}

/* The tables as they are and as the work would leave them, for checking changes made by hand. */
static void
add_expected(json_t *pause, const Catalog *catalog)
{
	for (int i = 0; i < catalog_count_changes(catalog); i++)
	{
		CatalogChange change = catalog_change(catalog, i);
		json_t *item = document_append(pause, "expected", json_object());

		document_set_integer(item, "mapping", change.id);
		if (change.before && change.before->table)
			json_object_set_new(item, "before", table_save(change.before->table));
		if (change.after && change.after->table)
			json_object_set_new(item, "after", table_save(change.after->table));
	}
}

/* Planning went on as if the mask were given up, so defaults and bounds may be in the clear. */
static void
withhold_values(json_t *pause)
{
	json_object_del(pause, "expected");
	DOCUMENT_EACH(pending, pause, "pending")
		pause_report_withhold_sql(pending);
}

void
pause_describe(json_t *pause, const Driver *driver, const Planner *planner, const Error *rejection,
			   Fault fault)
{
	for (int i = 0; i < planner->pending.count; i++)
		document_append(pause, "pending",
						pause_describe_pending(driver, &planner->pending.items[i]));
	if (rejection)
	{
		add_rejection(pause, driver, planner, *rejection, fault);
		document_set_integer(pause, "rejected_mapping", fault.mapping_id);
		document_set_text(pause, "rejected_row", fault.token);
	}
	add_expected(pause, planner->catalog);
	for (int i = 0; i < planner->pending.count; i++)
		if (planner->pending.items[i].event == EVENT_MASK_LOST)
			withhold_values(pause);
}
