/*
 * The PostgreSQL driver: secondary indexes, and statistics. An index is built under its marked
 * name, and then takes the source's name and keeps the mark in its comment.
 */
#include "drivers/postgres/postgres.h"

#define COMMENT "Follows the source. driftline" INDEX_MARK

typedef struct Present
{
	const char *name;
	const char *path; /* quoted, with its schema */
	const char *signature;
	const char *definition;
	const char *constraint; /* the statement that drops the one that it serves, or NULL */
	bool is_valid;
	bool is_unique;
	bool is_primary;
} Present;

typedef struct Keeping
{
	Pq *pq;
	IndexSet *set;
	Sql *sql;
	Present *present;
	int npresent;
	const char *how; /* a partitioned table has no concurrent build */
} Keeping;

static const char present_query[] =
	"SELECT c.relname, c.oid::regclass, obj_description(c.oid, 'pg_class'), "
	"substr(d, strpos(d, t || ' USING ') + length(t::text) + 1), "
	"(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', t, conname) FROM pg_constraint "
	"WHERE conindid = c.oid AND conrelid = t AND contype <> 'f'), indisvalid, indisunique, indisprimary "
	"FROM pg_index JOIN pg_class c ON c.oid = indexrelid, CAST($1 AS regclass) AS t, "
	"pg_get_indexdef(c.oid) AS d WHERE indrelid = t";

static bool
list_present(Keeping *keeping, Error *error)
{
	Pq *pq = keeping->pq;
	const void *ctx = keeping->sql;
	const char *table = postgres_name(ctx, keeping->set->table);

	if (!pq_query(pq, error, "SELECT relkind = 'p' FROM pg_class WHERE oid = $1::regclass", table))
		return false;
	keeping->how = pq_flag(pq, 0, 0) ? "" : " CONCURRENTLY";
	if (!pq_query(pq, error, present_query, table))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
	{
		const char *commented = index_read_mark(ctx, pq_text(pq, i, 2));

		*APPEND(ctx, keeping->present, keeping->npresent) = (Present){
			text_copy(ctx, pq_text(pq, i, 0)),
			text_copy(ctx, pq_text(pq, i, 1)),
			commented ? commented : index_read_mark(ctx, pq_text(pq, i, 0)),
			text_copy(ctx, pq_text(pq, i, 3)),
			text_copy(ctx, pq_text(pq, i, 4)),
			pq_flag(pq, i, 5),
			pq_flag(pq, i, 6),
			pq_flag(pq, i, 7),
		};
	}
	return true;
}

/* Only a concurrent statement waits for a reader without holding up the others. */
static bool
run_briefly(const Keeping *keeping, const char *statement, Error *error)
{
	return pq_run(keeping->pq, text_format(keeping->sql, PQ_BRIEF_LOCKS "; %s", statement), error);
}

static bool
drop(const Keeping *keeping, const Present *present, Error *error)
{
	const char *statement =
		text_format(keeping->sql, "DROP INDEX%s IF EXISTS %s", keeping->how, present->path);

	if (keeping->how[0] && !present->constraint)
		return pq_run(keeping->pq, statement, error);
	return run_briefly(keeping, present->constraint ? present->constraint : statement, error);
}

/* It keeps the name that it has if something else has the source's. */
static bool
name(const Keeping *keeping, const Index *index, const char *current, Error *error)
{
	const Sql *sql = keeping->sql;
	const char *schema = keeping->set->table->schema;

	if (!pq_run(keeping->pq,
				sql_format(sql, "COMMENT ON INDEX %N.%N IS '" COMMENT "%s'", schema, current,
						   index->signature),
				error))
		return false;
	return text_equal(current, index->name) ||
		   pq_run(keeping->pq,
				  sql_format(sql, "ALTER INDEX %N.%N RENAME TO %N", schema, current, index->name),
				  error) ||
		   error->kind == ERROR_REJECTED;
}

