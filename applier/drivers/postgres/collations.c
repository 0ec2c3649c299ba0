/* The PostgreSQL driver: the collations that the source's columns have. */
#include "drivers/postgres/made.h"

/* All of a collation's row that decides how it compares, in any version's columns. */
#define DEFINITION(name)                                                                               \
	"(SELECT to_jsonb(l) - '{oid,collname,collnamespace,collowner,collencoding,collversion}'::text[] " \
	"FROM pg_collation l WHERE oid = to_regcollation(" name "))"

const char *
postgres_collation_name(const void *ctx, const json_t *collation)
{
	return collation
			   ? sql_format(sql_new(ctx, &postgres_dialect), "%N.%N",
							document_text(collation, "schema"), document_text(collation, "name"))
			   : NULL;
}

const char *
postgres_collation(const void *ctx, const TargetColumn *column)
{
	return postgres_collation_name(ctx, column->collation);
}

static const char *
creation(Sql *sql, const char *name, const json_t *collation)
{
	const char *locale = document_text(collation, "locale");

	sql_add(sql, "CREATE COLLATION %s (PROVIDER = %V, DETERMINISTIC = %s", name, NULL,
			document_text(collation, "provider"),
			document_flag(collation, "deterministic") ? "true" : "false");
	if (document_text(collation, "ctype"))
		sql_add(sql, ", LC_COLLATE = %V, LC_CTYPE = %V", NULL, locale, NULL,
				document_text(collation, "ctype"));
	else
		sql_add(sql, ", LOCALE = %V", NULL, locale);
	if (document_text(collation, "rules"))
		sql_add(sql, ", RULES = %V", NULL, document_text(collation, "rules"));
	return sql_finish(sql, ")")->sql;
}

/* A server may respell a locale's name, so it is asked what it would make of the definition. */
static bool
compare(Postgres *postgres, Sql *sql, const char *name, const json_t *collation, Error *error)
{
	Pq *pq = postgres->pq;

	if (!pq_run(pq, "SAVEPOINT probe", error) ||
		!pq_run(pq, creation(sql, "driftline.probe", collation), error) ||
		!pq_query(pq, error, "SELECT " DEFINITION("$1") " = " DEFINITION("'driftline.probe'"),
				  name))
		return false;
	if (!pq_flag(pq, 0, 0))
		return error_set(error, ERROR_REJECTED, "the one of that name has another definition");
	return pq_run(pq, "ROLLBACK TO probe; RELEASE probe", error);
}

static bool
ensure(Postgres *postgres, Sql *sql, const char *name, const json_t *collation, Error *error)
{
	Pq *pq = postgres->pq;
	const char *schema = document_text(collation, "schema");

	if (!pq_query(pq, error,
				  "SELECT d IS NOT NULL, d -> 'collisdeterministic' = $2::jsonb AND $3::text IN "
				  "(d ->> 'colllocale', d ->> 'colliculocale', d ->> 'collcollate') "
				  "AND d ->> 'collicurules' IS NOT DISTINCT FROM $4::text "
				  "FROM " DEFINITION("$1") " AS found (d) RIGHT JOIN (SELECT) AS always ON true",
				  name, document_flag(collation, "deterministic") ? "true" : "false",
				  document_text(collation, "locale"), document_text(collation, "rules")))
		return false;

	/* Those that come with the server are named after their locales. */
	if (text_equal(schema, "pg_catalog"))
		return pq_flag(pq, 0, 0) || error_set(error, ERROR_REJECTED, "its server lacks the locale");
	if (pq_flag(pq, 0, 0))
		return pq_flag(pq, 0, 1) || compare(postgres, sql, name, collation, error);
	return postgres_ensure_schema(postgres, schema, error) &&
		   pq_run(pq, creation(sql, name, collation), error) &&
		   made_add(postgres, "pg_collation", sql_format(sql, "%V::regcollation", NULL, name),
					error);
}

bool
postgres_ensure_collation(Postgres *postgres, const json_t *collation, const char *kind,
						  const char *holder, const char *type, Error *error)
{
	if (collation == NULL)
		return true;

	SCOPED Sql *sql = sql_new(postgres, &postgres_dialect);
	const char *name = postgres_collation_name(sql, collation);

	if (ensure(postgres, sql, name, collation, error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;
	error_format_outer(error, "the target cannot give %s \"%s\" the collation %s", kind, holder,
					   name);
	return error_hint(error,
					  "Create it at the target as the source has it. Or do without, by a type "
					  "rule for %s that names %s.",
					  type ? type : holder, type ? "that same type" : "text");
}

bool
postgres_ensure_collations(Postgres *postgres, const TargetTable *table, Error *error)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (!postgres_ensure_collation(postgres, table->columns[i].collation, "column",
									   table->columns[i].name, table->columns[i].type, error))
			return false;
	return true;
}
