#include "target/state_cache.h"

StateCache
state_cache_make(const void *ctx)
{
	return (StateCache){document_object(ctx), document_object(ctx)};
}

const char *
state_cache_get(const StateCache *cache, const char *key)
{
	const json_t *changed = json_object_get(cache->changes, key);

	return json_string_value(changed ? changed : json_object_get(cache->stored, key));
}

json_t *
state_cache_load(const void *ctx, const StateCache *cache, const char *key)
{
	const char *text = state_cache_get(cache, key);

	return text ? document_parse(ctx, text, strlen(text)) : NULL;
}

void
state_cache_set(StateCache *cache, const char *key, const char *value)
{
	json_object_set_new_nocheck(cache->changes, key,
								value ? json_string_nocheck(value) : json_null());
}

bool
state_cache_visit(const StateCache *cache, const char *prefix, const char *neighbor,
				  StateVisitor visit, void *argument, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	json_t *all = document_own(ctx, json_copy(cache->stored));
	TextList keys = {0};
	const char *key;
	json_t *value;

	json_object_update(all, cache->changes);
	json_object_foreach(all, key, value)
		if (json_is_string(value) && text_starts_with(key, prefix) &&
			!(cache->hidden && text_starts_with(key, cache->hidden)))
			text_list_add(ctx, &keys, key);
	text_list_sort(&keys);
	for (int i = 0; i < keys.count; i++)
		if (!visit(argument, neighbor ? neighbor : keys.items[i], document_text(all, keys.items[i]),
				   error))
			return false;
	return true;
}
