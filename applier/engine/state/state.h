/* What driftline stores in a target: JSON documents under keys. docs/architecture.md lists them. */
#ifndef ENGINE_STATE_STATE_H
#define ENGINE_STATE_STATE_H

#include "engine/state/bookmark.h"
#include "engine/state/hold.h"
#include "model/catalog.h"
#include "model/record.h"
#include "target/target.h"

/* Version 1 would misread held tables, row modes and merged tables. This one reads it as it is. */
#define STATE_VERSION 2

#define KEY_HEAD "head"
#define KEY_PAUSE "pause"
#define KEY_JOURNAL "journal"
#define KEY_BOOKMARK "bookmark"
#define KEY_AWAITED "awaited"
#define KEY_APPROVAL "approval/"
#define KEY_HOLD "hold/"
#define KEY_DECISION "decision/"
#define KEY_REQUEST "request/"
#define KEY_HISTORY "history/"

/* In place of the source's identity, where "apply" has started the target from a stream. */
#define STATE_NO_SOURCE "stream"

/* Why the source's tables have to be listed. */
typedef enum Scan
{
	SCAN_NONE,
	SCAN_RULES,	   /* the rules have changed, and may select more */
	SCAN_FIRST,	   /* with this and the next, the stream is not read until the scan is done */
	SCAN_RECOVERY, /* changes since the stream was lost go through the strategies */
} Scan;

/* One table that is catching up with the others (engine/reconcile/replay.h). */
typedef struct Replay
{
	Position until; /* where the others are; 0 if there is no replay */
	int64_t mapping_id;
	uint32_t oid;
} Replay;

typedef struct Head
{
	bool exists;
	bool creating_slot; /* any slot of our name is left from an unfinished attempt */
	Scan scan;
	Position position;		  /* every transaction that committed before it is in the target */
	int64_t commit_time;	  /* of the last transaction that was applied; 0 if no slot has it */
	Position commit_position; /* of the same; 0 if none has been applied */
	int64_t written_by;	 /* the source had reached the position by this time, on its own clock */
	int64_t complete_at; /* the target lacked no transaction at this time, on the source's clock */
	int64_t xid_horizon; /* older transactions ran while the event triggers were intact */
	int64_t epoch;		 /* of the capture's slot, if the position is one in a buffer; else 0 */
	int64_t given_up_epoch; /* a capture's last one, if that slot was given up */
	Replay replay;
	char system[24];
	int64_t database;
	int64_t major_version;
	char read_mode[16]; /* empty in the state of a release that had only one */
	Digest digest;		/* of the configuration that the mappings follow */
	int64_t copies;
	int64_t pauses;
	int64_t history;
} Head;

typedef struct State
{
	Target *target;
	Head head;
	Catalog *catalog;
	Pause *pause; /* or NULL */
	Hold **holds; /* oldest first */
	int nholds;
	Decision **decisions;
	int ndecisions;
	Journal *journal; /* these two are NULL unless a piece of work is partly done */
	Bookmark *bookmark;
	int64_t clock_offset; /* from our steady clock to the source's, in microseconds; 0 if unknown */
	int64_t trigger_seal; /* as the session found it */
	Digest differences;	  /* between the mappings and the source's catalog, when last compared */
	char *stored_head;	  /* the head's text as it last committed, and as it was last written */
	char *written_head;

	/* What the applier remembers about pauses and holds, for one session. */
	bool holds_changed; /* at the target, so that they must be fetched again */
	int64_t next_hold_look;
	int64_t announced_hold; /* the last serial that has been logged */
	char *overdue;			/* the subject of a pause that max_retained_wal has ended, or NULL */
	Position restart_point; /* about where the source was last asked for one, and when */
	int64_t restart_ms;
} State;

/* The functions up to state_add_history run inside a transaction of the target. */
State *state_load(const void *ctx, Target *target, bool with_mappings, Error *error);

/* The documents under a prefix, by the rest of their keys. */
json_t *state_read(const void *ctx, Target *target, const char *prefix, Error *error);
MUST_CHECK bool state_write(Target *target, const char *prefix, const char *name,
							const json_t *document, Error *error);

/* The same for a new reference, which it takes. */
MUST_CHECK bool state_write_new(Target *target, const char *prefix, const char *name,
								json_t *document, Error *error);

/* Writes the head, and the mappings that have changed. */
MUST_CHECK bool state_save(State *state, Error *error);

/* Notes that what was saved has committed. */
void state_committed(State *state);

/* Adds the entry, with the time, to the history. The head must be saved afterwards. */
MUST_CHECK bool state_add_history(State *state, json_t *entry, Error *error);

/* Removes the decision on the subject, which may be NULL, and adds its notes to the history. */
MUST_CHECK bool state_retire_decision(State *state, const char *subject, const Decision *decision,
									  Error *error);

MUST_CHECK bool state_write_hold(State *state, const Hold *hold, Error *error);

/* Like state_load and state_read, but in a read-only transaction of their own. */
State *state_fetch(const void *ctx, Target *target, bool with_mappings, Error *error);
json_t *state_fetch_documents(const void *ctx, Target *target, const char *prefix, Error *error);

/* Reads the decisions again, in a transaction of its own, since "resume" adds to them. */
MUST_CHECK bool state_fetch_decisions(State *state, Error *error);

/* The same for the holds too. Pointers to either are no longer valid afterwards. */
MUST_CHECK bool state_fetch_holds(State *state, Error *error);

/* NULL if the mapping has none. */
Hold *state_find_hold(const State *state, int64_t mapping_id);

/* NULL if there is none on that subject, or no subject. */
const Decision *state_find_decision(const State *state, const char *subject);

/* These change only what is in memory. The state takes the decision, in place of any earlier. */
void state_put_decision(State *state, Decision *decision);
void state_remove_decision(State *state, const char *subject);

/* The answers given to the current pause, or NULL. */
const Decision *state_decision(const State *state);

/* Whether "resume" has ended that pause, or the target's, which the applier has yet to remove. */
bool state_releases(const State *state, const Pause *pause);
bool state_is_released(const State *state);

/* Whether there is a pause that still awaits its answers. */
bool state_is_paused(const State *state);

/* How many holds still await their answers. */
int state_count_held(const State *state);

/* How many changes await an answer, in the pause and in the holds. */
int state_count_open(const State *state);

/* Whether the mappings follow the target's present configuration. */
bool state_follows(const Head *head, const TargetConfig *target);

#endif
