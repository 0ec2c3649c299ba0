#include "drivers/postgres/made.h"

#include "base/embed.h"
#include "base/log.h"
#include "drivers/postgres/layout.h"
#include "model/made.h"

EMBED_TEXT(dependents_query, "drivers/postgres/made.sql");
extern const char dependents_query[];

#define NOT_NULL_VIOLATION "23502"
#define CHECK_VIOLATION "23514"

/* A table and its partitions, as a list of OIDs. The planner takes an array to be short. */
#define TREE                                            \
	"(SELECT unnest(ARRAY(SELECT to_regclass(%V)::oid " \
	"UNION SELECT relid FROM pg_partition_tree(to_regclass(%V)))))"

/* A table that is logged and stands alone is the strategies' to deal with. */
static const char holder_query[] =
	"SELECT format('ALTER %s %I.%I RENAME TO %I', kind, $2::text, $3::text, '" MADE_STALE
	"' || object) "
	"FROM pg_namespace n, LATERAL ("
	"SELECT 'TABLE', tableoid, oid FROM pg_class WHERE (relnamespace, relname) = (n.oid, $3) "
	"AND relkind <> 'c' AND (relkind NOT IN ('r', 'p') OR relispartition OR relpersistence = 'u') "
	"UNION ALL SELECT 'TYPE', t.tableoid, t.oid FROM pg_type t LEFT JOIN pg_class c ON c.oid = typrelid "
	"WHERE (typnamespace, typname) = (n.oid, $3) AND coalesce(relkind, 'c') = 'c'"
	") AS holder (kind, catalog, object) WHERE n.nspname = $2 AND " MADE_HAS("catalog", "object");

/* A spare partition takes the rows until the real one has been made, which then takes them over. */
static const char spare_partition[] =
	"DO $$ DECLARE parent regclass := current_setting('driftline.parent'); bound text; BEGIN "
	"FOR bound IN SELECT CASE WHEN remainder IS NULL THEN 'DEFAULT' "
	"ELSE format('FOR VALUES WITH (MODULUS %s, REMAINDER %s)', modulus, remainder) END "
	"FROM pg_partitioned_table p CROSS JOIN LATERAL ("
	"SELECT coalesce(max(substring(pg_get_expr(relpartbound, oid) FROM 'modulus (\\d+)')::int), 1) "
	"FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = parent) AS m (modulus) "
	"LEFT JOIN generate_series(0, modulus - 1) AS remainder ON p.partstrat = 'h' "
	"WHERE partrelid = parent LOOP BEGIN "
	"EXECUTE format('CREATE TABLE %s.%I PARTITION OF %s %s', "
	"(SELECT relnamespace::regnamespace FROM pg_class WHERE oid = parent), "
	"'" MADE_STALE "' || (random() * 1e15)::int8, parent, bound); "
	"EXCEPTION WHEN invalid_object_definition THEN END; END LOOP; END $$";

static bool
is_mirror(const Postgres *postgres)
{
	return postgres->target.schema == SCHEMA_FULL && postgres->has_state;
}

bool
made_add(Postgres *postgres, const char *catalog, const char *oid, Error *error)
{
	SCOPED char *statement = text_format(
		postgres,
		"INSERT INTO driftline.state SELECT $1, '" MADE_PREFIX
		"' || " MADE_NAME("'%s'::regclass", "(%s)::oid") " || '#', '{}' ON CONFLICT DO NOTHING",
		catalog, oid);

	return !is_mirror(postgres) ||
		   pq_query(postgres->pq, error, statement, postgres->target.pipeline);
}

bool
made_has_name(Postgres *postgres, const TargetTable *name, bool *has, Error *error)
{
	*has = false;
	if (!is_mirror(postgres))
		return true;
	if (!pq_query(postgres->pq, error, holder_query, postgres->target.pipeline, name->schema,
				  name->name))
		return false;
	*has = pq_rows(postgres->pq) > 0;
	return true;
}

/* It may hold rows, or have objects of the user's on it, so it is only renamed for now. */
bool
made_free_name(Postgres *postgres, const TargetTable *name, Error *error)
{
	bool has;

	return made_has_name(postgres, name, &has, error) &&
		   (!has || pq_run(postgres->pq, pq_text(postgres->pq, 0, 0), error));
}

/* Runs the statements that the last query has given. */
static bool
run_listed(Postgres *postgres, const void *ctx, const char *role, bool *any, Error *error)
{
	TextList statements = {0};

	for (int i = 0; i < pq_rows(postgres->pq); i++)
		text_list_add(ctx, &statements, pq_text(postgres->pq, i, 0));
	layout_forget(postgres);
	for (int i = 0; i < statements.count; i++)
	{
		if (!sandbox_run(postgres->pq, role, statements.items[i], error))
			return false;
		log_info("made way for the source's changes: %s", statements.items[i]);
	}
	*any |= statements.count > 0;
	return true;
}

