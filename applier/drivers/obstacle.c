#include "drivers/obstacle.h"

#include <strings.h>

void
obstacle_note_trigger(TargetTable *actual, const char *name)
{
	if (strncasecmp(name, OBSTACLE_HARMLESS_TRIGGER, strlen(OBSTACLE_HARMLESS_TRIGGER)) != 0)
		actual->obstacle =
			text_format(actual,
						"its trigger \"%s\" would fire (if that changes no replicated "
						"row, start its name with " OBSTACLE_HARMLESS_TRIGGER ")",
						name);
}

static const char *
find_obstacle(const TargetTable *table, const TargetTable *actual)
{
	for (int i = 0; i < actual->ncolumns; i++)
	{
		const TargetColumn *theirs = &actual->columns[i];
		const TargetColumn *ours =
			theirs->obstacle ? table_find_name(table, theirs->name, true) : NULL;

		if (ours && ours->origin != ORIGIN_FOREIGN)
			return text_format(actual, "column \"%s\" %s", theirs->name, theirs->obstacle);
	}
	return actual->obstacle;
}

bool
obstacle_check(const TargetTable *table, const TargetTable *actual, Error *error)
{
	const char *obstacle = actual ? find_obstacle(table, actual) : NULL;

	if (obstacle == NULL)
		return true;
	error_format(error, ERROR_REJECTED, "table \"%s\" might not hold what is written to it: %s",
				 table_label(actual, table), obstacle);
	return error_hint(error, "Change that at the target, and resume.");
}
