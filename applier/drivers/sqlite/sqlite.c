/* The SQLite driver: the connection, its statements and transactions. */
#include "drivers/sqlite/sqlite.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "drivers/drivers.h"

#define SCHEME "sqlite://"
#define BUSY_SLEEP_MS 10
#define BUSY_SLEEPS_BEFORE_SAYING 20

static const Capabilities capabilities = {
	.name = "SQLite",
	.names_ignore_case = true,
	.notes_losses = true,
	.orders_dates = true,
	.has_indexes = true,
	.updates_rows = true,
	.types =
		{
			[SEMANTIC_BOOLEAN] = "BOOLEAN",
			[SEMANTIC_SMALLINT] = "INTEGER",
			[SEMANTIC_INTEGER] = "INTEGER",
			[SEMANTIC_BIGINT] = "INTEGER",
			[SEMANTIC_REAL] = "REAL",
			[SEMANTIC_DOUBLE] = "REAL",
			[SEMANTIC_BINARY] = "BLOB",
			[SEMANTIC_TEXT] = "TEXT", /* decimals too: a NUMERIC column keeps only 15 digits */
		},
	.parse_type = sqlite_parse_type,
};

bool
sqlite_fail(const Sqlite *sqlite, Error *error)
{
	int code = sqlite3_errcode(sqlite->db) & 0xFF;
	ErrorKind kind = ERROR_REJECTED;

	if (!clock_check_stop(error))
		return false;
	if (code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_FULL ||
		code == SQLITE_IOERR || code == SQLITE_NOMEM || code == SQLITE_PROTOCOL)
		kind = ERROR_TRANSIENT;
	else if (code == SQLITE_CANTOPEN || code == SQLITE_NOTADB || code == SQLITE_CORRUPT ||
			 code == SQLITE_READONLY || code == SQLITE_PERM)
		kind = ERROR_FAILED;
	error_format(error, kind, "%s", sqlite3_errmsg(sqlite->db));
	if (code == SQLITE_CONSTRAINT)
		snprintf(error->code, sizeof(error->code), "%s", SQLSTATE_INTEGRITY "000");
	return kind != ERROR_REJECTED && error_wrap(error, "could not use \"%s\"", sqlite->path);
}

bool
sqlite_exec(Sqlite *sqlite, const char *sql, Error *error)
{
	return sqlite3_exec(sqlite->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
		   sqlite_fail(sqlite, error);
}

static int
finalize(sqlite3_stmt **holder)
{
	sqlite3_finalize(*holder);
	return 0;
}

sqlite3_stmt *
sqlite_prepare(Sqlite *sqlite, const void *ctx, const char *sql, const char *first,
			   const char *second, Error *error)
{
	sqlite3_stmt **holder = NEW(ctx, sqlite3_stmt *);

	if (sqlite3_prepare_v2(sqlite->db, sql, -1, holder, NULL) != SQLITE_OK)
	{
		sqlite_fail(sqlite, error);
		return NULL;
	}
	talloc_set_destructor(holder, finalize);
	if (first)
		sqlite3_bind_text(*holder, 1, first, -1, SQLITE_STATIC);
	if (second)
		sqlite3_bind_text(*holder, 2, second, -1, SQLITE_STATIC);
	return *holder;
}

bool
sqlite_next(Sqlite *sqlite, sqlite3_stmt *statement, bool *ok, Error *error)
{
	int code = statement && *ok ? sqlite3_step(statement) : SQLITE_MISUSE;

	if (code != SQLITE_ROW)
		*ok = code == SQLITE_DONE || (code != SQLITE_MISUSE && sqlite_fail(sqlite, error));
	return code == SQLITE_ROW;
}

const char *
sqlite_text(sqlite3_stmt *statement, int column)
{
	return (const char *) sqlite3_column_text(statement, column);
}

static const char *
sqlite_identify(const void *ctx, const char *url, Error *error)
{
	if (strncasecmp(url, SCHEME "/", strlen(SCHEME "/")) != 0 || url[strlen(url) - 1] == '/')
	{
		error_format(error, ERROR_USAGE, "a SQLite URL needs the absolute path of a file");
		error_format_part(error->hint, sizeof(error->hint), "Write sqlite:///path/to/file.sqlite.");
		return NULL;
	}

	char *path = text_copy(ctx, url + strlen(SCHEME));
	char real[PATH_MAX];

	if (realpath(path, real))
		return text_format(ctx, SCHEME "%s", real);

	const char *file = strrchr(url, '/') + 1;
	const char *folder = dirname(path);

	folder = realpath(folder, real) ? real : folder;
	return text_format(ctx, SCHEME "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, file);
}

static int
wait_for_lock(void *argument, int attempts)
{
	Error stop;

	if (attempts == BUSY_SLEEPS_BEFORE_SAYING)
		sqlite_say_waiting(argument, true);
	return clock_sleep(BUSY_SLEEP_MS, &stop);
}

static int
interrupt_if_stopped(void *argument)
{
	Error stop;

	(void) argument;
	return !clock_check_stop(&stop);
}

bool
sqlite_open_file(Sqlite *sqlite, bool create, Error *error)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);

	if (sqlite->db || (!create && access(sqlite->path, F_OK) != 0))
		return true;
	if (sqlite3_open_v2(sqlite->path, &sqlite->db, flags, NULL) != SQLITE_OK)
		return sqlite_fail(sqlite, error);
	sqlite3_busy_handler(sqlite->db, wait_for_lock, sqlite);
	sqlite3_progress_handler(sqlite->db, 1000000, interrupt_if_stopped, NULL);
	sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);

	/* Otherwise the quoted name of a missing column is taken for a string. */
	sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
	sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);

	/*
	 * With secure_delete, the values of a column that comes to be masked do not stay in the file.
	 */
	return sqlite_exec(sqlite,
					   "PRAGMA synchronous = FULL; PRAGMA foreign_keys = OFF; "
					   "PRAGMA secure_delete = ON; PRAGMA cache_size = -16384; "
					   "PRAGMA journal_size_limit = 16777216",
					   error);
}

