/* The tables of the other pipelines that write to the same target. */
#ifndef ENGINE_STATE_NEIGHBORS_H
#define ENGINE_STATE_NEIGHBORS_H

#include "strategy/plan.h"
#include "target/target.h"

typedef struct Neighbors Neighbors;

/* Inside a transaction of the target. In one that writes, the result holds until that ends. */
Neighbors *neighbors_read(const void *ctx, Target *target, Error *error);

/* The pipeline that has a table of this name, or NULL. */
const char *neighbors_owner(const Neighbors *neighbors, const TargetTable *name);

/* Finds what has the name at the target. Reads *neighbors first, if that is NULL. */
MUST_CHECK bool neighbors_look(const void *ctx, Target *target, Neighbors **neighbors,
							   const TargetTable *name, Occupant *occupant, Error *error);

#endif
