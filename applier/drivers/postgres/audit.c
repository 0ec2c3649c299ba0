#include "drivers/postgres/audit.h"

/* Partitions count for their root. A TRUNCATE shows only in the table's file. */
static const char census_query[] =
	"SELECT n.nspname, r.relname, r.oid::int8, "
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

typedef struct Census
{
	Count *counts;
	int ncounts;
} Census;

struct Audit
{
	Postgres *postgres;
	const Layout *layout;
	int64_t subject; /* the OID of that table, or of its root */
	bool is_counted; /* track_counts is on */
	Census *before;
	Census *after;
};

static void
read_census(void *argument, const Pq *pq)
{
	Census *census = argument;

	for (int i = 0; i < pq_rows(pq); i++)
		*APPEND(census, census->counts, census->ncounts) =
			(Count){table_new(census, pq_text(pq, i, 0), pq_text(pq, i, 1)),
					pq_integer(pq, i, 2),
					pq_integer(pq, i, 3),
					pq_integer(pq, i, 4),
					pq_integer(pq, i, 5),
					pq_integer(pq, i, 6)};
}

static bool
send_census(const Audit *audit, Census *census, Error *error)
{
	if (!pq_send_prepared(audit->postgres->pq, census_query, 0, NULL, -1, error))
		return false;
	pq_on_answer(audit->postgres->pq, read_census, census);
	return true;
}

static void
read_subject(void *argument, const Pq *pq)
{
	Audit *audit = argument;

	audit->is_counted = pq_flag(pq, 0, 0);
	audit->subject = pq_integer(pq, 0, 1);
}

Audit *
audit_begin(const void *ctx, Postgres *postgres, const Layout *layout, Error *error)
{
	Audit *audit = NEW(ctx, Audit);
	Buffer name = postgres_text_value(layout->name);

	*audit = (Audit){postgres, layout, .before = NEW(audit, Census), .after = NEW(audit, Census)};

	/* A deferred trigger would otherwise run at the commit, when nobody is counting. */
	if (!pq_send(postgres->pq, "SET CONSTRAINTS ALL IMMEDIATE", 0, NULL, -1, error) ||
		!pq_send_prepared(
			postgres->pq,
			"SELECT current_setting('track_counts')::bool, "
			"coalesce(pg_partition_root($1::text::regclass), $1::regclass)::oid::int8",
			1, &name, -1, error))
		return NULL;
	pq_on_answer(postgres->pq, read_subject, audit);
	return send_census(audit, audit->before, error) ? audit : NULL;
}

bool
audit_end(Audit *audit, Error *error)
{
	if (!send_census(audit, audit->after, error) || !pq_settle(audit->postgres->pq, error))
		return false;
	return audit->is_counted ||
		   error_set(error, ERROR_REJECTED,
					 "trigger \"%s\" would fire, and what it writes cannot be seen",
					 audit->layout->triggers.items[0]) ||
		   error_hint(error, "At the target, turn track_counts on, or disable the trigger.");
}

static Count
subtract(Count now, const Census *before)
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
audit_judge(const Audit *audit, const Write *write, int64_t rows, Error *error)
{
	const Postgres *postgres = audit->postgres;
	const Census *after = audit->after;

	for (int i = 0; i < after->ncounts; i++)
	{
		Count count = subtract(after->counts[i], audit->before);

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
	return true;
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
