#include "source/snapshot/locked_table.h"

#include "source/snapshot/guard.h"

/* Names come from the catalog: under SQL_ASCII, those of a description may be other bytes. */
static const char names_query[] =
	"SELECT format('%I.%I', n.nspname, c.relname), c.relkind = 'p', quote_ident(a.attname), "
	"format('GRANT USAGE ON SCHEMA %I TO %I; GRANT SELECT ON %1$I.%3$I TO %2$I;', "
	"n.nspname, current_user, c.relname), "
	"CASE WHEN row_security_active(c.oid) THEN quote_ident(current_user) END "
	"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
	"LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY ($2) AND NOT a.attisdropped "
	"WHERE c.oid = $1 ORDER BY array_position($2::int2[], a.attnum)";

/* The relations that hold the table's rows, as the snapshot sees them. */
static const char leaves_query[] =
	"WITH RECURSIVE tree (oid) AS (SELECT $1::oid UNION ALL SELECT i.inhrelid FROM tree "
	"JOIN pg_class p ON p.oid = tree.oid AND p.relkind = 'p' "
	"JOIN pg_inherits i ON i.inhparent = p.oid AND NOT i.inhdetachpending) "
	"SELECT c.oid, format('%I.%I', n.nspname, c.relname), "
	"coalesce(c.relfilenode = pg_relation_filenode(c.oid) AND "
	"(c.oid = $1 OR pg_partition_root(c.oid) = $1) AND "
	"c.oid::regclass::text = format('%I.%I', n.nspname, c.relname), false), "
	"has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'), c.relfilenode, "
	"pg_relation_size(c.oid) / current_setting('block_size')::int, greatest(c.reltuples, 0)::int8 "
	"FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace "
	"WHERE c.relkind = 'r' AND c.relpersistence = 'p' ORDER BY 1";

static const char unlock[] = "ROLLBACK TO scan; RELEASE scan";

/* Whether the table is locked, or its name now leads nowhere or to something else. */
static bool
says_moved(const Error *error)
{
	return error->code[0] && strstr("55P03 40P01 42P01 3F000 42809 42703", error->code);
}

static bool
lock_table(LockedTable *locked, bool *moved, Error *error)
{
	const Description *table = locked->table;
	Pq *pq = locked->pq;
	Buffer attnums = buffer_make(locked);

	for (int i = 0; i < table->ncolumns; i++)
		buffer_format(&attnums, "%s%d", i ? "," : "", table->columns[i].attnum);
	if (!pq_query(pq, error, names_query, text_of_number(table->oid).text,
				  text_format(locked, "{%s}", buffer_text(&attnums))))
		return false;
	for (int row = 0; row < pq_rows(pq) && pq_text(pq, row, 2); row++)
		text_list_add(locked, &locked->columns, pq_text(pq, row, 2));
	if ((*moved = pq_rows(pq) == 0 || locked->columns.count != table->ncolumns))
		return true;

	const char *grants = text_copy(locked, pq_text(pq, 0, 3));

	locked->name = text_copy(locked, pq_text(pq, 0, 0));
	locked->restricted_role = text_copy(locked, pq_text(pq, 0, 4));
	locked->only = pq_flag(pq, 0, 1) ? "" : "ONLY ";
	if (pq_run(
			pq,
			text_format(locked, "LOCK TABLE %s%s IN ACCESS SHARE MODE", locked->only, locked->name),
			error))
		return true;
	if (text_equal(error->code, "42501"))
		return error_hint(error, "At the source, run: %s", grants);
	return *moved = says_moved(error);
}

/*
 * A query resolves names, columns and labels in the latest catalog, whatever its snapshot. So the
 * table must not have changed since the snapshot.
 */
static bool
check_description(const LockedTable *locked, bool *moved, Error *error)
{
	if (!pq_query(locked->pq, error, locked->snapshot->server->unchanged_query,
				  text_of_number(locked->table->oid).text))
		return false;
	*moved = !pq_flag(locked->pq, 0, 0);
	return true;
}

