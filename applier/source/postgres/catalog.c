/* What the source's catalog has beyond its tables. */
#include "base/embed.h"
#include "source/postgres/server.h"

EMBED_TEXT(indexes_query, "source/postgres/catalog.sql");
extern const char indexes_query[];

/* A transaction that changes a row of the catalog leaves its ID there. */
#define ROWS_OF(catalog, condition) \
	"(SELECT concat(count(*), ' ', sum(xmin::text::int8)) FROM " catalog " WHERE " condition "), "
#define ALL_OF(catalog) ROWS_OF(catalog, "true")
#define PARTS_OF(catalog, relation) ROWS_OF(catalog, relation " IN (TABLE lasting)")
#define NAMED_IN(catalog, schema) ROWS_OF(catalog, "oid >= 16384 AND " schema " IN (TABLE schemas)")

/* An application may make temporary objects all day. */
/* clang-format off */
static const char fingerprint_query[] =
	"WITH schemas AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_(toast_)?temp_'), "
	"lasting AS (SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't') "
	"SELECT concat_ws(' ', "
	ROWS_OF("pg_namespace", "oid IN (TABLE schemas)")
	PARTS_OF("pg_class", "oid") PARTS_OF("pg_attrdef", "adrelid")
	ROWS_OF("pg_attribute", "attrelid >= 16384 AND attrelid IN (TABLE lasting)")
	PARTS_OF("pg_index", "indrelid") PARTS_OF("pg_inherits", "inhrelid")
	PARTS_OF("pg_policy", "polrelid") PARTS_OF("pg_rewrite", "ev_class")
	PARTS_OF("pg_sequence", "seqrelid") PARTS_OF("pg_statistic_ext", "stxrelid")
	PARTS_OF("pg_trigger", "tgrelid")
	ROWS_OF("pg_depend", "classid = 'pg_class'::regclass AND objid >= 16384 AND objid IN (TABLE lasting)")
	NAMED_IN("pg_constraint", "connamespace") NAMED_IN("pg_proc", "pronamespace")
	NAMED_IN("pg_type", "typnamespace") NAMED_IN("pg_operator", "oprnamespace")
	NAMED_IN("pg_collation", "collnamespace")
	ALL_OF("pg_cast") ALL_OF("pg_db_role_setting")
	ALL_OF("pg_default_acl") ALL_OF("pg_description") ALL_OF("pg_enum")
	ALL_OF("pg_event_trigger") ALL_OF("pg_extension") ALL_OF("pg_foreign_server")
	ALL_OF("pg_foreign_table") ALL_OF("pg_opclass") ALL_OF("pg_ts_config") ALL_OF("pg_ts_config_map")
	ALL_OF("pg_ts_dict") "'')";
/* clang-format on */

bool
server_fingerprint(Source *source, Digest *digest, Error *error)
{
	Pq *pq = ((Server *) source)->pq;

	if (!pq_run(pq, fingerprint_query, error))
		return false;
	*digest = digest_of(pq_text(pq, 0, 0), strlen(pq_text(pq, 0, 0)));
	return true;
}

static bool
add_index(void *indexes, const Pq *pq, Error *error)
{
	SCOPED void *ctx = memory_context(indexes);

	(void) error;
	index_load(indexes, document_parse(ctx, pq_text(pq, 0, 0), strlen(pq_text(pq, 0, 0))));
	return true;
}

/* The server locks each table only while it prints that table's index. */
SourceIndexes *
server_list_indexes(Source *source, const void *ctx, Error *error)
{
	SourceIndexes *indexes = NEW(ctx, SourceIndexes);
	SCOPED Snapshot *snapshot = snapshot_connect((Server *) source, ctx, error);

	if (!snapshot || !pq_stream(snapshot->pq, indexes_query, add_index, indexes, error))
		TALLOC_FREE(indexes);
	return indexes;
}
