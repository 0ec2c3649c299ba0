/*
 * The PostgreSQL driver: inheritance and foreign keys, which a target that was made from a dump
 * has. The stream changes one table at a time, and tells of neither.
 */
#include "base/log.h"
#include "drivers/postgres/postgres.h"

static const char inheritance_query[] =
	"SELECT format('ALTER TABLE %s NO INHERIT %s', inhrelid::regclass, inhparent::regclass), "
	"ARRAY[inhrelid, inhparent] "
	"FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid "
	"WHERE to_regclass($1) IN (inhrelid, inhparent) AND NOT c.relispartition ORDER BY inhseqno";

/* One row for each of the table's columns in each foreign key, with the table at the other end. */
static const char foreign_keys_query[] =
	"SELECT format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', conrelid::regclass, conname), "
	"n.nspname, c.relname, a.attname, is_referenced, "
	"is_referenced AND (SELECT indisprimary FROM pg_index WHERE indexrelid = conindid) "
	"FROM " POSTGRES_CONSTRAINTS_ON(
		"to_regclass($1)") ", LATERAL (VALUES (confrelid, confkey, conrelid, true), "
						   "(conrelid, conkey, confrelid, false)) AS e (here, columns, there, is_referenced) "
						   "JOIN pg_attribute a ON a.attrelid = here AND a.attnum = ANY (columns) "
						   "JOIN pg_class c ON c.oid = there JOIN pg_namespace n ON n.oid = c.relnamespace "
						   "WHERE k.contype = 'f' AND k.conparentid = 0 AND here = to_regclass($1)";

/* Whether the step would fail for the foreign key in that row of the result. */
static bool
is_in_the_way(const Pq *pq, int row, const Step *step)
{
	const TargetColumn *was = table_find_name(step->before, pq_text(pq, row, 3), false);
	const TargetColumn *now = was && step->after ? table_find(step->after, was->id) : NULL;

	if (step->kind == STEP_DROP || (was && !now))
		return pq_flag(pq, row, 4);
	if (pq_flag(pq, row, 5) && !table_same_key(step->before, step->after))
		return true;
	return now && now->retyped && (now->cleared || !postgres_is_assignable(was->type, now->type));
}

/* A foreign key of a table that is not the pipeline's stays, and the target refuses the step. */
static bool
list_foreign_keys(Postgres *postgres, const void *ctx, const Step *step, TextList *statements,
				  Error *error)
{
	Pq *pq = postgres->pq;

	if (!pq_query(pq, error, foreign_keys_query, postgres_name(ctx, step->before)))
		return false;
	for (int i = 0; i < pq_rows(pq); i++)
		if (is_in_the_way(pq, i, step) && !text_list_has(statements, pq_text(pq, i, 0)) &&
			target_owns(&postgres->target, table_new(ctx, pq_text(pq, i, 1), pq_text(pq, i, 2))))
		{
			log_info("a foreign key cannot outlast the source's change: %s", pq_text(pq, i, 0));
			text_list_add(ctx, statements, pq_text(pq, i, 0));
		}
	return true;
}

bool
postgres_unlink(Postgres *postgres, const Step *step, Error *error)
{
	Pq *pq = postgres->pq;
	SCOPED void *ctx = memory_context(postgres);
	TextList statements = {0};
	bool ok = list_foreign_keys(postgres, ctx, step, &statements, error) &&
			  pq_query(pq, error, inheritance_query, postgres_name(ctx, step->before));

	for (int i = 0; ok && i < pq_rows(pq); i++)
	{
		if (postgres->relinks == NULL)
			postgres->relinks = NEW(postgres, TextList);
		text_list_add(ctx, &statements, pq_text(pq, i, 0));
		text_list_add(postgres->relinks, postgres->relinks, pq_text(pq, i, 1));
	}
	for (int i = 0; ok && i < statements.count; i++)
		ok = pq_run(pq, statements.items[i], error);
	return ok;
}

/* The statement that links two tables, their names, and whether the child lacks a column. */
static const char relink_query[] =
	"SELECT format('ALTER TABLE %s INHERIT %s', c.oid::regclass, p.oid::regclass), "
	"cn.nspname, c.relname, pn.nspname, p.relname, EXISTS ("
	"SELECT attname FROM pg_attribute WHERE attrelid = p.oid AND attnum > 0 AND NOT attisdropped "
	"EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = c.oid) "
	"FROM pg_class c JOIN pg_namespace cn ON cn.oid = c.relnamespace, "
	"pg_class p JOIN pg_namespace pn ON pn.oid = p.relnamespace "
	"WHERE c.oid = ($1::oid[])[1] AND p.oid = ($1::oid[])[2]";

/* A child has every column of its parent, so the source has parted these two. */
static bool
have_parted(const Postgres *postgres)
{
	const Pq *pq = postgres->pq;
	const void *ctx = postgres->relinks;

	return pq_flag(pq, 0, 5) &&
		   target_owns(&postgres->target, table_new(ctx, pq_text(pq, 0, 1), pq_text(pq, 0, 2))) &&
		   target_owns(&postgres->target, table_new(ctx, pq_text(pq, 0, 3), pq_text(pq, 0, 4)));
}

/* Either table may have been renamed or dropped since, so the statement is only made now. */
bool
postgres_relink(Postgres *postgres, Error *error)
{
	Pq *pq = postgres->pq;

	for (int i = 0; postgres->relinks && i < postgres->relinks->count; i++)
	{
		if (!pq_query(pq, error, relink_query, postgres->relinks->items[i]))
			return false;

		const char *statement = text_copy(postgres->relinks, pq_text(pq, 0, 0));

		if (statement && have_parted(postgres))
		{
			log_info("a table lacks a column of its parent, and so no longer inherits: left out %s",
					 statement);
			continue;
		}
		if (statement == NULL || pq_run(pq, statement, error))
			continue;
		if (error->kind != ERROR_REJECTED)
			return false;
		error_format_outer(error, "after the change, a table no longer matches its parent (%s)",
						   statement);
		return error_hint(error, "At the target, part the two with ALTER TABLE ... NO INHERIT.");
	}
	return true;
}
