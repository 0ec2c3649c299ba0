#include "engine/hold/gap.h"

bool
gap_mark(Target *target, const Mapping *mapping, Position from, const char *reason, Error *error)
{
	return !target->driver->mark_gap || !mapping->table ||
		   target->driver->mark_gap(target, mapping->table, from, reason, error);
}
