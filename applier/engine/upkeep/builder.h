/*
 * Indexes and analyzes one table at a time. Where the target allows it, that is done beside the
 * stream, on a second connection. Elsewhere the stream waits for each table.
 */
#ifndef ENGINE_UPKEEP_BUILDER_H
#define ENGINE_UPKEEP_BUILDER_H

#include "engine/apply/session.h"

/* It is a talloc context with no parent, since another thread may be using it. */
typedef struct Builder Builder;

Builder *builder_new(Session *session);

/*
 * Gives the table the indexes of the set or, if that is NULL, analyzes it. Sets *is_beside if the
 * session's side has the task, and otherwise has done it.
 */
MUST_CHECK bool builder_start(Builder *builder, const Mapping *mapping, IndexSet *set,
							  bool *is_beside, Error *error);

/* Ends the second connection. No task may be running. */
void builder_rest(Builder *builder);

#endif
