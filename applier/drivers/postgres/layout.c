#include "drivers/postgres/layout.h"

#define TYPES_UNDER "under, LATERAL (SELECT * FROM pg_type WHERE oid = under.oid OFFSET 0) AS t"

/*
 * Types are read from the table, not the mapping: they may have been renamed, or altered by hand.
 * Any role can define an operator, but only a superuser can put one in an operator family.
 * A wide table has few types, so each is looked into only once.
 *
 * Each catalog is reached by its index, one row at a time. Given a join or a bare contypid, which
 * is 0 in most rows, the planner may read all of it, and that for every table.
 */
static const char columns_query[] =
	"WITH columns AS MATERIALIZED (SELECT * FROM pg_attribute "
	"WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped), "
	"types AS MATERIALIZED (SELECT a.*, format_type(b.oid, -1) AS name, "
	"format_type(b.oid, b.typmod) AS exact_name, "
	"coalesce((SELECT format('OPERATOR(%s.=)', o.oprnamespace::regnamespace) FROM pg_operator o "
	"WHERE o.oprname = '=' AND o.oprleft = b.oid AND o.oprright = b.oid "
	"AND o.oid IN (SELECT amopopr FROM pg_amop) ORDER BY o.oid LIMIT 1), '=') AS equals, b.oid, "
	"(SELECT CASE typtype WHEN 'e' THEN 25 ELSE oid END FROM pg_type WHERE oid = b.oid) AS form, "
	"b.is_strict FROM (SELECT DISTINCT atttypid, atttypmod FROM columns) AS a, "
	"LATERAL (WITH RECURSIVE under (oid, typmod, is_element, depth) AS ("
	"SELECT a.atttypid, a.atttypmod, false, 0 UNION ALL "
	"SELECT CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, t.typtypmod, "
	"is_element OR t.typtype <> 'd', depth + 1 FROM " TYPES_UNDER " "
	"WHERE t.typtype = 'd' OR (NOT is_element AND "
	"(SELECT e.typtype FROM pg_type e WHERE e.oid = t.typelem) = 'd')) "
	"SELECT CASE WHEN is_element THEN coalesce(nullif(typarray, 0), a.atttypid) ELSE t.oid END, typmod, "
	"bool_or(typnotnull OR typdefaultbin IS NOT NULL OR (typtype = 'd' AND "
	"EXISTS (SELECT FROM pg_constraint WHERE conrelid = 0 AND contypid = t.oid))) OVER () "
	"FROM " TYPES_UNDER " ORDER BY depth DESC LIMIT 1) AS b (oid, typmod, is_strict)) "
	"SELECT a.attnum, a.attname, b.name, b.exact_name, b.equals, b.oid, b.form, "
	"l.nspname, l.collname, l.collisdeterministic IS NOT FALSE, a.attnotnull, a.atthasdef, "
	"a.attgenerated <> '', a.attidentity <> '', a.attidentity = 'a', b.is_strict "
	"FROM columns a JOIN types b USING (atttypid, atttypmod) "
	"LEFT JOIN LATERAL (SELECT (SELECT nspname FROM pg_namespace WHERE oid = collnamespace), * "
	"FROM pg_collation WHERE oid = a.attcollation AND collprovider <> 'd' OFFSET 0) AS l ON true "
	"ORDER BY 1";

/* What can come between a write and the stored rows, in these tables and their partitions. */
#define HAZARDS(tables)                                                                            \
	"(SELECT h.*, r FROM unnest(" tables " || ARRAY(SELECT relid FROM unnest(" tables ") AS p, "   \
	"pg_partition_tree(p) WHERE level > 0)) AS r, "                                                \
	"CAST(CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END "  \
	"AS \"char\") AS mode, LATERAL ("                                                              \
	"SELECT CASE tgenabled WHEN 'O' THEN 'unsilenced' ELSE 'trigger' END, tgname, tgtype "         \
	"FROM pg_trigger WHERE tgrelid = r AND tgenabled IN ('A', mode) UNION ALL "                    \
	"SELECT 'rule', rulename, 0 FROM pg_rewrite WHERE ev_class = r AND ev_enabled IN ('A', mode) " \
	"UNION ALL SELECT CASE relkind WHEN 'r' THEN 'unlogged' ELSE 'alien' END, relname, 0 "         \
	"FROM pg_class WHERE oid = r AND relkind <> 'p' AND (relkind <> 'r' OR relpersistence = 'u') " \
	"OFFSET 0) AS h (kind, name, events)) AS hazards"

/* If this holds for a table's row in pg_class, it has no hazards. That is far quicker to see. */
#define IS_PLAIN \
	"(relkind = 'r' AND relpersistence = 'p' AND NOT relhastriggers AND NOT relhasrules)"

/* The owners of tables that have code, as far as they lack our privileges. */
#define GUARDS                                                                                                                    \
	"SELECT DISTINCT pg_get_userbyid(t.relowner) FROM pg_class t WHERE CASE WHEN t.relkind IN ('r', 'p') AND " SANDBOX_DISTRUSTS( \
		"t.relowner") " THEN " SANDBOX_HAS_CODE("t.oid") " END"

