/*
 * Keys and values in a folder of numbered files, each of which is one commit. A rename that fails
 * if its name is taken puts the commits of all writers in one order.
 */
#ifndef DRIVERS_HIVE_STATE_H
#define DRIVERS_HIVE_STATE_H

#include "drivers/hive/store/store.h"
#include "target/state_cache.h"

/* The driver's own keys in the state, which the engine is not shown. */
#define HIVE_KEYS "hive/"

typedef struct HiveState
{
	HiveStore *store;
	const char *folder;
	const char *writer; /* a name that no other connection has */
	bool has_claim;
	int64_t number;	   /* of the last commit that has been read */
	const char *claim; /* the writer that had it then */
	StateCache cache;
} HiveState;

HiveState *hive_state_new(const void *ctx, HiveStore *store, const char *folder);

/* Reads the commits that are new. */
MUST_CHECK bool hive_state_refresh(HiveState *state, Error *error);

/* Sets the key to the document, or with NULL removes it, unless that would change nothing. */
void hive_state_save(HiveState *state, const char *key, const json_t *document);

bool hive_state_is_changing(const HiveState *state);
MUST_CHECK bool hive_state_commit(HiveState *state, Error *error);
void hive_state_rollback(HiveState *state);

/* Commits, and makes the later commits of an earlier claim fail. Returns a name for this one. */
const char *hive_state_claim(HiveState *state, Error *error);

#endif
