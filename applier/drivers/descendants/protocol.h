/* What the warehouse family's descendants of PostgreSQL have in common. */
#ifndef DRIVERS_DESCENDANTS_PROTOCOL_H
#define DRIVERS_DESCENDANTS_PROTOCOL_H

#include "drivers/warehouse/warehouse.h"

extern const Protocol warehouse_pq;

#define PQ_TABLE "FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid "
#define PQ_NAMED "WHERE n.nspname = $schema AND c.relname = $name AND c.relkind IN ('r', 'p')"
#define PQ_LACKS(privilege)                                                                       \
	"SELECT '" privilege "' " PQ_TABLE PQ_NAMED " AND NOT has_table_privilege(c.oid, '" privilege \
	"')"

#define PQ_ATTRIBUTES PQ_TABLE "JOIN pg_attribute a ON a.attrelid = c.oid "
#define PQ_COLUMNS(type)                                                     \
	"SELECT a.attname, " type ", CASE WHEN a.attnotnull THEN 1 ELSE 0 END, " \
	"CASE WHEN a.atthasdef THEN 'default' END " PQ_ATTRIBUTES                \
	"JOIN pg_type t ON t.oid = a.atttypid " PQ_NAMED                         \
	" AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"

#define PQ_SYSTEM_COLUMNS "cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"

/* Too few resources, and a fault of the system, which on a cluster may be one machine's. */
#define PQ_SYMPTOMS \
	{"53"},         \
	{               \
		"58"        \
	}

/* These work on every server from PostgreSQL 8.0 on. */
#define PQ_DICTIONARY                                                                     \
	.schema = "SELECT 1 FROM pg_namespace WHERE nspname = $schema",                       \
	.account = "SELECT version(), current_user",                                          \
	.to_create_schema =                                                                   \
		"SELECT 'CREATE' WHERE NOT has_database_privilege(current_database(), 'CREATE')", \
	.to_create_table =                                                                    \
		"SELECT 'CREATE' FROM pg_namespace n WHERE nspname = $schema AND NOT has_schema_privilege(n.oid, 'CREATE')"

#define PQ_TO_WRITE                                                                           \
	PQ_LACKS("SELECT")                                                                        \
	" UNION ALL " PQ_LACKS("INSERT") " UNION ALL " PQ_LACKS("UPDATE") " UNION ALL " PQ_LACKS( \
		"DELETE")

#define PQ_SPELLING                                                                            \
	.first_row = "SELECT 1 FROM $table WHERE $condition LIMIT 1", .analyze = "ANALYZE $table", \
	.widen = "ALTER TABLE $table ALTER COLUMN $column TYPE $type"

#define PQ_TEMPORARY_PROBE                                                                                \
	{                                                                                                     \
		"SELECT 1 WHERE NOT has_database_privilege(current_database(), 'TEMPORARY')",                     \
			SEVERITY_WARNING,                                                                             \
			"the user may not create temporary tables at the target, through which its rows are written", \
			"Grant it TEMPORARY on the database."                                                         \
	}

#define PQ_PROTOCOL .protocol = &warehouse_pq, .commit = "COMMIT", .rollback = "ROLLBACK"

/* The rest is for those that have all of PostgreSQL 9.2. */

#define PQ_92_SETTINGS                                                                   \
	"SET search_path = pg_catalog; SET DateStyle = 'ISO, MDY'; SET TimeZone = 'UTC'; "   \
	"SET IntervalStyle = postgres; SET bytea_output = hex; SET extra_float_digits = 3; " \
	"SET array_nulls = on; SET standard_conforming_strings = on; SET statement_timeout = 0; SET synchronous_commit = on"

#define PQ_92_PROBES                                                                                       \
	{"SELECT 1 WHERE current_setting('server_encoding') = 'SQL_ASCII'", SEVERITY_ERROR,                    \
	 "the target database's encoding is SQL_ASCII, so it would measure and cut text by bytes",             \
	 "Use a database that was created with ENCODING 'UTF8'."},                                             \
		{"SELECT 1 WHERE current_setting('server_encoding') <> 'UTF8'", SEVERITY_WARNING,                  \
		 "the target database's encoding is not UTF8, so a character that it lacks will pause the target", \
		 "Use a database that was created with ENCODING 'UTF8'."},                                         \
		PQ_TEMPORARY_PROBE

#define PQ_92_CAPABILITIES                                                              \
	WAREHOUSE_CAPABILITIES, .has_indexes = true, .has_schemas = true, .name_bytes = 63, \
							.types = {                                                  \
								[SEMANTIC_BOOLEAN] = "boolean",                         \
								[SEMANTIC_SMALLINT] = "smallint",                       \
								[SEMANTIC_INTEGER] = "integer",                         \
								[SEMANTIC_BIGINT] = "bigint",                           \
								[SEMANTIC_DECIMAL] = "numeric",                         \
								[SEMANTIC_REAL] = "real",                               \
								[SEMANTIC_DOUBLE] = "double precision",                 \
								[SEMANTIC_TEXT] = "text",                               \
								[SEMANTIC_BINARY] = "bytea",                            \
								[SEMANTIC_DATE] = "date",                               \
								[SEMANTIC_TIME] = "time",                               \
								[SEMANTIC_TIMESTAMP] = "timestamp",                     \
								[SEMANTIC_TIMESTAMPTZ] = "timestamptz",                 \
								[SEMANTIC_INTERVAL] = "interval",                       \
								[SEMANTIC_UUID] = "uuid",                               \
	}

#define PQ_92_SPELLING                                                                     \
	PQ_SPELLING,                                                                           \
		.retype_cleared = "ALTER TABLE $table ALTER COLUMN $column TYPE $type USING NULL", \
		.set_not_null = "ALTER TABLE $table ALTER COLUMN $column SET NOT NULL",            \
		.drop_not_null = "ALTER TABLE $table ALTER COLUMN $column DROP NOT NULL",          \
		.set_default = "ALTER TABLE $table ALTER COLUMN $column SET DEFAULT $value",       \
		.row_after = "SELECT 1 FROM $table LIMIT 1 OFFSET $rows",                          \
		.drop_index = "DROP INDEX $schema.$name",                                          \
		.drop_default = "ALTER TABLE $table ALTER COLUMN $column DROP DEFAULT"

extern const VendorType pq_92_types[];
extern const SizedType pq_92_sized[ALL_SEMANTICS];
extern const Dictionary pq_92_dictionary;

#define PQ_92_VENDOR                                                                 \
	PQ_PROTOCOL,                                                                     \
		.dialect = {WAREHOUSE_DIALECT("smallint"), .truncate = "TRUNCATE $table",    \
					.move_table = "ALTER TABLE $table SET SCHEMA $schema"},          \
		.begin = "BEGIN ISOLATION LEVEL READ COMMITTED", .has_postgres_types = true, \
		.types = pq_92_types, .sized = pq_92_sized, .dictionary = &pq_92_dictionary

#endif
