/* What a read mode can see and what a target can do. Plain facts, known without a connection. */
#ifndef MODEL_CAPABILITIES_H
#define MODEL_CAPABILITIES_H

#include "model/event.h"
#include "model/value/type.h"

typedef struct ReadCapabilities
{
	const char *name;
	const char *blind[STRATEGY_EVENTS]; /* why the event cannot be seen; NULL if it can */
	bool polls;
} ReadCapabilities;

/* What a rollback undoes. The engine journals the steps that it does not. */
typedef enum Rollback
{
	ROLLBACK_ALL,
	ROLLBACK_ROWS,	 /* writes, state, and the steps that delete or relabel rows */
	ROLLBACK_WRITES, /* writes and state */
} Rollback;

typedef struct Capabilities
{
	const char *name;
	const char *evidence; /* what the tests run it on, unless that is the real server */
	bool is_unproven;	  /* the tests lack that server, so a first run begins with a trial */
	const char *cannot[STRATEGY_EVENTS]; /* why the event cannot be carried out; NULL if it can */

	Rollback rollback;
	bool commits_in_parts; /* a step that changes many rows, so no rollback undoes that either */
	bool repeats_writes;   /* no rollback undoes a write, which must be safe to make again */
	bool updates_rows;	   /* it has look_up and STEP_UPDATE, which row modes and merge_by need */
	bool is_log;		  /* it can add changes, but not find or revise the rows that it was sent */
	bool is_buffer;		  /* it is no target of the user's, but the capture's */
	bool lacks_snapshots; /* a scan sees what is committed while it runs */
	bool defers_commits;  /* a commit with may_defer may become durable later */
	bool pipelines_commits; /* it makes use of is_hasty */
	bool notes_losses;		/* it may leave the notes of model/loss.h */
	bool orders_dates;		/* in a bound of a step, although it stores them as text */
	size_t bulk_rows;		/* an insert of this many goes another way; 0 if a few dozen do */
	bool places_rows;		/* by a rule's sort_key and partition_by */
	bool has_indexes;
	bool builds_online; /* another connection can index or analyze a table while it is written */
	bool has_schemas;
	const char *public_schema; /* where the tables of that schema go, if it has no such name */
	bool names_ignore_case;
	bool folds_names;					 /* the target does not preserve the case of names */
	size_t name_bytes;					 /* the longest name; 0 for no limit */
	const char *const *reserved_columns; /* names that no column may have; ends with NULL */

	/* It has PostgreSQL's types, casts and default expressions. */
	bool native_types;

	/* It encodes PostgreSQL's built-in types itself, so columns keep their source types. */
	bool source_types;

	/* The built-in type rules, for types that are not native. NULL means the one for text. */
	const char *types[ALL_SEMANTICS];
	/* If set, this is tried first, for types whose modifiers matter. It may return NULL. */
	const char *(*map_type)(const void *ctx, Semantic semantic, const Type *source);
	/* For a column of the key, in place of a built-in type that a key cannot have. */
	const char *key_types[ALL_SEMANTICS];
	Type (*parse_type)(const char *sql);
} Capabilities;

#endif
