/*
 * Keys and values in a folder of numbered files, each of which is one commit. A rename that fails
 * if its name is taken puts the commits of all writers in one order.
 */
#ifndef DRIVERS_HIVE_STATE_H
#define DRIVERS_HIVE_STATE_H

#include "drivers/hive/store/store.h"
#include "target/target.h"

typedef struct HiveState HiveState;

HiveState *hive_state_new(const void *ctx, HiveStore *store, const char *folder);

/* Reads the commits that are new. */
MUST_CHECK bool hive_state_refresh(HiveState *state, Error *error);

/* These see the changes that have yet to commit. A value of NULL is none. */
const char *hive_state_get(const HiveState *state, const char *key);
TextList hive_state_keys(const void *ctx, const HiveState *state, const char *prefix);
void hive_state_set(HiveState *state, const char *key, const char *value);

/* The same for a value that is a document. */
json_t *hive_state_load(const void *ctx, const HiveState *state, const char *key);
void hive_state_save(HiveState *state, const char *key, const json_t *document);

bool hive_state_is_changing(const HiveState *state);
MUST_CHECK bool hive_state_commit(HiveState *state, Error *error);
void hive_state_rollback(HiveState *state);

/* Commits, and makes the later commits of an earlier claim fail. Returns a name for this one. */
const char *hive_state_claim(HiveState *state, Error *error);

#endif
