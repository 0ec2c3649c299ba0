/* The steps that a target still has to run, where it cannot roll them back. */
#ifndef ENGINE_STATE_JOURNAL_H
#define ENGINE_STATE_JOURNAL_H

#include "strategy/plan.h"

/* The journal has a subject of its own, so that decisions about its steps end with it. */
#define JOURNAL_SUBJECT "journal"

typedef struct Journal
{
	json_t *steps;		/* as step_save gives them; read them with journal_steps */
	const char *digest; /* of the configuration that they were planned under */
	int done;			/* how many of journal_steps have taken effect */
	bool is_refused;	/* the target has rejected the next */
	bool is_obstructed; /* what that step would create was there before it ran */
} Journal;

Journal *journal_new(const void *ctx, const Steps *steps, const char *digest);
Journal *journal_load(const void *ctx, const json_t *saved);

/* Returns a new reference. */
json_t *journal_save(const Journal *journal);

/* Gives a copy of the steps, split so that each does one thing. Returns false if one is damaged. */
MUST_CHECK bool journal_steps(const void *ctx, const Journal *journal, Steps *steps);

#endif
