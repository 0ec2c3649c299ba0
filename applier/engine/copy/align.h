/*
 * A scan of the source's tables, or a catalog diff, needs the target to be exactly level with one
 * snapshot. This takes the snapshot, runs the stream up to it, and does them.
 */
#ifndef ENGINE_COPY_ALIGN_H
#define ENGINE_COPY_ALIGN_H

#include "engine/apply/session.h"

bool align_is_due(const Session *session);
MUST_CHECK Outcome align_advance(Session *session, Error *error);

/*
 * Under a read mode whose stream lacks schema changes, a chunk comes with the table's description,
 * which is NULL if the table is gone. Says whether the mapping is level with that, and if it is
 * not, makes a catalog diff due.
 */
bool align_matches(Session *session, const Mapping *mapping, const Description *described);

#endif
