/* The PostgreSQL driver: reading tables back. */
#include "drivers/postgres/layout.h"
#include "drivers/postgres/made.h"
#include "model/value/copy_text.h"
#include "target/key_page.h"

typedef struct Scan
{
	int count;
	Value *values;
	RowVisitor visit;
	void *argument;
	bool has_more; /* the last FETCH has brought rows */
} Scan;

/* The unique indexes on plain columns, the primary key first. A row for each of their columns. */
static const char indexes_query[] =
	"SELECT i.indexrelid, k.attnum, i.indisprimary, i.indimmediate, l.collname "
	"FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS place "
	"JOIN pg_attribute k ON k.attrelid = i.indrelid AND k.attnum = i.indkey[place] "
	"LEFT JOIN pg_collation l ON l.oid = i.indcollation[place] AND NOT l.collisdeterministic "
	"AND l.oid <> k.attcollation WHERE i.indrelid = $1::regclass AND i.indisunique AND i.indisvalid "
	"AND i.indpred IS NULL AND i.indexprs IS NULL ORDER BY i.indisprimary DESC, 1, k.attnum";

static void
add_columns(TargetTable *table, const Layout *layout)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const LayoutColumn *column = &layout->columns[i];

		table_add(table, &(TargetColumn){
							 .id = column->attnum,
							 .name = column->name,
							 .type = column->exact_type,
							 .not_null = column->not_null,
							 .default_sql = column->has_default || column->is_identity ? "" : NULL,
							 .generated = column->is_generated,
						 });
	}
}

static bool
is_wanted_key(const TargetTable *index, const TargetTable *wanted)
{
	for (int i = 0; i < index->nkey; i++)
	{
		const TargetColumn *theirs = table_find(index, index->key[i]);
		const TargetColumn *ours = table_find_name(wanted, theirs->name, false);

		if (!ours || !table_in_key(wanted, ours->id) || !theirs->not_null)
			return false;
	}
	return index->nkey == wanted->nkey;
}

/* The source's key may be a replica identity index, which a dump makes beside the primary key. */
static void
choose_key(const Pq *pq, TargetTable *table, const TargetTable *wanted)
{
	bool is_settled = false;

	for (int first = 0, row = 0; row < pq_rows(pq); first = row)
	{
		TargetTable index = {.columns = table->columns, .ncolumns = table->ncolumns};

		for (; row < pq_rows(pq) && pq_integer(pq, row, 0) == pq_integer(pq, first, 0); row++)
			*APPEND(table, index.key, index.nkey) = (int) pq_integer(pq, row, 1);

		bool is_wanted = is_wanted_key(&index, wanted);

		for (int i = first; is_wanted && i < row; i++)
			if (pq_text(pq, i, 4))
				table_find(table, index.key[i - first])->key_obstacle =
					text_format(table, "is unique under the nondeterministic collation \"%s\"",
								pq_text(pq, i, 4));
		if (!pq_flag(pq, first, 3) && is_wanted)
			table->obstacle = "its key is DEFERRABLE, so rows cannot be merged by it";
		if (pq_flag(pq, first, 3) && !is_settled && (is_wanted || pq_flag(pq, first, 2)))
		{
			table->key = index.key;
			table->nkey = index.nkey;
			is_settled = is_wanted;
		}
	}
}

/* A nondeterministic collation could make two keys one, unless the source has the same. */
static void
check_collations(TargetTable *table, const Layout *layout, const TargetTable *wanted)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const LayoutColumn *theirs = &layout->columns[i];
		const TargetColumn *ours = table_find_namesake(wanted, table, i, false);

		if (ours && !theirs->is_deterministic &&
			!text_equal(theirs->collation, postgres_collation(table, ours)))
			table->columns[i].key_obstacle =
				text_format(table, "has the nondeterministic collation %s", theirs->collation);
	}
}

