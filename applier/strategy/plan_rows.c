/* Changes to rows that the stream does not spell out: truncates, partitions, keyless updates. */
#include "base/buffer.h"
#include "strategy/plan.h"
#include "strategy/plan_bounds.h"
#include "strategy/planner_internal.h"

void
planner_want_copy(Planner *planner, Mapping *mapping, bool unsure)
{
	catalog_edit(planner->catalog, mapping);

	bool is_fresh = mapping->copy == COPY_RUNNING && mapping->progress->is_fresh;

	mapping->copy = is_fresh || mapping->copy == COPY_HALF_DONE ? COPY_HALF_DONE : COPY_DUE;
	TALLOC_FREE(mapping->progress);
	mapping->copy_unsure |= unsure;
	mapping->npartitions = 0;
	mapping->streams_on = false;
}

void
planner_want_values(Planner *planner, Mapping *mapping, bool unsure)
{
	bool is_streaming = !mapping_needs_copy(mapping) || mapping->streams_on;

	planner_want_copy(planner, mapping, unsure);
	mapping->streams_on = is_streaming && mapping_keeps_past(mapping);
}

void
planner_note_missed_removal(Planner *planner, Mapping *mapping, bool moves_key)
{
	if (mapping->copy_unsure && (mapping->keys_moved || !moves_key))
		return;
	catalog_edit(planner->catalog, mapping);
	mapping->copy_unsure = true;
	mapping->keys_moved |= moves_key;
}

Step *
planner_row_step(Planner *planner, StepKind kind, const Mapping *mapping, const TargetTable *table)
{
	void *ctx = planner->private->scratch;
	Step *step = planner_step(planner, kind, mapping->id, table, NULL);

	if (kind == STEP_UPDATE)
		step->after = table_new(ctx, table->schema, table->name);
	mapping_add_bound(ctx, mapping, &step->bounds, &step->nbounds);
	return step;
}

static Step *
bounded_step(Planner *planner, StepKind kind, const Mapping *mapping, const Bound *bounds,
			 int nbounds)
{
	Step *step = planner_row_step(planner, kind, mapping, mapping->table);

	for (int i = 0; i < nbounds; i++)
		*APPEND(planner->private->scratch, step->bounds, step->nbounds) = bounds[i];
	return step;
}

/* A version that this very transaction began was never visible, and is deleted. */
void
planner_remove_rows(Planner *planner, Mapping *mapping, const Bound *bounds, int nbounds)
{
	void *ctx = planner->private->scratch;
	const TargetColumn *ended = table_find_origin(mapping->table, ORIGIN_ENDED);
	const TargetColumn *lsn = table_find_origin(mapping->table, ORIGIN_LSN);
	Step *step =
		!ended || lsn ? bounded_step(planner, STEP_DELETE, mapping, bounds, nbounds) : NULL;

	if (step && lsn)
		*APPEND(ctx, step->bounds, step->nbounds) =
			step_bound_of(ctx, lsn, mode_print_stamp(ctx, planner->stamp, ORIGIN_LSN));
	if (ended == NULL)
		return;

	const char *time = mode_print_stamp(ctx, planner->stamp, ORIGIN_ENDED);

	step = bounded_step(planner, STEP_UPDATE, mapping, bounds, nbounds);
	*APPEND(ctx, step->bounds, step->nbounds) = step_bound_of(ctx, ended, NULL);
	if (lsn == NULL)
		table_add(step->after, table_find_origin(mapping->table, ORIGIN_BEGAN))->fill = time;
	table_add(step->after, ended)->fill = time;
}

void
planner_empty(Planner *planner, Mapping *mapping)
{
	planner_row_step(planner, STEP_DELETE, mapping, mapping->table);
	planner_note_empty(planner, mapping);
}

void
planner_note_empty(Planner *planner, Mapping *mapping)
{
	if (mapping->progress)
		planner_want_copy(planner, mapping, false);
	catalog_edit(planner->catalog, mapping);
	mapping->lacks_past = mapping_needs_copy(mapping);
	mapping->preserved_rows = mapping->missed_updates = mapping->copy_unsure = false;
	mapping->own_columns = mapping->keys_moved = false;
	for (int i = 0; i < mapping->table->ncolumns; i++)
		mapping->table->columns[i].diverged = false;
}

static Question
preserved_question(const Planner *planner, const Mapping *mapping, const char *why)
{
	const char *table = mapping->source->qualified;

	/* With no key, keeping rows that the source still has would only double them. */
	bool only_doubles =
		mapping->table->nkey == 0 && mapping->own_columns && !mapping_has_old_rows(mapping);

	return (Question){
		.event = EVENT_PRESERVED_DATA,
		.table = table,
		.what = text_format(planner->private->scratch,
							"The target of \"%s\" holds %s that the source lacks, and cannot be "
							"brought up to date around it: %s.",
							table, mapping->own_columns ? "a column of yours" : "data", why),
		.mapping_id = mapping->id,
		.unavailable = only_doubles ? 1U << OPTION_KEEP : 0,
	};
}