static bool
read_columns(Layout *layout, Pq *pq, Error *error)
{
	const Sql *sql = sql_new(layout, &postgres_dialect);

	if (!pq_query(pq, error, columns_query, layout->name))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		*APPEND(layout, layout->columns, layout->ncolumns) = (LayoutColumn){
			.attnum = (int) pq_integer(pq, i, 0),
			.name = text_copy(layout, pq_text(pq, i, 1)),
			.type = text_copy(layout, pq_text(pq, i, 2)),
			.exact_type = text_copy(layout, pq_text(pq, i, 3)),
			.equals = text_copy(layout, pq_text(pq, i, 4)),
			.oid = (uint32_t) pq_integer(pq, i, 5),
			.form = (uint32_t) pq_integer(pq, i, 6),
			.collation = pq_text(pq, i, 7)
							 ? sql_format(sql, "%N.%N", pq_text(pq, i, 7), pq_text(pq, i, 8))
							 : NULL,
			.is_deterministic = pq_flag(pq, i, 9),
			.not_null = pq_flag(pq, i, 10),
			.has_default = pq_flag(pq, i, 11),
			.is_generated = pq_flag(pq, i, 12),
			.is_identity = pq_flag(pq, i, 13),
			.refuses_update = pq_flag(pq, i, 14),
			.has_strict_domain = pq_flag(pq, i, 15),
		};
	return true;
}

static void
add_hazard(Layout *layout, const Pq *pq, int row)
{
	const char *kind = pq_text(pq, row, 0);
	const char *name = pq_text(pq, row, 1);
	const char *relation = pq_text(pq, row, 3);
	const char *subject =
		layout->is_partitioned ? text_format(layout, "its partition \"%s\"", name) : "it";

	if (text_equal(kind, "trigger"))
	{
		if (!text_list_has(&layout->triggers, name))
			text_list_add(layout, &layout->triggers, name);
		layout->trigger_events |= (int) pq_integer(pq, row, 2);
	}
	else if (text_equal(kind, "unsilenced"))
		layout->unsilenced = text_copy(layout, name);
	else if (text_equal(kind, "rule"))
	{
		layout->obstacle = text_format(layout, "its rule \"%s\" would rewrite statements", name);
		layout->cure = sql_format(sql_new(layout, &postgres_dialect),
								  "ALTER TABLE %s DISABLE RULE %N;", relation, name);
	}
	else if (text_equal(kind, "unlogged"))
	{
		layout->obstacle =
			text_format(layout, "%s is UNLOGGED, so a crash would empty it", subject);
		layout->cure = text_format(layout, "ALTER TABLE %s SET LOGGED;", relation);
	}
	else
	{
		layout->obstacle = text_format(layout, "%s is a foreign table or a view", subject);
		layout->cure = NULL;
	}
}

static bool
read_hazards(Layout *layout, Pq *pq, Error *error)
{
	if (!pq_query(
			pq, error,
			"SELECT relkind = 'p', row_security_active(oid), quote_ident(current_user), " IS_PLAIN
			" FROM pg_class WHERE oid = $1::regclass",
			layout->name))
		return false;
	layout->is_partitioned = pq_flag(pq, 0, 0);
	layout->is_plain = pq_flag(pq, 0, 3);
	layout->only = layout->is_partitioned ? "" : "ONLY ";
	if (pq_flag(pq, 0, 1))
	{
		layout->obstacle = "it has row security, which applies to driftline's role";
		layout->cure = text_format(layout, "ALTER ROLE %s BYPASSRLS;", pq_text(pq, 0, 2));
	}
	if (!pq_query(pq, error, "SELECT * FROM " HAZARDS("ARRAY[$1::regclass]"), layout->name))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		add_hazard(layout, pq, i);
	return true;
}

static bool
read_guard(Layout *layout, Pq *pq, Error *error)
{
	if (!pq_query(
			pq, error,
			GUARDS
			" AND t.oid = ANY ($1::regclass || ARRAY(SELECT relid FROM pg_partition_tree($1)))",
			layout->name))
		return false;
	layout->guard = text_copy(layout, pq_text(pq, 0, 0));
	if (pq_rows(pq) > 1)
	{
		layout->obstacle = "its partitions run the code of different owners";
		layout->cure = NULL;
	}
	return true;
}

bool
layout_prepare_guards(Postgres *postgres, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	TextList roles = {0};

	if (!pq_run(postgres->pq, GUARDS " AND t.oid >= 16384 AND NOT pg_is_in_recovery()", error))
		return false;
	for (int i = 0; i < pq_rows(postgres->pq); i++)
		text_list_add(ctx, &roles, pq_text(postgres->pq, i, 0));
	for (int i = 0; i < roles.count; i++)
		if (!sandbox_prepare(postgres->pq, roles.items[i], error))
			return false;
	return true;
}

