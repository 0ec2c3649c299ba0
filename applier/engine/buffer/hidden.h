/*
 * The columns that every target hides. Where none needs their values, the buffer gets placeholders.
 * Where they are hashed, it gets them sealed with each hash's key, since a copy finds rows by their
 * real keys, and a script reads the real values.
 */
#ifndef ENGINE_BUFFER_HIDDEN_H
#define ENGINE_BUFFER_HIDDEN_H

#include "model/config.h"
#include "model/record.h"

/* The keys of a configuration's hashes, and space for one row. */
typedef struct Keyring Keyring;

/* What becomes of each column of one table. */
typedef struct Hiding Hiding;

Keyring *keyring_new(const void *ctx, const Config *config);

/*
 * Returns NULL if some target gets each column as it is. A mask follows its column through renames,
 * so "met" has the name under which each target last hid each column. This brings it up to date.
 */
Hiding *hiding_new(const void *ctx, Keyring *keyring, const Description *table, json_t *met);
void hiding_note(json_t *met, const TargetConfig *target, const Column *column, const char *name);

/* Both append the row's record. A value that no key of the ring opens counts as withheld. */
MUST_CHECK bool hiding_hide(const Hiding *hiding, Record record, Buffer *out, Error *error);
MUST_CHECK bool keyring_reveal(Keyring *keyring, Record record, Buffer *out, Error *error);

#endif