bool
planner_keeps_rows(Planner *planner, Scope scope, const Mapping *mapping, const char *why)
{
	return planner_ask(planner, scope, preserved_question(planner, mapping, why)) == OPTION_KEEP;
}

void
planner_discards_rows(Planner *planner, Scope scope, const Mapping *mapping, const char *why)
{
	Question question = preserved_question(planner, mapping, why);

	question.unavailable = 1U << OPTION_KEEP;
	question.hint = "Save what you need of it first.";
	planner_ask(planner, scope, question);
}

bool
planner_gives_up_rows(Planner *planner, Scope scope, const Mapping *mapping)
{
	Question question = {EVENT_PRESERVED_DATA, mapping->source->qualified,
						 .mapping_id = mapping->id};

	return planner_answer(planner, scope, &question, false) == OPTION_DISCARD &&
		   !planner_keeps_rows(planner, scope, mapping, "the target refused the change");
}

static Scope
scope_of(const Planner *planner, const Mapping *mapping)
{
	return selection_of(planner->private->scratch, planner->scope, mapping->source).scope;
}

static void
forget_partition(Mapping *mapping, const json_t *partition)
{
	for (int i = mapping->npartitions - 1; i >= 0; i--)
		if (!partition || mapping->partitions[i] == document_integer(partition, "oid"))
			mapping->partitions[i] = mapping->partitions[--mapping->npartitions];
	if (mapping->copy == COPY_RUNNING && partition)
		read_place_remove(&mapping->progress->place, (uint32_t) document_integer(partition, "oid"));
}

void
plan_truncate(Planner *planner, Mapping *mapping, const json_t *partition, const char *cause)
{
	void *ctx = planner->private->scratch;
	const char *table = mapping->source->qualified;
	Question question = {EVENT_TRUNCATE, table, .mapping_id = mapping->id};
	Step bounded = {0};

	question.what = partition ? text_format(ctx, "Partition \"%s.%s\" of \"%s\" was %s.",
											document_text(partition, "schema"),
											document_text(partition, "name"), table,
											text_equal(cause, "unlogged") ? "made UNLOGGED"
											: cause						  ? cause
																		  : "truncated")
							  : text_format(ctx, "Table \"%s\" was truncated.", table);
	question.keeps_rows = mode_of(mapping->table) != MODE_MIRROR;
	question.is_unchecked = document_flag(partition, "unchecked");
	if (text_equal(cause, "detached"))
		planner->private->detached_from = mapping->id;
	catalog_edit(planner->catalog, mapping);
	forget_partition(mapping, partition);
	if (planner_ask(planner, scope_of(planner, mapping), question) == OPTION_IGNORE)
		mapping->preserved_rows = true;
	else if (partition == NULL)
	{
		/* That leaves nothing for a running copy to bring. */
		if (mapping->copy == COPY_RUNNING)
			mapping_end_copy(mapping);
		planner_remove_rows(planner, mapping, NULL, 0);
		if (mapping_keeps_past(mapping))
			mapping->preserved_rows = mapping->missed_updates = false;
		else
			planner_note_empty(planner, mapping);
	}
	else if (plan_bounds(ctx, planner->scope.target->capabilities, mapping, partition, &bounded))
		planner_remove_rows(planner, mapping, bounded.bounds, bounded.nbounds);
	else
		planner_want_copy(planner, mapping, true);
}

void
plan_attach(Planner *planner, Mapping *mapping, const json_t *change)
{
	const json_t *partition = json_object_get(change, "partition");

	if (!document_flag(change, "existing_rows") || mapping_needs_copy(mapping))
		return;
	catalog_edit(planner->catalog, mapping);
	forget_partition(mapping, partition);

	uint32_t oid = (uint32_t) document_integer(partition, "oid");

	if (mapping->copy == COPY_RUNNING)
		copy_progress_add_leaf(mapping->progress, oid);
	else
		*APPEND(mapping, mapping->partitions, mapping->npartitions) = oid;
}