Layout *
layout_read(const void *ctx, Postgres *postgres, const TargetTable *table, Error *error)
{
	Layout *layout = NEW(ctx, Layout);

	layout->name = postgres_name(layout, table);
	if (!read_columns(layout, postgres->pq, error) || !read_hazards(layout, postgres->pq, error) ||
		(postgres->target.schema == SCHEMA_FULL && !read_guard(layout, postgres->pq, error)))
		TALLOC_FREE(layout);
	return layout;
}

const Layout *
layout_get(Postgres *postgres, const TargetTable *table, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	const char *name = postgres_name(ctx, table);
	Layout *layout;

	HASH_FIND_STR(postgres->layouts, name, layout);
	if (layout == NULL && (layout = layout_read(postgres, postgres, table, error)))
		HASH_ADD_KEYPTR(hh, postgres->layouts, layout->name, strlen(layout->name), layout);
	return layout;
}

void
layout_forget(Postgres *postgres)
{
	Layout *layout = postgres->layouts;

	HASH_CLEAR(hh, postgres->layouts);
	for (Layout *next; layout; layout = next)
	{
		next = layout->hh.next;
		talloc_free(layout);
	}
}

const LayoutColumn *
layout_column_from(const Layout *layout, const char *name, int place)
{
	for (int i = 0; i < layout->ncolumns; i++)
	{
		const LayoutColumn *column = &layout->columns[(place + i) % layout->ncolumns];

		if (strcmp(column->name, name) == 0)
			return column;
	}
	return NULL;
}

const LayoutColumn *
layout_column(const Layout *layout, const char *name)
{
	return layout_column_from(layout, name, 0);
}

bool
layout_check(const Postgres *postgres, const Layout *layout, Error *error)
{
	if (layout->obstacle)
	{
		error_format(error, ERROR_REJECTED, "table %s cannot be kept exact: %s", layout->name,
					 layout->obstacle);
		return layout->cure ? error_hint(error, "At the target, run: %s", layout->cure)
							: error_hint(error, "At the target, put a table in its place.");
	}
	if (layout->unsilenced == NULL)
		return true;
	error_format(error, ERROR_REJECTED,
				 "trigger \"%s\" would fire, and role %s may not silence it on table %s",
				 layout->unsilenced, postgres->role, layout->name);

	/* Before PostgreSQL 15, the right to change a setting cannot be granted. */
	if (PQserverVersion(postgres->pq->conn) < 150000)
		return error_hint(error, "At the target, disable such triggers, or connect as a superuser, "
								 "who may set session_replication_role.");
	return error_hint(error,
					  "At the target, disable such triggers, or as a superuser run: "
					  "GRANT SET ON PARAMETER session_replication_role TO %s;",
					  postgres->role);
}

void
layout_watch(Postgres *postgres, const Layout *layout)
{
	/* Every write to a table with triggers is audited anyway. */
	if (layout->triggers.count == 0 && !json_object_get(postgres->watched, layout->name))
		json_object_set_new(postgres->watched, layout->name, json_boolean(layout->is_plain));
}

/* SQL has no other way to raise an error, which keeps the COMMIT behind it from running. */
#define RAISE_FOR(table) "SELECT ('driftline will write to ' || " table " || ' again')::int "

static const char quick_watch[] =
	RAISE_FOR("relname") "FROM pg_class WHERE oid = $1::text::regclass AND NOT " IS_PLAIN;

/* The tables are the keys of a JSON object. The server keeps one plan, whatever their number. */
static const char full_watch[] =
	RAISE_FOR("r") "FROM " HAZARDS("ARRAY(SELECT json_object_keys($1::text::json)::regclass)");

static bool
send_watch(Postgres *postgres, Error *error)
{
	SCOPED void *ctx = memory_context(postgres);
	json_t *others = document_object(ctx);
	const char *name;
	json_t *is_plain;
	Buffer value;

	json_object_foreach(postgres->watched, name, is_plain)
	{
		value = postgres_text_value(name);

		/* The quick look also fails for a harmless trigger, which only haste can afford. */
		if (!postgres->target.is_hasty || !json_is_true(is_plain))
			json_object_set_nocheck(others, name, is_plain);
		else if (!pq_send_prepared(postgres->pq, quick_watch, 1, &value, -1, error))
			return false;
	}
	if (json_object_size(others) == 0)
		return true;
	value = postgres_text_value(document_print(ctx, others));
	return pq_send_prepared(postgres->pq, full_watch, 1, &value, -1, error);
}

bool
layout_confirm(Postgres *postgres, const char *statement, Error *error)
{
	Pq *pq = postgres->pq;
	bool watches = json_object_size(postgres->watched) > 0;

	if (!watches && statement == NULL)
		return true;
	if (!postgres->target.is_hasty && !pq_settle(pq, error))
		return false;

	bool ok = send_watch(postgres, error) &&
			  (!statement || pq_send(pq, statement, 0, NULL, -1, error)) && pq_settle(pq, error);

	json_object_clear(postgres->watched);
	if (!ok && watches && text_equal(error->code, "22P02"))
		error_format(error, ERROR_REJECTED, "a table at the target has a new trigger or rule");
	return ok;
}
