/*
 * An index of the user's or the source's serves if its first column tells rows apart. Ours is on a
 * hash of the row, since an entry of the values themselves could be too large, and finds NULLs too.
 */
#include "drivers/postgres/search.h"

#include "base/clock.h"

/* Reading a table of this size takes no longer than a few look-ups. */
#define SMALL_BYTES "262144"

/* If more rows than this share an entry, one scan for a batch beats a look-up for each row. */
#define MOST_REPEATS "100"

#define OWN_INDEX                                                                                  \
	"pg_index i JOIN pg_class x ON x.oid = i.indexrelid AND starts_with(x.relname, '" SEARCH_INDEX \
	"')"

/* First the columns of our index, in order; then the first column of each other, the best first. */
static const char guides_query[] =
	"SELECT a.attname, true, a.attnum::float8 FROM " OWN_INDEX " JOIN pg_depend d "
	"ON d.classid = 'pg_class'::regclass AND d.objid = x.oid AND d.refobjid = i.indrelid "
	"JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = d.refobjsubid "
	"WHERE i.indrelid = $1::regclass UNION ALL "
	"SELECT a.attname, false, repeats FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid "
	"JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[0] "
	"JOIN pg_opclass o ON o.oid = i.indclass[0] JOIN pg_am m ON m.oid = o.opcmethod, "
	"LATERAL (SELECT CASE WHEN i.indisunique AND i.indnkeyatts = 1 THEN 1 ELSE ("
	"SELECT max(greatest(most_common_freqs[1] * t.reltuples, "
	"CASE WHEN n_distinct < 0 THEN -1 ELSE t.reltuples END / nullif(n_distinct, 0))) "
	"FROM pg_stats WHERE schemaname = $2 AND tablename = t.relname AND attname = a.attname) END) "
	"AS r (repeats) WHERE t.oid = $1::regclass AND i.indisvalid AND i.indpred IS NULL "
	"AND o.opcdefault AND m.amname IN ('btree', 'hash') AND i.indcollation[0] = a.attcollation "
	"AND repeats <= " MOST_REPEATS " ORDER BY 2 DESC, 3";

static const char is_large_query[] = "SELECT pg_relation_size($1::regclass) > " SMALL_BYTES;

/*
 * Waiting for someone who builds an index concurrently would end in a deadlock. If $2 is set, ours
 * is to be dropped first, and later readers must not queue behind that.
 */
static const char may_create_query[] =
	"SELECT FROM pg_class c WHERE oid = $1::regclass AND pg_has_role(relowner, 'USAGE') "
	"AND has_schema_privilege(relnamespace, 'CREATE') AND relkind = 'r' AND NOT EXISTS ("
	"SELECT FROM pg_locks WHERE relation = c.oid AND pid IS DISTINCT FROM pg_backend_pid() "
	"AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
	"AND ($2 OR mode NOT IN ('AccessShareLock', 'RowShareLock')))";

/* What has become of our index. */
typedef enum OwnIndex
{
	OWN_NONE,
	OWN_PRESENT, /* even if this write cannot use it */
	OWN_OUTDATED,
} OwnIndex;

/* Its place among the write's match columns, or -1. */
static int
find_match(const Writing *writing, const char *name)
{
	for (int i = 0; i < writing->write->nmatch; i++)
		if (text_equal(writing->columns[writing->write->match[i]]->name, name))
			return i;
	return -1;
}

static bool
has_null(const Write *write, int match)
{
	const Value *const *rows = write->old_rows ? write->old_rows : write->rows;

	for (size_t row = 0; row < write->nrows; row++)
		if (rows[row][write->match[match]].length < 0)
			return true;
	return false;
}

static bool
is_hashable(const LayoutColumn *column)
{
	static const char *const types[] = {"boolean",
										"smallint",
										"integer",
										"bigint",
										"real",
										"double precision",
										"numeric",
										"text",
										"character varying",
										"bpchar",
										"bytea",
										"uuid",
										"jsonb",
										"inet",
										"date",
										"interval",
										"time without time zone",
										"timestamp without time zone",
										"timestamp with time zone"};

	for (size_t i = 0; i < LENGTH_OF(types) && column->is_deterministic; i++)
		if (text_equal(column->type, types[i]))
			return true;
	return false;
}

/* A column can be kept or diverge, or get a collation that hashes differently, with no new type. */
static bool
may_hash(const Writing *writing, const char *name)
{
	const TargetTable *table = writing->write->table;
	const TargetColumn *column = table_find_name(table, name, false);

	return index_may_search(column) && is_hashable(writing->columns[column - table->columns]);
}