static int
sqlite_close(Sqlite *sqlite)
{
	Error error;

	/* Closing makes a checkpoint, after which nothing would show that the file was overwritten. */
	if (!sqlite_check_overwritten(sqlite, &error))
		log_warning("%s", error.message);
	sqlite3_close_v2(sqlite->db);
	if (sqlite->claim >= 0)
		close(sqlite->claim);
	return 0;
}

static Target *
sqlite_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	Sqlite *sqlite = NEW(ctx, Sqlite);
	const char *canonical = sqlite_identify(sqlite, url, error);

	sqlite->target = (Target){&sqlite_driver, pipeline};
	sqlite->claim = -1;
	sqlite->checked = document_object(sqlite);
	sqlite->non_tables = document_object(sqlite);
	sqlite->path = canonical ? canonical + strlen(SCHEME) : NULL;
	talloc_set_destructor(sqlite, sqlite_close);
	if (canonical && sqlite_open_file(sqlite, false, error))
		return &sqlite->target;
	talloc_free(sqlite);
	return NULL;
}

static bool
sqlite_begin(Target *target, bool read_only, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;
	bool ok = sqlite_open_file(sqlite, false, error) && sqlite_check_files(sqlite, error) &&
			  (!sqlite->db || sqlite_exec(sqlite, read_only ? "BEGIN" : "BEGIN IMMEDIATE", error));

	json_object_clear(sqlite->checked);
	sqlite_say_waiting(sqlite, false);
	return ok;
}

static bool
sqlite_commit(Target *target, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;

	/* If the file has been removed meanwhile, this commit must not be confirmed to the source. */
	return !sqlite->db ||
		   (sqlite_check_overwritten(sqlite, error) && sqlite_exec(sqlite, "COMMIT", error) &&
			sqlite_check_files(sqlite, error));
}

static bool
sqlite_rollback(Target *target, Error *error)
{
	Sqlite *sqlite = (Sqlite *) target;

	return !sqlite->db || sqlite3_get_autocommit(sqlite->db) ||
		   sqlite_exec(sqlite, "ROLLBACK", error);
}

static bool
sqlite_savepoint(Target *target, Savepoint action, Error *error)
{
	return sqlite_exec((Sqlite *) target, sql_savepoint(action), error);
}

const Driver sqlite_driver = {
	.schemes = (const char *const[]){"sqlite", NULL},
	.capabilities = &capabilities,
	.identify = sqlite_identify,
	.open = sqlite_open,
	.claim = sqlite_claim,
	.activity = sqlite_activity,
	.preflight = sqlite_preflight,
	.leave = sqlite_leave,
	.begin = sqlite_begin,
	.commit = sqlite_commit,
	.rollback = sqlite_rollback,
	.savepoint = sqlite_savepoint,
	STATE_IN_TABLE(&sqlite_state_table),
	.inspect = sqlite_inspect,
	.render = sqlite_render,
	.run = sqlite_run,
	.clear_way = sqlite_clear_way,
	.keep_indexes = sqlite_keep_indexes,
	.analyze = sqlite_analyze,
	.write = sqlite_write,
	.scan = sqlite_scan,
	.look_up = sqlite_look_up,
	.scan_keys = sqlite_scan_keys,
};
