#include "command/plan/changes.h"

#include "engine/pause/describe.h"

/* The target is asked as it is now, so this misses a view of a table that the migration renames
 * first. */
static void
add_views(const Attempt *attempt, json_t *change, const Steps *steps)
{
	DryRun *dry_run = attempt->dry_run;
	Target *target = dry_run->target;
	TextList views = {0};

	for (int i = 0;
		 target && target->driver->list_views && i < steps->count && !dry_run->look_failed; i++)
		dry_run->look_failed = !target->driver->list_views(target, attempt, &steps->items[i],
														   &views, &dry_run->look_error);
	document_set_texts(change, "views", &views);
}

static void
add_sql(const Attempt *attempt, json_t *change, const Steps *steps)
{
	for (int i = 0; i < steps->count; i++)
	{
		TextList statements = attempt->dry_run->pipeline->driver->render(attempt, &steps->items[i]);

		document_set_texts(change, "sql", &statements);
	}
	add_views(attempt, change, steps);
}

static json_t *
add_change(const Attempt *attempt, const char *event, const char *table, const char *what)
{
	json_t *change = document_append(attempt->found, "changes", json_object());

	document_set_text(change, "event", event);
	document_set_text(change, "table", table);
	document_set_text(change, "what", what);
	json_object_set_new(change, "sql", json_array());
	return change;
}

static json_t *
add_decided(const Attempt *attempt, const Ruling *ruling, const Steps *steps)
{
	json_t *change = add_change(attempt, event_name(ruling->event), ruling->table, ruling->what);

	document_set_text(change, "column", ruling->column);
	document_set_text(change, "option", option_name(ruling->option));
	document_set_text(change, "by", ruling->origin);
	document_set_text(change, "discards", ruling->discards);
	document_set_text(change, "hint", ruling->hint);
	add_sql(attempt, change, steps);
	return change;
}

static json_t *
add_pending(Attempt *attempt, const Ruling *ruling)
{
	Pending pending = pause_describe_pending(attempt, attempt->dry_run->pipeline->driver, ruling);
	json_t *change = pending_save(&pending);

	*APPEND(attempt, attempt->pending, attempt->npending) = pending;
	document_set_text(change, "option", option_name(OPTION_PAUSE));
	json_object_set_new(change, "sql", json_array());
	document_append(attempt->found, "changes", change);
	return document_append(attempt->found, "pending", json_incref(change));
}

static const char *
table_of(const Attempt *attempt, const TableRecord *record, int64_t mapping_id)
{
	const Mapping *mapping = catalog_get(attempt->planner->catalog, mapping_id);

	if (mapping)
		return mapping->source->qualified;
	return record ? text_format(attempt, "%s.%s", document_text(record->document, "schema"),
								document_text(record->document, "table"))
				  : "";
}

/* Lists a change that needs no decision, under the stream's name for its event. */
static json_t *
add_housekeeping(const Attempt *attempt, const TableRecord *record, int64_t mapping_id)
{
	const char *table = table_of(attempt, record, mapping_id);
	const char *event = "housekeeping";
	Event strategic;

	DOCUMENT_EACH(change, record ? record->document : NULL, "changes")
		if (!event_parse(document_text(change, "event"), &strategic))
			event = document_text(change, "event");
	return add_change(
		attempt, event, table,
		text_format(attempt, "Table \"%s\" is affected, which needs no decision.", table));
}

/* The scratch copy has no rows, but the source's tables are assumed to have some. */
static void
assume_rows(const Attempt *attempt)
{
	Planner *planner = attempt->planner;

	for (int i = 0; i < planner->steps.count; i++)
	{
		Mapping *mapping = catalog_get(planner->catalog, planner->steps.items[i].mapping_id);

		if (planner->steps.items[i].kind == STEP_PROBE && mapping)
			planner_want_copy(planner, mapping, false);
	}
}

static void
add_copies(const Attempt *attempt, const TableRecord *record, json_t *last)
{
	const Catalog *catalog = attempt->planner->catalog;
	TextList listed = document_texts(attempt, attempt->found, "copies");

	for (int i = 0; i < catalog_count_changes(catalog); i++)
	{
		const Mapping *mapping = catalog_change(catalog, i).after;

		if (!mapping || !mapping_awaits_copy(mapping) ||
			text_list_has(&listed, mapping->source->qualified))
			continue;
		last = last ? last : add_housekeeping(attempt, record, mapping->id);
		document_set_text(last, "copies", mapping->source->qualified);
		document_append(attempt->found, "copies", document_string(mapping->source->qualified));
	}
}

