/*
 * Works out what a table rewrite means, when its first row arrives.
 */
#ifndef DRIFTLINE_REWRITE_H
#define DRIFTLINE_REWRITE_H

#include "schema/history.h"

/*
 * Notes in the table's delta what became of its values, and in the history whether to send the rows
 * of this relation and of any other leaf that the same statement rewrites.
 */
extern void rewrite_explain(History *history, List *deltas, Relation heap, bool sets_logged);

/* For the option assume-rows: reports the rewrite of an empty table as if it had sent rows. */
extern void rewrite_assume_rows(History *history, List *deltas);

#endif
