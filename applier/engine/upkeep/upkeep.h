/*
 * Keeps a target fit for its readers, beside the stream: it analyzes tables after their copies and,
 * by the target's "schema", follows the source's indexes or its whole schema.
 */
#ifndef ENGINE_UPKEEP_UPKEEP_H
#define ENGINE_UPKEEP_UPKEEP_H

#include "engine/apply/session.h"
#include "mirror/mirror.h"

/* {"level", "objects", "problem"}: what the last round has found, for "status". */
#define KEY_SCHEMA "schema"

/* Does a step of what is due. is_quiet says that no copy or scan is under way. */
MUST_CHECK bool upkeep_advance(Session *session, bool is_quiet, Error *error);

/* How long the stream may wait for records before the next step. */
int upkeep_wait_ms(const Session *session);

/* Under until_caught_up: whether a whole round has passed since the target was level. */
bool upkeep_is_settled(const Session *session);

/* Once it is settled. If the source's catalog has changed since, it is then no longer settled. */
MUST_CHECK bool upkeep_look_again(Session *session, Error *error);

/* Once it is settled: the last round's mirror, and what that has found. */
Mirror *upkeep_mirror(const Session *session);
const json_t *upkeep_objects(const Session *session);

#endif
