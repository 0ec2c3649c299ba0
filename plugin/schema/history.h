/*
 * What we remember of a transaction's schema changes while it is being sent.
 */
#ifndef DRIFTLINE_HISTORY_H
#define DRIFTLINE_HISTORY_H

#include "capture/hint.h"
#include "schema/catalog_view.h"
#include "stream/tables.h"

/* A rewrite that is under way. It is over when the relation has another file. */
typedef struct Rewrite
{
	Oid relation;
	Oid filenode;
	bool sets_logged;
	bool sent; /* are its rows in the stream? */
} Rewrite;

typedef struct History
{
	MemoryContext context; /* lasts as long as the transaction */
	Output *output;
	Tables *tables;
	View *view;

	CommandId looked;			/* the command at which the last look was made */
	CommandId statement_start;	/* its first command, as far as hints tell */
	List *held;					/* deltas that a look has left for a later one */
	MemoryContext look_context; /* holds deltas, and is emptied when none is held */

	List *rewrite_hints; /* those of the current statement */
	List *rewrites;
	Oid rewrite_heap; /* where the latest rewrite row went */
	bool rewrite_heap_sent;
} History;

extern void history_add_hint(History *history, const Hint *hint);
extern void history_end_statement(History *history);
extern Rewrite *history_add_rewrite(History *history, Oid relation, Oid filenode);

/* These return NULL if there is none. */
extern Hint *history_find_hint(const History *history, Oid relation);
extern Rewrite *history_find_rewrite(const History *history, Oid relation, Oid filenode);

#endif
