/* A pause of one table. What the table has missed is in its mapping (strategy/held.h). */
#ifndef ENGINE_STATE_HOLD_H
#define ENGINE_STATE_HOLD_H

#include "engine/state/journal.h"
#include "engine/state/pause.h"

/* The values of a hold's pause->reason, which are the settings that cause one. */
#define HOLD_FOR_SCOPE "pause_scope"
#define HOLD_FOR_WAL "max_retained_wal"

/* It is a talloc context, which owns all that it points to. */
typedef struct Hold
{
	int64_t mapping_id;
	Pause *pause;	  /* with its table and reason */
	Position from;	  /* the table has every transaction that committed before it */
	int64_t revision; /* of the held mapping, when the pause was last brought up to date */
	const char *copy; /* the subject of the work that is to fetch the table's rows */
	json_t
		*earlier; /* its saved mapping as of that position, if it may replay from there; or NULL */
	Journal *journal; /* the table's steps, of which the target has refused the next; or NULL */
} Hold;

/* Returns NULL if the document is damaged. */
Hold *hold_load(const void *ctx, const json_t *saved);

/* Returns a new reference. */
json_t *hold_save(const Hold *hold);

/* The subject of the decisions about a held mapping. */
char *hold_subject(const void *ctx, int64_t mapping_id);

/* Whether the table is the held one, under the name that it had or one that its changes give. */
bool hold_is_of(const Hold *hold, const char *table);

/* Whether it waits for another table to be released. */
bool hold_is_blocked(const Hold *hold);

#endif
