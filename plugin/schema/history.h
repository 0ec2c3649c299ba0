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

	/* The rest tells whether what is sent before a commit still holds; see in_progress.h. */
	uint64 steps;	/* counts looks and hints */
	List *reported; /* OIDs of the tables in its "ddl" records, and of their changed leaves */
	bool defines;	/* has it created, altered or dropped a table? */
	bool alters;	/* has it altered anything that a description could mention? */
	List *presumed; /* the rewrites that it is expected to make */
} History;

extern void history_add_hint(History *history, const Hint *hint);
extern void history_end_statement(History *history);
extern Rewrite *history_add_rewrite(History *history, Oid relation, Oid filenode);
extern void history_note_reported(History *history, Oid relation);

/*
 * Will the relation have another file when the transaction ends? Before the commit has been read,
 * we presume that it will.
 */
extern bool history_will_rewrite(History *history, Oid relation, Oid filenode);

/* Empties "presumed" if all of it has come true. Call it once the commit has been read. */
extern void history_check_presumed(History *history);

/* These return NULL if there is none. */
extern Hint *history_find_hint(const History *history, Oid relation);
extern Rewrite *history_find_rewrite(const History *history, Oid relation, Oid filenode);

#endif
