/* Chooses the indexes that a target table is to have, from those of its source table. */
#ifndef ENGINE_UPKEEP_INDEXES_H
#define ENGINE_UPKEEP_INDEXES_H

#include "model/index.h"
#include "model/mapping.h"

/*
 * Appends each index that cannot be had to left_out, as mirror_report does. Returns NULL if the
 * mapping is not yet as the table was when the indexes were read.
 */
IndexSet *indexes_choose(const void *ctx, const TargetConfig *target, const Mapping *mapping,
						 const SourceIndexes *indexes, json_t *left_out);

/* Appends those that the target has refused, and returns whether there were any. */
bool indexes_report(const IndexSet *set, const char *table, json_t *left_out);

/* Tells one set from another. */
Digest indexes_digest(const IndexSet *set);

#endif
