#include "engine/pause/describe.h"

#include "engine/pause/redact.h"
#include "strategy/rules/mask.h"

void
pause_describe_step(const void *ctx, TextList *sql, const Driver *driver, const Step *step)
{
	void *scratch = memory_context(NULL);
	TextList statements = driver->render(scratch, step);

	for (int i = 0; i < statements.count; i++)
		text_list_add(ctx, sql, statements.items[i]);
	talloc_free(scratch);
}

static PendingOption
describe_choice(const void *ctx, const Driver *driver, Event event, const Choice *choice)
{
	PendingOption option = {choice->option, .discards = text_copy(ctx, choice->discards)};

	for (const EventOption *each = event_info(event)->options; each->option; each++)
		if (each->option == choice->option)
			option.effect = each->effect;
	for (int i = 0; i < choice->steps.count; i++)
		pause_describe_step(ctx, &option.sql, driver, &choice->steps.items[i]);
	return option;
}

Pending
pause_describe_pending(const void *ctx, const Driver *driver, const Ruling *ruling)
{
	Pending pending = {
		.topic = {ruling->event, text_copy(ctx, ruling->table), text_copy(ctx, ruling->column),
				  ruling->mapping_id},
		.column_id = ruling->column_id,
		.what = text_copy(ctx, ruling->what),
		.paused_by = text_copy(ctx, ruling->origin),
		.hint = text_copy(ctx, ruling->hint),
	};

	for (int i = 0; i < ruling->nchoices; i++)
		*APPEND(ctx, pending.options, pending.noptions) =
			describe_choice(ctx, driver, ruling->event, &ruling->choices[i]);
	if (ruling->renaming)
	{
		pending.renaming = NEW(ctx, PendingOption);
		*pending.renaming = describe_choice(ctx, driver, EVENT_RENAME_TABLE, ruling->renaming);
	}
	return pending;
}

static const Mapping *
find_mapping(const Catalog *catalog, int64_t id)
{
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		if (catalog_change(catalog, i).id == id && catalog_change(catalog, i).before)
			return catalog_change(catalog, i).before;
	return catalog_get(catalog, id);
}

/* What the operator has to run, to give the table the shape that the refused change asks for. */
static void
add_by_hand_sql(const void *ctx, TextList *sql, const Driver *driver, CatalogChange change)
{
	TargetTable *before = change.before ? change.before->table : NULL;
	TargetTable *after =
		change.after && change.after->table ? table_copy(ctx, change.after->table) : NULL;

	if (!before || !after)
	{
		if (before || after)
			pause_describe_step(ctx, sql, driver,
								&(Step){before ? STEP_DROP : STEP_CREATE, 0, before, after});
		return;
	}
	if (!table_same_name(before, after, false))
	{
		pause_describe_step(ctx, sql, driver, &(Step){STEP_RENAME, 0, before, after});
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
		column->cleared = was && old && new &&mask_supersedes(old, new) && !column->not_null;
	}
	if (step_alters(before, after))
		pause_describe_step(ctx, sql, driver, &(Step){STEP_ALTER, 0, before, after});
}

/* Lists the changes to the table that the target refused to alter, and the SQL that they need. */
static void
add_refused(Rejection *rejection, const Driver *driver, const Planner *planner)
{
	const Catalog *catalog = planner->catalog;
	const Mapping *after = catalog_get(catalog, rejection->mapping_id);

	for (int i = 0; i < planner->decided.count; i++)
	{
		const Ruling *ruling = &planner->decided.items[i];

		if (ruling->mapping_id == rejection->mapping_id)
			*APPEND(rejection, rejection->changes, rejection->nchanges) = (RefusedChange){
				ruling->event, ruling->option, text_copy(rejection, ruling->what),
				text_copy(rejection, ruling->table), text_copy(rejection, ruling->column)};
	}
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		if (catalog_change(catalog, i).id == rejection->mapping_id)
			add_by_hand_sql(rejection, &rejection->needs, driver, catalog_change(catalog, i));
	rejection->has_preserved_rows = after && mapping_has_old_rows(after);
}

static ErrorText
describe_error(const Rejection *rejection, Error error)
{
	if (rejection->row)
		error_format_outer(&error, "could not apply row %s of table \"%s\"", rejection->row,
						   rejection->table ? rejection->table : "");
	return (ErrorText){text_copy(rejection, error.message),
					   error.detail[0] ? text_copy(rejection, error.detail) : NULL,
					   error.hint[0] ? text_copy(rejection, error.hint) : NULL};
}

static Rejection *
describe_rejection(const void *ctx, const Driver *driver, const Planner *planner, Error error,
				   Fault fault)
{
	const Mapping *mapping = find_mapping(planner->catalog, fault.mapping_id);
	Rejection *rejection = NEW(ctx, Rejection);

	*rejection = (Rejection){
		.code = error.code[0] ? text_copy(rejection, error.code) : NULL,
		.mapping_id = fault.mapping_id,
		.table = mapping ? text_copy(rejection, mapping->source->qualified) : NULL,
		.oid = mapping ? mapping->source->oid : 0,
		.row = text_copy(rejection, fault.label),
		.row_token = text_copy(rejection, fault.token),
		.values = text_copy(rejection, fault.contents),
	};
	rejection->full_text = describe_error(rejection, error);
	redact_error(&error, &fault.values);
	rejection->text = describe_error(rejection, error);
	if (mapping && !fault.label)
		add_refused(rejection, driver, planner);
	return rejection;
}

void
pause_expect(Pause *pause, TableChange change)
{
	change.before = change.before ? table_copy(pause, change.before) : NULL;
	change.after = change.after ? table_copy(pause, change.after) : NULL;
	*APPEND(pause, pause->expected, pause->nexpected) = change;
}

/* Planning went on as if the mask were given up, so defaults and bounds may be in the clear. */
static void
withhold_values(Pause *pause)
{
	pause->nexpected = 0;
	for (int i = 0; i < pause->npending; i++)
	{
		Pending *pending = &pause->pending[i];

		for (int o = 0; o < pending->noptions; o++)
			pending->options[o].sql.count = 0;
		if (pending->renaming)
			pending->renaming->sql.count = 0;
	}
}

void
pause_describe(Pause *pause, const Driver *driver, const Planner *planner, const Error *rejection,
			   Fault fault)
{
	for (int i = 0; i < planner->pending.count; i++)
		*APPEND(pause, pause->pending, pause->npending) =
			pause_describe_pending(pause, driver, &planner->pending.items[i]);
	if (rejection)
		pause->rejection = describe_rejection(pause, driver, planner, *rejection, fault);
	for (int i = 0; i < catalog_count_changes(planner->catalog); i++)
	{
		CatalogChange change = catalog_change(planner->catalog, i);

		pause_expect(pause, (TableChange){change.id, change.before ? change.before->table : NULL,
										  change.after ? change.after->table : NULL});
	}
	for (int i = 0; i < pause->npending; i++)
		if (pause->pending[i].topic.event == EVENT_MASK_LOST)
			withhold_values(pause);
}
