/* The warehouse family: libpq as its protocol, asking nothing that PostgreSQL 8.0 lacks. */
#include "drivers/descendants/protocol.h"

#include "base/pq/pq.h"

typedef struct PqLink
{
	Link link;
	Pq *pq;
} PqLink;

typedef struct Visit
{
	RowVisitor visit;
	void *argument;
	Value *values;
} Visit;

static char *
as_postgres(const void *ctx, const char *url)
{
	return text_format(ctx, "postgresql%s", strstr(url, "://"));
}

static const char *
identify(const void *ctx, const Vendor *vendor, const char *url, Error *error)
{
	(void) vendor;
	return pq_identify(ctx, as_postgres(ctx, url), error);
}

/* Before anything is set, since a pooler in transaction mode would pass it on to other clients. */
static bool
require_session(Pq *pq, const Vendor *vendor, Error *error)
{
	if (vendor->pools_threads &&
		!pq_run(pq, "SELECT 1 FROM pg_proc WHERE proname = 'pg_current_sessid'", error))
		return false;
	return pq_require_session(pq,
							  vendor->pools_threads && pq_rows(pq) > 0
								  ? "SELECT pg_current_sessid()"
								  : "SELECT pg_backend_pid()",
							  error);
}

static Link *
connect_to(const void *ctx, const Vendor *vendor, const char *url, Error *error)
{
	PqLink *link = NEW(ctx, PqLink);

	if ((link->pq = pq_connect_plain(link, as_postgres(link, url), "target", error)) == NULL ||
		!require_session(link->pq, vendor, error))
	{
		talloc_free(link);
		return NULL;
	}
	link->pq->refusal = ERROR_REJECTED;
	link->link.security = PQsslInUse(link->pq->conn) ? "over TLS" : "without TLS";
	return &link->link;
}

static bool
visit_row(void *argument, const Pq *pq, Error *error)
{
	Visit *visit = argument;
	int count = PQnfields(pq->result);

	if (visit->values == NULL)
		visit->values = NEW_ARRAY(pq, Value, count);
	for (int i = 0; i < count; i++)
		visit->values[i] = value_of_text(pq_text(pq, 0, i));
	return !visit->visit || visit->visit(visit->argument, visit->values, error);
}

static bool
run(Link *link, const char *sql, RowVisitor visitor, void *argument, Error *error)
{
	Pq *pq = ((PqLink *) link)->pq;
	Visit visit = {visitor, argument};
	bool ok = pq_stream(pq, sql, visit_row, &visit, error);

	link->affected = ok ? pq_affected(pq) : 0;
	talloc_free(visit.values);
	return ok;
}

static bool
copy(Link *link, const char *sql, const Buffer *lines, Error *error)
{
	Pq *pq = ((PqLink *) link)->pq;

	return pq_run(pq, sql, error) && pq_copy_put(pq, lines->data, lines->length, error) &&
		   pq_settle(pq, error);
}

const Protocol warehouse_pq = {identify, connect_to, run, .copy = copy};

const VendorType pq_92_types[] = {{"numeric", .limits = LIMIT_NO_INFINITY}, {0}};

const SizedType pq_92_sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"numeric($precision,$scale)", 1000},
	[SEMANTIC_TEXT] = {"varchar($length)", 10485760, 1},
	[SEMANTIC_CHAR] = {"char($length)", 10485760, 1},
};

const Dictionary pq_92_dictionary = {
	PQ_DICTIONARY,
	.columns = PQ_COLUMNS("format_type(a.atttypid, a.atttypmod)"),
	.key = "SELECT k.conname, 1, a.attname " PQ_TABLE "JOIN pg_constraint k ON k.conrelid = c.oid "
		   "JOIN pg_attribute a ON a.attrelid = c.oid " PQ_NAMED
		   " AND k.contype = 'p' AND a.attnum = ANY (k.conkey) ORDER BY a.attnum",
	.indexes =
		"SELECT x.relname, a.attname " PQ_TABLE "JOIN pg_index i ON i.indrelid = c.oid "
		"JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_attribute a ON a.attrelid = c.oid " PQ_NAMED
		" AND a.attnum = ANY (i.indkey)",
	.triggers = "SELECT t.tgname " PQ_TABLE "JOIN pg_trigger t ON t.tgrelid = c.oid " PQ_NAMED
				" AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A')",
	.obstacles =
		"SELECT 'cascade', k.conname " PQ_TABLE
		"JOIN pg_constraint k ON k.confrelid = c.oid " PQ_NAMED
		" AND (k.confdeltype IN ('c', 'n', 'd') OR k.confupdtype IN ('c', 'n', 'd')) "
		"UNION ALL SELECT 'rule', r.rulename " PQ_TABLE
		"JOIN pg_rewrite r ON r.ev_class = c.oid " PQ_NAMED " AND r.ev_enabled IN ('O', 'A') "
		"UNION ALL SELECT 'unlogged', c.relname " PQ_TABLE PQ_NAMED " AND c.relpersistence = 'u'",
	.to_write = PQ_TO_WRITE " UNION ALL " PQ_LACKS("TRUNCATE"),
	.to_alter =
		"SELECT 'ALTER and DROP' " PQ_TABLE PQ_NAMED " AND NOT pg_has_role(c.relowner, 'USAGE')",
};
