/* Microsoft SQL Server 2016 and later, through its own ODBC driver or FreeTDS. */
#include "drivers/drivers.h"
#include "drivers/odbc/odbc.h"

WAREHOUSE_DRIVER(sqlserver);

static const OdbcAddress address = {
	.place = "Server=$host,$port;Database=$database",
	.port = 1433,
	.drivers =
		(const OdbcDriver[]){{"ODBC Driver 18 for SQL Server"},
							 {"for SQL Server"},
							 /* Given "host,port", it would log in to a name with a NUL in it. */
							 {"TDS", "TDS_Version=7.4;ClientCharset=UTF-8",
							  "Server=$host;Port=$port;Database=$database"},
							 {0}},
	.how_to_install = "Install Microsoft's, or FreeTDS's, which is Debian's package tdsodbc.",

	.transient =
		(const int[]){/* Locks and conflicts. */
					  1204, 1205, 1222, 3960,
					  /* A shortage of memory, disk or log. */
					  701, 802, 1101, 1105, 8645, 8651, 9002,
					  /* A database that is starting, stopping or failing over. */
					  921, 922, 976, 978, 983, 3906, 4060, 4221, 6005, 18401,
					  /* A lost connection. */
					  233, 596, 997, 10053, 10054, 10060,
					  /* What Azure asks its clients to retry. */
					  10928, 10929, 10936, 40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920,
					  0},
	.refusals = (const int[]){18456, 18486, 18487, 18488, 0},
	.has_national_text = true,
};

/*
 * An error may roll the transaction back in the middle of an array. With implicit transactions the
 * rows after it begin another, which is rolled back too, where they would have been committed.
 */
static const char *const settings[] = {
	"SET IMPLICIT_TRANSACTIONS, XACT_ABORT, QUOTED_IDENTIFIER, ANSI_NULLS, ANSI_NULL_DFLT_ON, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT, CONCAT_NULL_YIELDS_NULL ON",
	"SET NOCOUNT, NUMERIC_ROUNDABORT OFF",
	"SET DATEFORMAT ymd",
	"SET TEXTSIZE 2147483647",
	"SET ROWCOUNT 0",
	"SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
	NULL,
};

static const Probe probes[] = {
	{"SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND delayed_durability = 2",
	 SEVERITY_WARNING,
	 "the target database forces delayed durability, so a crash can lose what it has committed",
	 "At the target, run: ALTER DATABASE CURRENT SET DELAYED_DURABILITY = ALLOWED;"},
	{"SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND is_read_committed_snapshot_on = 0",
	 SEVERITY_NOTE, "readers of the target and driftline will wait for one another's locks",
	 "To avoid that, run: ALTER DATABASE CURRENT SET READ_COMMITTED_SNAPSHOT ON;"},
	{0},
};

#define EXACT " COLLATE Latin1_General_100_BIN2"

/* No collation makes "=" count trailing spaces. An adopted table's may ignore case as well. */
#define TEXT_FORM                                                                                  \
	.equal = "$a = $b" EXACT                                                                       \
			 " AND DATALENGTH(CAST($a AS NVARCHAR(MAX))) = DATALENGTH(CAST($b AS NVARCHAR(MAX)))", \
	.suffix = EXACT, .ignores_padding = true

#define AS_ISO(value) "CONVERT(NVARCHAR(30), " value ", 121)"
#define ALL_DIGITS "LTRIM(RTRIM(CONVERT(NVARCHAR(30), CAST($value AS FLOAT), 3)))"

static const VendorType types[] = {
	{"nvarchar", "varchar(1)", LIMIT_UTF16, TEXT_FORM},
	{"nchar", "char(1)", LIMIT_UTF16},
	{"character varying", "varchar(1)", LIMIT_ASCII, TEXT_FORM},
	{"character", .limits = LIMIT_ASCII},
	{"text", .limits = LIMIT_ASCII},

	/* To "=", trailing zeros are as trailing spaces. */
	{"varbinary", "bytea(1)", LIMIT_BYTES, .input = "0x$value",
	 .equal = "$a = $b AND DATALENGTH($a) = DATALENGTH($b)", .ignores_padding = true},
	{"bit", "boolean"},
	{"tinyint", "smallint"},
	{"numeric", "numeric(18,0)", LIMIT_FINITE},
	{"real", NULL, LIMIT_FINITE | LIMIT_NO_SUBNORMAL, .output = ALL_DIGITS},
	{"double precision", NULL, LIMIT_FINITE | LIMIT_NO_SUBNORMAL, .output = ALL_DIGITS},
	{"date", NULL, LIMIT_FINITE, .output = AS_ISO("$value")},
	{"time", "time(7)", LIMIT_FINITE, .output = AS_ISO("$value")},
	{"datetime2", "timestamp(7)", LIMIT_FINITE, .output = AS_ISO("$value")},
	{"datetime", "timestamp(2)", LIMIT_FINITE, .output = AS_ISO("$value")},
	{"smalldatetime", "date", LIMIT_FINITE, .output = AS_ISO("$value")},
	{"datetimeoffset", "timestamptz(7)", LIMIT_FINITE, .input = "CAST($value AS DATETIMEOFFSET)",
	 .output = AS_ISO("CAST(SWITCHOFFSET($value, '+00:00') AS DATETIME2)")},
	{"uniqueidentifier", "uuid", .output = "LOWER(CONVERT(NVARCHAR(36), $value))"},
	{0},
};

