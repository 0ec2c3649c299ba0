/* Oracle Database 12.2 and later, through Oracle's ODBC driver. The tables are the user's own. */
#include "drivers/drivers.h"
#include "drivers/odbc/odbc.h"

WAREHOUSE_DRIVER(oracle);

static const OdbcAddress address = {
	.place = "DBQ=//$host:$port/$database",
	.port = 1521,
	.drivers = (const OdbcDriver[]){{"Oracle"}, {0}},
	.how_to_install =
		"Install the ODBC package of Oracle Instant Client, and register it in odbcinst.ini.",

	.transient =
		(const int[]){/* Locks and conflicts. */
					  54, 60, 1555, 4021, 8177, 30006,
					  /* A shortage of sessions, memory or space. */
					  18, 20, 257, 1652, 1653, 1654, 1688, 1691, 4030, 4031, 30036,
					  /* A failover. */
					  16000, 25402, 25408,
					  /* A session that has ended. */
					  22, 28, 31, 45, 378, 602, 603, 609, 1012, 1033, 1041, 1043, 1089, 1092, 2396,
					  3113, 3114, 3122, 3135, 12153, 12537, 12547, 12570, 12583, 27146, 28511,
					  56600, 0},
	.refusals = (const int[]){1017, 1045, 28000, 28001, 0},
	.commits_by_hand = true,
};

static const char *const settings[] = {
	"ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = GREGORIAN "
	"NLS_COMP = BINARY NLS_SORT = BINARY NLS_LENGTH_SEMANTICS = BYTE DDL_LOCK_TIMEOUT = 60",
	NULL,
};

static const Probe probes[] = {
	{"SELECT 1 FROM dual WHERE RAWTOHEX(UTL_RAW.CAST_TO_RAW('\u00e9\U0001F9AD')) <> 'C3A9F09FA6AD'",
	 SEVERITY_ERROR, "text does not reach the target as UTF-8, and would be changed on the way",
	 "Set NLS_LANG=.AL32UTF8 in driftline's environment, and use a database whose character set is AL32UTF8."},
	{0},
};

static const Symptom symptoms[] = {
	{NULL, "ORA-01950", "Give the user a quota on its tablespace."},
	{0},
};

#define DAY "'YYYY-MM-DD HH24:MI:SS'"
#define INSTANT "'YYYY-MM-DD HH24:MI:SS.FF6'"
#define CALENDAR (LIMIT_FINITE | LIMIT_JULIAN)
#define SAME_LOB "DBMS_LOB.COMPARE($a, $b) = 0"

/* Only a large object can be empty without being NULL. */
static const VendorType types[] = {
	{"varchar2", "varchar", LIMIT_NOT_EMPTY | LIMIT_BYTES},
	{"varchar2 char", "varchar", LIMIT_NOT_EMPTY},
	{"nvarchar2", "varchar", LIMIT_NOT_EMPTY | LIMIT_UTF16},
	{"character varying", "varchar2", .is_synonym = true},
	{"character", .limits = LIMIT_NOT_EMPTY | LIMIT_BYTES},
	{"character char", "char", LIMIT_NOT_EMPTY},
	{"raw", "bytea", LIMIT_NOT_EMPTY, .input = "HEXTORAW('$value')"},
	{"clob", "text", .input = "TO_CLOB($value)", .equal = SAME_LOB, .cast = "TO_CLOB($value)",
	 .empty = "EMPTY_CLOB()"},
	{"blob", "bytea", .input = "TO_BLOB(HEXTORAW('$value'))", .equal = SAME_LOB,
	 .cast = "TO_BLOB($value)", .empty = "EMPTY_BLOB()"},
	{"number", "numeric", LIMIT_FINITE | LIMIT_FLOATING_38, .input = "TO_NUMBER($value)",
	 .output = "TO_CHAR($value, 'TM9')"},
	{"numeric", "number(38,0)", .is_synonym = true},
	{"integer", "number(38,0)", .is_synonym = true},
	{"smallint", "number(38,0)", .is_synonym = true},
	{"binary_float", "real", .input = "TO_BINARY_FLOAT($value)", .output = "TO_CHAR($value)"},
	{"binary_double", "double precision", .input = "TO_BINARY_DOUBLE($value)",
	 .output = "TO_CHAR($value)"},
	{"date", "timestamp(0)", CALENDAR, .input = "TO_DATE($value, " DAY ")",
	 .output = "TO_CHAR($value, " DAY ")"},
	{"timestamp", "timestamp(6)", CALENDAR, .input = "TO_TIMESTAMP($value, " INSTANT ")",
	 .output = "TO_CHAR($value, " INSTANT ")"},
	{"timestamptz", "timestamptz(6)", CALENDAR,
	 .input = "FROM_TZ(TO_TIMESTAMP($value, " INSTANT "), '+00:00')",
	 .output = "TO_CHAR(SYS_EXTRACT_UTC($value), " INSTANT ")"},
	{0},
};

