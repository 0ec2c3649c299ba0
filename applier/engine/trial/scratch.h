/*
 * A trial's table, and the rows that it should hold. Its column with the id 1 tells rows apart. A
 * function that the target refuses has rolled back, and fails with ERROR_REJECTED.
 */
#ifndef ENGINE_TRIAL_SCRATCH_H
#define ENGINE_TRIAL_SCRATCH_H

#include "engine/write/batch.h"
#include "strategy/rules/offer.h"

#define SCRATCH_COLUMNS 32

/* It is in the state for as long as a scratch table may be there. */
#define KEY_TRIAL "trial"

/* Values as the source prints them, by the ids of their columns. */
typedef struct ScratchRow
{
	const char *values[SCRATCH_COLUMNS];
} ScratchRow;

typedef struct ScratchRows
{
	ScratchRow *items;
	int count;
} ScratchRows;

typedef struct Scratch
{
	Scope scope;
	Target *target;
	const char *name; /* for table_own */
	json_t *findings;
	int64_t commits;
	TargetTable *table;
	ScratchRows expected;
	ScratchRows found; /* by the last scratch_read */
} Scratch;

/* An empty shape. The other name is for the table once it has been renamed. */
TargetTable *scratch_shape(Scratch *scratch, bool has_other_name);

/* Gives the column the type that the rules choose for that type of the source. */
void scratch_set_type(Scratch *scratch, TargetColumn *column, const char *source, bool is_key);
TargetColumn *scratch_add_column(Scratch *scratch, TargetTable *table, int id, const char *name,
								 const char *source, bool is_key);

/* Whether the value could be written, and would not pause the target before that. */
bool scratch_fits(const Scratch *scratch, const TargetColumn *column, const char *text);

/* The first replaces any earlier scratch table. */
MUST_CHECK bool scratch_create(Scratch *scratch, TargetTable *table, Error *error);
MUST_CHECK bool scratch_drop(Scratch *scratch, Error *error);

/* Runs a step on the table. The caller sees to what it does to the expected rows. */
MUST_CHECK bool scratch_step(Scratch *scratch, Step step, Error *error);

/* Writes the rows as one batch, in the transaction that is open. */
MUST_CHECK bool scratch_send(Scratch *scratch, Change change, const ScratchRow *rows, int count,
							 Error *error);

/* The same in a transaction of its own, after which the rows are expected. */
MUST_CHECK bool scratch_write(Scratch *scratch, Change change, const ScratchRow *rows, int count,
							  Error *error);

/* Rolls back after a rejection. Returns false. */
bool scratch_fail(Scratch *scratch, Error *error);

MUST_CHECK bool scratch_inspect(Scratch *scratch, const TargetTable *name, TargetTable **found,
								bool *has_rows, Error *error);
MUST_CHECK bool scratch_read(Scratch *scratch, Error *error);

/* How the rows that were read differ from the expected in that column, or NULL if they do not. */
const char *scratch_difference(Scratch *scratch, int column_id);

/* The value in quotes, and shortened if it is long. */
const char *scratch_show(const Scratch *scratch, const char *text);

/* Adds a finding: "changed" if there is a difference, and otherwise "ok". */
void scratch_note(Scratch *scratch, const char *subject, const char *difference);

/* Makes a finding of a rejection. Returns false after any other error. */
MUST_CHECK bool scratch_note_refusal(Scratch *scratch, const char *subject, const Error *error);

#endif