#define THE_TABLE "OBJECT_ID(QUOTENAME($schema) + N'.' + QUOTENAME($name), N'U')"
#define LACKS(object, class, privilege)                                                      \
	"SELECT N'" privilege "' WHERE HAS_PERMS_BY_NAME(" object ", N'" class "', N'" privilege \
																		   "') = 0"
#define LACKS_ON_TABLE(privilege) \
	LACKS("QUOTENAME($schema) + N'.' + QUOTENAME($name)", "OBJECT", privilege)

static const Dictionary dictionary = {
	.schema = "SELECT 1 FROM sys.schemas WHERE name = $schema",
	.columns =
		"SELECT c.name, CONCAT(t.name, CASE "
		"WHEN c.max_length = -1 AND t.name <> N'xml' THEN N'(max)' "
		"WHEN t.name IN (N'nvarchar', N'nchar') THEN CONCAT(N'(', c.max_length / 2, N')') "
		"WHEN t.name IN (N'varchar', N'char', N'varbinary', N'binary') THEN CONCAT(N'(', c.max_length, N')') "
		"WHEN t.name IN (N'decimal', N'numeric') THEN CONCAT(N'(', c.\"precision\", N',', c.scale, N')') "
		"WHEN t.name IN (N'time', N'datetime2', N'datetimeoffset') THEN CONCAT(N'(', c.scale, N')') END), "
		"CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, d.name "
		"FROM sys.columns c JOIN sys.types t ON t.user_type_id = c.user_type_id "
		"LEFT JOIN sys.default_constraints d ON d.object_id = c.default_object_id "
		"WHERE c.object_id = " THE_TABLE " ORDER BY c.column_id",
	.key =
		"SELECT i.name, CAST(i.is_primary_key AS INT), c.name FROM sys.indexes i "
		"JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id "
		"JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id "
		"WHERE i.object_id = " THE_TABLE " AND k.key_ordinal > 0 "
		"AND (i.is_primary_key = 1 OR i.name LIKE N'driftline_key_%') ORDER BY i.is_primary_key DESC, k.key_ordinal",
	.indexes = "SELECT i.name, c.name FROM sys.indexes i "
			   "JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id "
			   "JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id "
			   "WHERE i.object_id = " THE_TABLE,
	.account = "SELECT @@VERSION, USER_NAME()",
	.stored =
		"SELECT s.name, t.name FROM sys.tables t JOIN sys.schemas s ON s.schema_id = t.schema_id "
		"WHERE t.object_id = " THE_TABLE,
	.triggers = "SELECT name FROM sys.triggers WHERE is_disabled = 0 AND parent_id = " THE_TABLE,
	.obstacles =
		"SELECT N'cascade', name FROM sys.foreign_keys WHERE is_disabled = 0 "
		"AND (delete_referential_action > 0 OR update_referential_action > 0) AND referenced_object_id = " THE_TABLE
		" UNION ALL SELECT N'ignore', name FROM sys.indexes WHERE ignore_dup_key = 1 AND object_id = " THE_TABLE
		" UNION ALL SELECT N'computed', name FROM sys.columns WHERE is_computed = 1 AND object_id = " THE_TABLE,
	.to_create_schema = LACKS("DB_NAME()", "DATABASE", "CREATE SCHEMA") " UNION ALL " LACKS(
		"DB_NAME()", "DATABASE", "CREATE TABLE"),
	.to_create_table = LACKS("DB_NAME()", "DATABASE", "CREATE TABLE") " UNION ALL " LACKS(
		"QUOTENAME($schema)", "SCHEMA", "ALTER"),
	.to_write = LACKS_ON_TABLE("SELECT") " UNION ALL " LACKS_ON_TABLE(
		"INSERT") " UNION ALL " LACKS_ON_TABLE("UPDATE") " UNION ALL " LACKS_ON_TABLE("DELETE"),
	.to_alter = LACKS_ON_TABLE("ALTER"),
};

