/* The operator's one-time answers to a pause, which last until the paused work commits. */
#ifndef MODEL_DECISION_H
#define MODEL_DECISION_H

#include "base/document.h"
#include "model/event.h"
#include "model/table.h"

/* Identifies one change, or those that an answer covers, in which case NULL and 0 match any. */
typedef struct Topic
{
	Event event;
	const char *table;
	const char *column;
	int64_t mapping_id;
} Topic;

/* With the table's OID after it, this is the subject of a copy. */
#define DECISION_OF_COPY "copy of "

typedef struct GivenAnswer
{
	Topic topic;
	Option option;
	bool overrules;
	bool is_broad;	/* it was given for all columns, and is stored for each that was pending */
	const char *by; /* NULL for "resume" */
} GivenAnswer;

/* A target table before and after the paused work. Either may be NULL. */
typedef struct TableChange
{
	int64_t mapping_id; /* 0 for a step of the journal */
	const TargetTable *before;
	const TargetTable *after;
} TableChange;

typedef struct ColumnMismatch
{
	int column_id;
	const char *what;
} ColumnMismatch;

/* How much of a change "resume --by-hand" has found to be made at the target. */
typedef struct ByHand
{
	TableChange change;
	bool has_rows;
	bool old_name_in_use;
	const char *table_mismatch; /* NULL if the table is there, or gone, as it should be */

	bool has_compared_columns; /* the rest is known only then */
	bool same_key;
	ColumnMismatch *mismatches;
	int nmismatches;
} ByHand;

/* An entry for the history, which gets it when the paused work commits. */
typedef struct DecisionNote
{
	const char *event;
	const char *table;
	const char *what;
	const char *lsn;
} DecisionNote;

/* Leave to skip rows of one table that the target rejects, and the record of those skipped. */
typedef struct Allowance
{
	uint32_t oid; /* if 0, the table goes by the next */
	int64_t mapping_id;
	const char *table;
	const char *row; /* the label of the only row that it is for, or NULL */
	int64_t granted;
	const char *lsn;
	const char *reason; /* for which the row that was shown had been rejected */

	int64_t used;
	TextList rows; /* the labels of the first */
} Allowance;

/* It is a talloc context, which owns all that it points to. */
typedef struct Decision
{
	const char *subject; /* that of the work, and the key under which it is stored */
	GivenAnswer *answers;
	int nanswers;
	ByHand *by_hand;
	int nby_hand;
	TextList skips; /* the tokens of rows to leave out */
	Allowance *allowances;
	int nallowances;
	DecisionNote *notes;
	int nnotes;
	int64_t releases; /* the serial of the pause that it has ended, or 0 */
} Decision;

Decision *decision_new(const void *ctx);
Decision *decision_load(const void *ctx, const char *subject, const json_t *saved);

/* These return a new reference. */
json_t *decision_save(const Decision *decision);
json_t *decision_save_note(const DecisionNote *note);
json_t *decision_save_skipped(const Allowance *allowance); /* as an entry of the history */
json_t *decision_save_change(const TableChange *change);

TableChange decision_load_change(const void *ctx, const json_t *saved);

/* A decision on the subject that starts as a copy of the earlier one, which may be NULL. */
Decision *decision_extend(const void *ctx, const char *subject, const Decision *earlier);

/*
 * An answer normally applies only to changes that pause, since the operator saw no others. An
 * overruling answer, as after a rejection, takes precedence over the strategy and other answers.
 * The caller may set the result's "by".
 */
GivenAnswer *decision_add(Decision *decision, Topic topic, Option option, bool overrules);

/* Does nothing if the latest record for that table is the same. */
void decision_add_by_hand(Decision *decision, const ByHand *done);
void decision_add_note(Decision *decision, DecisionNote note);

/* Adds a copy that has not been used. */
void decision_allow(Decision *decision, const Allowance *allowance);

/* Notes a row that has been skipped. The allowance is one of the decision's. */
void decision_note_skipped(const Decision *decision, Allowance *allowance, const char *row);

/*
 * Adds what a hold's decision, which may be NULL, says about the copy that follows. Returns whether
 * there was any such thing.
 */
bool decision_bequeath(Decision *heir, const Decision *decision);

/* The rest take NULL for a decision with no answers. */

/*
 * Returns the option of the narrowest answer that covers the change, or OPTION_UNSET. The latest
 * answer wins a tie. Only the given options count, with one bit for each.
 */
Option decision_find(const Decision *decision, Topic change, unsigned options, bool pauses);

/*
 * A view of the decision that lacks the answers which the test picks, and shares all the rest with
 * it. Returns NULL if there are no such answers.
 */
const Decision *decision_without(const void *ctx, const Decision *decision,
								 bool (*picks)(const GivenAnswer *answer));

/* Who has given the change that answer. */
const char *decision_origin(const Decision *decision, Topic change, Option option);

/* An allowance that is left for that row of the table or, for NULL, for any; or else NULL. */
Allowance *decision_find_allowance(const Decision *decision, uint32_t oid, int64_t mapping_id,
								   const char *row);

/* What the operator has done to a table that the mapping already had, or NULL. */
const ByHand *decision_by_hand(const Decision *decision, int64_t mapping_id);

/* A copy of the shape that the operator has given that table, or NULL. */
const TargetTable *decision_table_by_hand(const void *ctx, const Decision *decision,
										  int64_t mapping_id);

/* Whether the operator has given that table this name. */
bool decision_has_moved(const Decision *decision, int64_t mapping_id, const char *schema,
						const char *name);

#endif
