/* What the files of the SQLite driver share. */
#ifndef DRIVERS_SQLITE_SQLITE_H
#define DRIVERS_SQLITE_SQLITE_H

#include <sqlite3.h>
#include <sys/types.h>
#include <time.h>

#include "target/sql.h"
#include "target/state_table.h"

/* The database, its -wal and -shm files, and the lock file. */
#define SQLITE_FILES 4

/* The database file at one moment. */
typedef struct FileLook
{
	bool is_taken;
	struct timespec modified;
	off_t size;
	uint32_t checkpoints[3]; /* what each checkpoint changes in the -shm file */
} FileLook;

typedef struct Sqlite
{
	Target target;
	const char *path;
	sqlite3 *db; /* NULL while there is no file */
	int claim;	 /* the descriptor of the lock file, or -1 */
	bool said_waiting;
	ino_t files[SQLITE_FILES]; /* those that the claim's holder has open; otherwise 0 */
	FileLook last_look;
	json_t *checked;	/* names of the tables in which this transaction has found no obstacle */
	json_t *non_tables; /* the kinds of views and the like, by name */
	int64_t listed_version; /* the data_version at which they were listed, or 0 */
} Sqlite;

extern const Dialect sqlite_dialect;
extern const StateTable sqlite_state_table;

Type sqlite_parse_type(const char *sql);

/* Does nothing if it is open already, or is missing and not to be created. */
MUST_CHECK bool sqlite_open_file(Sqlite *sqlite, bool create, Error *error);

/* Fills the error from the connection. Returns false. */
bool sqlite_fail(const Sqlite *sqlite, Error *error);

MUST_CHECK bool sqlite_exec(Sqlite *sqlite, const char *sql, Error *error);

/* The statement lasts as long as ctx. The texts, of which there may be fewer, are bound to it. */
sqlite3_stmt *sqlite_prepare(Sqlite *sqlite, const void *ctx, const char *sql, const char *first,
							 const char *second, Error *error);

/* Steps to the next row. At the end, or on an error, returns false, and sets *ok. */
bool sqlite_next(Sqlite *sqlite, sqlite3_stmt *statement, bool *ok, Error *error);
const char *sqlite_text(sqlite3_stmt *statement, int column);

/* claim.c */
bool sqlite_claim(Target *target, bool *claimed, Error *error);

/* Fails if a file that the claim's holder writes to no longer has its name. */
MUST_CHECK bool sqlite_check_files(Sqlite *sqlite, Error *error);
void sqlite_say_waiting(Sqlite *sqlite, bool waiting);
bool sqlite_activity(Target *target, const void *ctx, Activity *activity, Error *error);
bool sqlite_leave(Target *target, Error *error);

/* overwrite.c: fails, and notes a loss, if the database was overwritten since the last call. */
MUST_CHECK bool sqlite_check_overwritten(Sqlite *sqlite, Error *error);

/* preflight.c */
bool sqlite_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);
bool sqlite_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
					bool *has_rows, Error *error);

/* Rejects a table that has an obstacle. */
MUST_CHECK bool sqlite_check_table(Sqlite *sqlite, const TargetTable *table, Error *error);

/* schema.c: the text of each of the table's columns in turn, and then of its table constraints. */
MUST_CHECK bool sqlite_read_definitions(Sqlite *sqlite, const void *ctx, const char *table,
										TextList *definitions, Error *error);

const char *sqlite_after_name(const char *definition);
bool sqlite_is_primary_key(const char *constraint);

/* Adds the column's CHECK, UNIQUE and REFERENCES, as table constraints. */
void sqlite_list_constraints(const void *ctx, const char *definition, TextList *constraints);

/* indexes.c */
bool sqlite_keep_indexes(Target *target, IndexSet *set, Error *error);
bool sqlite_analyze(Target *target, const TargetTable *table, Error *error);

/* Gives a table with no key the index by which its rows are found, if it needs one. */
MUST_CHECK bool sqlite_prepare_search(Sqlite *sqlite, const TargetTable *table, Error *error);
bool sqlite_clear_way(Target *target, const Error *cause, const TargetTable *at_fault,
					  bool *is_clear, Error *error);
MUST_CHECK bool sqlite_make_way(Sqlite *sqlite, const Step *step, Error *error);

/* steps.c */
TextList sqlite_render(const void *ctx, const Step *step);
bool sqlite_run(Target *target, const Step *step, Error *error);

/* rows.c. The first overrides any ON CONFLICT clause of the table that a statement writes.
 */
const char *sqlite_or_abort(const void *ctx, const char *statement);
bool sqlite_write(Target *target, const Write *write, size_t *found, Error *error);
bool sqlite_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
				 Error *error);
bool sqlite_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
					Error *error);
bool sqlite_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					  void *argument, Error *error);

#endif
