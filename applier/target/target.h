/*
 * The driver contract. A driver classifies its errors: ERROR_TRANSIENT makes the engine reconnect
 * and retry, and ERROR_REJECTED makes it roll back and pause.
 */
#ifndef TARGET_TARGET_H
#define TARGET_TARGET_H

#include "base/error.h"
#include "model/capabilities.h"
#include "model/catalog.h"
#include "model/index.h"
#include "model/record.h"
#include "model/step/step.h"
#include "model/value/value.h"

typedef struct Driver Driver;

/* A lock at the source, lent to a target that has none of its own. It ends with the target. */
typedef struct SourceLock
{
	bool (*take)(struct SourceLock *lock, bool *taken, Error *error);
	bool (*is_held)(struct SourceLock *lock, bool *held, Error *error); /* by anyone */
	const char *database; /* the source's name, once the lock is taken */
} SourceLock;

/* What target/search_index.h remembers. The objects have the labels of tables as their keys. */
typedef struct Searches
{
	json_t *settled;	 /* these need no further index, until a step */
	json_t *refused;	 /* and these get none */
	TargetTable *wanted; /* has failed the work, with the index's columns as its key */
} Searches;

/* A connection; the first member of the driver's own struct. Freeing it closes it. */
typedef struct Target
{
	const Driver *driver;
	const char *pipeline; /* whose state and claim these are */

	/*
	 * A driver whose transactions are bounded sets this to have the engine commit after this row.
	 */
	bool is_full;

	/* If each commit leaves a file or the like, the driver sets the least seconds between two. */
	int commit_interval;
	Currency currency; /* of its type money, if it has PostgreSQL's */
	int64_t culprit;   /* the mapping for whose sake the commit was rejected, if that is known */

	const char *claim_token; /* for target/claim_token.h */
	Searches searches;

	/* The engine sets these, after open. */
	SourceLock *source_lock;
	SchemaLevel schema;
	bool is_altered;  /* by another connection of ours, since the last transaction */
	Catalog *catalog; /* the pipeline's tables; NULL on a connection that shares a claim */
	bool is_applier;  /* and not a command that reads the state, or leaves a note in it */
	Begin cause;	  /* of the rows and steps that come; outside the stream, only a position */

	/* The transaction that begins need not be durable until a later one without this, on any
	 * connection, commits. */
	bool may_defer;

	/*
	 * Set for a short transaction that the engine will repeat if it is rejected. A driver may then
	 * send all of it before it waits, so long as a row or a state that is not found fails the
	 * commit.
	 */
	bool is_hasty;
} Target;

typedef enum WriteKind
{
	WRITE_DELETE, /* for each row, one that has the same values in the match columns */
	WRITE_UPDATE, /* the same, but set the columns; one row at a time if there is no key */
	WRITE_INSERT,
	WRITE_UPSERT, /* insert, or set the columns of the row with that key */
} WriteKind;

/* Rows of one table. Each has a value for every column of the table, of which some are used. */
typedef struct Write
{
	WriteKind kind;
	const TargetTable *table;
	const int *columns; /* indexes into the table's columns */
	int ncolumns;
	const int *match; /* the key; or without one, columns in which NULL matches NULL */
	int nmatch;
	const Value *const *rows;
	const Value *const *old_rows; /* what an update matches, if that is not in rows */
	size_t nrows;
	bool must_find;		 /* each of them; for a write that is not waited for */
	bool is_load;		 /* for an insert: a copy knows that none of the keys is there */
	bool is_mostly_same; /* for an upsert: most rows are probably there, with these values */
} Write;

/* About as many as its values take as text. */
static inline size_t
write_row_bytes(const Write *write, size_t row)
{
	size_t bytes = 0;

	for (int i = 0; i < write->table->ncolumns; i++)
		bytes += write->rows[row][i].length > 0 ? (size_t) write->rows[row][i].length + 1 : 1;
	return bytes;
}

/* Whether it has to find rows by their values, for want of a key. */
static inline bool
write_searches(const Write *write)
{
	return (write->kind == WRITE_UPDATE || write->kind == WRITE_DELETE) && write->table->nkey == 0;
}

/* For a key that the target does not keep unique. Returns false. */
static inline bool
write_reject_duplicate(Error *error)
{
	return error_set(error, ERROR_REJECTED, "the target already has a row with that key");
}

/* Asks for the rows of a table that are like any of these in the match columns, and in bounds. */
typedef struct Lookup
{
	const TargetTable *table;
	const int *match; /* indexes of the first columns of the key; with none, there is one row */
	int nmatch;
	const Value *const *rows;
	size_t nrows;
	const Bound *bounds;
	int nbounds;
	bool needs_one; /* each has at most one such row, which is probably the last in the key's order
					 */
} Lookup;

