#include "drivers/postgres/audit.h"

/* Partitions count for their root. A TRUNCATE shows only in the table's file. */
static const char prepare_census[] =
	"PREPARE driftline_census AS SELECT n.nspname, r.relname, r.oid::int8, "
	"sum(inserted), sum(updated), sum(deleted), sum(c.relfilenode::int8) FILTER (WHERE is_new) "
	"FROM pg_class c, LATERAL (SELECT pg_stat_get_xact_tuples_inserted(c.oid), "
	"pg_stat_get_xact_tuples_updated(c.oid), pg_stat_get_xact_tuples_deleted(c.oid), "
	"age(c.xmin) <= 0) AS s (inserted, updated, deleted, is_new), "
	"LATERAL (SELECT * FROM pg_class WHERE oid = coalesce(pg_partition_root(c.oid), c.oid)) AS r "
	"JOIN pg_namespace n ON n.oid = r.relnamespace "
	"WHERE c.oid >= 16384 AND c.relkind = 'r' AND n.nspname !~ '^pg_' "
	"AND (inserted + updated + deleted > 0 OR is_new) "
	"GROUP BY 1, 2, 3";

typedef struct Count
{
	TargetTable *table;
	int64_t root;
	int64_t inserted;
	int64_t updated;
	int64_t deleted;
	int64_t files;
} Count;

struct Audit
{
	Postgres *postgres;
	const Layout *layout;
	int64_t subject; /* the OID of that table, or of its root */
	Count *counts;
	int ncounts;
};

bool
audit_prepare(Postgres *postgres, Error *error)
{
	return pq_run(postgres->pq, prepare_census, error);
}

static Audit *
take_census(const void *ctx, Postgres *postgres, const Layout *layout, int64_t subject,
			Error *error)
{
	Pq *pq = postgres->pq;

	if (!pq_run(pq, "EXECUTE driftline_census", error))
		return NULL;

	Audit *audit = NEW(ctx, Audit);

	*audit = (Audit){postgres, layout, subject};
	for (int i = 0; i < pq_rows(pq); i++)
		*APPEND(audit, audit->counts, audit->ncounts) =
			(Count){table_new(audit, pq_text(pq, i, 0), pq_text(pq, i, 1)),
					pq_integer(pq, i, 2),
					pq_integer(pq, i, 3),
					pq_integer(pq, i, 4),
					pq_integer(pq, i, 5),
					pq_integer(pq, i, 6)};
	return audit;
}

Audit *
audit_begin(const void *ctx, Postgres *postgres, const Layout *layout, Error *error)
{
	Sql *sql = sql_new(ctx, &postgres_dialect);

	/* A deferred trigger would otherwise run at the commit, when nobody is counting. */
	sql_add(sql,
			"SET CONSTRAINTS ALL IMMEDIATE; SELECT current_setting('track_counts')::bool, "
			"coalesce(pg_partition_root(t), t)::oid::int8 FROM CAST(%V AS regclass) AS t",
			NULL, layout->name);
	if (!pq_run(postgres->pq, sql_end(sql)->sql, error))
		return NULL;
	if (pq_flag(postgres->pq, 0, 0))
		return take_census(ctx, postgres, layout, pq_integer(postgres->pq, 0, 1), error);
	error_format(error, ERROR_REJECTED,
				 "trigger \"%s\" would fire, and what it writes cannot be seen",
				 layout->triggers.items[0]);
	error_format_part(error->hint, sizeof(error->hint),
					  "At the target, turn track_counts on, or disable the trigger.");
	return NULL;
}

static Count
subtract(Count now, const Audit *before)
{
	for (const Count *was = before->counts; was && was < before->counts + before->ncounts; was++)
		if (table_same_name(was->table, now.table, false))
		{
			now.inserted -= was->inserted;
			now.updated -= was->updated;
			now.deleted -= was->deleted;
			now.files -= was->files;
		}
	return now;
}

/* An update that moves a row to another partition counts as a delete and an insert. */
static bool
is_explained(Count count, WriteKind kind, int64_t rows)
{
	if (kind == WRITE_DELETE)
		return count.deleted == rows && count.inserted + count.updated == 0;
	return count.inserted + count.updated == rows &&
		   count.deleted == (kind == WRITE_UPDATE ? count.inserted : 0);
}

bool
audit_end(const Audit *audit, const Write *write, int64_t rows, Error *error)
{
	const Postgres *postgres = audit->postgres;
	const Audit *after = take_census(audit, audit->postgres, audit->layout, audit->subject, error);

	for (int i = 0; after && i < after->ncounts; i++)
	{
		Count count = subtract(after->counts[i], audit);

		/* A copy worker cannot tell whose a table is. If it rejects a copy, the worker makes it. */
		if (count.root == audit->subject
				? write && !is_explained(count, write->kind, rows)
				: (count.inserted || count.updated || count.deleted || count.files) &&
					  (!postgres->target.catalog || target_owns(&postgres->target, count.table)))
			return audit_reject(
				audit->layout,
				text_format(audit, "wrote to table \"%s\"", table_label(audit, count.table)),
				error);
	}
	return after != NULL;
}

bool
audit_reject(const Layout *layout, const char *deed, Error *error)
{
	SCOPED char *names = text_list_join(layout, &layout->triggers, "\" or \"");

	error_format(error, ERROR_REJECTED, "trigger \"%s\" at the target %s", names, deed);
	return error_hint(error,
					  "Change the trigger, or keep it from firing for driftline with ALTER TABLE "
					  "%s ENABLE TRIGGER, without ALWAYS or REPLICA.",
					  layout->name);
}