static const Dictionary dictionary = {
	.columns =
		"SELECT c.column_name, c.data_type || CASE "
		"WHEN c.data_type IN ('VARCHAR2', 'CHAR') THEN '(' || c.char_length || CASE c.char_used WHEN 'C' THEN ' CHAR)' ELSE ' BYTE)' END "
		"WHEN c.data_type IN ('NVARCHAR2', 'NCHAR') THEN '(' || c.char_length || ')' "
		"WHEN c.data_type = 'RAW' THEN '(' || c.data_length || ')' "
		"WHEN c.data_type = 'NUMBER' AND c.data_scale IS NOT NULL THEN '(' || COALESCE(c.data_precision, 38) || ',' || c.data_scale || ')' END, "
		"CASE c.nullable WHEN 'N' THEN 1 ELSE 0 END, CASE WHEN c.default_length > 0 THEN 'default' END "
		"FROM user_tables t JOIN user_tab_columns c ON c.table_name = t.table_name WHERE t.table_name = $name ORDER BY c.column_id",
	.key =
		"SELECT k.constraint_name, 1, c.column_name, c.position FROM user_constraints k "
		"JOIN user_cons_columns c ON c.constraint_name = k.constraint_name WHERE k.table_name = $name AND k.constraint_type = 'P' "
		"UNION ALL SELECT index_name, 0, column_name, column_position FROM user_ind_columns "
		"WHERE table_name = $name AND index_name LIKE 'DRIFTLINE_KEY_%' ORDER BY 2 DESC, 4",
	.indexes = "SELECT index_name, column_name FROM user_ind_columns WHERE table_name = $name",
	.account =
		"SELECT product || version, USER FROM product_component_version WHERE product LIKE 'Oracle%'",
	.triggers =
		"SELECT trigger_name FROM all_triggers WHERE table_owner = USER AND table_name = $name AND status = 'ENABLED'",
	.obstacles =
		"SELECT 'cascade', k.constraint_name FROM user_constraints p JOIN all_constraints k "
		"ON k.r_owner = p.owner AND k.r_constraint_name = p.constraint_name "
		"WHERE p.table_name = $name AND k.status = 'ENABLED' AND k.delete_rule <> 'NO ACTION' "
		"UNION ALL SELECT 'default', column_name FROM user_tab_columns WHERE table_name = $name AND default_on_null = 'YES' "
		"UNION ALL SELECT 'collation', c.column_name FROM user_tab_columns c "
		"WHERE c.table_name = $name AND c.collation NOT IN ('USING_NLS_COMP', 'BINARY')",
	.to_create_table =
		"SELECT 'CREATE TABLE' FROM dual WHERE NOT EXISTS "
		"(SELECT 1 FROM session_privs WHERE privilege IN ('CREATE TABLE', 'CREATE ANY TABLE'))",
};

