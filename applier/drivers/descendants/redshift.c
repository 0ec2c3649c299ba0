/* Amazon Redshift. */
#include "drivers/descendants/protocol.h"
#include "drivers/drivers.h"

#ifdef WITH_S3
#include "drivers/s3/loader.h"
#endif

WAREHOUSE_DRIVER(redshift);

#define LONGEST_TEXT "VARCHAR(65535)"

static const char *const settings[] = {
	"SET datestyle TO 'ISO, MDY'",
	"SET timezone TO 'UTC'",
	"SET extra_float_digits TO 2",
	"SET statement_timeout TO 0",
	NULL,
};

static const Probe probes[] = {
	{"SELECT 1 WHERE length('\\\\') <> 1", SEVERITY_ERROR,
	 "the target does not read backslashes in constants as Redshift does, so text would be changed",
	 "If the server is PostgreSQL, start its URL with postgresql://."},

	/* To compare two constants would show nothing, since the leader alone would do that. */
	{"SELECT 1 WHERE db_collation() <> 'case_sensitive'", SEVERITY_ERROR,
	 "the target database ignores case, and would take two keys for one",
	 "Use a database that was created with COLLATE CASE_SENSITIVE."},
	PQ_TEMPORARY_PROBE,
	{0},
};

static const Symptom symptoms[] = {
	PQ_SYMPTOMS,
	{"XX000", "Serializable isolation violation"},
	{"XX000", "concurrent transaction"},
	{"XX000", "Disk Full"},
	{"XX000", "Out of Memory"},
	{0},
};

static const StorageKey storage_keys[] = {
	{"SELECT a.attname " PQ_ATTRIBUTES PQ_NAMED " AND a.attisdistkey",
	 "ALTER TABLE $table ALTER DISTSTYLE EVEN", "ALTER TABLE $table ALTER DISTSTYLE AUTO"},
	{"SELECT a.attname " PQ_ATTRIBUTES PQ_NAMED " AND a.attsortkeyord <> 0",
	 "ALTER TABLE $table ALTER SORTKEY NONE", "ALTER TABLE $table ALTER SORTKEY AUTO"},
	{0},
};

static const VendorType types[] = {
	{"character varying", "varchar(256)", LIMIT_BYTES,
	 .equal = "$a = $b AND OCTET_LENGTH($a) = OCTET_LENGTH($b)", .ignores_padding = true},
	{"text", "varchar", .is_synonym = true},
	{"nvarchar", "varchar", .is_synonym = true},
	{"character", .limits = LIMIT_ASCII},
	{"numeric", "numeric(18,0)", LIMIT_FINITE},
	{"date", .limits = LIMIT_FINITE},
	{"time", .limits = LIMIT_FINITE},
	{"timestamp", .limits = LIMIT_FINITE},
	{"timestamptz", .limits = LIMIT_FINITE},
	{0},
};

static const Capabilities capabilities = {
	.name = "Redshift",
	.evidence = "run on PostgreSQL and MinIO as stand-ins; never run on Redshift or S3",
	.is_unproven = true,
	WAREHOUSE_CAPABILITIES,
	.rollback = ROLLBACK_ROWS, /* one of its ALTERs cannot be in a transaction */
	.bulk_rows = 1000,
	.has_schemas = true,
	.names_ignore_case = true,
	.folds_names = true,
	.name_bytes = 127,
	.reserved_columns = (const char *const[]){PQ_SYSTEM_COLUMNS, "oid", NULL},

	/* It prints too few digits of a REAL to read it back. */
	.types = {[SEMANTIC_BOOLEAN] = "BOOLEAN",
			  [SEMANTIC_SMALLINT] = "SMALLINT",
			  [SEMANTIC_INTEGER] = "INTEGER",
			  [SEMANTIC_BIGINT] = "BIGINT",
			  [SEMANTIC_DECIMAL] = "DECIMAL(38,10)",
			  [SEMANTIC_REAL] = "DOUBLE PRECISION",
			  [SEMANTIC_DOUBLE] = "DOUBLE PRECISION",
			  [SEMANTIC_TEXT] = LONGEST_TEXT,
			  [SEMANTIC_DATE] = "DATE",
			  [SEMANTIC_TIME] = "TIME",
			  [SEMANTIC_TIMESTAMP] = "TIMESTAMP",
			  [SEMANTIC_TIMESTAMPTZ] = "TIMESTAMPTZ",
			  [SEMANTIC_INTERVAL] = "VARCHAR(100)",
			  [SEMANTIC_UUID] = "VARCHAR(36)",
			  [SEMANTIC_ENUM] = "VARCHAR(63)"},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"DECIMAL($precision,$scale)", 38, .most_scale = 37},
	[SEMANTIC_TEXT] = {"VARCHAR($length)", 16383, 4},
	[SEMANTIC_CHAR] = {"VARCHAR($length)", 16383, 4},
};

/* Its manual disowns format_type and arrays, although the leader has them. */
static const Dictionary dictionary = {
	PQ_DICTIONARY,
	.columns = PQ_COLUMNS(
		"CASE t.typname WHEN 'bpchar' THEN 'char' ELSE CAST(t.typname AS VARCHAR) END || "
		"CASE WHEN a.atttypmod < 0 THEN '' "
		"WHEN t.typname IN ('varchar', 'bpchar') THEN '(' || CAST(a.atttypmod - 4 AS VARCHAR) || ')' "
		"WHEN t.typname = 'numeric' THEN '(' || CAST((a.atttypmod - 4) / 65536 AS VARCHAR) || ',' || "
		"CAST((a.atttypmod - 4) % 65536 AS VARCHAR) || ')' ELSE '' END"),
	.key = "SELECT k.constraint_name, 1, c.column_name FROM information_schema.table_constraints k "
		   "JOIN information_schema.key_column_usage c ON c.constraint_name = k.constraint_name "
		   "AND c.table_schema = k.table_schema AND c.table_name = k.table_name "
		   "WHERE k.table_schema = $schema AND k.table_name = $name "
		   "AND k.constraint_type = 'PRIMARY KEY' ORDER BY c.ordinal_position",
	.obstacles = "SELECT 'collation', column_name FROM svv_columns WHERE table_schema = $schema "
				 "AND table_name = $name AND collation_name IN ('case_insensitive', 'ci')",
	.to_write = PQ_TO_WRITE,
	.to_alter =
		"SELECT 'ALTER and DROP' FROM pg_user u, pg_tables t WHERE t.schemaname = $schema AND t.tablename = $name "
		"AND u.usename = current_user AND NOT u.usesuper AND t.tableowner <> u.usename",
};

static const Spelling spelling = {
	PQ_SPELLING,
};

static const Vendor vendor = {
	PQ_PROTOCOL,
	.dialect = {WAREHOUSE_DIALECT("SMALLINT"), .fold = FOLD_LOWER},
	.can = &capabilities,
#ifdef WITH_S3
	.loader = &s3_loader,
#endif
	.settings = settings,
	.storage_keys = storage_keys,
	.probes = probes,
	.symptoms = symptoms,
	.types = types,
	.sized = sized,
	.dictionary = &dictionary,
	.spelling = &spelling,
	.begin = "BEGIN",
	.escapes_backslashes = true,
	.lacks_copy = true,
	.lacks_unique_keys = true,
	.widens_alone = true,
};
