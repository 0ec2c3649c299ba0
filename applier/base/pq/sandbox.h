/*
 * Runs statements as a role whose code is not to be trusted, such as the owner of a table whose
 * index calls a function. SET ROLE would not do, since that function could reset it.
 *
 * The server has a mode for this, the security-restricted operation, in which the role cannot be
 * left and nothing can be planted in the session. A subscription applies rows in it. A client gets
 * there through ANALYZE, which evaluates an index's predicate as the table's owner. So each role
 * has a temporary table, its gate, with one row and an index whose predicate runs our statement.
 */
#ifndef BASE_PQ_SANDBOX_H
#define BASE_PQ_SANDBOX_H

#include "base/pq/pq.h"

/* A condition: the expression, a pg_node_tree as text, calls a function that could do harm. */
#define SANDBOX_CALLS_CODE(tree)                                                            \
	"EXISTS (SELECT FROM regexp_matches(" tree ", ':(?:op)?funcid (\\d+)', 'g') AS called " \
	"JOIN pg_proc ON pg_proc.oid = called[1]::oid WHERE CASE WHEN pg_proc.oid < 16384 "     \
	"THEN provolatile = 'v' OR proname ~ 'to_xml' ELSE provolatile <> 'i' OR prolang > 13 END)"

/* A condition: writing to the table with that OID, or planning a query on it, may run such code. */
/* clang-format off */
#define SANDBOX_HAS_CODE(table) \
	"(" SANDBOX_CALLS_CODE("array_to_string(ARRAY(" \
	"SELECT conbin::text FROM pg_constraint WHERE conrelid = " table \
	" UNION ALL SELECT concat(indexprs, indpred) FROM pg_index WHERE indrelid = " table \
	" UNION ALL SELECT stxexprs::text FROM pg_statistic_ext WHERE stxrelid = " table \
	" UNION ALL SELECT partexprs::text FROM pg_partitioned_table WHERE partrelid = " table \
	" UNION ALL SELECT adbin::text FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) " \
	"WHERE attgenerated <> '' AND adrelid = " table \
	" UNION ALL SELECT ':funcid ' || rngsubdiff::oid FROM pg_range, pg_index JOIN pg_class gist " \
	"ON gist.oid = indexrelid WHERE gist.relam = 783 AND rngtypid >= 16384 AND indrelid = " table \
	"), ' ')") ")"
/* clang-format on */

/* A condition: the role with that OID lacks some of the session's privileges. */
#define SANDBOX_DISTRUSTS(role) "NOT pg_has_role(" role ", current_user, 'MEMBER')"

/* Makes the role's gate, if it has none. A read-only transaction needs that done beforehand. */
MUST_CHECK bool sandbox_prepare(Pq *pq, const char *role, Error *error);

/* Inside a transaction. With a role of NULL, the statements run as they are. */
MUST_CHECK bool sandbox_run(Pq *pq, const char *role, const char *sql, Error *error);

/* The same for one query of one row and at most three columns, which becomes the result. */
MUST_CHECK bool sandbox_ask(Pq *pq, const char *role, const char *sql, Error *error);

#endif
