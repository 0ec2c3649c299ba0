/* Reads tables as they were at one position of the stream. */
#include "model/value/copy_text.h"
#include "source/postgres/census.h"
#include "source/postgres/guard.h"
#include "source/postgres/server.h"

/* Names come from the catalog: under SQL_ASCII, those of a description may be other bytes. */
static const char names_query[] =
	"SELECT format('%I.%I', n.nspname, c.relname), c.relkind = 'p', "
	"(SELECT coalesce(string_agg(quote_ident(a.attname), ', ' ORDER BY w.place), '') "
	"FROM unnest($2::int2[]) WITH ORDINALITY AS w (attnum, place) "
	"JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = w.attnum AND NOT a.attisdropped), "
	"format('GRANT USAGE ON SCHEMA %I TO %I; GRANT SELECT ON %1$I.%3$I TO %2$I;', "
	"n.nspname, current_user, c.relname), "
	"CASE WHEN row_security_active(c.oid) THEN quote_ident(current_user) END "
	"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1";

/* The relations that hold the table's rows, as the snapshot sees them. */
static const char leaves_query[] =
	"WITH RECURSIVE tree (oid) AS (SELECT $1::oid UNION ALL SELECT i.inhrelid FROM tree "
	"JOIN pg_class p ON p.oid = tree.oid AND p.relkind = 'p' "
	"JOIN pg_inherits i ON i.inhparent = p.oid AND NOT i.inhdetachpending) "
	"SELECT c.oid, format('%I.%I', n.nspname, c.relname), "
	"coalesce(c.relfilenode = pg_relation_filenode(c.oid) AND "
	"(c.oid = $1 OR pg_partition_root(c.oid) = $1) AND "
	"c.oid::regclass::text = format('%I.%I', n.nspname, c.relname), false), "
	"has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') "
	"FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace "
	"WHERE c.relkind = 'r' AND c.relpersistence = 'p' ORDER BY 1";

static const char unlock[] = "ROLLBACK TO scan; RELEASE scan";

typedef struct Scan
{
	Pq *pq;
	const Description *table;
	const char *unchanged_query;
	const char *oid;
	const char *name;
	const char *columns;
	const char *only;  /* "ONLY ", unless the table is partitioned */
	const char *since; /* the condition that a cursor sets */
	Portion portion;
	TextList leaf_oids;
	TextList leaf_names;
	bool leaves_readable;
	const char *restricted_role; /* ours, if the table's row security applies to it */
	Value *values;
	SourceRowVisitor visit;
	void *argument;
	bool visitor_failed;
} Scan;

/* Whether the table is locked, or its name now leads nowhere or to something else. */
static bool
says_moved(const Error *error)
{
	return error->code[0] && strstr("55P03 40P01 42P01 3F000 42809 42703", error->code);
}

