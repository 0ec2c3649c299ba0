#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "schema/compare.h"
#include "schema/rewrite.h"

/* SET ACCESS METHOD sends rows like any rewrite, but only altering a column can change them. */
static bool
only_moves_rows(History *history, Relation heap)
{
	Oid relation = heap->rd_rel->relrewrite;
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Oid method;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relation);
	method = ((Form_pg_class) GETSTRUCT(tuple))->relam;
	ReleaseSysCache(tuple);
	return method != heap->rd_rel->relam && !view_wrote_columns(history->view, relation);
}

/* Translates a hint's attnums, which may be a leaf's, to the table's. */
static Bitmapset *
table_attnums(const Delta *table, Oid relation, Bitmapset *attnums)
{
	Bitmapset *result = NULL;
	ListCell *cell;

	foreach(cell, table->after.description->columns)
	{
		Column *column = lfirst(cell);

		if (description_column(table->before.description, column->attnum) != NULL &&
			bms_is_member(get_attnum(relation, column->name), attnums))
			result = bms_add_member(result, column->attnum);
	}
	return result;
}

/* Notes which of the table's existing columns the rewrite may have given new values. */
static void
blame_columns(History *history, Delta *table, Oid relation)
{
	Hint *hint = history_find_hint(history, relation);
	ListCell *cell;

	if (hint != NULL)
	{
		table->retyped = table_attnums(table, relation, hint->retyped);
		table->computed = table_attnums(table, relation, hint->computed);
	}
	else
		table->retyped = table->computed = delta_touched_columns(table);
	if (table->retyped != NULL || delta_adds_column(table))
		return;

	/* No hint or catalog change explains the rewrite, so any column may have changed. */
	foreach(cell, table->after.description->columns)
		table->retyped = bms_add_member(table->retyped, ((Column *) lfirst(cell))->attnum);
	table->computed = table->retyped;
}

/*
 * Leaves are rewritten one by one, and the empty ones leave no trace in the stream, so we look
 * ahead: a statement that alters the root gives every leaf a new file.
 */
static bool
rewrites_all_leaves(History *history, const Delta *table, List *deltas)
{
	ListCell *cell;

	if (delta_touched_columns(table) == NULL && !delta_adds_column(table))
		return false;

	foreach(cell, standing_leaves(table->oid))
	{
		Delta *leaf = compare_find(deltas, lfirst_oid(cell));

		if (leaf == NULL || delta_leaf_joined(leaf, table->oid) ||
			!history_will_rewrite(history, leaf->oid, leaf->before.standing.filenode))
			return false;
	}
	return true;
}

/* Leaves that have a new file already were rewritten before this one, and were empty. */
static void
expect_other_leaves(History *history, const Delta *table, Oid first)
{
	ListCell *cell;

	foreach(cell, table->leaves)
	{
		Delta *leaf = lfirst(cell);

		if (leaf->oid != first && leaf->after.partition != NULL &&
			leaf->before.standing.filenode == leaf->after.standing.filenode)
			history_add_rewrite(history, leaf->oid, leaf->after.standing.filenode)->sent = true;
	}
}

static bool
explain_leaf(History *history, List *deltas, Delta *leaf, bool sets_logged)
{
	Delta *table = compare_find(deltas, leaf->after.standing.root);

	if (table->after.description == NULL)
		return false;

	/* Its rows are new to the table, and the reader will have to fetch them. */
	if (table->before.description == NULL || (sets_logged && delta_leaf_joined(leaf, table->oid)))
	{
		leaf->values = VALUES_UNKNOWN;
		return false;
	}

	blame_columns(history, table, leaf->oid);
	table->values = VALUES_UNKNOWN;
	if (sets_logged || !rewrites_all_leaves(history, table, deltas))
		return false;

	table->values = VALUES_REWRITE;
	expect_other_leaves(history, table, leaf->oid);
	return true;
}

static bool
explain_table(History *history, Delta *table)
{
	if (table->before.description != NULL)
		blame_columns(history, table, table->oid);
	table->values = VALUES_REWRITE;
	return true;
}

void
rewrite_explain(History *history, List *deltas, Relation heap, bool sets_logged)
{
	Oid relation = heap->rd_rel->relrewrite;
	Delta *delta = compare_find(deltas, relation);
	Rewrite *rewrite =
		history_add_rewrite(history, relation, standing_read(relation, true).filenode);

	rewrite->sets_logged = sets_logged;
	if (delta == NULL || (!sets_logged && only_moves_rows(history, heap)))
		return;
	if (delta->after.description != NULL)
		rewrite->sent = explain_table(history, delta);
	else if (delta->after.partition != NULL)
		rewrite->sent = explain_leaf(history, deltas, delta, sets_logged);
}

void
rewrite_assume_rows(History *history, List *deltas)
{
	ListCell *cell;

	foreach(cell, deltas)
	{
		Delta *delta = lfirst(cell);
		Oid filenode = delta->before.standing.filenode;
		Delta *table = delta->after.partition != NULL
						   ? compare_find(deltas, delta->after.standing.root)
						   : delta;

		if (!delta->rewrite_hinted || filenode == delta->after.standing.filenode ||
			history_find_rewrite(history, delta->oid, filenode) != NULL || table == NULL ||
			table->before.description == NULL || table->after.description == NULL ||
			(history_find_hint(history, delta->oid)->retyped == NULL && !delta_adds_column(table)))
			continue;
		blame_columns(history, table, delta->oid);
		table->values = VALUES_REWRITE;
	}
}
