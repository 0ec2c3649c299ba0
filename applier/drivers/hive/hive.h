/*
 * The parts of the Hive driver. A table is a log of lines in text files, an external table over
 * them, and a view that shows each row's latest values. docs/targets/hive.md describes all three.
 */
#ifndef DRIVERS_HIVE_HIVE_H
#define DRIVERS_HIVE_HIVE_H

#include "drivers/hive/client/client.h"
#include "drivers/hive/lines.h"
#include "drivers/hive/state.h"
#include "target/sql.h"

typedef struct HiveFile
{
	const char *name;
	int64_t bytes;
} HiveFile;

/* One folder of a table's files. A rewrite starts the next. */
typedef struct HiveGeneration
{
	int64_t number;
	int64_t files; /* those that are committed, */
	int64_t bytes; /* and their size */
	int64_t lines;
	int64_t revisions; /* the lines that may change or remove an earlier row */

	/* What the transaction adds. */
	HiveFile *pending;
	int npending;
	Buffer unwritten;
} HiveGeneration;

typedef struct HiveTable
{
	struct HiveTable *next;
	const char *log;	/* the name of its folder, and of the external table */
	TargetTable *shape; /* a column's id is its field's place in a line, from 1 */
	int nfields;		/* with those of dropped columns */
	json_t *fills;		/* by id: the field, for lines that are older than the column */
	int64_t serial;		/* of the next line */
	HiveGeneration now;

	/* For the transaction. */
	int64_t first_generation;
	bool is_changed;
	bool is_dropped;
	bool is_purged; /* the files that it replaces get no grace */
} HiveTable;

typedef struct HiveTransaction
{
	HiveTable *tables; /* those that it has looked at */
	size_t unwritten;  /* bytes, in all of them */
	bool has_litter;   /* pending files that no commit will publish */
} HiveTransaction;

typedef struct Hive
{
	Target target;
	HiveAddress *address;
	HiveStore *store;
	HiveState *state;
	HiveSession *session; /* opened for the first statement; rows need none */
	HiveTransaction *transaction;
	const char *home;	 /* the pipeline's own folder */
	const char *pending; /* where the claim's holder puts files until they commit; else NULL */
	json_t *names;		 /* in the database, when it was last asked */
	bool knows_names;
	bool keeps_times; /* the server has been found not to shift them */
	json_t *counted;  /* the logs whose files have been found complete */
} Hive;

/* origin.c. Fails unless the folder can be used, with the URL's database and location. */
MUST_CHECK bool hive_origin_check(Hive *hive, Error *error);
bool hive_origin_is_shared(const void *ctx, const Hive *hive, const HiveState *other);
void hive_origin_start(Hive *hive, const char *writer);

/* What the names of this pipeline's logs have in them, and those of no other; or NULL. */
char *hive_origin_mark(const void *ctx, const Hive *hive);

/* Names the log of a new table. Sets *is_first if the pipeline has had none. */
char *hive_origin_add(const void *ctx, Hive *hive, const char *name, bool *is_first);

/* Runs the statements that create an empty log, and fails unless Hive can then read its folder. */
MUST_CHECK bool hive_origin_probe(Hive *hive, Sql *sql, const HiveTable *table, Error *error);

/* zone.c. Rejects a table with a TIMESTAMP, if this server would shift some of its values. */
MUST_CHECK bool hive_zone_check(Hive *hive, const TargetTable *table, Error *error);

/* The same, unless it has passed before: an earlier release made its tables without it. */
MUST_CHECK bool hive_zone_check_once(Hive *hive, const TargetTable *table, Error *error);

/* types.c */
Type hive_parse_type(const char *sql);
const char *hive_map_type(const void *ctx, Semantic semantic, const Type *source);

/* As a CAST names it, or NULL if the driver cannot vouch for values of that type. */
const char *hive_type_name(const void *ctx, const Type *type);

/* Appends the field for a value that fits the column's type. */
MUST_CHECK bool hive_encode(Buffer *out, const TargetColumn *column, const Type *type, Value value,
							Error *error);
Value hive_decode(const void *ctx, const Type *type, Value field);

