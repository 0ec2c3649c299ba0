#include "engine/state/erase.h"

static bool
list_key(void *keys, const char *key, const char *value, Error *error)
{
	(void) value;
	(void) error;
	text_list_add(keys, keys, key);
	return true;
}

static bool
list_keys(Target *target, TextList *keys, Error *error)
{
	const Driver *driver = target->driver;

	return driver->begin(target, true, error) &&
		   driver->read_state(target, "", list_key, keys, error) && driver->commit(target, error);
}

bool
erase_find_state(Target *target, bool *has_state, Error *error)
{
	SCOPED TextList *keys = NEW(target, TextList);
	bool ok = list_keys(target, keys, error);

	*has_state = keys->count > 0;
	return ok;
}

bool
erase_state(Target *target, Error *error)
{
	const Driver *driver = target->driver;
	SCOPED TextList *keys = NEW(target, TextList);

	if (!list_keys(target, keys, error) || !driver->begin(target, false, error))
		return false;
	for (int i = 0; i < keys->count; i++)
		if (!driver->write_state(target, keys->items[i], NULL, error))
			return false;
	return driver->commit(target, error);
}
