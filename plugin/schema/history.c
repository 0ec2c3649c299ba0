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

Rewrite *
history_add_rewrite(History *history, Oid relation, Oid filenode)
{
	MemoryContext caller = MemoryContextSwitchTo(history->context);
	Rewrite *rewrite = palloc0(sizeof(Rewrite));

	rewrite->relation = relation;
	rewrite->filenode = filenode;
	history->rewrites = lappend(history->rewrites, rewrite);
	MemoryContextSwitchTo(caller);
	return rewrite;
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
