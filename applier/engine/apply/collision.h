/*
 * While a copy merges into a table's old rows, a unique index can refuse a value that one of those
 * still has. If the source has such an index too, the copy starts again on an empty table.
 */
#ifndef ENGINE_APPLY_COLLISION_H
#define ENGINE_APPLY_COLLISION_H

#include "engine/apply/pass.h"

/* Sets *is_collision if that may be why one of the table's rows was rejected. */
MUST_CHECK bool collision_recognize(Session *session, const Mapping *mapping, const Error *cause,
									bool *is_collision, Error *error);

/* A WorkFunction for a mapping's id. The session must end once it has committed. */
bool collision_restart_copy(Pass *pass, void *mapping_id, Error *error);

#endif
