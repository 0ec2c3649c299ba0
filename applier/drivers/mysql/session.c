/* The MySQL family's driver: what the session relies on, whatever the server's own settings are. */
#include <mysqld_error.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/format/digest.h"
#include "drivers/mysql/mysql.h"

/* Between two attempts at a lock, readers have the table to themselves for this long. */
#define READERS_TURN_MS 1000

/* The character set comes first, since init_connect may have replaced that of the handshake. */
static const char common_settings[] =
	"SET NAMES utf8mb4; SET sql_mode = 'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,"
	"NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', foreign_key_checks = 0, "
	"sql_safe_updates = 0, sql_notes = 1, autocommit = 0, sql_select_limit = 18446744073709551615, "
	"sql_big_selects = 1, wait_timeout = 2000000, net_write_timeout = 3600;"
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
	"SELECT @@max_allowed_packet, DATABASE(), CONNECTION_ID(), " MYDB_INSTANCE;

/* Each of these is set if the server has it, and has another value. */
static const struct
{
	const char *name;
	const char *value;
} settings[] = {
	{"completion_type", "NO_CHAIN"},
	{"idle_readonly_transaction_timeout", "0"},
	{"idle_transaction_timeout", "0"},
	{"idle_write_transaction_timeout", "0"},
	{"max_execution_time", "0"},
	{"max_statement_time", "0.000000"},
	{"sequoiadb_alter_table_overhead_threshold", "9223372036854775807"},
	{"sequoiadb_execute_only_in_mysql", "OFF"},
	{"sequoiadb_execution_mode", "0"},
	{"sequoiadb_use_rollback_segments", "ON"},
	{"sequoiadb_use_transaction", "ON"},
	{"sql_auto_is_null", "OFF"},
	{"sql_if_exists", "OFF"},
	{"sql_quote_show_create", "ON"},
	{"sql_select_result_limit", "18446744073709551615"},
	{"system_versioning_asof", "DEFAULT"},
	{"tidb_constraint_check_in_place_pessimistic", "ON"},
	{"tidb_read_staleness", "0"},
	{"tidb_txn_mode", "pessimistic"},
	{"unique_checks", "ON"},
};

static bool
pin_settings(Mydb *mydb, Error *error)
{
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);

	for (size_t i = 0; i < LENGTH_OF(settings); i++)
		sql_add(sql, "%s'%s'", i ? ", " : "SHOW SESSION VARIABLES WHERE Variable_name IN (",
				settings[i].name);

	bool ok = mydb_run(mydb, sql_finish(sql, ")")->sql, error);

	sql_add(sql, "SET autocommit = 0");
	for (MYSQL_ROW row; ok && (row = mydb_next(mydb));)
		for (size_t i = 0; i < LENGTH_OF(settings); i++)
			if (text_equal(row[0], settings[i].name) && !text_equal(row[1], settings[i].value))
				sql_add(sql, ", %s = %s", settings[i].name, settings[i].value);
	return ok && mydb_run(mydb, sql_end(sql)->sql, error);
}

bool
mydb_set_up_session(Mydb *mydb, Error *error)
{
	MYSQL_ROW row;

	if (!mydb_run(mydb, common_settings, error))
		return false;
	if ((row = mydb_next(mydb)) == NULL)
		return error_set(error, ERROR_FAILED, "the target did not report its settings");

	/* Locks are the whole server's, and their names are short. */
	const char *owner = text_format(mydb, "%s %s", mydb->target.pipeline, row[1]);

	mydb->claim_name = text_format(mydb, "driftline_%.32s", digest_of(owner, strlen(owner)).hex);
	mydb->packet_bytes = strtoull(row[0], NULL, 10);
	mydb->session_id = text_format(mydb, "%llu", strtoull(row[2], NULL, 10));
	mydb->instance = text_copy(mydb, row[3]);

	/* Strict mode refuses tables whose rows could be too wide. To lift it takes a privilege. */
	if (!pin_settings(mydb, error) ||
		(!mydb_run(mydb, "SET innodb_strict_mode = 0", error) && error->kind != ERROR_REJECTED) ||
		!mydb_run(mydb,
				  "SHOW COLLATION WHERE Collation IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')",
				  error))
		return false;
	if ((row = mydb_next(mydb)) && !mydb->flavor->lacks_exact_collation)
		mydb->collation = text_copy(mydb, row[0]);
	return true;
}

/* The timeout is in whole seconds. A statement that meets it has changed nothing. */
bool
mydb_run_ddl(Mydb *mydb, const char *sql, Error *error)
{
	/* The lock keeps the next applier waiting, should this one be killed meanwhile. */
	bool locks = mydb->target.claim_token != NULL;
	Error later;
	bool ok = mydb_query(mydb, error,
						 locks ? "SET lock_wait_timeout = 1; SELECT GET_LOCK(%V, 0)"
							   : "SET lock_wait_timeout = 1",
						 NULL, mydb->claim_name);

	while (ok && !(ok = mydb_run(mydb, sql, error)) && mydb->last_error == ER_LOCK_WAIT_TIMEOUT &&
		   error->kind == ERROR_TRANSIENT)
		ok = clock_sleep(READERS_TURN_MS, error);
	if ((ok || error->kind == ERROR_REJECTED) &&
		!mydb_query(mydb, &later,
					locks ? "SET lock_wait_timeout = DEFAULT; SELECT RELEASE_LOCK(%V)"
						  : "SET lock_wait_timeout = DEFAULT",
					NULL, mydb->claim_name))
	{
		*error = later;
		return false;
	}
	return ok;
}

/* The server itself would let an administrator write. A new connection may reach the primary. */
bool
mydb_check_primary(Mydb *mydb, const char *first, Error *error)
{
	if (!mydb_query(mydb, error, "%sSELECT @@global.read_only", first))
		return false;

	MYSQL_ROW row = mydb_next(mydb);

	if (row && (text_equal(row[0], "0") || text_equal(row[0], "OFF")))
		return true;
	error_format(error, ERROR_TRANSIENT, "the target has read_only on, so it is not the primary");
	return error_hint(error, "Have the URL lead to the primary, or run SET GLOBAL read_only = 0.");
}

/* Joins several variables, since none of them is both unique and present on every server. */
const char *
mydb_locate(Target *target, const void *ctx, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	Buffer place = buffer_make(ctx);

	if (!mydb_run(mydb,
				  "SHOW VARIABLES WHERE Variable_name IN "
				  "('datadir', 'hostname', 'port', 'server_id', 'server_uid', 'server_uuid')",
				  error))
		return NULL;
	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		buffer_format(&place, "%s ", row[1] ? row[1] : "");
	return text_format(ctx, "mysql %s%s", buffer_text(&place), mydb->database);
}
