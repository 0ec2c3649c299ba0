/*
 * What the files of the ClickHouse driver share.
 *
 * A table is stored as NAME$versions, a ReplacingMergeTree to which every change adds a row, and is
 * read through the view NAME. ClickHouse has no transactions, so ours gather their rows in memory,
 * and commit.c makes them take effect together with the state.
 */
#ifndef DRIVERS_CLICKHOUSE_CLICKHOUSE_H
#define DRIVERS_CLICKHOUSE_CLICKHOUSE_H

#include "drivers/clickhouse/lines.h"
#include "drivers/clickhouse/link.h"
#include "model/copy/key_map.h"
#include "target/sql.h"
#include "target/state_cache.h"

#define CLICKHOUSE_VERSION "_version"
#define CLICKHOUSE_DELETED "_is_deleted"
#define CLICKHOUSE_ROW "_row" /* the key of a table that has none */

/* Without these, the server answers before a part is on its disk, and may drop a repeated insert.
 */
#define CLICKHOUSE_DURABLE                                                                  \
	"fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, " \
	"non_replicated_deduplication_window = 0"

/* The keys of the driver's own in the state. */
#define CLICKHOUSE_KEY_CLAIM "~claim"
#define CLICKHOUSE_KEY_COMMIT "~commit" /* the last that had rows */
#define CLICKHOUSE_KEY_VIEWS "~views"	/* those that a step may have left out of date */

/* Where older servers would change a value without an error. */
typedef struct ClickHouseFlaws
{
	bool rounds_floats;
	bool clamps_years; /* to 1900 and 2299 */
} ClickHouseFlaws;

/* What has a table's name at the server, and the rows that this transaction has for it. */
typedef struct ClickHouseTable
{
	/*
	 * The columns of NAME$versions after the two hidden ones; NULL if there is no such table. Its
	 * key is never empty. What each column holds is known only once the table is bound.
	 */
	TargetTable *shape;
	const char *uuid;
	TargetTable *named; /* the view, or whatever else has the name; or NULL */
	bool is_view_ours;

	Type *types;
	ClickHouseLines *lines;
	KeyMap *latest; /* by key, the last line before the offset "indexed"; no data for a tombstone */
	size_t indexed;
} ClickHouseTable;

typedef struct ClickHouseTransaction
{
	KeyMap *tables; /* by name */
	StateCache state;
	bool has_state; /* it has been read */
	size_t bytes;
	bool has_missed;
} ClickHouseTransaction;

typedef struct ClickHouse
{
	Target target;
	ClickHouseAddress address;
	ClickHouseLink *link;
	ClickHouseTransaction *transaction;
	ClickHouseFlaws flaws;
	uint64_t version; /* no row of a table in "written" has a higher one, or a higher _row */
	json_t *written;  /* by UUID */
	json_t *views;	  /* the value of CLICKHOUSE_KEY_VIEWS */
	int64_t commits;
	bool is_in_doubt; /* a commit has failed, and only a new claim can tell how far it got */
} ClickHouse;

/* types.c */
Type clickhouse_parse_type(const char *sql);
const char *clickhouse_map_type(const void *ctx, Semantic semantic, const Type *source);
MUST_CHECK bool clickhouse_check_type(const TargetColumn *column, Error *error);
MUST_CHECK bool clickhouse_find_flaws(ClickHouse *house, Error *error);

/* With or without Nullable, as not_null says. The second sets type and not_null from that. */
const char *clickhouse_declare_type(const void *ctx, const TargetColumn *column);
void clickhouse_read_type(const void *ctx, const char *declared, TargetColumn *column);

/* Appends a TabSeparated field, or rejects a value that the server would change. */
MUST_CHECK bool clickhouse_encode(Buffer *out, ClickHouseFlaws flaws, const TargetColumn *column,
								  const Type *type, Value value, Error *error);

/* Appends the field for a value that does not matter. */
void clickhouse_encode_blank(Buffer *out, const TargetColumn *column, const Type *type);

/* Turns the table's fields into PostgreSQL's text, some of which is put in ctx. */
void clickhouse_decode(const void *ctx, const TargetTable *table, const Type *types, Value *fields);
Type *clickhouse_list_types(const void *ctx, const TargetTable *table);

/* sql.c */
extern const Dialect clickhouse_dialect;

/* NAME$versions, and its quoted name. */
const char *clickhouse_stored_name(const void *ctx, const char *name);
const char *clickhouse_sql_stored(const Sql *sql, const char *name);
const char *clickhouse_sql_text(const Sql *sql, const char *text);
const char *clickhouse_sql_names(const Sql *sql, const TargetTable *table);

/* A subquery for TabSeparated lines of the table's columns. */
const char *clickhouse_sql_lines(const Sql *sql, const TargetTable *table, const Buffer *lines);
void clickhouse_sql_create(Sql *sql, const char *name, const TargetTable *shape);
void clickhouse_sql_view(Sql *sql, const TargetTable *shape);

/* shape.c */

/* The table as it is stored, which is with CLICKHOUSE_ROW if it has no key; and the reverse. */
TargetTable *clickhouse_shape_of(const void *ctx, const TargetTable *table);
TargetTable *clickhouse_shape_visible(const void *ctx, const TargetTable *shape);
bool clickhouse_shape_is_keyless(const TargetTable *shape);

/* Whether the column decides where a row is stored, and whether any outside the key does. */
bool clickhouse_shape_places(const TargetTable *shape, const TargetColumn *column);
bool clickhouse_shape_moves_rows(const TargetTable *shape);