/* tables.c. Sets *found to NULL if the state has no such table. */
MUST_CHECK bool hive_table_find(Hive *hive, const char *name, HiveTable **found, Error *error);
HiveTable *hive_table_require(Hive *hive, const char *name, Error *error);
HiveTable *hive_table_new(Hive *hive, const char *name, bool *is_first);
void hive_table_rename(Hive *hive, HiveTable *table, const char *name);
void hive_table_save(Hive *hive, const HiveTable *table);
char *hive_table_folder(const void *ctx, const HiveTable *table, int64_t generation);

/* The table's column of that one's name. */
TargetColumn *hive_table_column(const HiveTable *table, const TargetColumn *column, Error *error);

/* files.c. A line with no row gets a new one. */
MUST_CHECK bool hive_files_add(Hive *hive, HiveTable *table, HiveLine line, Error *error);
MUST_CHECK bool hive_files_flush(Hive *hive, Error *error);
void hive_files_start_over(Hive *hive, HiveTable *table);
char *hive_files_pending(const void *ctx, const Hive *hive, const HiveTable *table,
						 const char *name);

/* Fails if something else has added, removed or cut files. Looks once in a session. */
MUST_CHECK bool hive_files_check(Hive *hive, const HiveTable *table, Error *error);

/* Takes the files that are there for the table's own. Only a copy of every row may follow. */
MUST_CHECK bool hive_files_accept(Hive *hive, HiveTable *table, Error *error);

/* Reads the lines of the rows that are keys of the object, or with NULL, of all. */
HiveFold *hive_files_read(Hive *hive, const void *ctx, const HiveTable *table, const json_t *rows,
						  Error *error);

/* commit.c */
MUST_CHECK bool hive_commit_tables(Hive *hive, Error *error);

/* Lets Hive see what the last commit wrote. It can be repeated. */
MUST_CHECK bool hive_publish(Hive *hive, Error *error);
MUST_CHECK bool hive_remove_retired(Hive *hive, Error *error);

/* rows.c */
bool hive_lacks_key(const Target *target, const TargetTable *table);
bool hive_write(Target *target, const Write *write, size_t *found, Error *error);

/*
 * rewrite.c: gives the table that shape, in new files if need be. With no step, compacts it.
 */
MUST_CHECK bool hive_rewrite(Hive *hive, HiveTable *table, const Step *step, TargetTable *shape,
							 Error *error);

/* sql.c */
extern const Dialect hive_dialect;

/* A table's name in the few characters that Hive allows; and the same, qualified and quoted. */
char *hive_sql_spell(const void *ctx, const char *name);
const char *hive_sql_name(const Sql *sql, const Hive *hive, const char *name);

void hive_sql_create_log(Sql *sql, const Hive *hive, const HiveTable *table);
void hive_sql_widen_log(Sql *sql, const Hive *hive, const HiveTable *table);
void hive_sql_locate_log(Sql *sql, const Hive *hive, const HiveTable *table);
void hive_sql_view(Sql *sql, const Hive *hive, const HiveTable *table, bool replaces);
MUST_CHECK bool hive_sql_check(const TargetTable *table, Error *error);
MUST_CHECK bool hive_sql_run(Hive *hive, const Sql *sql, HiveVisitor visit, void *argument,
							 Error *error);

/* read.c. What Hive has under a name that the state does not list. */
typedef enum HiveOccupant
{
	HIVE_VACANT,
	HIVE_UNFINISHED, /* the view of a step of ours that did not commit */
	HIVE_VIEW,
	HIVE_TABLE,
} HiveOccupant;

MUST_CHECK bool hive_occupant(Hive *hive, const char *name, HiveOccupant *occupant, Error *error);
bool hive_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				  bool *has_rows, Error *error);
bool hive_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
			   Error *error);
bool hive_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					void *argument, Error *error);
bool hive_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);

/* steps.c */
TextList hive_render(const void *ctx, const Step *step);
bool hive_run(Target *target, const Step *step, Error *error);

/* Before a copy merges into the table, undoes what others have done to its view and its files. */
MUST_CHECK bool hive_mend(Hive *hive, HiveTable *table, const TargetTable *mapped, Error *error);

#endif
