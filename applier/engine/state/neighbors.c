#include "engine/state/neighbors.h"

#include "engine/state/mappings.h"

struct Neighbors
{
	bool ignore_case;
	TargetTable **tables; /* only their names and owners */
	int count;
};

/* A table that has left its pipeline's rules is free, so that it can move to another pipeline. */
static bool
add_mapping(void *argument, const char *pipeline, const char *value, Error *error)
{
	Neighbors *neighbors = argument;
	json_t *saved = json_loads(value, 0, NULL);
	const json_t *table = json_object_get(saved, "table");

	if (saved == NULL)
	{
		error_format(error, ERROR_FAILED, "the state of pipeline \"%s\" in the target is damaged",
					 pipeline);
		return error_hint(error, "Restore it from a backup, or drop that pipeline.");
	}
	if (document_text(table, "name") &&
		!document_is(saved, "state", mapping_state_name(MAPPING_DESELECTED)))
	{
		TargetTable *name =
			table_new(neighbors, document_text(table, "schema"), document_text(table, "name"));

		name->owner = text_copy(name, pipeline);
		*APPEND(neighbors, neighbors->tables, neighbors->count) = name;
	}
	json_decref(saved);
	return true;
}

Neighbors *
neighbors_read(const void *ctx, Target *target, Error *error)
{
	const Driver *driver = target->driver;
	Neighbors *neighbors = NEW(ctx, Neighbors);

	neighbors->ignore_case = driver->capabilities->names_ignore_case;
	if (driver->read_neighbors &&
		!driver->read_neighbors(target, KEY_TABLE, add_mapping, neighbors, error))
		TALLOC_FREE(neighbors);
	return neighbors;
}

const char *
neighbors_owner(const Neighbors *neighbors, const TargetTable *name)
{
	for (int i = 0; i < neighbors->count; i++)
		if (table_same_name(neighbors->tables[i], name, neighbors->ignore_case))
			return neighbors->tables[i]->owner;
	return NULL;
}

bool
neighbors_look(const void *ctx, Target *target, Neighbors **neighbors, const TargetTable *name,
			   Occupant *occupant, Error *error)
{
	TargetTable *found = NULL;

	*occupant = (Occupant){0};

	/*
	 * Reading the neighbors locks them out until we commit. That is avoided for a table of our own,
	 * since a long copy of it may follow.
	 */
	bool asks = !target_owns(target, name);

	if (asks && *neighbors == NULL && (*neighbors = neighbors_read(ctx, target, error)) == NULL)
		return false;

	/* The name is taken even if its table is yet to be created. */
	const char *owner = asks ? neighbors_owner(*neighbors, name) : NULL;

	if (owner)
	{
		found = table_new(ctx, name->schema, name->name);
		found->owner = text_copy(found, owner);
	}
	else if (!target->driver->inspect(target, ctx, name, &found, &occupant->has_rows, error))
		return false;
	occupant->table = found;
	return true;
}
