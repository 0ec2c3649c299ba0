/* What the files of the MySQL family's driver share. The prefix mysql_ is the library's. */
#ifndef DRIVERS_MYSQL_MYSQL_H
#define DRIVERS_MYSQL_MYSQL_H

#include <mysql.h>

#include "target/sql.h"

/* Where one server that speaks the protocol differs from the others. */
typedef struct Flavor
{
	const char *table_options;
	const char *key_options;
	bool one_change; /* for each ALTER TABLE, and none to a column of the key */
	bool lacks_rename_column;
	bool lacks_text_defaults;
	bool lacks_exact_collation;
	bool lacks_triggers;
	bool lacks_lasting_locks; /* GET_LOCK expires, or holds on one server of the cluster alone */
	bool may_lack_rollback;	  /* the cluster can be set up without transactions */
	size_t transaction_bytes; /* after which to commit; 0 for no limit */
} Flavor;

typedef struct Mydb
{
	Target target;
	const Flavor *flavor;
	MYSQL *link;
	MYSQL_RES *result; /* of the last statement that gave rows */
	const char *url;
	const char *instance;	/* which server the URL has led to */
	const char *session_id; /* its number for this connection */
	int patience_ms;		/* unless 0, a silence this long is a failure */
	bool is_cut;			/* in the middle of a call, after which the library can only close it */
	unsigned last_error;	/* the server's or the library's number */
	const char *user;
	const char *database;
	const char *claim_name;
	const char *collation; /* one that tells "a" from "a ", or NULL if the server has none */
	size_t packet_bytes;
	bool is_writing;	  /* the transaction is not read-only */
	json_t *checked;	  /* names of the tables in which it has found no obstacle */
	size_t written_bytes; /* in this transaction */
	size_t affected;	  /* by the last statements, together */
	bool warned;
	struct Flight *flight;
	bool missed; /* a write has not found all its rows */
} Mydb;

#define MYDB_INSTANCE "CONCAT(@@hostname, ':', @@port)"
#define MYDB_DATA_EXCEPTION "22000"

/* Columns of SHOW INDEX. */
#define MYDB_INDEX_NAME 2
#define MYDB_INDEX_COLUMN 4
#define MYDB_INDEX_PREFIX 7

extern const Dialect mydb_dialect;

const char *mydb_identify(const void *ctx, const char *text, Error *error);
MUST_CHECK bool mydb_connect(Mydb *mydb, const char *text, Error *error);
MUST_CHECK bool mydb_set_up_session(Mydb *mydb, Error *error);

/* Fails on a server that is read-only. The statements in "first" share the round trip. */
MUST_CHECK bool mydb_check_primary(Mydb *mydb, const char *first, Error *error);

/* claim.c */
bool mydb_claim(Target *target, bool *claimed, Error *error);
bool mydb_activity(Target *target, const void *ctx, Activity *activity, Error *error);
bool mydb_leave(Target *target, Error *error);

/* sweep.c: runs a statement that has an action, in as many transactions as it takes. */
MUST_CHECK bool mydb_sweep(Mydb *mydb, const TargetTable *table, const Statement *statement,
						   Error *error);

/* Whether the last statement has failed for the size of its transaction. */
bool mydb_is_too_large(const Mydb *mydb);

/* Fails if the server would hide the tables' triggers from the user. */
MUST_CHECK bool mydb_check_sees_triggers(Mydb *mydb, Error *error);

/* Rejects a table that has an obstacle. None can be added until the transaction ends. */
MUST_CHECK bool mydb_check_table(Mydb *mydb, const TargetTable *table, Error *error);

/* Runs one or more statements. A failure sets last_error. */
MUST_CHECK bool mydb_run(Mydb *mydb, const char *sql, Error *error);

/* The same for one statement that locks a table, behind which no reader should have to queue. */
MUST_CHECK bool mydb_run_ddl(Mydb *mydb, const char *sql, Error *error);

/* The same with the directives of sql_add; %V takes NULL for its column. */
MUST_CHECK bool mydb_query(Mydb *mydb, Error *error, const char *format, ...);