static const Capabilities capabilities = {
	.name = "Oracle",
	.evidence =
		"run through PostgreSQL's ODBC driver on PostgreSQL and on an adapted IvorySQL 5.4 as stand-ins; never run on Oracle",
	.is_unproven = true,
	WAREHOUSE_CAPABILITIES,
	.has_indexes = true,
	.rollback = ROLLBACK_ROWS,
	.names_ignore_case = true,
	.folds_names = true,
	.name_bytes = 128,
	.reserved_columns = (const char *const[]){"rowid", NULL},
	.types = {[SEMANTIC_BOOLEAN] = "NUMBER(1)",
			  [SEMANTIC_SMALLINT] = "NUMBER(5)",
			  [SEMANTIC_INTEGER] = "NUMBER(10)",
			  [SEMANTIC_BIGINT] = "NUMBER(19)",
			  [SEMANTIC_DECIMAL] = "NUMBER",
			  [SEMANTIC_REAL] = "BINARY_FLOAT",
			  [SEMANTIC_DOUBLE] = "BINARY_DOUBLE",
			  [SEMANTIC_TEXT] = "CLOB",
			  [SEMANTIC_BINARY] = "BLOB",
			  [SEMANTIC_DATE] = "DATE",
			  [SEMANTIC_TIME] = "VARCHAR2(15 BYTE)",
			  [SEMANTIC_TIMESTAMP] = "TIMESTAMP(6)",
			  [SEMANTIC_TIMESTAMPTZ] = "TIMESTAMP(6) WITH TIME ZONE",
			  [SEMANTIC_INTERVAL] = "VARCHAR2(100 BYTE)",
			  [SEMANTIC_UUID] = "VARCHAR2(36 BYTE)",
			  [SEMANTIC_ENUM] = "VARCHAR2(63 BYTE)"},

	/* A primary key takes neither a large object nor a time zone. */
	.key_types = {[SEMANTIC_TEXT] = "VARCHAR2(2000 BYTE)",
				  [SEMANTIC_BINARY] = "RAW(1000)",
				  [SEMANTIC_TIMESTAMPTZ] = "TIMESTAMP(6)"},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"NUMBER($precision,$scale)", 38},
	[SEMANTIC_TEXT] = {"VARCHAR2($length CHAR)", 1000, 1},
	[SEMANTIC_CHAR] = {"VARCHAR2($length CHAR)", 1000, 1},
};

static const Spelling spelling = {
	.first_row = "SELECT 1 FROM $table WHERE $condition AND ROWNUM = 1",
	.delete_one = "DELETE FROM $table WHERE $condition AND ROWNUM = 1",
	.update_one = "UPDATE $table SET $assignments WHERE $condition AND ROWNUM = 1",
	.widen = "ALTER TABLE $table MODIFY ($column $type)",
	.set_not_null = "ALTER TABLE $table MODIFY ($column NOT NULL)",
	.drop_not_null = "ALTER TABLE $table MODIFY ($column NULL)",
	.set_default = "ALTER TABLE $table MODIFY ($column DEFAULT $value)",
	.drop_default = "ALTER TABLE $table MODIFY ($column DEFAULT NULL)",
	.row_after = "SELECT 1 FROM $table OFFSET $rows ROWS FETCH FIRST 1 ROWS ONLY",
	.drop_index = "DROP INDEX $name",
};

static const Vendor vendor = {
	.dialect = {WAREHOUSE_DIALECT("NUMBER(5)"),
				.fold = FOLD_UPPER, /* so that users need not quote the names */
				.lacks_limit = true, .drop_table = "DROP TABLE $table PURGE",
				.add_column = "ALTER TABLE $table ADD ($definition)"},
	.can = &capabilities,
	.protocol = &odbc_protocol,
	.address = &address,
	.settings = settings,
	.probes = probes,
	.symptoms = symptoms,
	.types = types,
	.sized = sized,
	.dictionary = &dictionary,
	.spelling = &spelling,
	.commit = "COMMIT WRITE WAIT",
	.rollback = "ROLLBACK",
	.concatenation = " || ",
	.long_text = "EMPTY_CLOB() || ",
	.infinity = "-INF",
	.key_bytes = 6200, /* with blocks of 8 kB */
	.long_values_go_alone = true,
	.keeps_lobs_last = true,
};
