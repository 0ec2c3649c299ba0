/* Why a target is paused: changes that await a decision, or a rejection. */
#ifndef ENGINE_STATE_PAUSE_H
#define ENGINE_STATE_PAUSE_H

#include "engine/state/pending.h"
#include "model/record.h"

/* The parts of an Error that people read. The last two may be NULL. */
typedef struct ErrorText
{
	const char *message;
	const char *detail;
	const char *hint;
} ErrorText;

/* A change at the source that led to a step which the target refused. */
typedef struct RefusedChange
{
	Event event;
	Option option;
	const char *what;
	const char *table;	/* NULL in the pause of a release that did not store it */
	const char *column; /* or NULL */
} RefusedChange;

typedef struct Rejection
{
	ErrorText text; /* without the row's values */
	const char *code;
	int64_t mapping_id;
	const char *table;
	uint32_t oid; /* 0 in the pause of a release that did not store it */

	/* For a row. Only "status --show-values" shows the last two. */
	const char *row;
	const char *row_token; /* names it in a decision to skip it */
	ErrorText full_text;
	const char *values;

	/* For a step. */
	RefusedChange *changes;
	int nchanges;
	TextList needs; /* the SQL that would give the table its new shape */
	bool has_preserved_rows;
	bool is_in_journal;
	TextList remaining_sql; /* of the journal, from that step on */
} Rejection;

/* It is a talloc context, which owns all that it points to. */
typedef struct Pause
{
	int64_t serial;
	const char *subject; /* that of the paused work */
	const char *digest;	 /* of the configuration at the time */
	const char *since;
	const char *during;
	bool is_partial;	/* a first part of the transaction has committed */
	bool is_notified;	/* the on_pause command has succeeded */
	bool is_unholdable; /* it is about no table that could be held in its place */

	/* If it is a hold's: the table, and the setting that has had it held. */
	const char *table;
	const char *reason;

	const char *committed; /* NULL unless the work is a source transaction, which these describe */
	Position position;
	int64_t xid;

	Pending *pending;
	int npending;
	Rejection *rejection;  /* or NULL */
	TableChange *expected; /* what "resume --by-hand" checks the target against */
	int nexpected;
} Pause;

/* Returns NULL if the document is damaged. */
Pause *pause_load(const void *ctx, const json_t *saved);

/* Returns a new reference. */
json_t *pause_save(const Pause *pause);

/* Sets the "message", "detail" and "hint" of an object. */
void pause_save_text(json_t *object, const ErrorText *text);

/*
 * The mapping whose row or step was rejected, or 0. It is 0 for a step of the journal too, since
 * the mapping is then already ahead of the table.
 */
int64_t pause_rejected_mapping(const Pause *pause);

/* Whether a pending change or the rejection names the table. */
bool pause_is_about(const Pause *pause, const char *table);

/* How many of the pending changes the decision leaves without an answer. */
int pause_count_open(const Pause *pause, const Decision *decision);

/* Whether each pending change has an answer, or may not arise under the answer to another. */
bool pause_is_settled(const Pause *pause, const Decision *decision);

#endif
