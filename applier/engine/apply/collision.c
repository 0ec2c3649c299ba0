#include "engine/apply/collision.h"

#include "model/index.h"

/* Only PostgreSQL has a code for a unique index in particular. */
static bool
is_unique_violation(const Error *cause)
{
	return text_equal(cause->code, SQLSTATE_INTEGRITY "505") ||
		   text_equal(cause->code, SQLSTATE_INTEGRITY "000");
}

bool
collision_recognize(Session *session, const Mapping *mapping, const Error *cause,
					bool *is_collision, Error *error)
{
	*is_collision = false;
	if (!is_unique_violation(cause) || mapping->copy != COPY_RUNNING ||
		mapping->progress->is_fresh || mapping_preserves(mapping))
		return true;

	uint32_t table = mapping->source->oid;
	SCOPED SourceIndexes *indexes =
		session->pipeline->mode->snapshot.list_indexes(session->source, session, error);

	for (int i = 0; indexes && i < indexes->count; i++)
		*is_collision |= indexes->items[i].table == table && indexes->items[i].is_unique &&
						 !indexes->items[i].is_identity;
	return indexes != NULL;
}

bool
collision_restart_copy(Pass *pass, void *mapping_id, Error *error)
{
	Mapping *mapping = catalog_get(pass->state->catalog, *(int64_t *) mapping_id);

	(void) error;
	catalog_edit(pass->state->catalog, mapping);
	mapping_end_copy(mapping);
	mapping->copy = COPY_HALF_DONE;
	return true;
}
