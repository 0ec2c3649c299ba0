#include "postgres.h"

#include "schema/history.h"

void
history_add_hint(History *history, const Hint *hint)
{
	MemoryContext caller = MemoryContextSwitchTo(history->context);
	Hint *kept = history_find_hint(history, hint->oid);

	if (kept == NULL)
	{
		kept = palloc0(sizeof(Hint));
		kept->oid = hint->oid;
		history->rewrite_hints = lappend(history->rewrite_hints, kept);
	}

	/*
	 * A second hint for one table means that one is forged. We merge them, so that the forged one
	 * cannot hide a column that the true one names.
	 */
	kept->retyped = bms_add_members(kept->retyped, hint->retyped);
	kept->computed = bms_add_members(kept->computed, hint->computed);
	MemoryContextSwitchTo(caller);
}

void
history_end_statement(History *history)
{
	history->statement_start = history->view->present;
	history->rewrite_hints = NIL;
}

static Rewrite *
append_rewrite(History *history, List **list, Oid relation, Oid filenode)
{
	MemoryContext caller = MemoryContextSwitchTo(history->context);
	Rewrite *rewrite = palloc0(sizeof(Rewrite));

	rewrite->relation = relation;
	rewrite->filenode = filenode;
	*list = lappend(*list, rewrite);
	MemoryContextSwitchTo(caller);
	return rewrite;
}

Rewrite *
history_add_rewrite(History *history, Oid relation, Oid filenode)
{
	return append_rewrite(history, &history->rewrites, relation, filenode);
}

void
history_note_reported(History *history, Oid relation)
{
	MemoryContext caller = MemoryContextSwitchTo(history->context);

	history->reported = lappend_oid(history->reported, relation);
	MemoryContextSwitchTo(caller);
}

bool
history_will_rewrite(History *history, Oid relation, Oid filenode)
{
	if (history->view->has_end)
		return view_final_filenode(history->view, relation) != filenode;
	append_rewrite(history, &history->presumed, relation, filenode);
	return true;
}

void
history_check_presumed(History *history)
{
	ListCell *cell;

	foreach(cell, history->presumed)
	{
		Rewrite *rewrite = lfirst(cell);

		if (view_final_filenode(history->view, rewrite->relation) == rewrite->filenode)
			return;
	}
	history->presumed = NIL;
}

Hint *
history_find_hint(const History *history, Oid relation)
{
	ListCell *cell;

	foreach(cell, history->rewrite_hints)
	{
		Hint *hint = lfirst(cell);

		if (hint->oid == relation)
			return hint;
	}
	return NULL;
}

Rewrite *
history_find_rewrite(const History *history, Oid relation, Oid filenode)
{
	ListCell *cell;

	foreach(cell, history->rewrites)
	{
		Rewrite *rewrite = lfirst(cell);

		if (rewrite->relation == relation && rewrite->filenode == filenode)
			return rewrite;
	}
	return NULL;
}
