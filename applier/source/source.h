/* The read-mode contract. Every mode yields the same records and descriptions. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "base/format/currency.h"
#include "model/copy/chunk.h"
#include "model/index.h"
#include "model/poll/cursor.h"
#include "model/record.h"

typedef struct ReadMode ReadMode;

/* Tells one source database from another. */
typedef struct SourceIdentity
{
	const char *system;
	int64_t database;
	int64_t major_version;
	int64_t timeline; /* 0 on a standby, where it can change at any moment */
} SourceIdentity;

/* A connection, and the first member of the mode's own struct. Freeing it closes it. */
typedef struct Source
{
	const ReadMode *mode;
	SourceIdentity identity;
	Currency currency; /* of its type money */
	const char *place; /* what a driver's "locate" returns for this database or its primary */
	bool is_standby;
	bool unchecked_text; /* its encoding does not promise that text is valid */

	/* The engine sets these. */
	bool is_buffered; /* its slot and its stream are the buffer's */
	Digest root_key;  /* from which the buffer's are derived; empty if it has not been needed */
} Source;

typedef struct SlotState
{
	bool exists;
	bool lost;		/* the WAL that it needs is gone */
	bool unwatched; /* it is lost because the mode's triggers were out of action */
	bool foreign;	/* it belongs to another database or plugin */
	bool given_up;	/* it is gone through give_up_slot, and confirmed is as it was then */
	int64_t database;
	Position confirmed;
	Position head;	  /* how far the source has written */
	int64_t retained; /* bytes of WAL */
	int64_t limit;	  /* on the retained bytes; negative if there is none */
	int64_t headroom;
	int64_t time;		  /* when head was read, on the server's clock */
	int64_t trigger_seal; /* changes with any of the extension's event triggers; 0 in other modes */
	int64_t xid_horizon;  /* every older transaction had ended when trigger_seal was read */
	int64_t started_at;	  /* when the server started, on its own clock */
	bool has_foreign_times; /* as a standby or subscriber, it has commits timed by another clock */

	/* A buffer stands in for the slot. Its "confirmed" is the oldest position that it covers. */
	bool is_buffer;
	bool is_unserved;  /* its capture does not follow the target's present rules */
	Position captured; /* how far its capture has come, and when that last lacked nothing */
	int64_t captured_at;
	int64_t window; /* how long it keeps a change, in microseconds; negative for ever */
} SlotState;

/* A stream or a snapshot is closed by freeing it. */
typedef struct Stream Stream;
typedef struct Snapshot Snapshot;

typedef struct Delivery
{
	const char *data; /* whole records, valid until the next read; NULL if none came */
	size_t length;
	Position position; /* if not 0, every transaction that committed before it has been sent */
	bool reply_wanted;
	bool wants_scan;		  /* the catalog has changed in a way that the stream cannot tell */
	bool wants_restart;		  /* the slot can be advanced only while the stream is closed */
	const TextList *warnings; /* from the plugin since the last delivery; NULL if it gave none */
	Position written_at;	  /* of the WAL record that the data comes from, if that is known */
} Delivery;

/* Some of a table's rows. Zeroed, it is all of them. */
typedef struct Portion
{
	const uint32_t *partitions;
	int npartitions;
	Cursor *cursor;
} Portion;

typedef bool (*DescriptionVisitor)(void *argument, const Description *description, Error *error);
typedef void (*CommitVisitor)(void *argument, Begin transaction);
typedef bool (*SourceRowVisitor)(void *argument, Value *values, Error *error);

/* What a mode needs and keeps at the source: settings, privileges, objects and the slot. */
typedef struct SourceSetup
{
	/* Fails, naming the cure, unless the server is set up for this mode. */
	bool (*check)(Source *source, Error *error);

	/* For "check": adds all that is amiss with the server and the role (model/problem.h). */
	bool (*preflight)(Source *source, json_t *problems, Error *error);

	/*
	 * For "check": adds all that is amiss with a selected table. If its updates would not say which
	 * row they change, sets *identity_cure to the SQL that mends that, and otherwise to NULL. The
	 * text lasts as long as the description.
	 */
	bool (*preflight_table)(Source *source, const Description *table, const char **identity_cure,
							json_t *problems, Error *error);

	/* Visits the names, columns and keys of every table, even where the server is not set up. */
	bool (*sketch)(Source *source, DescriptionVisitor visit, void *argument, Error *error);

	/*
	 * For "plan": sets up a database that has only the source's schema, such that its stream tells
	 * of changes as if its tables had rows. It may change the server's settings only if told so.
	 */
	bool (*stand_in)(Source *source, bool owns_server, Error *error);

	/* Optional, for "check --sql": what the mode installs at the source. */
	const char *(*script)(Source *source);

	/*
	 * Optional: prepares the source for an applier with this configuration, once it has a slot. It
	 * is called again every so often, to put right whatever has come undone.
	 */
	bool (*attach)(Source *source, Error *error);

	/* Optional, for "drop": removes what any mode has put into the source for this slot. */
	bool (*tear_down)(Source *source, Error *error);

	bool (*inspect_slot)(Source *source, SlotState *state, Error *error);
	bool (*create_slot)(Source *source, Position *start, Error *error);
	bool (*drop_slot)(Source *source, Error *error);

	/* For a mode that has a slot: creates it where the slot of that name is. */
	bool (*copy_slot)(Source *source, const char *original, Error *error);

	/*
	 * For a mode that has a slot. The first shows that an applier has the target, for as long as
	 * this connection lasts. The second drops the slot and leaves a record of that, unless it has
	 * a user other than the given one, which may be 0. That user's connection is ended.
	 */
	bool (*use_slot)(Source *source, int64_t *user, Error *error);
	bool (*give_up_slot)(Source *source, int64_t user, bool *done, Error *error);

	/* Adds a warning for each slot that a target has left behind (model/problem.h). */
	bool (*list_stray_slots)(Source *source, json_t *problems, Error *error);

	/* Where the source's history left that timeline; 0 if it was never on it. */
	bool (*find_fork)(Source *source, int64_t timeline, Position *fork, Error *error);

	/*
	 * After the trigger_seal has changed: whether there may have been a change that only a trigger
	 * reports. xid_horizon is the last one that came with the old seal, or 0 if that is unknown.
	 */
	bool (*needed_triggers)(Source *source, int64_t xid_horizon, bool *needed, Error *error);

	/* Appends {"table", "reason"} for each table that no stream can carry. */
	bool (*list_unsupported)(Source *source, json_t *tables, Error *error);
} SourceSetup;

