#include "target/target.h"

const TargetTable *
target_find_table(const Target *target, const TargetTable *name)
{
	const Mapping *mapping =
		target->catalog ? catalog_next_named(target->catalog, NULL, name, false) : NULL;

	return mapping ? mapping->table : NULL;
}

bool
target_owns(const Target *target, const TargetTable *name)
{
	return target_find_table(target, name) != NULL;
}

bool
target_fail_damaged(const char *key, Error *error)
{
	error_format(error, ERROR_FAILED, "driftline's state \"%s\" in the target is damaged", key);
	return error_hint(error, "Restore it from a backup, or start again with an empty target.");
}

bool
target_activity_at_source(Target *target, const void *ctx, Activity *activity, Error *error)
{
	(void) ctx;
	*activity = (Activity){0};

	/* "status" and "resume" work without the source; an applier does not. */
	return target->source_lock->is_held(target->source_lock, &activity->claimed, error) ||
		   error->kind != ERROR_STOPPED;
}
