/* What resume.c and by_hand.c share. */
#ifndef COMMAND_RESUME_RESUME_H
#define COMMAND_RESUME_RESUME_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

typedef struct Resuming
{
	const Resumption *asked;
	State *state;
	json_t *decision;
} Resuming;

/* Whether --table and --column let the pending change through. */
bool resume_covers(const Resumption *asked, const json_t *item);

/* Adds an entry that goes into the history when the paused work commits. */
void resume_note(const Resuming *resuming, const char *event, const json_t *about,
				 const char *what);

/* Checks the operator's word that the target has been changed, and records what was done. */
MUST_CHECK bool resume_by_hand(const Resuming *resuming, Error *error);

/* The same unasked, where it is plain that a refused change has since been made. */
MUST_CHECK bool resume_notice_by_hand(const Resuming *resuming, Error *error);

#endif
