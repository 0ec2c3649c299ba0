/* Reads a database's schema, under one snapshot. */
#ifndef MIRROR_INVENTORY_H
#define MIRROR_INVENTORY_H

#include "base/pq/pq.h"
#include "mirror/schema.h"

/* The schema at a source in which a cut-over keeps its fence. */
#define MIRROR_FENCE "driftline_fence"

/*
 * The connection must be outside a transaction. With a target's name, it is a source's, and is
 * given up as soon as the application waits for it; that is a transient error.
 */
Schema *inventory_read(const void *ctx, const char *pg_dump, Pq *pq, const char *target,
					   Error *error);

#endif