/* Whether the change, which is about a whole table, is the cause of the step. */
static bool
causes(const Ruling *ruling, const Step *step)
{
	static const StepKind kinds[ALL_OPTIONS] = {
		[OPTION_CREATE] = STEP_CREATE,	  [OPTION_DROP] = STEP_DROP,
		[OPTION_REPLACE] = STEP_DROP,	  [OPTION_RENAME] = STEP_RENAME,
		[OPTION_SET_ASIDE] = STEP_RENAME, [OPTION_TRUNCATE] = STEP_DELETE,
		[OPTION_DISCARD] = STEP_DELETE,
	};

	StepKind kind = step->kind == STEP_UPDATE ? STEP_DELETE : step->kind;

	return !ruling->column_id && kind != STEP_TYPES && kind == kinds[ruling->option] &&
		   step->mapping_id == (ruling->event == EVENT_IN_THE_WAY ? 0 : ruling->mapping_id);
}

/* Picks out the steps of one change, since a statement's changes share one list of steps. */
static Steps
share_of(const Attempt *attempt, const Ruling *ruling)
{
	const Steps *all = &attempt->planner->steps;
	Steps share = {0};

	for (int i = 0; i < all->count; i++)
	{
		Step step = all->items[i];
		bool is_narrowed = step.kind == STEP_ALTER && ruling->column_id;

		if (is_narrowed)
			step_narrow(&step, ruling->column_id);
		if (is_narrowed || causes(ruling, &step))
			*APPEND(attempt, share.items, share.count) = step;
	}
	return share;
}

/* Reduces an ALTER to its change of key, as if its column changes were already made. */
static void
narrow_to_key(const void *ctx, Step *step)
{
	TargetTable *after = table_copy(ctx, step->after);

	for (int i = 0; i < after->ncolumns; i++)
	{
		after->columns[i].fill = NULL;
		after->columns[i].retyped = after->columns[i].cleared = false;
	}

	TargetTable *before = table_copy(ctx, after);
	bool is_intact = true;

	/* The old key may have gone with its column. */
	for (int i = 0; i < step->before->nkey; i++)
		is_intact &= table_find(before, step->before->key[i]) != NULL;
	before->key = step->before->key;
	before->nkey = is_intact ? step->before->nkey : 0;
	step->before = before;
	step->after = after;
}

/* Lists the steps that belong to none of the rulings, if they have SQL or alter types. */
static json_t *
add_rest(const Attempt *attempt, const TableRecord *record, const Ruling *rulings, int count)
{
	const Steps *all = &attempt->planner->steps;
	json_t *statements = document_object(attempt);
	bool alters_types = false;
	Steps rest = {0};

	for (int i = 0; i < all->count; i++)
	{
		Step step = all->items[i];
		bool is_taken = false;
		bool is_shared = false;

		for (int r = 0; r < count; r++)
		{
			is_taken |= causes(&rulings[r], &step);
			is_shared |= step.kind == STEP_ALTER && rulings[r].column_id;
		}
		if (is_shared)
			narrow_to_key(attempt, &step);
		if (!is_taken && (step.kind != STEP_ALTER || step_alters(step.before, step.after)))
			*APPEND(attempt, rest.items, rest.count) = step;

		/* The SQL for types is not known until the driver runs the step. */
		alters_types |= step.kind == STEP_TYPES && count == 0;
	}
	add_sql(attempt, statements, &rest);
	if (rest.count == 0 || (json_object_size(statements) == 0 && !alters_types))
		return NULL;

	json_t *change = add_housekeeping(attempt, record, rest.items[0].mapping_id);

	json_object_update(change, statements);
	return change;
}

static bool
is_refilled(const Planner *planner, const TableRecord *record)
{
	const Mapping *mapping =
		record && record->rewrite_follows ? catalog_find(planner->catalog, record->oid) : NULL;

	return mapping && mapping->state == MAPPING_ACTIVE && mapping->refill != REFILL_SKIP &&
		   !mapping_needs_copy(mapping);
}

void
plan_report_note(Attempt *attempt, const TableRecord *record)
{
	const Planner *planner = attempt->planner;
	int first = attempt->ndecided;
	int count = planner->decided.count - first;
	bool pauses = planner->pending.count > attempt->npending;
	bool is_alone = count == 1 && !pauses;
	json_t *last = NULL;

	dry_run_note_steps(attempt->dry_run, planner);
	assume_rows(attempt);
	for (; attempt->ndecided < planner->decided.count; attempt->ndecided++)
	{
		const Ruling *ruling = &planner->decided.items[attempt->ndecided];
		Steps share = is_alone ? planner->steps : share_of(attempt, ruling);

		last = add_decided(attempt, ruling, &share);
	}
	while (attempt->npending < planner->pending.count)
	{
		const Ruling *ruling = &planner->pending.items[attempt->npending];
		json_t *change = add_pending(attempt, ruling);
		Steps share = share_of(attempt, ruling);

		add_views(attempt, change, &share);
		last = last ? last : change;
	}

	/* With a change undecided, the rest is only what "follow" would do. */
	if (!is_alone && !pauses)
	{
		json_t *rest =
			add_rest(attempt, record, count > 0 ? &planner->decided.items[first] : NULL, count);

		last = last ? last : rest;
	}
	document_set_flag(last, "rewrites", !pauses && is_refilled(planner, record));
	add_copies(attempt, record, last);
}
