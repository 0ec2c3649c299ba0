/* For "plan": what a migration does to a schema, apart from its tables and columns. */
#ifndef MIRROR_LISTING_H
#define MIRROR_LISTING_H

#include "base/error.h"
#include "mirror/schema.h"

Schema *listing_read(const void *ctx, const char *pg_dump, const char *url, Error *error);

/*
 * Appends {"action", "object"} for each object that a target of that level would create, change or
 * drop. The two are readings of one database.
 */
void listing_compare(Scope scope, const Schema *before, const Schema *after, json_t *objects);

#endif
