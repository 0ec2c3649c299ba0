/* What the operator asks of "resume", and the decision that is built from it. */
#ifndef COMMAND_RESUME_RESUMPTION_H
#define COMMAND_RESUME_RESUMPTION_H

#include "engine/state/state.h"
#include "model/answer.h"

typedef struct Resumption
{
	Answer *answers;
	int nanswers;
	const char *table; /* these two narrow the answers, if set */
	const char *column;
	bool by_hand;
	bool skip_row;
	int64_t skip_rows; /* how many; INT64_MAX for all, and 0 for none */
	bool dry_run;
	bool force; /* an answer that discards data may replace an earlier one */

	/* The pause that the operator saw, to detect a stale answer. These are 0 if unknown. */
	int64_t serial;
	int64_t pending;
} Resumption;

typedef struct Resuming
{
	const Resumption *asked;
	State *state;
	const Pause *pause; /* the target's, or a hold's */
	Decision *decision;
} Resuming;

/* Whether --table and --column let the pending change through. */
bool resumption_covers(const Resumption *asked, const Pending *pending);

/* Adds an entry that goes into the history when the paused work commits. */
void resumption_note(const Resuming *resuming, const char *event, const char *table,
					 const char *what);

#endif
