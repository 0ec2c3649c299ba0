/* A change that awaits a decision, as a pause stores it. */
#ifndef ENGINE_STATE_PENDING_H
#define ENGINE_STATE_PENDING_H

#include "model/decision.h"

typedef struct PendingOption
{
	Option option;
	const char *effect;
	TextList sql;
	const char *discards; /* what the target would lose, or NULL */
} PendingOption;

typedef struct Pending
{
	Topic topic;
	int column_id;
	const char *what;
	const char *paused_by;
	const char *hint;
	PendingOption *options;
	int noptions;
	PendingOption *renaming; /* if rename_table=rename answers it too; otherwise NULL */
} Pending;

/* Returns false if it names an event or an option that this release lacks. */
MUST_CHECK bool pending_load(const void *ctx, const json_t *saved, Pending *pending);

/* These return a new reference. The option is one of the change's own, or its renaming. */
json_t *pending_save(const Pending *pending);
json_t *pending_save_option(const Pending *pending, const PendingOption *option);

/* Its entry for an option of its own event, or NULL. */
const PendingOption *pending_find_option(const Pending *pending, Option option);

/* Whether it has no answer of its own, and ends when another table is released. */
bool pending_awaits_release(const Pending *pending);

/* Whether that would answer the change. */
bool pending_offers(const Pending *pending, Event event, Option option);

/* The option that the decision, which may be NULL, has chosen for the change; or NULL. */
const PendingOption *pending_answer(const Pending *pending, const Decision *decision);

#endif