void
plan_keyless(Planner *planner, Mapping *mapping)
{
	void *ctx = planner_begin(planner);
	const Description *source = mapping->source;
	Buffer name = buffer_make(ctx);

	buffer_add_quoted(&name, source->schema, '"');
	buffer_add_byte(&name, '.');
	buffer_add_quoted(&name, source->name, '"');

	Question question = {
		.event = EVENT_KEYLESS_UPDATE,
		.table = source->qualified,
		.what = text_format(
			ctx, "Rows of \"%s\" were updated or deleted, and %s.", source->qualified,
			source->nkey > mapping->table->nkey ? "the target lacks the values of their key"
												: "the WAL does not say which"),
		.hint = text_format(ctx,
							"For later changes, %srun at the source (for each partition, if it has "
							"any): ALTER TABLE %s REPLICA IDENTITY FULL;",
							source->nkey ? "" : "give it a primary key, or ", buffer_text(&name)),
		.mapping_id = mapping->id,

		/* With no key to compare by, each copy would add all rows once more. */
		.unsound =
			mapping_keeps_past(mapping) && mapping->table->nkey == 0 ? OPTION_RECOPY : OPTION_UNSET,
	};

	catalog_edit(planner->catalog, mapping);
	if (mapping_needs_copy(mapping) || (mapping->progress && mapping->progress->is_outdated))
		mapping->copy_unsure = true;
	else if (planner_ask(planner, scope_of(planner, mapping), question) == OPTION_IGNORE)
	{
		/* Once in the history is enough. */
		planner->decided.count -= mapping->missed_updates;
		mapping->preserved_rows = mapping->missed_updates = true;
	}
	else if (mapping->progress && mapping->copy == COPY_RUNNING)
	{
		/* Starting again for each of them, it might never end. */
		mapping->progress->is_outdated = mapping->copy_unsure = true;
	}
	else
	{
		planner_want_copy(planner, mapping, true);
		mapping->copy = COPY_THROTTLED;
	}
}

bool
planner_supersedes_rows(Planner *planner, Scope scope, Mapping *mapping, const char *why)
{
	Question question = preserved_question(planner, mapping, why);

	question.hint =
		"With \"keep\", every row is marked as deleted, and the source's rows are added anew.";
	if (why && planner_ask(planner, scope, question) != OPTION_KEEP)
		return false;
	planner_remove_rows(planner, mapping, NULL, 0);
	mapping->preserved_rows = false;
	return true;
}

static Refill
choose_refill(Planner *planner, Mapping *mapping, bool may_empty)
{
	if (!mapping_needs_copy(mapping))
		return mapping->preserved_rows ? REFILL_MERGE : REFILL_INSERT;
	if (!mapping_preserves(mapping))
		return may_empty ? REFILL_INSERT : REFILL_MIRROR;
	if (mapping->table->nkey > 0 && !mapping->preserved_rows &&
		planner->scope.target->capabilities->is_log)
		mapping->copy_unsure = true; /* nothing can remove the rows that a copy does not bring */
	else if (mapping->table->nkey > 0 && !mapping->preserved_rows)
		return REFILL_MIRROR;
	if (mapping->table->nkey > 0 && !mapping->copy_unsure && !mapping->transform_digest)
		return REFILL_MERGE;
	if (!planner_keeps_rows(planner, scope_of(planner, mapping), mapping,
							mapping->table->nkey > 0
								? "a copy cannot tell a preserved row from a deleted one"
								: "it has no key to merge a copy by"))
		return REFILL_INSERT;
	mapping->preserved_rows = true;
	return REFILL_MERGE;
}

Refill
plan_load(Planner *planner, Mapping *mapping, bool may_empty)
{
	void *ctx = planner_begin(planner);

	catalog_edit(planner->catalog, mapping);
	planner_inspect(planner, mapping);

	bool replaces_past =
		mapping_needs_copy(mapping) && mapping_keeps_past(mapping) && mapping->table->nkey == 0;

	if (replaces_past && planner_supersedes_rows(planner, scope_of(planner, mapping), mapping,
												 "it has no key to merge a copy by"))
		return REFILL_INSERT;

	/* The values of the user's own columns are in the row with the old key. */
	mapping->preserved_rows |= mapping->keys_moved && mapping->own_columns;

	Refill refill = replaces_past ? REFILL_INSERT : choose_refill(planner, mapping, may_empty);
	bool whole = mapping_needs_copy(mapping);
	bool spares_readers = mapping->copy != COPY_HALF_DONE;

	if (whole && refill == REFILL_INSERT)
	{
		mapping_end_copy(mapping);

		/* With all values as the source has them, a key that was unusable may be so no more. */
		planner_empty(planner, mapping);
		planner->steps.items[0].spares_readers = spares_readers;
		plan_sighting(planner, &(Sighting){.table = description_copy(ctx, mapping->source),
										   .mapping_id = mapping->id});
		mapping->copy = COPY_HALF_DONE;
		mapping->lacks_past = true;
	}
	for (int i = 0; i < mapping->table->ncolumns && refill == REFILL_MIRROR; i++)
		mapping->table->columns[i].diverged = false;
	return refill;
}