static bool
find_guide(Writing *writing, OwnIndex *own, Error *error)
{
	Pq *pq = writing->postgres->pq;
	Guide *guide = &writing->guide;
	bool is_whole = true;
	bool is_outdated = false;
	int row = 0;

	if (!pq_query(pq, error, guides_query, writing->layout->name, writing->write->table->schema))
		return false;
	for (; row < pq_rows(pq) && pq_flag(pq, row, 1); row++)
	{
		int match = find_match(writing, pq_text(pq, row, 0));

		*APPEND(writing->sql, guide->matches, guide->count) = match;
		is_whole &= match >= 0;
		is_outdated |= !may_hash(writing, pq_text(pq, row, 0));
	}
	*own = row == 0 ? OWN_NONE : is_outdated ? OWN_OUTDATED : OWN_PRESENT;
	guide->is_hash = *own == OWN_PRESENT && is_whole;
	guide->count = guide->is_hash ? guide->count : 0;
	for (; row < pq_rows(pq) && guide->count == 0; row++)
	{
		int match = find_match(writing, pq_text(pq, row, 0));

		if (match >= 0 && !has_null(writing->write, match))
			*APPEND(writing->sql, guide->matches, guide->count) = match;
	}
	return true;
}

/* Judges by a sample whether rows that differ would mostly have different hashes. */
static bool
tells_rows_apart(const Writing *writing, const char *hash, bool *does, Error *error)
{
	Pq *pq = writing->postgres->pq;

	if (!pq_run(
			pq,
			text_format(writing->sql,
						"SELECT max(n) <= " MOST_REPEATS " FROM (SELECT count(*) FROM "
						"(SELECT %s FROM ONLY %s LIMIT 20000) AS s (hash) GROUP BY hash) AS g (n)",
						hash, writing->layout->name),
			error))
		return false;
	*does = pq_flag(pq, 0, 0);
	return true;
}

static bool
create_own(const Writing *writing, Error *error)
{
	const Layout *layout = writing->layout;
	const Write *write = writing->write;
	TextList names = {0};

	/* In the order in which the catalog will list them. */
	for (const LayoutColumn *column = layout->columns; column < layout->columns + layout->ncolumns;
		 column++)
		if (find_match(writing, column->name) >= 0 && may_hash(writing, column->name))
			text_list_add(writing->sql, &names, sql_name(writing->sql, column->name));
	if (names.count == 0)
		return true;

	const char *hash = text_format(writing->sql, "hash_record(ROW(%s))",
								   text_list_join(writing->sql, &names, ", "));
	bool is_useful = names.count == write->nmatch;

	return (is_useful || tells_rows_apart(writing, hash, &is_useful, error)) &&
		   (!is_useful ||
			pq_run(writing->postgres->pq,
				   text_format(writing->sql, "CREATE INDEX " SEARCH_INDEX "%" PRId64 " ON %s (%s)",
							   clock_now(), layout->name, hash),
				   error));
}

static bool
drop_own(const void *ctx, Pq *pq, const char *table, Error *error)
{
	return pq_query(pq, error,
					"SELECT 'DROP INDEX ' || x.oid::regclass FROM " OWN_INDEX
					" WHERE i.indrelid = to_regclass($1)",
					table) &&
		   (pq_rows(pq) == 0 || pq_run(pq, text_copy(ctx, pq_text(pq, 0, 0)), error));
}

bool
search_choose_guide(Writing *writing, Error *error)
{
	Postgres *postgres = writing->postgres;
	Pq *pq = postgres->pq;
	const Layout *layout = writing->layout;
	OwnIndex own;

	if (layout->guard || layout->triggers.count > 0)
		return true;
	if (!pq_settle(pq, error) || !pq_query(pq, error, is_large_query, layout->name))
		return false;
	if (!pq_flag(pq, 0, 0) && !layout->is_partitioned)
		return true;
	if (!find_guide(writing, &own, error))
		return false;

	/* A mirror of the whole schema has the source's indexes, and no others. */
	if (own == OWN_PRESENT || writing->guide.count > 0 || postgres->target.schema == SCHEMA_FULL ||
		PQserverVersion(pq->conn) < 140000)
		return true;
	if (!pq_query(pq, error, may_create_query, layout->name, own == OWN_OUTDATED ? "t" : "f"))
		return false;
	return pq_rows(pq) == 0 ||
		   ((own == OWN_NONE || drop_own(writing->sql, pq, layout->name, error)) &&
			create_own(writing, error) && find_guide(writing, &own, error));
}

bool
search_make_way(Postgres *postgres, const Step *step, Error *error)
{
	if (step->kind != STEP_ALTER || step->before->nkey > 0)
		return true;

	SCOPED void *ctx = memory_context(postgres);
	bool is_in_the_way = step->after->nkey > 0;

	for (int i = 0; i < step->before->ncolumns; i++)
	{
		const TargetColumn *was = &step->before->columns[i];
		const TargetColumn *now = table_find(step->after, was->id);

		is_in_the_way |= now && postgres_changes_type(was, now);
	}
	return !is_in_the_way || drop_own(ctx, postgres->pq, postgres_name(ctx, step->before), error);
}
