/* The state in memory, for a target that reads all of it at once, and writes it at the commit. */
#ifndef TARGET_STATE_CACHE_H
#define TARGET_STATE_CACHE_H

#include "target/target.h"

typedef struct StateCache
{
	json_t *stored;
	json_t *changes;	/* this transaction's; null removes a key */
	const char *hidden; /* the start of the driver's own keys, which are not visited; or NULL */
} StateCache;

StateCache state_cache_make(const void *ctx);

/* These see the changes that have yet to commit. NULL stands for no value. */
const char *state_cache_get(const StateCache *cache, const char *key);
json_t *state_cache_load(const void *ctx, const StateCache *cache, const char *key);
void state_cache_set(StateCache *cache, const char *key, const char *value);

/* Visits keys in their order. If the state is a neighbor's, its name is given in place of each. */
MUST_CHECK bool state_cache_visit(const StateCache *cache, const char *prefix, const char *neighbor,
								  StateVisitor visit, void *argument, Error *error);

#endif
