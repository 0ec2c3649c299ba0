/* A set of keys in a scratch file, for more of them than fit in memory. */
#ifndef MODEL_COPY_KEY_SET_H
#define MODEL_COPY_KEY_SET_H

#include "base/error.h"
#include "model/value/value.h"

typedef struct KeySet KeySet;

/* It grows past the expected number of keys, at some cost to key_set_has. */
KeySet *key_set_open(const void *ctx, int64_t expected, Error *error);

MUST_CHECK bool key_set_add(KeySet *set, Value key, Error *error);
MUST_CHECK bool key_set_has(const KeySet *set, Value key, bool *has, Error *error);

#endif
