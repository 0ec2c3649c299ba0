#include "model/copy/key_map.h"

/* About what an entry and its two allocations take. */
#define ENTRY_BYTES 300

static int
key_map_free(KeyMap *map)
{
	HASH_CLEAR(hh, map->first);
	return 0;
}

KeyMap *
key_map_new(const void *ctx)
{
	KeyMap *map = NEW(ctx, KeyMap);

	talloc_set_destructor(map, key_map_free);
	return map;
}

KeyEntry *
key_map_find(const KeyMap *map, Value key)
{
	KeyEntry *entry;

	HASH_FIND(hh, map->first, key.data, (size_t) key.length, entry);
	return entry;
}

KeyEntry *
key_map_add(KeyMap *map, Value key)
{
	KeyEntry *entry = key_map_find(map, key);

	if (entry)
		return entry;
	entry = NEW(map, KeyEntry);
	entry->key = key;
	entry->key.data = memory_check(talloc_memdup(entry, key.data, (size_t) key.length));
	HASH_ADD_KEYPTR(hh, map->first, entry->key.data, (size_t) key.length, entry);
	map->bytes += ENTRY_BYTES + (size_t) key.length;
	return entry;
}

void
key_map_remove(KeyMap *map, KeyEntry *entry)
{
	map->bytes -= ENTRY_BYTES + (size_t) entry->key.length;
	HASH_DEL(map->first, entry);
	talloc_free(entry);
}
