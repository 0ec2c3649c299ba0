#include "drivers/postgres/stage.h"

#include "model/value/money.h"

#define STAGE "pg_temp.driftline_stage"

/*
 * Rows are compared as text, since not every type has equality and equal values can differ. The
 * insert counts the deleted rows first, so that they are out of the way of any unique index.
 */
static const char reconcile[] =
	"WITH uneven AS MATERIALIZED ("
	"SELECT (array_agg(place) FILTER (WHERE is_old))[count(*) FILTER (WHERE NOT is_old) + 1:] AS old, "
	"(array_agg(place) FILTER (WHERE NOT is_old))[count(*) FILTER (WHERE is_old) + 1:] AS new "
	"FROM (SELECT ROW(t.*)::text COLLATE \"C\", t.ctid, true FROM ONLY %s AS t UNION ALL "
	"SELECT ROW(t.*)::text COLLATE \"C\", t.ctid, false FROM " STAGE " AS t) "
	"AS each (image, place, is_old) "
	"GROUP BY image HAVING 2 * count(*) FILTER (WHERE is_old) <> count(*)), "
	"gone AS (DELETE FROM ONLY %s AS t WHERE "
	"t.ctid = ANY (ARRAY(SELECT unnest(old) FROM uneven)) RETURNING 1) "
	"INSERT INTO %s SELECT t.* FROM " STAGE " AS t "
	"WHERE (SELECT count(*) FROM gone) >= 0 AND t.ctid = ANY (ARRAY(SELECT unnest(new) FROM uneven))";

/* Whether the target has no say in the rows, and a row's place names it. */
static bool
is_plain(const Postgres *postgres, const Layout *layout, const TargetTable *table)
{
	bool is_plain = layout->ncolumns == table->ncolumns && !layout->is_partitioned &&
					layout->triggers.count == 0 && !layout->guard &&
					postgres->target.currency.scale == CURRENCY_C_SCALE;

	for (int i = 0; i < layout->ncolumns; i++)
		is_plain &= !layout->columns[i].is_generated && !layout->columns[i].is_identity;
	return is_plain;
}

bool
postgres_stage(Target *target, const TargetTable *table, bool *is_staged, Error *error)
{
	Postgres *postgres = (Postgres *) target;
	const Layout *layout = layout_get(postgres, table, error);

	if (!layout ||
		!pq_run(postgres->pq, "SELECT has_database_privilege(current_database(), 'TEMP')", error))
		return false;
	*is_staged = pq_flag(postgres->pq, 0, 0) && is_plain(postgres, layout, table);
	if (!*is_staged)
		return true;
	postgres->staged = text_copy(postgres, layout->name);

	SCOPED char *statement =
		text_format(NULL, "CREATE TABLE " STAGE " (LIKE %s) ON COMMIT DROP", layout->name);

	return pq_run(postgres->pq, statement, error);
}

const Layout *
stage_redirect(const void *ctx, const Postgres *postgres, const Layout *layout)
{
	if (!text_equal(postgres->staged, layout->name))
		return layout;

	Layout *stage = NEW(ctx, Layout);

	*stage = *layout;
	stage->name = STAGE;
	return stage;
}

bool
stage_finish(Postgres *postgres, Error *error)
{
	const char *name = postgres->staged;
	SCOPED char *statement = name ? text_format(NULL, reconcile, name, name, name) : NULL;

	return !statement || pq_run(postgres->pq, statement, error);
}