/* The table's comment records its key, its sort key and its partitioning. */
const char *clickhouse_shape_comment(const void *ctx, const TargetTable *shape);
bool clickhouse_shape_read_comment(TargetTable *shape, const char *comment);

/* tables.c */
#define CLICKHOUSE_VIEW_COMMENT "the current rows, kept by driftline"

/* Asks the server once in a transaction. Returns NULL only with an error. */
ClickHouseTable *clickhouse_table_find(ClickHouse *house, const char *name, Error *error);

/* The same for a table that must be stored with those columns, whose values are to be used. */
ClickHouseTable *clickhouse_table_bind(ClickHouse *house, const TargetTable *mapped, Error *error);

/* For each of the columns that it was bound with, an index into its shape. */
int *clickhouse_table_indexes(const void *ctx, const ClickHouseTable *table,
							  const TargetTable *mapped);

/* For a bound table that is about to be written. */
MUST_CHECK bool clickhouse_table_prepare(ClickHouse *house, ClickHouseTable *table, Error *error);
uint64_t clickhouse_next_version(ClickHouse *house);

/* Makes the view of that name agree with what is stored, or drops it if nothing is. */
MUST_CHECK bool clickhouse_table_mend_view(ClickHouse *house, const char *name, Error *error);
void clickhouse_table_forget(ClickHouse *house, const char *name);
bool clickhouse_inspect(Target *target, const void *ctx, const TargetTable *name,
						TargetTable **found, bool *has_rows, Error *error);

/* read.c */

/* Visits the current rows of the shape that the lookup, which is in its terms, asks for. */
MUST_CHECK bool clickhouse_find_rows(ClickHouse *house, ClickHouseTable *table,
									 const Lookup *lookup, RowVisitor visit, void *argument,
									 Error *error);

/* Text that is the same for rows that are equal in those columns. It lasts as the buffer does. */
Value clickhouse_row_key(Buffer *space, const ClickHouseTable *table, const int *columns, int count,
						 const Value *row);
Value *clickhouse_row_copy(const void *ctx, const Value *row, int count);
bool clickhouse_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
						Error *error);
bool clickhouse_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
					 Error *error);
bool clickhouse_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
						  void *argument, Error *error);

/* rows.c */

/* Adds a line to the table's. The version is text. */
MUST_CHECK bool clickhouse_add_line(const ClickHouse *house, ClickHouseTable *table,
									const char *version, bool is_tombstone, const Value *row,
									Error *error);
MUST_CHECK bool clickhouse_insert_lines(ClickHouse *house, const char *stored, Value lines,
										Error *error);
bool clickhouse_write(Target *target, const Write *write, size_t *found, Error *error);
bool clickhouse_await(Target *target, bool *missed, Error *error);

/* state.c */
MUST_CHECK bool clickhouse_state_create(ClickHouse *house, Error *error);
MUST_CHECK bool clickhouse_state_load(ClickHouse *house, Error *error);

/* Stores all of the changes or none, at once. If the connection has lost its claim, none. */
MUST_CHECK bool clickhouse_state_store(ClickHouse *house, json_t *changes, Error *error);
bool clickhouse_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
						   Error *error);
bool clickhouse_write_state(Target *target, const char *key, const char *value, Error *error);
bool clickhouse_read_neighbors(Target *target, const char *prefix, StateVisitor visit,
							   void *argument, Error *error);

/* Sets *is_gone if no pipeline was left, so that it has dropped the table. */
MUST_CHECK bool clickhouse_state_leave(ClickHouse *house, bool *is_gone, Error *error);

/* commit.c */
MUST_CHECK bool clickhouse_commit_create(ClickHouse *house, Error *error);
MUST_CHECK bool clickhouse_commit_drop(ClickHouse *house, Error *error);
MUST_CHECK bool clickhouse_commit_transaction(ClickHouse *house, Error *error);

/* For a new claim: finishes the commit that the state names, and discards any other. */
MUST_CHECK bool clickhouse_commit_recover(ClickHouse *house, Error *error);

/* For a reader: waits until the tables have the rows of the state that it has seen. */
MUST_CHECK bool clickhouse_commit_await(ClickHouse *house, Error *error);

/* rebuild.c */

/* Both shapes have the step's ids for its columns. Columns of "to" carry its fills. */
typedef struct ClickHouseChange
{
	const Step *step;
	const TargetTable *from;
	const TargetTable *to;
} ClickHouseChange;

/* Whether the server's own cast is certain to keep every value. */
bool clickhouse_widens(const TargetColumn *from, const TargetColumn *to);

/* The value that a RELABEL, an UPDATE or an ALTER leaves in a column of "to"; or NULL if its own.
 */
const char *clickhouse_new_value(const Sql *sql, const ClickHouseChange *change,
								 const TargetColumn *column);

/* The statements for people; and the thing itself, of which a kill leaves all or nothing. */
void clickhouse_sql_rebuild(Sql *sql, const ClickHouseChange *change);
MUST_CHECK bool clickhouse_rebuild(ClickHouse *house, const ClickHouseChange *change, Error *error);
MUST_CHECK bool clickhouse_rebuild_discard(ClickHouse *house, Error *error);

/* steps.c */
TextList clickhouse_render(const void *ctx, const Step *step);
bool clickhouse_run(Target *target, const Step *step, Error *error);

/* For a new claim: clears up after a step that was cut short. */
MUST_CHECK bool clickhouse_steps_recover(ClickHouse *house, Error *error);

#endif