static bool
add_extensions(const Keeping *keeping, const Index *index, Error *error)
{
	const char *extension;
	json_t *schema;

	json_object_foreach((json_t *) index->extensions, extension, schema)
		if (!pq_run(keeping->pq,
					sql_format(keeping->sql, "CREATE EXTENSION IF NOT EXISTS %N SCHEMA %N",
							   extension, json_string_value(schema)),
					error))
			return false;
	return true;
}

/* The table's own statistics serve an index, unless it is on an expression. */
static bool
note_created(const Keeping *keeping, const char *index, Error *error)
{
	IndexSet *set = keeping->set;

	set->has_grown = true;
	if (!pq_query(keeping->pq, error,
				  "SELECT indexprs IS NOT NULL FROM pg_index WHERE indexrelid = $1::regclass",
				  sql_format(keeping->sql, "%N.%N", set->table->schema, index)))
		return false;
	set->needs_analysis |= pq_flag(keeping->pq, 0, 0);
	return true;
}

static bool
create(const Keeping *keeping, Index *index, Error *error)
{
	Sql *sql = keeping->sql;
	const TargetTable *table = index->keyed;
	const char *marked = index_marked_name(sql, index);

	sql_add(sql, "CREATE %sINDEX%s %N ON %T %s", index->is_unique ? "UNIQUE " : "", keeping->how,
			marked, table, index->definition ? index->definition : "(");
	for (int i = 0; !index->definition && i < table->nkey; i++)
		sql_add(sql, "%N%s%s", table_find(table, table->key[i])->name,
				index->descends[i] ? " DESC" : "", i + 1 < table->nkey ? ", " : ")");

	const char *statement = sql_end(sql)->sql;

	if (add_extensions(keeping, index, error) &&
		(keeping->how[0] ? pq_run(keeping->pq, statement, error)
						 : run_briefly(keeping, statement, error)))
		return note_created(keeping, marked, error) && name(keeping, index, marked, error);

	/* A concurrent build that fails leaves its index behind. */
	index->refusal = pq_reason(keeping->set, error);
	return error->kind == ERROR_REJECTED &&
		   drop(keeping, &(Present){.path = sql_format(sql, "%N.%N", table->schema, marked)},
				error);
}

/* An equal index under the source's name, as from a dump, is taken over. */
static const Present *
find_present(const Keeping *keeping, const Index *index)
{
	for (int i = 0; i < keeping->npresent; i++)
	{
		const Present *present = &keeping->present[i];

		if (present->is_valid &&
			(present->signature ? text_equal(present->signature, index->signature)
								: text_equal(present->name, index->name) &&
									  present->is_unique == index->is_unique &&
									  text_equal(present->definition, index->definition)))
			return present;
	}
	return NULL;
}

bool
postgres_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	SCOPED Sql *sql = sql_new(set, &postgres_dialect);
	Keeping keeping = {((Postgres *) target)->pq, set, sql};
	bool ok = list_present(&keeping, error);

	for (int i = 0; ok && i < keeping.npresent; i++)
	{
		const Present *present = &keeping.present[i];

		if (present->signature && !(present->is_valid && index_set_find(set, present->signature)))
			ok = drop(&keeping, present, error);
	}
	for (int i = 0; ok && i < set->count; i++)
	{
		Index *index = &set->items[i];
		const Present *present = find_present(&keeping, index);

		if (present == NULL)
			ok = set->only_drops || create(&keeping, index, error);
		else if (!present->is_primary &&
				 (!present->signature || !text_equal(present->name, index->name)))
			ok = name(&keeping, index, present->name, error) || error->kind == ERROR_REJECTED;
	}
	return ok;
}

bool
postgres_analyze(Target *target, const TargetTable *table, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &postgres_dialect);

	return pq_run(((Postgres *) target)->pq, sql_format(sql, "ANALYZE %T", table), error);
}