/* After a rewrite or TRUNCATE, an older snapshot would read no rows. */
static bool
list_leaves(LockedTable *locked, bool *moved, Error *error)
{
	Pq *pq = locked->pq;
	Buffer oids = buffer_make(locked);

	if (!pq_query(pq, error, leaves_query, text_of_number(locked->table->oid).text))
		return *moved = says_moved(error);
	locked->leaves_readable = true;
	for (int row = 0; row < pq_rows(pq); row++)
	{
		*APPEND(locked, locked->leaves, locked->nleaves) = (Leaf){
			(uint32_t) pq_integer(pq, row, 0), text_copy(locked, pq_text(pq, row, 1)),
			(uint32_t) pq_integer(pq, row, 4), pq_integer(pq, row, 5), pq_integer(pq, row, 6)};
		buffer_format(&oids, "%s%s", row ? "," : "", pq_text(pq, row, 0));
		*moved |= !pq_flag(pq, row, 2);
		locked->leaves_readable &= pq_flag(pq, row, 3);
	}
	locked->leaf_oids = text_format(locked, "{%s}", buffer_text(&oids));
	return true;
}

/* No lock keeps a schema, or an enum's labels, from being renamed while the rows are read. */
static bool
check_again(LockedTable *locked, bool *moved, Error *error)
{
	if (!pq_query(locked->pq, error, "SELECT o::regclass FROM unnest($1::oid[]) AS o ORDER BY o",
				  locked->leaf_oids))
		return false;
	for (int i = 0; i < locked->nleaves; i++)
		*moved |= !text_equal(pq_text(locked->pq, i, 0), locked->leaves[i].name);
	return *moved || (locked->leaves_readable && !locked->table->types) ||
		   check_description(locked, moved, error);
}

void
locked_table_abandon_copy(Pq *pq)
{
	Error ignored;
	int length = 0;

	if (PQtransactionStatus(pq->conn) == PQTRANS_ACTIVE)
		pq_cancel(pq);
	for (bool ok = true; ok && length >= 0 && PQtransactionStatus(pq->conn) == PQTRANS_ACTIVE;)
	{
		char *line = NULL;

		ok = pq_copy_get(pq, 100, &line, &length, &ignored);
		PQfreemem(line);
	}
}

static bool
read_table(LockedTable *locked, LockedTableReader read, void *argument, bool *moved, Error *error)
{
	if (!pq_run(locked->pq, "SAVEPOINT scan", error) || !lock_table(locked, moved, error) ||
		!(*moved || check_description(locked, moved, error)) ||
		!(*moved || list_leaves(locked, moved, error)))
		return false;
	if (!*moved && !read(locked, argument, error) &&
		!(*moved = !locked->caller_failed && says_moved(error)))
		return !locked->caller_failed && locked->restricted_role &&
			   text_equal(error->code, "42501") &&
			   error_hint(error, "At the source, as a superuser, run: ALTER ROLE %s BYPASSRLS;",
						  locked->restricted_role);
	return (*moved || check_again(locked, moved, error)) && pq_run(locked->pq, unlock, error);
}

static void
explain_failure(const Description *table, Error *error)
{
	if (text_equal(error->code, "22P05") || text_equal(error->code, "22021"))
		error_format_part(error->hint, sizeof(error->hint),
						  "A value has a character that Unicode lacks. Correct it at the source.");
	server_explain(error);
	error_format_outer(error, "could not read table \"%s\" at the source", table->qualified);
}

bool
locked_table_read(Snapshot *snapshot, const Description *table, LockedTableReader read,
				  void *argument, bool *moved, Error *error)
{
	LockedTable *locked = NEW(NULL, LockedTable);

	*locked = (LockedTable){snapshot, snapshot->pq, table};
	*moved = false;

	bool ok = read_table(locked, read, argument, moved, error);
	Error later;

	/* The snapshot may be wanted again, to find the row that was rejected. */
	if (!ok && error->kind == ERROR_REJECTED)
	{
		locked_table_abandon_copy(locked->pq);
		if (!pq_run(locked->pq, unlock, &later))
			*error = later;
	}
	else if (!ok && error->kind == ERROR_FAILED && !locked->caller_failed)
		explain_failure(table, error);
	if (!ok)
		*moved = error->kind == ERROR_TRANSIENT && snapshot->guard && guard_fired(snapshot->guard);
	talloc_free(locked);
	return ok;
}
