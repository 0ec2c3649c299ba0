/*
 * The mappings in a target's state. Each is one document, unless its table has many leaves. Those
 * follow it as numbered patches (model/leaves.h), so that a new partition does not store them all.
 */
#ifndef ENGINE_STATE_MAPPINGS_H
#define ENGINE_STATE_MAPPINGS_H

#include "model/catalog.h"
#include "target/target.h"

#define KEY_TABLE "table/"

/* Adds them to the catalog. */
MUST_CHECK bool mappings_read(Target *target, Catalog *catalog, Error *error);

/* Writes those that have changed. */
MUST_CHECK bool mappings_write(Target *target, Catalog *catalog, Error *error);

#endif