static const char *
key_names(const Sql *sql, const TargetTable *table)
{
	Buffer names = buffer_make(sql);

	for (int i = 0; table && i < table->nkey; i++)
	{
		buffer_add_text(&names, i ? ",\"" : "\"");
		for (const char *at = table_find(table, table->key[i])->name; *at; at++)
			buffer_format(&names, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
		buffer_add_byte(&names, '"');
	}
	return text_format(sql, "{%s}", buffer_text(&names));
}

/* The seeds are a query for catalogs, OIDs and attnums. */
static bool
drop_dependents(Postgres *postgres, const Sql *sql, const char *seeds, const TargetTable *keyed,
				bool *any, Error *error)
{
	const char *query =
		text_replace(sql, dependents_query, "@is_made@",
					 is_mirror(postgres) ? "a.attnum IS NOT NULL OR " MADE_HAS("catalog", "object")
										 : "$1::text IS NULL");

	query = text_replace(sql, query, "@mark@", "'" INDEX_MARK "[0-9a-f]+\"?$'");
	return pq_query(postgres->pq, error, text_replace(sql, query, "@seeds@", seeds),
					postgres->target.pipeline, key_names(sql, keyed)) &&
		   run_listed(postgres, sql, NULL, any, error);
}

bool
made_clear_step(Postgres *postgres, const Step *step, bool *any, Error *error)
{
	SCOPED Sql *sql = sql_new(postgres, &postgres_dialect);
	const char *name = postgres_name(sql, step->before);
	const char *tree = sql_format(sql, TREE, NULL, name, NULL, name);

	*any = false;
	if (step->kind == STEP_DROP)
		return drop_dependents(
			postgres, sql, text_format(sql, "SELECT 'pg_class', oid, 0 FROM %s AS t (oid)", tree),
			step->before, any, error);

	/* A typed table's columns cannot be altered. The mirror gives it its type again. */
	if (is_mirror(postgres) &&
		!(pq_query(postgres->pq, error,
				   "SELECT format('ALTER TABLE %s NOT OF', oid::regclass) FROM pg_class "
				   "WHERE oid = to_regclass($1) AND reloftype <> 0",
				   name) &&
		  run_listed(postgres, sql, NULL, any, error)))
		return false;
	sql_add(sql,
			"SELECT 'pg_class', attrelid, attnum FROM pg_attribute WHERE attrelid IN %s "
			"AND attname IN (NULL",
			tree);
	for (int i = 0; i < step->before->ncolumns; i++)
	{
		const TargetColumn *was = &step->before->columns[i];
		const TargetColumn *now = table_find(step->after, was->id);

		if (!now || step_converts(was, now) || !step_same_collation(was, now) ||
			was->not_null != now->not_null || was->origin != now->origin)
			sql_add(sql, ", %V", NULL, was->name);
	}
	sql_add(sql, ")");
	if (!table_same_key(step->before, step->after))
		sql_add(sql,
				" UNION ALL SELECT 'pg_constraint', oid, 0 FROM pg_constraint "
				"WHERE contype = 'p' AND conrelid IN %s",
				tree);
	return drop_dependents(postgres, sql, sql_end(sql)->sql, step->before, any, error);
}

/* The server names the partition that has refused the row. */
static bool
find_table(Postgres *postgres, const Sql *sql, const char *name, const TargetTable **table,
		   Error *error)
{
	Pq *pq = postgres->pq;

	*table = NULL;
	if (!pq_query(
			pq, error,
			"SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
			"WHERE c.oid = coalesce(pg_partition_root(to_regclass($1)), to_regclass($1))",
			name))
		return false;
	if (pq_rows(pq) > 0)
		*table = target_find_table(&postgres->target,
								   table_new(sql, pq_text(pq, 0, 0), pq_text(pq, 0, 1)));
	return true;
}

/* The rejected transaction may have renamed the table, which then cannot be found. */
static bool
drop_named(Postgres *postgres, Sql *sql, const Blame *blame, const char *name,
		   const TargetTable *table, bool *any, Error *error)
{
	sql_add(
		sql,
		"WITH RECURSIVE kin (oid) AS (SELECT to_regclass(%V)::oid UNION "
		"SELECT inhparent FROM kin JOIN pg_inherits ON inhrelid = kin.oid), "
		"named AS (SELECT coalesce(pg_partition_root(i), i)::oid FROM to_regclass(%V) AS i) "
		"SELECT 'pg_class', oid, 0 FROM pg_class WHERE oid IN (TABLE named) AND relkind IN ('i', 'I') "
		"UNION ALL SELECT 'pg_constraint', oid, 0 FROM pg_constraint "
		"WHERE contype <> 'f' AND conindid IN (TABLE named) OR contype = 'c' AND conname = %V "
		"AND (conrelid IN (TABLE kin) OR %s AND connamespace = to_regnamespace(%V))",
		NULL, name, NULL, sql_format(sql, "%N.%N", blame->schema, blame->constraint), NULL,
		blame->constraint, table ? "false" : "true", NULL, sql_name(sql, blame->schema));
	return drop_dependents(postgres, sql, sql_end(sql)->sql, table, any, error);
}

static bool
drop_not_null(Postgres *postgres, const Sql *sql, const Blame *blame, const char *name,
			  const TargetTable *table, bool *any, Error *error)
{
	const TargetColumn *column = table ? table_find_name(table, blame->column, false) : NULL;

	if (blame->type[0])
		return pq_query(
				   postgres->pq, error,
				   "SELECT format('ALTER DOMAIN %s DROP NOT NULL', oid::regtype) FROM pg_type t "
				   "WHERE oid = to_regtype($2) AND typnotnull AND " MADE_HAS("t.tableoid", "t.oid"),
				   postgres->target.pipeline,
				   sql_format(sql, "%N.%N", blame->schema, blame->type)) &&
			   run_listed(postgres, sql, NULL, any, error);
	return !column || table_in_key(table, column->id) ||
		   (pq_query(
				postgres->pq, error,
				"WITH RECURSIVE kin (oid, depth) AS (SELECT to_regclass($1)::oid, 0 UNION "
				"SELECT inhparent, depth + 1 FROM kin JOIN pg_inherits ON inhrelid = kin.oid) "
				"SELECT format('ALTER TABLE %s ALTER %I DROP IDENTITY IF EXISTS, ALTER %2$I DROP NOT NULL', "
				"attrelid::regclass, attname) FROM kin JOIN pg_attribute ON attrelid = kin.oid "
				"WHERE attname = $2 AND attnotnull ORDER BY depth DESC",
				name, column->name) &&
			run_listed(postgres, sql, NULL, any, error));
}

static bool
add_spare_partition(Postgres *postgres, const Sql *sql, const char *name, const TargetTable *table,
					bool *any, Error *error)
{
	static const char count[] = "SELECT count(*), set_config('driftline.parent', $1, true) "
								"FROM pg_inherits WHERE inhparent = to_regclass($1)";
	Pq *pq = postgres->pq;
	const Layout *layout = layout_read(sql, postgres, table, error);

	if (!layout || !pq_query(pq, error, count, name))
		return false;

	int64_t before = pq_integer(pq, 0, 0);

	if (!sandbox_run(pq, layout->guard, spare_partition, error) ||
		!pq_query(pq, error, count, name))
		return false;
	*any = pq_integer(pq, 0, 0) > before;
	return true;
}

/* An expression that fails does not say whose it is. */
static bool
drop_expressions(Postgres *postgres, Sql *sql, const TargetTable *table, const char *column,
				 bool *any, Error *error)
{
	const char *name = postgres_name(sql, table);
	const char *tree = sql_format(sql, TREE, NULL, name, NULL, name);

	sql_add(sql,
			"SELECT 'pg_attrdef', d.oid, 0 FROM pg_attrdef d JOIN pg_attribute "
			"ON (attrelid, attnum) = (adrelid, adnum) WHERE adrelid IN %s",
			tree);
	if (column[0])
		sql_add(sql, " AND attname = %V", NULL, column);
	else
		sql_add(sql,
				" UNION ALL SELECT 'pg_class', indexrelid, 0 FROM pg_index "
				"WHERE indrelid IN %s AND (indexprs, indpred) IS DISTINCT FROM (NULL, NULL) "
				"UNION ALL SELECT 'pg_constraint', oid, 0 FROM pg_constraint "
				"WHERE conrelid IN %s AND contype IN ('c', 'x')",
				tree, tree);
	return drop_dependents(postgres, sql, sql_end(sql)->sql, table, any, error);
}

static bool
clear_row(Postgres *postgres, const Error *cause, const TargetTable *known, bool *any, Error *error)
{
	SCOPED Sql *sql = sql_new(postgres, &postgres_dialect);
	const Blame *blame = &cause->blame;
	const char *name =
		blame->table[0] ? sql_format(sql, "%N.%N", blame->schema, blame->table) : "\"\"\"\"";
	const TargetTable *table;

	if (!find_table(postgres, sql, name, &table, error))
		return false;
	if (blame->constraint[0])
		return drop_named(postgres, sql, blame, name, table, any, error);
	if (!text_starts_with(cause->code, SQLSTATE_INTEGRITY))
		return !known || drop_expressions(postgres, sql, known, blame->column, any, error);
	if (!is_mirror(postgres))
		return true;
	if (text_equal(cause->code, NOT_NULL_VIOLATION))
		return drop_not_null(postgres, sql, blame, name, table, any, error);
	return !text_equal(cause->code, CHECK_VIOLATION) || !table ||
		   add_spare_partition(postgres, sql, name, table, any, error);
}

bool
made_clear_row(Postgres *postgres, const Error *cause, const TargetTable *table, bool *any,
			   Error *error)
{
	Pq *pq = postgres->pq;

	while (!pq_run(pq, "BEGIN; " PQ_BRIEF_LOCKS, error) ||
		   !clear_row(postgres, cause, table, any, error) || !pq_run(pq, "COMMIT", error))
	{
		bool is_busy = text_equal(error->code, SQLSTATE_LOCK_TIMEOUT);

		*any = false;
		if ((error->kind != ERROR_REJECTED && !is_busy) || !pq_run(pq, "ROLLBACK", error))
			return false;
		if (!is_busy)
			break;
		if (!postgres_await_readers(postgres, error))
			return false;
	}
	return true;
}