/* A type that is replicated as text, such as regclass, is the source's own after a cut-over. */
static void
accept_source_types(TargetTable *table, const TargetTable *wanted)
{
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *ours = table_find_namesake(wanted, table, i, false);

		if (ours && !ours->native && text_equal(ours->type, "text") &&
			type_parse(table->columns[i].type).semantic == SEMANTIC_OTHER)
			table->columns[i].type = "text";
	}
}

static bool
check_partitions(Postgres *postgres, TargetTable *table, const Layout *layout, Error *error)
{
	Pq *pq = postgres->pq;

	if (!pq_query(
			pq, error,
			"SELECT (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname "
			"FROM pg_class WHERE oid <> $1::regclass AND oid = ANY (ARRAY("
			"SELECT pg_partition_ancestors($1) UNION SELECT relid FROM pg_partition_tree($1)))",
			layout->name))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
	{
		const TargetTable *kin = table_new(table, pq_text(pq, i, 0), pq_text(pq, i, 1));

		if (target_owns(&postgres->target, kin))
			table->obstacle = text_format(
				table, "it shares its rows with \"%s\", as one is a partition of the other",
				table_label(table, kin));
	}
	return true;
}

static bool
find_rows(Pq *pq, const Layout *layout, bool *has_rows, Error *error)
{
	if (!pq_query(pq, error,
				  "SELECT has_table_privilege(t, 'SELECT'), row_security_active(t), "
				  "CASE WHEN row_security_active(t) THEN $2 OR pg_relation_size(t) > 0 END "
				  "FROM CAST($1 AS regclass) AS t",
				  layout->name, layout->is_partitioned ? "t" : "f"))
		return false;

	/* A table that we may not read is not one to adopt. */
	*has_rows = !pq_flag(pq, 0, 0) || pq_flag(pq, 0, 2);
	if (!pq_flag(pq, 0, 0) || pq_flag(pq, 0, 1))
		return true;

	/* Ending the savepoint lets go of the lock, of which thousands would otherwise pile up. */
	if (!pq_run(pq, "SAVEPOINT look", error) ||
		!sandbox_ask(pq, layout->guard,
					 text_format(layout, "SELECT EXISTS (SELECT FROM %s%s)::int", layout->only,
								 layout->name),
					 error))
		return false;
	*has_rows = pq_integer(pq, 0, 0) > 0;
	return pq_run(pq, "ROLLBACK TO look; RELEASE look", error);
}

static bool
inspect_table(Postgres *postgres, const TargetTable *wanted, TargetTable *table, bool *has_rows,
			  Error *error)
{
	const Layout *layout = layout_read(table, postgres, table, error);

	if (layout == NULL || !pq_query(postgres->pq, error, indexes_query, layout->name))
		return false;
	add_columns(table, layout);
	choose_key(postgres->pq, table, wanted);
	table->fires_triggers = layout->triggers.count > 0;
	check_collations(table, layout, wanted);
	if (postgres->target.schema == SCHEMA_FULL)
		accept_source_types(table, wanted);
	if (layout->obstacle)
		table->obstacle = layout->obstacle;

	/* Reading a foreign partition would reach for its server. */
	*has_rows = layout->obstacle && !layout->cure;
	return check_partitions(postgres, table, layout, error) &&
		   (*has_rows || find_rows(postgres->pq, layout, has_rows, error));
}

bool
postgres_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				 bool *has_rows, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	Pq *pq = postgres->pq;

	*found = NULL;
	*has_rows = false;
	if (!pq_query(
			pq, error,
			"SELECT CASE c.relkind WHEN 'v' THEN 'it is a view' "
			"WHEN 'm' THEN 'it is a materialized view' WHEN 'f' THEN 'it is a foreign table' END "
			"FROM pg_class c WHERE c.relnamespace = " POSTGRES_SCHEMA_1 " "
			"AND c.relname = $2 AND c.relkind IN ('r', 'p', 'v', 'm', 'f')",
			name->schema, name->name))
		return false;
	if (pq_rows(pq) == 0)
		return true;

	char *obstacle = text_copy(ctx, pq_text(pq, 0, 0));
	bool will_give_way;

	if (!made_has_name(postgres, name, &will_give_way, error))
		return false;
	if (will_give_way)
		return true;
	*found = table_new(ctx, name->schema, name->name);
	(*found)->obstacle = obstacle;
	(*found)->is_no_table = (*found)->obstacle != NULL;
	return (*found)->is_no_table || inspect_table(postgres, name, *found, has_rows, error);
}