static const Capabilities capabilities = {
	.name = "SQL Server",
	.evidence =
		"run through FreeTDS on PostgreSQL as a stand-in, and in part on Babelfish 4.2; never run on SQL Server",
	.is_unproven = true,
	WAREHOUSE_CAPABILITIES,
	.has_indexes = true,
	.has_schemas = true,
	.public_schema = "dbo",
	.names_ignore_case = true,
	.name_bytes = 128,

	/* Its REAL ends just short of PostgreSQL's largest. */
	.types = {[SEMANTIC_BOOLEAN] = "BIT",
			  [SEMANTIC_SMALLINT] = "SMALLINT",
			  [SEMANTIC_INTEGER] = "INT",
			  [SEMANTIC_BIGINT] = "BIGINT",
			  [SEMANTIC_DECIMAL] = "DECIMAL(38,10)",
			  [SEMANTIC_REAL] = "FLOAT",
			  [SEMANTIC_DOUBLE] = "FLOAT",
			  [SEMANTIC_TEXT] = "NVARCHAR(MAX)",
			  [SEMANTIC_BINARY] = "VARBINARY(MAX)",
			  [SEMANTIC_DATE] = "DATE",
			  [SEMANTIC_TIME] = "TIME(6)",
			  [SEMANTIC_TIMESTAMP] = "DATETIME2(6)",
			  [SEMANTIC_TIMESTAMPTZ] = "DATETIMEOFFSET(6)",
			  [SEMANTIC_INTERVAL] = "NVARCHAR(100)",
			  [SEMANTIC_UUID] = "UNIQUEIDENTIFIER",
			  [SEMANTIC_ENUM] = "NVARCHAR(63)"},
	.key_types = {[SEMANTIC_TEXT] = "NVARCHAR(400)", [SEMANTIC_BINARY] = "VARBINARY(800)"},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"DECIMAL($precision,$scale)", 38},
	[SEMANTIC_TEXT] = {"NVARCHAR($length)", 2000, 2},
	[SEMANTIC_CHAR] = {"NVARCHAR($length)", 2000, 2},
};

static const Spelling spelling = {
	.first_row = "SELECT TOP (1) 1 FROM $table WHERE $condition",
	.delete_one = "DELETE TOP (1) FROM $table WHERE $condition",
	.update_one = "UPDATE TOP (1) $table SET $assignments WHERE $condition",
	.quietly =
		"SET NOCOUNT ON; $statement; DECLARE @rows INT = @@ROWCOUNT; DECLARE @found TABLE (n INT); "
		"SET NOCOUNT OFF; INSERT INTO @found SELECT 1 WHERE @rows > 0",
	.default_fills = " WITH VALUES",
	.widen = "ALTER TABLE $table ALTER COLUMN $column $type $nullability",
	.set_not_null = "ALTER TABLE $table ALTER COLUMN $column $type NOT NULL",
	.drop_not_null = "ALTER TABLE $table ALTER COLUMN $column $type NULL",
	.set_default = "ALTER TABLE $table ADD DEFAULT $value FOR $column",
	.drop_default = "ALTER TABLE $table DROP CONSTRAINT $name",
	.row_after =
		"SELECT 1 FROM $table ORDER BY (SELECT NULL) OFFSET $rows ROWS FETCH FIRST 1 ROWS ONLY",
	.drop_index = "DROP INDEX $name ON $table",
};

static const Vendor vendor = {
	.dialect = {WAREHOUSE_DIALECT("SMALLINT"), .lacks_limit = true,
				.rename_table = "EXEC sp_rename $path, $bare, N'OBJECT'",
				.rename_column = "EXEC sp_rename $path, $bare, N'COLUMN'",
				.move_table = "ALTER SCHEMA $schema TRANSFER $table",
				.add_column = "ALTER TABLE $table ADD $definition"},
	.can = &capabilities,
	.protocol = &odbc_protocol,
	.address = &address,
	.settings = settings,
	.probes = probes,
	.types = types,
	.sized = sized,
	.dictionary = &dictionary,
	.spelling = &spelling,
	.commit = "IF @@TRANCOUNT > 0 COMMIT TRANSACTION",

	/* An error may have cut a quiet statement short. */
	.rollback = "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; SET NOCOUNT OFF",
	.text_prefix = "N",
	.concatenation = " + ",
	.long_text = "CAST(N'' AS NVARCHAR(MAX)) + ",
	.key_bytes = 1700,
	.continues_lines = true,
	.defaults_hold_columns = true,
};