/* Reads changes, in commit order. A mode that polls has only "mark". */
typedef struct StreamReader
{
	/*
	 * Visits the transactions that the slot's stream has in that range, and does not move the slot.
	 * With all_tables, it includes those that the present rules would leave out.
	 */
	bool (*list_commits)(Source *source, Position from, Position until, bool all_tables,
						 CommitVisitor visit, void *argument, Error *error);

	/* A position that follows every transaction committed so far, and that a stream will reach. */
	bool (*mark)(Source *source, Position *position, Error *error);

	/*
	 * Connects to the slot or, if scratch is set, to a throwaway copy of it, which retains WAL from
	 * now on and moves nothing. The stream stays alive while it is left unread.
	 */
	Stream *(*open)(Source *source, const void *ctx, bool scratch, Error *error);

	/* Optional: tells a stream, before it starts, how a mapped table was last described. */
	void (*recall)(Stream *stream, const Description *table);
	bool (*start)(Stream *stream, Position from, Error *error);
	bool (*read)(Stream *stream, int wait_ms, Delivery *delivery, Error *error);
	bool (*confirm)(Stream *stream, Position durable, bool ask_position, Error *error);

	/* Moves the slot to that position, unless "confirm" has done so. The stream must be closed. */
	bool (*advance_slot)(Source *source, Position durable, Error *error);

	/*
	 * Has the source log a point from which decoding can start again, if it can. A slot retains the
	 * WAL since the last such point that it has passed, and unasked they are 15 seconds apart.
	 */
	bool (*log_restart_point)(Source *source, Error *error);
} StreamReader;

/* Reads tables and their descriptions as they are at one moment. */
typedef struct SnapshotReader
{
	/* Visits every table, as of the snapshot or, for NULL, as of now. */
	bool (*describe)(Source *source, Snapshot *snapshot, DescriptionVisitor visit, void *argument,
					 Error *error);

	/*
	 * For a mode whose stream lacks schema changes: a new "ddl" record that leads from a mapped
	 * table to the catalog's, or NULL if they are alike. Either may be NULL; the cause is that of a
	 * drop.
	 */
	json_t *(*compare)(const Description *old, const Description *new, const char *cause);

	/* The snapshot sees exactly the transactions that committed before *position. */
	Snapshot *(*open)(Source *source, const void *ctx, Position *position, Error *error);

	/*
	 * Reads a portion of a table. If the table is locked or has changed since the snapshot, this
	 * succeeds with *moved set, and the rows must be discarded. If the snapshot was ended to let
	 * the application through, it fails with *moved set, and the snapshot is of no more use.
	 */
	bool (*scan)(Snapshot *snapshot, const Description *table, Portion portion,
				 SourceRowVisitor visit, void *argument, bool *moved, Error *error);

	/*
	 * Answers the chunk's request. It may run in another thread than the source's other functions.
	 * It connects if *snapshot is NULL, and the caller frees that: at the latest when a kept
	 * snapshot is done with, since no other can be taken until then.
	 */
	bool (*read_chunk)(Source *source, Snapshot **snapshot, Chunk *chunk, Error *error);

	/* A digest of the whole catalog, which any DDL changes, whether or not the stream tells of it.
	 */
	bool (*fingerprint)(Source *source, Digest *digest, Error *error);

	/* The valid indexes of every table. It connects by itself, and may run in another thread. */
	SourceIndexes *(*list_indexes)(Source *source, const void *ctx, Error *error);
} SnapshotReader;

struct ReadMode
{
	ReadCapabilities capabilities; /* one that polls has no slot, no find_fork and no stream */

	/* Optional: the mode that "plan" reads its scratch copy with, in place of this one. */
	const ReadMode *plan_mode;

	/* Checks the URL without connecting, and returns a canonical form with no password. */
	const char *(*identify)(const void *ctx, const char *url, Error *error);

	Source *(*open)(const void *ctx, const Config *config, const char *slot, Error *error);

	SourceSetup setup;
	StreamReader stream;
	SnapshotReader snapshot;
};

#endif