static bool
visit_line(void *argument, char *line, size_t length, Error *error)
{
	const Scan *scan = argument;

	return copy_text_parse(line, length, scan->values, scan->count, error) &&
		   scan->visit(scan->argument, scan->values, error);
}

/* After a TRUNCATE or a rewrite, an older snapshot would read no rows. */
static bool
check_file(Pq *pq, const char *name, Error *error)
{
	if (!pq_query(pq, error,
				  "SELECT FROM pg_class WHERE oid = $1::regclass "
				  "AND relfilenode = coalesce(pg_relation_filenode(oid), 0)",
				  name))
		return false;
	return pq_rows(pq) > 0 || error_set(error, ERROR_TRANSIENT, "table %s is being changed", name);
}

static bool
visit_result(void *argument, const Pq *pq, Error *error)
{
	Scan *scan = argument;

	for (int i = 0; i < scan->count; i++)
		scan->values[i] = value_of_text(pq_text(pq, 0, i));
	scan->has_more = true;
	return scan->visit(scan->argument, scan->values, error);
}

/* Planning the query may run the table's code. Fetching its rows does not. */
static bool
scan_guarded(Pq *pq, const char *guard, const char *query, Scan *scan, Error *error)
{
	SCOPED char *declare = text_format(pq, "DECLARE driftline_rows NO SCROLL CURSOR FOR %s", query);
	bool ok = sandbox_run(pq, guard, declare, error);

	for (scan->has_more = true; ok && scan->has_more;)
	{
		scan->has_more = false;
		ok = pq_stream(pq, "FETCH 1000 FROM driftline_rows", visit_result, scan, error);
	}
	return ok;
}

static bool
scan_query(Postgres *postgres, const Layout *layout, const TargetTable *table, const char *query,
		   RowVisitor visit, void *argument, Error *error)
{
	Pq *pq = postgres->pq;
	SCOPED void *ctx = memory_context(postgres);
	Scan scan = {table->ncolumns, NEW_ARRAY(ctx, Value, table->ncolumns), visit, argument};

	/* Ending the savepoint lets go of the lock, for which the applier may be waiting. */
	return pq_run(pq, "SAVEPOINT scan", error) &&
		   (layout->guard ? scan_guarded(pq, layout->guard, query, &scan, error)
						  : pq_copy_out(pq, text_format(ctx, "COPY (%s) TO STDOUT", query),
										visit_line, &scan, error)) &&
		   check_file(pq, postgres_name(ctx, table), error) &&
		   pq_run(pq, "ROLLBACK TO scan; RELEASE scan", error);
}

static bool
scan_where(Target *target, const TargetTable *table, const char *clauses, RowVisitor visit,
		   void *argument, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &postgres_dialect);
	const Layout *layout = layout_read(sql, (Postgres *) target, table, error);

	sql->only = layout ? layout->only : "";
	return layout && scan_query((Postgres *) target, layout, table,
								text_format(sql, "%s%s", sql_select(sql, table), clauses), visit,
								argument, error);
}

bool
postgres_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
			  Error *error)
{
	return scan_where(target, table, "", visit, argument, error);
}

static bool
visit_key(void *argument, Value *key, Error *error)
{
	KeyPage *page = argument;

	return (page->count + 1 != page->scan->limit || key_page_end_at(page, key, error)) &&
		   key_page_visit(page, key, error);
}

/* An extension's operators are in its own schema. */
static const char *
greater(const void *ctx, const LayoutColumn *column)
{
	if (!column || text_equal(column->equals, "="))
		return "OPERATOR(pg_catalog.>)";
	return text_format(ctx, "%.*s>)", (int) (strlen(column->equals) - strlen("=)")),
					   column->equals);
}

