/* The MySQL family's driver: the servers, transactions and state. */
#include "drivers/mysql/mysql.h"

#include <mysqld_error.h>

#include "drivers/drivers.h"
#include "drivers/mysql/default_types.h"
#include "target/claim_token.h"
#include "target/state_table.h"

#define COMMON_CAPABILITIES                                                              \
	.rollback = ROLLBACK_ROWS, .names_ignore_case = true, .parse_type = mydb_parse_type, \
	.map_type = mydb_map_type, .has_indexes = true, .updates_rows = true, .builds_online = true

static const Capabilities mysql_capabilities = {
	.name = "MySQL", COMMON_CAPABILITIES, .types = {COMMON_TYPES, [SEMANTIC_BINARY] = "LONGBLOB"}};

static const Capabilities tidb_capabilities = {
	.name = "TiDB",
	.evidence = "run on MySQL as a stand-in; never run on TiDB",
	.is_unproven = true,
	COMMON_CAPABILITIES,
	.commits_in_parts = true,
	.reserved_columns = (const char *const[]){"_tidb_rowid", NULL},
	.types = {COMMON_TYPES, [SEMANTIC_BINARY] = "LONGBLOB"},
};

/* It cannot index binary columns, so bytea stays text. */
static const Capabilities sequoiadb_capabilities = {
	.name = "SequoiaDB",
	.evidence = "run on MySQL as a stand-in; never run on SequoiaDB",
	.is_unproven = true,
	COMMON_CAPABILITIES,
	.types = {COMMON_TYPES},
};

static const Flavor mysql_flavor = {.table_options = " ENGINE=InnoDB ROW_FORMAT=DYNAMIC",
									.key_options = ""};

static const Flavor tidb_flavor = {
	.table_options = "",
	.key_options = " /*T![clustered_index] NONCLUSTERED */", /* a clustered key cannot be dropped */
	.one_change = true,
	.lacks_text_defaults = true,
	.lacks_triggers = true,
	.lacks_lasting_locks = true,
	.transaction_bytes = (size_t) 16 * 1024 * 1024,
};

static const Flavor sequoiadb_flavor = {
	.table_options =
		" COMMENT='sequoiadb:{ auto_partition: false }'", /* a shard key cannot change */
	.key_options = "",
	.one_change = true,
	.lacks_rename_column = true,
	.lacks_text_defaults = true,
	.lacks_exact_collation = true,
	.lacks_lasting_locks = true,
	.may_lack_rollback = true,
};

static Target *
open_flavor(const void *ctx, const Driver *driver, const Flavor *flavor, const char *url,
			const char *pipeline, Error *error)
{
	Mydb *mydb = NEW(ctx, Mydb);

	mydb->target = (Target){driver, pipeline};
	mydb->flavor = flavor;
	mydb->checked = document_object(mydb);
	if (mydb_connect(mydb, url, error) && mydb_set_up_session(mydb, error))
		return &mydb->target;
	talloc_free(mydb);
	return NULL;
}

static bool
run_state_query(Target *target, StateQuery *query, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	const char *values[STATE_QUERY_VALUES];

	/* The first row is the lock. Only a locking read sees what is newer than the snapshot. */
	const char *format =
		query->needs_lock && mydb->is_writing
			? "SELECT 1 FROM driftline_state ORDER BY pipeline, `key` LIMIT 1 FOR UPDATE; %s FOR UPDATE"
			: "%s";

	for (int i = 0; i < STATE_QUERY_VALUES; i++)
		values[i] = sql_format(sql, "%V", NULL, query->values[i]);
	if (!mydb_query(mydb, error, format,
					sql_expand(sql, query->sql, "1", values[0], "2", values[1], "3", values[2], "4",
							   values[3])))
		return query->visit && mydb->last_error == ER_NO_SUCH_TABLE;
	query->affected = mydb->affected;
	for (MYSQL_ROW row; query->visit && (row = mydb_next(mydb));)
		if (!query->visit(query->argument, row[0], row[1], error))
			return false;
	return true;
}