/* Starts a query whose rows are read as they come. */
MUST_CHECK bool mydb_stream(Mydb *mydb, const char *sql, Error *error);
MUST_CHECK bool mydb_next_streamed(Mydb *mydb, MYSQL_ROW *row, Error *error); /* NULL at the end */

/* The next row of the last result, or NULL. */
MYSQL_ROW mydb_next(Mydb *mydb);

/* Fills the error. Returns false. */
bool mydb_classify(Mydb *mydb, unsigned number, const char *sqlstate, const char *message,
				   Error *error);

/* Waits for what the library wants, and returns what has come; or 0, having cut the link. */
int mydb_wait(Mydb *mydb, int wanted, Error *error);

/* Fails if the server has abandoned us. Resets *silent_ms once it has found otherwise. */
MUST_CHECK bool mydb_bears_silence(Mydb *mydb, int *silent_ms, Error *error);

bool mydb_takes_arrays(Mydb *mydb);

/* An array for each of those columns of the rows; or NULL if some value needs to be a literal. */
MYSQL_BIND *mydb_bind(const void *ctx, const Write *write, const Type *types, const int *columns,
					  int count);

/* Does not wait for the answer. mydb_settle does, and so does any later statement. */
MUST_CHECK bool mydb_send_arrays(Mydb *mydb, const char *sql, MYSQL_BIND *binds, size_t nrows,
								 bool must_find, Error *error);
MUST_CHECK bool mydb_settle(Mydb *mydb, Error *error);

/* Fails, unless the last statement's warnings are harmless. */
MUST_CHECK bool mydb_check_warnings(Mydb *mydb, bool is_one_statement, Error *error);

Type mydb_parse_type(const char *sql);
const char *mydb_map_type(const void *ctx, Semantic semantic, const Type *source);

/* Whether the type is TEXT or BLOB, of any size. */
bool mydb_is_large(const Type *type);

/* The most that a value takes in a row or a key. */
size_t mydb_bytes(const Type *type);

void mydb_add_value(Buffer *sql, Value value, Semantic holds, const Type *type);

bool mydb_is_made_of(Value value, int32_t from, const char *characters);
Value mydb_without_zone(Value value, Semantic holds, const Type *type);

/* Whether the key may be too long for a primary key, or would be compared too loosely by one. */
bool mydb_key_is_loose(const TargetTable *table, bool exact_collation);

/* What statements depend on, of the server and of the table as it is. */
typedef struct Facts
{
	const Flavor *flavor;
	const char *collation;
	const char *key_name; /* PRIMARY, MYDB_LOOSE_KEY or NULL */
	bool has_placeholder;
} Facts;

#define MYDB_LOOSE_KEY "driftline_key"
#define MYDB_TYPE_COMMENT "driftline: "

/* Adds the statements for a step that step_split has left whole or made. */
void mydb_build(Sql *sql, const Step *step, const Facts *facts);

/* Drops those of our indexes that could make the server refuse the step. */
MUST_CHECK bool mydb_make_way(Mydb *mydb, const Step *step, Error *error);

/* Fails with SQLSTATE_NOT_READY if a table with no key needs an index by which to find its rows. */
MUST_CHECK bool mydb_prepare_search(Mydb *mydb, const TargetTable *table, Error *error);
bool mydb_clear_way(Target *target, const Error *cause, const TargetTable *at_fault, bool *is_clear,
					Error *error);

bool mydb_keep_indexes(Target *target, IndexSet *set, Error *error);
bool mydb_analyze(Target *target, const TargetTable *table, Error *error);
const char *mydb_locate(Target *target, const void *ctx, Error *error);
bool mydb_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);
TextList mydb_render(const void *ctx, const Step *step, const Flavor *flavor);
bool mydb_run_step(Target *target, const Step *step, Error *error);
bool mydb_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				  bool *has_rows, Error *error);
bool mydb_write(Target *target, const Write *write, size_t *found, Error *error);
bool mydb_await(Target *target, bool *missed, Error *error);
bool mydb_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
			   Error *error);
bool mydb_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
				  Error *error);
bool mydb_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					void *argument, Error *error);

#endif