/*
 * One query will do, since PostgreSQL's order agrees with its operators. A comparison of rows takes
 * one operator, so the order is that of the first columns that share theirs.
 */
bool
postgres_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
				   void *argument, Error *error)
{
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);
	const Layout *layout = layout_read(page, (Postgres *) target, table, error);
	Sql *sql = sql_new(page, &postgres_dialect);
	TextList start = key_page_values(page, scan->place ? scan->place : "");
	TextList names = {0};
	TextList values = {0};

	if (layout == NULL)
		return false;

	const char *relation = greater(sql, layout_column(layout, page->keys->columns[0].name));

	for (int i = 0; i < table->nkey; i++)
	{
		const char *name = page->keys->columns[i].name;
		const LayoutColumn *column = layout_column(layout, name);

		if (!text_equal(greater(sql, column), relation))
			break;
		text_list_add(sql, &names, sql_name(sql, name));
		text_list_add(
			sql, &values,
			sql_format(sql, "%V::%s", NULL, start.items[i], column ? column->type : "text"));
	}

	const char *order = text_list_join(sql, &names, ", ");

	sql_add(sql, " WHERE %s", sql_in_bounds(sql, table, scan->bounds, scan->nbounds));
	if (scan->place)
		sql_add(sql, " AND (%s) %s (%s)", order, relation, text_list_join(sql, &values, ", "));
	sql_add(sql, " ORDER BY %s FETCH FIRST %d ROWS WITH TIES", order, scan->limit);
	return scan_where(target, page->keys, sql_end(sql)->sql, visit_key, page, error) &&
		   key_page_turn(page);
}

static const char *
list_values(const void *ctx, const Lookup *lookup, int column)
{
	Buffer array = buffer_make(ctx);

	buffer_add_byte(&array, '{');
	for (size_t i = 0; i < lookup->nrows; i++)
	{
		Value value = lookup->rows[i][column];

		buffer_add_text(&array, i ? ",\"" : "\"");
		for (int32_t at = 0; at < value.length; at++)
		{
			if (value.data[at] == '"' || value.data[at] == '\\')
				buffer_add_byte(&array, '\\');
			buffer_add_byte(&array, value.data[at]);
		}
		buffer_add_byte(&array, '"');
	}
	buffer_add_byte(&array, '}');
	return buffer_text(&array);
}

/* A subquery for each key finds the last of its rows without passing the others. */
bool
postgres_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
				 Error *error)
{
	SCOPED Sql *sql = sql_new(target, &postgres_dialect);
	const TargetTable *table = lookup->table;
	const Layout *layout = layout_read(sql, (Postgres *) target, table, error);

	if (layout == NULL)
		return false;
	sql->only = layout->only;
	sql_add(sql, "SELECT found.* FROM (SELECT");
	for (int i = 0; i < lookup->nmatch; i++)
		sql_add(sql, "%s unnest(%V::text[]) AS driftline_key_%d", i ? "," : "", NULL,
				list_values(sql, lookup, lookup->match[i]), i);
	sql_add(sql, ") AS keys, LATERAL (%s WHERE %s", sql_select(sql, table),
			sql_in_bounds(sql, table, lookup->bounds, lookup->nbounds));
	for (int i = 0; i < lookup->nmatch; i++)
	{
		const char *name = table->columns[lookup->match[i]].name;
		const LayoutColumn *column = layout_column(layout, name);

		sql_add(sql, " AND %N %s driftline_key_%d::%s", name, column ? column->equals : "=", i,
				column ? column->type : "text");
	}
	if (lookup->needs_one)
		sql_add(sql, " ORDER BY %N DESC LIMIT 1",
				table_find(table, table->key[table->nkey - 1])->name);
	return scan_query((Postgres *) target, layout, table, sql_finish(sql, ") AS found")->sql, visit,
					  argument, error);
}
