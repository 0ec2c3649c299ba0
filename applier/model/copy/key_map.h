/* A hash table in memory, from the text of a row's key to anything. */
#ifndef MODEL_COPY_KEY_MAP_H
#define MODEL_COPY_KEY_MAP_H

#include <uthash.h>

#include "model/value/value.h"

/* It is a talloc context, which may own its data. */
typedef struct KeyEntry
{
	Value key;
	void *data;
	UT_hash_handle hh;
} KeyEntry;

typedef struct KeyMap
{
	KeyEntry *first; /* in the order in which they were added, through hh.next */
	size_t bytes;	 /* of memory, without the data */
} KeyMap;

KeyMap *key_map_new(const void *ctx);
KeyEntry *key_map_find(const KeyMap *map, Value key);

/* Returns the key's entry, which has no data if it is new. */
KeyEntry *key_map_add(KeyMap *map, Value key);
void key_map_remove(KeyMap *map, KeyEntry *entry);

#endif