static const StateTable state_table = {
	.name = "driftline_state",
	.key = "`key`",
	.columns = "pipeline VARCHAR(64), `key` VARCHAR(120), value LONGTEXT NOT NULL",
	.has_replace = true,
	.run = run_state_query,
};

static bool
mydb_begin(Target *target, bool read_only, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	/* After DDL has committed this one, the next begins by itself, since autocommit is off. */
	mydb->written_bytes = 0;
	mydb->is_writing = !read_only;
	json_object_clear(mydb->checked);
	return read_only ? mydb_run(mydb, "START TRANSACTION WITH CONSISTENT SNAPSHOT", error)
					 : mydb_check_primary(mydb, "BEGIN; ", error);
}

static bool
mydb_commit(Target *target, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	/* The server may have been demoted during a long transaction. */
	return (!mydb->is_writing ||
			(mydb_check_primary(mydb, "", error) && claim_token_check(target, error))) &&
		   mydb_run(mydb, "COMMIT", error);
}

/* An undo may release the locks that kept obstacles from being added. */
static bool
undo(Mydb *mydb, const char *statement, Error *error)
{
	if (!mydb_settle(mydb, error) && error->kind != ERROR_REJECTED)
		return false;
	mydb->missed = false;
	json_object_clear(mydb->checked);
	return mydb_run(mydb, statement, error);
}

static bool
mydb_rollback(Target *target, Error *error)
{
	return undo((Mydb *) target, "ROLLBACK", error);
}

static bool
mydb_savepoint(Target *target, Savepoint action, Error *error)
{
	return (action == SAVEPOINT_UNDO ? undo : mydb_run)((Mydb *) target, sql_savepoint(action),
														error);
}

#define DEFINE_DRIVER(name, set_savepoint, ...)                                        \
	static Target *name##_open(const void *ctx, const char *url, const char *pipeline, \
							   Error *error)                                           \
	{                                                                                  \
		return open_flavor(ctx, &name##_driver, &name##_flavor, url, pipeline, error); \
	}                                                                                  \
	static TextList name##_render(const void *ctx, const Step *step)                   \
	{                                                                                  \
		return mydb_render(ctx, step, &name##_flavor);                                 \
	}                                                                                  \
	const Driver name##_driver = {                                                     \
		.schemes = (const char *const[]){__VA_ARGS__, NULL},                           \
		.capabilities = &name##_capabilities,                                          \
		.identify = mydb_identify,                                                     \
		.locate = mydb_locate,                                                         \
		.open = name##_open,                                                           \
		.claim = mydb_claim,                                                           \
		.activity = mydb_activity,                                                     \
		.preflight = mydb_preflight,                                                   \
		.leave = mydb_leave,                                                           \
		.begin = mydb_begin,                                                           \
		.commit = mydb_commit,                                                         \
		.rollback = mydb_rollback,                                                     \
		.savepoint = (set_savepoint),                                                  \
		STATE_IN_TABLE(&state_table),                                                  \
		.inspect = mydb_inspect,                                                       \
		.render = name##_render,                                                       \
		.clear_way = mydb_clear_way,                                                   \
		.run = mydb_run_step,                                                          \
		.keep_indexes = mydb_keep_indexes,                                             \
		.analyze = mydb_analyze,                                                       \
		.write = mydb_write,                                                           \
		.await = mydb_await,                                                           \
		.scan = mydb_scan,                                                             \
		.look_up = mydb_look_up,                                                       \
		.scan_keys = mydb_scan_keys,                                                   \
	}

/* Not every release of the other two has savepoints. */
DEFINE_DRIVER(mysql, mydb_savepoint, "mysql", "mariadb");
DEFINE_DRIVER(tidb, NULL, "tidb");
DEFINE_DRIVER(sequoiadb, NULL, "sequoiadb");
