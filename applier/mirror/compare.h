/* Pairs the objects of the two databases, and keeps the list of model/made.h. */
#ifndef MIRROR_COMPARE_H
#define MIRROR_COMPARE_H

#include "mirror/round.h"

/* These read the state, and the roles. The first comes before the target's schema is read. */
json_t *compare_read_records(const void *ctx, Mirror *mirror, Error *error);
json_t *compare_read_roles(const void *ctx, Mirror *mirror, Error *error);

/*
 * Fills in the twins, which objects are ours, and which are settled. Returns what has to change in
 * the records, with null for a key that is to go. With is_quiet, no table has changed under it.
 */
json_t *compare_schemas(Mirror *mirror, bool is_quiet);

/* Adds a record of a source's object to such changes. is_done says that it has been made in full.
 */
void compare_note(json_t *changes, const Object *object, bool is_done);

MUST_CHECK bool compare_write_records(Mirror *mirror, const json_t *changes, Error *error);

/* The fate of a source's object, and why it is not simply followed. */
Fate compare_fate(const Object *object, const char **reason);

#endif
