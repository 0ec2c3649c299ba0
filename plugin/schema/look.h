/*
 * A look compares the catalog with what it was at the transaction's last look, and sends a "ddl"
 * record for each table that differs.
 *
 * Both sides come from the catalog itself, by command ID, so nothing is remembered from one
 * transaction to the next and it does not matter where reading starts. We look when a hint says
 * that a statement has ended, and also before rows and at commit, so that hints are not needed.
 *
 * Rows can come in the middle of a statement that has altered several tables and has yet to rewrite
 * some. A table for which that could be so is held over, until it has rows of its own or the
 * statement is known to have ended.
 */
#ifndef DRIFTLINE_LOOK_H
#define DRIFTLINE_LOOK_H

#include "schema/history.h"

/* Might the transaction have changes that have not been reported? */
extern bool look_is_due(const History *history);

/* Looks, if there is reason to, at the end of a statement or of the transaction. */
extern void look_after_statement(History *history);

/* Looks, if there is reason to, before a row or a truncation of the relation. */
extern void look_before_rows(History *history, Oid relation);

/* Looks before a row that a rewrite put in a transient heap. Returns whether to send the row. */
extern bool look_before_rewrite_row(History *history, Relation heap);

#endif
