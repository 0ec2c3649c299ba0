/* One thing to do at the target, other than writing rows. A plan is a list of these. */
#ifndef MODEL_STEP_STEP_H
#define MODEL_STEP_STEP_H

#include "model/table.h"
#include "model/value/value.h"

typedef enum StepKind
{
	STEP_TYPES,	  /* make these types exist as described */
	STEP_CREATE,  /* create the table "after" */
	STEP_DROP,	  /* drop the table "before" */
	STEP_RENAME,  /* give "before" the name of "after" */
	STEP_ALTER,	  /* change the columns and key of "before" to those of "after" */
	STEP_DELETE,  /* delete from "before": all rows, or those in bounds */
	STEP_RELABEL, /* replace values in one column of "before" */
	STEP_UPDATE,  /* give each column of "after" its fill, in the rows of "before" in bounds */
	STEP_PROBE,	  /* for the engine: if "before" has rows, the mapping needs a copy */
} StepKind;

typedef struct Bound
{
	int column_id;
	bool is_list;
	TextList values; /* of a list; may hold NULL */
	const char *from;
	const char *to;
} Bound;

typedef struct Step
{
	StepKind kind;
	int64_t mapping_id;
	TargetTable *before;
	TargetTable *after;
	json_t *types;
	Bound *bounds;
	int nbounds;
	bool spares_readers; /* a long load follows, during which the old rows should stay readable */
	int column_id;
	TextList from;
	TextList to;
} Step;

/* Whether it deletes every row. */
static inline bool
step_empties(const Step *step)
{
	return step->kind == STEP_DELETE && step->nbounds == 0;
}

/* Whether it changes rows, and not the table's shape. */
static inline bool
step_changes_rows(const Step *step)
{
	return step->kind == STEP_DELETE || step->kind == STEP_RELABEL || step->kind == STEP_UPDATE;
}

/* The table that a step is about, as it first names it. Not for STEP_TYPES. */
const TargetTable *step_table(const Step *step) __attribute__((returns_nonnull));

/* The bound that takes in just that value, which may be NULL. */
Bound step_bound_of(const void *ctx, const TargetColumn *column, const char *value);

/* For a driver that has no SQL. The value is of the bound's column, and ends in a NUL. */
bool step_bound_includes(const Step *step, const Bound *bound, Value value);

/* Whether an ALTER changes the column's type or stored values. */
bool step_converts(const TargetColumn *before, const TargetColumn *after);
bool step_same_default(const TargetColumn *a, const TargetColumn *b);
bool step_same_collation(const TargetColumn *a, const TargetColumn *b);

/* Whether an ALTER between two shapes changes anything. The first ignores the column's name. */
bool step_alters_column(const TargetColumn *before, const TargetColumn *after);
bool step_alters(const TargetTable *before, const TargetTable *after);

/*
 * Splits an ALTER into steps that each do one thing, in this order: drop the key, drop a column,
 * rename a column, add a column, change types, defaults and NOT NULL, add the key.
 */
Step *step_split(const void *ctx, const Step *step, int *count);

json_t *step_save(const Step *step);
MUST_CHECK bool step_load(const void *ctx, const json_t *saved, Step *step);

/* Reduces an ALTER to what it does for one column. */
void step_narrow(Step *step, int column_id);

#endif