static bool
lock_table(Scan *scan, bool *moved, Error *error)
{
	Buffer attnums = buffer_make(scan);

	for (int i = 0; i < scan->table->ncolumns; i++)
		buffer_format(&attnums, "%s%d", i ? "," : "", scan->table->columns[i].attnum);
	if (!pq_query(scan->pq, error, names_query, scan->oid,
				  text_format(scan, "{%s}", buffer_text(&attnums))))
		return false;
	if ((*moved = pq_rows(scan->pq) == 0))
		return true;
	scan->name = text_copy(scan, pq_text(scan->pq, 0, 0));
	scan->columns = text_copy(scan, pq_text(scan->pq, 0, 2));

	const char *grants = text_copy(scan, pq_text(scan->pq, 0, 3));

	scan->restricted_role = text_copy(scan, pq_text(scan->pq, 0, 4));
	scan->only = pq_flag(scan->pq, 0, 1) ? "" : "ONLY ";
	if (pq_run(scan->pq,
			   text_format(scan, "LOCK TABLE %s%s IN ACCESS SHARE MODE", scan->only, scan->name),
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
check_description(Scan *scan, bool *moved, Error *error)
{
	if (!pq_query(scan->pq, error, scan->unchanged_query, scan->oid))
		return false;
	*moved = !pq_flag(scan->pq, 0, 0);
	return true;
}

/* After a rewrite or TRUNCATE, an older snapshot would read no rows. */
static bool
list_leaves(Scan *scan, bool *moved, Error *error)
{
	if (!pq_query(scan->pq, error, leaves_query, scan->oid))
		return false;
	scan->leaves_readable = true;
	for (int row = 0; row < pq_rows(scan->pq); row++)
	{
		bool wanted = scan->portion.npartitions == 0;

		for (int i = 0; i < scan->portion.npartitions; i++)
			wanted |= scan->portion.partitions[i] == pq_integer(scan->pq, row, 0);
		if (!wanted)
			continue;
		text_list_add(scan, &scan->leaf_oids, pq_text(scan->pq, row, 0));
		text_list_add(scan, &scan->leaf_names, pq_text(scan->pq, row, 1));
		*moved |= !pq_flag(scan->pq, row, 2);
		scan->leaves_readable &= pq_flag(scan->pq, row, 3);
	}
	return true;
}

/* No lock keeps a schema, or an enum's labels, from being renamed while the rows are read. */
static bool
check_again(Scan *scan, bool *moved, Error *error)
{
	if (scan->leaf_oids.count == 0)
		return true;
	if (!pq_query(
			scan->pq, error,
			"SELECT string_agg(o::regclass::text, ',' ORDER BY o) FROM unnest($1::oid[]) AS o",
			text_format(scan, "{%s}", text_list_join(scan, &scan->leaf_oids, ","))))
		return false;
	*moved = !text_equal(pq_text(scan->pq, 0, 0), text_list_join(scan, &scan->leaf_names, ","));
	return *moved || (scan->leaves_readable && !scan->table->types) ||
		   check_description(scan, moved, error);
}

static bool
visit_line(void *argument, char *line, size_t length, Error *error)
{
	Scan *scan = argument;

	if (!copy_text_parse(line, length, scan->values, scan->table->ncolumns, error))
		return false;
	scan->visitor_failed = !scan->visit(scan->argument, scan->values, error);
	return !scan->visitor_failed;
}

static bool
read_from(Scan *scan, const char *from, const char *condition, Error *error)
{
	Buffer sql = buffer_make(scan);

	buffer_format(&sql, "COPY (SELECT %s FROM %s WHERE %s", scan->columns, from, condition);
	if (scan->since)
		buffer_format(&sql, " AND (%s)", scan->since);
	if (scan->portion.from_page > 0)
		buffer_format(&sql, " AND ctid >= '(%" PRId64 ",0)'", scan->portion.from_page);
	if (scan->portion.to_page > 0)
		buffer_format(&sql, " AND ctid < '(%" PRId64 ",0)'", scan->portion.to_page);
	buffer_add_text(&sql, ") TO STDOUT");
	return pq_copy_out(scan->pq, buffer_text(&sql), visit_line, scan, error);
}

/* A row with a time in the future must not move the cursor past rows that are yet to be written. */
static bool
move_cursor(Scan *scan, Cursor *cursor, Error *error)
{
	Semantic semantic = cursor_semantic(scan->table, cursor->column);
	const char *type = semantic_is_integer(semantic)  ? "int8"
					   : semantic == SEMANTIC_DECIMAL ? "numeric"
					   : semantic == SEMANTIC_DATE	  ? "date"
													  : "timestamptz";
	Buffer name = buffer_make(scan);
	Buffer from = buffer_make(scan);

	buffer_add_quoted(&name, scan->table->columns[cursor->column].name, '"');
	buffer_add_quoted(&from, cursor->place, '\'');

	const char *column = buffer_text(&name);
	const char *place =
		semantic_is_number(semantic)
			? text_format(scan, "greatest(floor(top::numeric) - %d, -9223372036854775808)",
						  cursor->overlap)
			: text_format(scan, "least(top, now()) - interval '%d s'", cursor->overlap);

	if (cursor->place[0])
		scan->since = text_format(scan, "%s >= %s::%s OR %s IS NULL", column, buffer_text(&from),
								  type, column);
	if (!pq_run(scan->pq,
				text_format(scan,
							"SELECT (%s)::%s FROM (SELECT max(%s) FROM %s%s WHERE %s) AS m (top) "
							"WHERE top IS NOT NULL",
							place, type, column, scan->only, scan->name,
							semantic == SEMANTIC_DECIMAL ? text_format(scan, "%s < 1e100", column)
														 : "true"),
				error))
		return false;
	snprintf(cursor->place, sizeof(cursor->place), "%s",
			 pq_rows(scan->pq) ? pq_text(scan->pq, 0, 0) : "");
	return true;
}

static bool
take_census(Scan *scan, Cursor *cursor, Error *error)
{
	const char *rows = text_format(scan, "%s%s WHERE tableoid = ANY ('{%s}'::oid[])", scan->only,
								   scan->name, text_list_join(scan, &scan->leaf_oids, ","));

	return (scan->since = census_take(scan, scan->pq, scan->table, rows, cursor, error)) != NULL;
}

static bool
read_leaves(Scan *scan, Error *error)
{
	Cursor *cursor = scan->portion.cursor;

	if (cursor && (!move_cursor(scan, cursor, error) ||
				   (cursor->takes_census && !take_census(scan, cursor, error))))
		return false;
	if (cursor &&
		(cursor->skips_rows || (cursor->takes_census && cursor->old_rows == cursor->rows)))
		return true;

	/* A grant on the root does not extend to reading its partitions by name. */
	if (!scan->leaves_readable)
		return read_from(
			scan, scan->name,
			text_format(scan, "tableoid IN (%s)", text_list_join(scan, &scan->leaf_oids, ", ")),
			error);
	for (int i = 0; i < scan->leaf_names.count; i++)
		if (!read_from(scan, text_format(scan, "ONLY %s", scan->leaf_names.items[i]), "true",
					   error))
			return false;
	return true;
}

/* After a visitor's failure the COPY is still running, and the snapshot may be wanted again. */
static void
abandon_copy(Scan *scan)
{
	Error ignored;
	int length = 0;

	if (PQtransactionStatus(scan->pq->conn) == PQTRANS_ACTIVE)
		pq_cancel(scan->pq);
	for (bool ok = true;
		 ok && length >= 0 && PQtransactionStatus(scan->pq->conn) == PQTRANS_ACTIVE;)
	{
		char *line = NULL;

		ok = pq_copy_get(scan->pq, 100, &line, &length, &ignored);
		PQfreemem(line);
	}
}

static bool
read_table(Scan *scan, bool *moved, Error *error)
{
	if (!pq_run(scan->pq, "SAVEPOINT scan", error) || !lock_table(scan, moved, error) ||
		!(*moved || check_description(scan, moved, error)) ||
		!(*moved || list_leaves(scan, moved, error)))
		return false;
	if (!*moved && !read_leaves(scan, error) &&
		!(*moved = !scan->visitor_failed && says_moved(error)))
		return !scan->visitor_failed && scan->restricted_role && text_equal(error->code, "42501") &&
			   error_hint(error, "At the source, as a superuser, run: ALTER ROLE %s BYPASSRLS;",
						  scan->restricted_role);
	return (*moved || check_again(scan, moved, error)) && pq_run(scan->pq, unlock, error);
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
snapshot_scan(Snapshot *snapshot, const Description *table, Portion portion, SourceRowVisitor visit,
			  void *argument, bool *moved, Error *error)
{
	Scan *scan = NEW(NULL, Scan);

	*scan = (Scan){
		.pq = snapshot->pq,
		.table = table,
		.unchanged_query = snapshot->server->unchanged_query,
		.oid = text_format(scan, "%" PRIu32, table->oid),
		.portion = portion,
		.values = NEW_ARRAY(scan, Value, table->ncolumns),
		.visit = visit,
		.argument = argument,
	};
	*moved = false;

	bool ok = read_table(scan, moved, error);
	Error later;

	if (!ok && error->kind == ERROR_REJECTED)
	{
		abandon_copy(scan);
		if (!pq_run(scan->pq, unlock, &later))
			*error = later;
	}
	else if (!ok && error->kind == ERROR_FAILED && !scan->visitor_failed)
		explain_failure(table, error);
	if (!ok)
		*moved = error->kind == ERROR_TRANSIENT && guard_fired(snapshot->guard);
	talloc_free(scan);
	return ok;
}
