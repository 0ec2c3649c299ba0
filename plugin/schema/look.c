#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "schema/changes.h"
#include "schema/compare.h"
#include "schema/look.h"
#include "schema/rewrite.h"
#include "schema/suspects.h"

/* In this order, a name is free by the time that another table takes it. */
typedef enum Phase
{
	PHASE_DROP,
	PHASE_ALTER,
	PHASE_CREATE,
	PHASE_NONE,
} Phase;

static Phase
phase_of(const Delta *delta)
{
	if (delta->before.description != NULL)
		return delta->after.description != NULL ? PHASE_ALTER : PHASE_DROP;
	return delta->after.description != NULL ? PHASE_CREATE : PHASE_NONE;
}

static void
note_reported(History *history, const Delta *table)
{
	ListCell *cell;

	history->defines = true;
	history->alters |= phase_of(table) == PHASE_ALTER;
	history_note_reported(history, table->oid);
	foreach(cell, table->leaves)
		history_note_reported(history, ((Delta *) lfirst(cell))->oid);
}

static void
write_records(History *history, const Delta *table)
{
	Output *output = history->output;
	const Description *old = table->before.description;
	const Description *new = table->after.description;
	bool selected = selection_has(output->options->selection, new);
	bool rewritten = selected && table->values == VALUES_REWRITE;
	Json changes = json_start(NULL, output->options->oids);
	Json json;

	if (selected || selection_has(output->options->selection, old))
		changes_write(&changes, table);

	/* A table that is not selected could become so, and other descriptions can have its name. */
	if (changes.out->len > 0 || rewritten || phase_of(table) != PHASE_ALTER ||
		delta_renames_table(table))
		note_reported(history, table);
	if (changes.out->len == 0 && !rewritten)
		return;

	json = output_open_json(output, "ddl");
	description_write_name(&json, new != NULL ? new : old);
	json_open_array(&json, "changes");
	json_verbatim(&json, NULL, changes.out->data);
	json_close_array(&json);
	description_write(&json, "description", new);
	output_close_json(output, &json);
	if (new != NULL)
		tables_note_described(history->tables, new);

	if (rewritten)
	{
		json = output_open_json(output, "rewrite");
		description_write_name(&json, new);
		output_close_json(output, &json);
	}
}

/*
 * Should the table's record be held back? It should if the statement may yet rewrite the table, and
 * no other table's record depends on this one coming first.
 */
static bool
should_hold(const Delta *table)
{
	ListCell *cell;

	if (phase_of(table) != PHASE_ALTER || delta_renames_table(table))
		return false;
	foreach(cell, table->leaves)
	{
		if (delta_leaf_left(lfirst(cell), table->oid) ||
			delta_leaf_joined(lfirst(cell), table->oid))
			return false;
	}
	return delta_touched_columns(table) != NULL || delta_adds_column(table);
}

static void
update_tables(Tables *tables, List *deltas)
{
	ListCell *cell;

	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);

		if (delta->after.description != NULL)
			tables_invalidate(tables, delta->oid, delta->after.description);
		else
			tables_remove(tables, delta->oid);
	}
}

/* "next" is the table whose rows come next, or invalid between statements. */
static void
report(History *history, List *deltas, Oid next)
{
	ListCell *cell;

	update_tables(history->tables, deltas);
	for (Phase phase = PHASE_DROP; phase < PHASE_NONE; phase++)
	{
		foreach(cell, deltas)
		{
			Delta *table = lfirst(cell);

			if (phase_of(table) != phase)
				continue;
			if (OidIsValid(next) && table->oid != next && should_hold(table))
				history->held = list_concat(lappend(history->held, table), table->leaves);
			else
				write_records(history, table);
		}
	}
	compare_sort(history->held);
}

/*
 * If "relation" is valid, its rows come next. "heap" is the transient table that a rewrite puts
 * them in, or NULL.
 */
static void
look(History *history, Oid relation, Relation heap)
{
	bool sets_logged = heap != NULL && standing_read(relation, false).kind == STANDING_UNLOGGED;
	MemoryContext caller;
	List *deltas;

	if (history->look_context == NULL)
		history->look_context =
			AllocSetContextCreate(history->context, "driftline look", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(history->look_context);

	history->steps++;
	suspects_add(RelationRelationId, relation);
	deltas = compare_catalog(history, !OidIsValid(relation), sets_logged ? relation : InvalidOid);
	if (heap != NULL)
		rewrite_explain(history, deltas, heap, sets_logged);
	else if (history->output->options->assume_rows)
		rewrite_assume_rows(history, deltas);
	report(history, deltas, standing_root(relation));

	MemoryContextSwitchTo(caller);
	if (history->held == NIL)
		MemoryContextReset(history->look_context);
}

bool
look_is_due(const History *history)
{
	return history->looked != history->view->present || history->held != NIL;
}

void
look_after_statement(History *history)
{
	if (look_is_due(history))
		look(history, InvalidOid, NULL);
}

void
look_before_rows(History *history, Oid relation)
{
	if (history->looked != history->view->present ||
		(history->held != NIL && compare_find(history->held, standing_root(relation)) != NULL))
		look(history, relation, NULL);
}

bool
look_before_rewrite_row(History *history, Relation heap)
{
	Oid relation = heap->rd_rel->relrewrite;

	if (history->rewrite_heap != RelationGetRelid(heap))
	{
		Oid filenode = standing_read(relation, true).filenode;

		/* The look at a partitioned table's first leaf has settled the others too. */
		if (history_find_rewrite(history, relation, filenode) == NULL)
			look(history, relation, heap);
		history->rewrite_heap = RelationGetRelid(heap);
		history->rewrite_heap_sent = history_find_rewrite(history, relation, filenode)->sent;
	}
	return history->rewrite_heap_sent;
}
