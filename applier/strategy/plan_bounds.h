/* The bounds by which a target can find the rows of a partition, in place of a copy. */
#ifndef STRATEGY_PLAN_BOUNDS_H
#define STRATEGY_PLAN_BOUNDS_H

#include "model/capabilities.h"
#include "model/mapping.h"
#include "model/step/step.h"

/* Gives them to the step. Returns false if the target might choose other rows than the source. */
bool plan_bounds(const void *ctx, const Capabilities *can, const Mapping *mapping,
				 const json_t *partition, Step *step);

#endif