typedef enum EntryKind
{
	ENTRY_COPY,
	ENTRY_INSERT,
	ENTRY_UPDATE,
	ENTRY_DELETE,
} EntryKind;

/* One change to one row, for a target that is a log. Values that the WAL lacks are absent. */
typedef struct LogEntry
{
	EntryKind kind;
	const Description *source;
	const TargetTable *table;
	const Value *before; /* NULL for a new row, and if it would only repeat the key of after */
	const Value *after;

	/* The driver may keep what it derives from the table here. No step or rollback leaves it. */
	void **memo;
	const void *memo_context;
} LogEntry;

typedef struct Activity
{
	bool claimed;
	const char *waiting; /* what the claim's holder is waiting for at the target, or NULL */
} Activity;

/* What the strategies in force may do to one table. */
typedef struct TableUse
{
	const TargetTable *table;
	const json_t *types; /* those of the source's own that its columns need */
	bool is_new;		 /* it has yet to be created */
	bool alters;
	bool drops;
} TableUse;

typedef struct Uses
{
	TableUse *tables;
	int count;
	bool is_new;  /* the pipeline has no state here yet */
	bool creates; /* tables that the source gets later */
} Uses;

typedef enum Savepoint
{
	SAVEPOINT_SET,
	SAVEPOINT_RELEASE,
	SAVEPOINT_UNDO, /* rolls back to it, and releases it */
} Savepoint;

/* How far a scan of a table's keys has come. */
typedef struct KeyScan
{
	const void *ctx;
	char *place; /* the driver's own text, in ctx; NULL before the first call, and after the last */
	int limit;
	const Bound *bounds; /* the other rows need not be visited */
	int nbounds;
} KeyScan;

typedef bool (*StateVisitor)(void *argument, const char *key, const char *value, Error *error);
typedef bool (*RowVisitor)(void *argument, Value *values, Error *error);

struct Driver
{
	const char *const *schemes; /* in lower case; ends with NULL */
	const Capabilities *capabilities;

	/*
	 * Checks the URL without connecting, and returns a canonical form with no password. It is the
	 * same for every scheme that can reach the server.
	 */
	const char *(*identify)(const void *ctx, const char *url, Error *error);

	/* Optional: what the server says that this database is, which is the same by any URL. */
	const char *(*locate)(Target *target, const void *ctx, Error *error);

	/* Creates nothing. */
	Target *(*open)(const void *ctx, const char *url, const char *pipeline, Error *error);

	/*
	 * Tries to shut other appliers out until this connection ends, and creates the state's store.
	 */
	bool (*claim)(Target *target, bool *claimed, Error *error);
	/*
	 * Optional: lets another connection write rows under the holder's claim. No later claim
	 * succeeds until that connection has ended too.
	 */
	bool (*share_claim)(Target *holder, Target *other, Error *error);

	bool (*activity)(Target *target, const void *ctx, Activity *activity, Error *error);

	/* Optional, for "check": adds what stands in the way of these uses (model/problem.h). */
	bool (*preflight)(Target *target, const Uses *uses, json_t *problems, Error *error);

	/* Optional, for "drop", once the pipeline has no keys: removes what no other pipeline uses. */
	bool (*leave)(Target *target, Error *error);

	/* A read-only transaction sees one snapshot. Every access below is inside a transaction. */
	bool (*begin)(Target *target, bool read_only, Error *error);
	bool (*commit)(Target *target, Error *error); /* returns once that is durable */
	bool (*rollback)(Target *target, Error *error);

	/*
	 * Optional: one savepoint around the writes of a row, so that the transaction can go on after a
	 * rejection. An undo that is itself rejected means that the row was not at fault: roll back.
	 */
	bool (*savepoint)(Target *target, Savepoint action, Error *error);

	/* For a driver whose functions for the state are those of target/state_table.h. */
	const struct StateTable *state_table;

	/* State is text under keys, read in their order. Writing NULL removes a key. */
	bool (*read_state)(Target *target, const char *prefix, StateVisitor visit, void *argument,
					   Error *error);
	bool (*write_state)(Target *target, const char *key, const char *value, Error *error);

	/*
	 * Optional: writes the value only if the key still has the old one, and sets *found if it did.
	 */
	bool (*replace_state)(Target *target, const char *key, const char *old, const char *value,
						  bool *found, Error *error);

	/*
	 * Visits what every other pipeline here stores under the prefix, with that pipeline's name in
	 * place of the key. A transaction that writes first takes a lock, which all pipelines share and
	 * which lasts until it ends, so that two cannot both find a table's name free. A driver that
	 * cannot list the others leaves this out, and has "inspect" name a table's owner.
	 */
	bool (*read_neighbors)(Target *target, const char *prefix, StateVisitor visit, void *argument,
						   Error *error);

	/*
	 * Sets *found to what has that name, or NULL. Its column ids are arbitrary. Whatever would keep
	 * it from holding exactly the rows that are written goes into its obstacles (model/table.h).
	 */
	bool (*inspect)(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
					bool *has_rows, Error *error);

	/* The SQL that a step would run, for people. Needs no connection. */
	TextList (*render)(const void *ctx, const Step *step);

	/*
	 * A step that no rollback undoes comes split by step_split, in a transaction that holds nothing
	 * else. After a crash it is run again, unless inspect shows that it has taken effect.
	 */
	bool (*run)(Target *target, const Step *step, Error *error);

	/*
	 * Optional, after a rollback for that cause. The table is that of the row at fault, if the row
	 * is known. Sets *is_clear if the work
	 * is worth another attempt: the driver has waited for the readers that held it up, has made
	 * what SQLSTATE_NOT_READY was for, or has dropped something that follows the source's schema,
	 * and that the source may no longer have.
	 */
	bool (*clear_way)(Target *target, const Error *cause, const TargetTable *table, bool *is_clear,
					  Error *error);

	/* For a target with native types: takes those of the list, which it has, for its own. */
	bool (*adopt_types)(Target *target, const json_t *types, Error *error);

	/* Optional, for "plan": adds each view of the user's that reads a column which the step drops
	 * or retypes. */
	bool (*list_views)(Target *target, const void *ctx, const Step *step, TextList *views,
					   Error *error);

	/*
	 * These two are optional, and run outside a transaction. The first makes the indexes that
	 * driftline has on the table those of the set, and notes why if the server refuses one.
	 */
	bool (*keep_indexes)(Target *target, IndexSet *set, Error *error);
	bool (*analyze)(Target *target, const TargetTable *table, Error *error);

	/* Optional: whether the table is without a unique index, which would refuse a key twice. */
	bool (*lacks_key)(const Target *target, const TargetTable *table);

	/*
	 * Optional, for a table with no key. If it sets *is_staged, this transaction's inserts replace
	 * all its rows. The commit then writes only what differs, and may take long.
	 */
	bool (*stage)(Target *target, const TargetTable *table, bool *is_staged, Error *error);

	/* Sets *found to the number of rows that a delete or update matched. */
	bool (*write)(Target *target, const Write *write, size_t *found, Error *error);

	/*
	 * Optional. A driver that has this is given no *found for most writes, and need not wait for
	 * them: any call up to this one may report their errors. Sets *missed if a row was not found.
	 */
	bool (*await)(Target *target, bool *missed, Error *error);

	/*
	 * A log has this in place of write, and gets every change in the source's order. It may report
	 * a rejection late, but no later than the next call with NULL, which waits for all entries.
	 */
	bool (*append)(Target *target, const LogEntry *entry, Error *error);

	/*
	 * Optional, for a log: tells its readers that the table's changes from that position to the
	 * cause's are missing, and that a copy follows.
	 */
	bool (*mark_gap)(Target *target, const TargetTable *table, Position from, const char *reason,
					 Error *error);

	/* Reads every row, in bounded memory, with values in the form in which they were written. */
	bool (*scan)(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
				 Error *error);

	/*
	 * Optional: visits those rows as scan does, with what this transaction has written. The visitor
	 * may not use the target.
	 */
	bool (*look_up)(Target *target, const Lookup *lookup, RowVisitor visit, void *argument,
					Error *error);

	/*
	 * Visits about limit more rows of a table with a key, with every other column absent, and moves
	 * the place on. Each call may be in another transaction, or another session, with writes and
	 * ALTERs of other columns in between. A row that is there throughout is visited at least once.
	 * The visitor may not use the target. A copy of every row follows, so the first call may repair
	 * the table's storage. A log does not have this.
	 */
	bool (*scan_keys)(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					  void *argument, Error *error);
};

/* The pipeline's table of that name, as far as this connection knows; and whether there is one. */
const TargetTable *target_find_table(const Target *target, const TargetTable *name);
bool target_owns(const Target *target, const TargetTable *name);

/* Fills in the error, and returns false. */
bool target_fail_damaged(const char *key, Error *error);

/* The "activity" of a driver whose claim is the source's lock. */
bool target_activity_at_source(Target *target, const void *ctx, Activity *activity, Error *error);

#endif
