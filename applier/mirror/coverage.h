/* Decides the fate of the source's objects, by what the pipeline does with the tables they need. */
#ifndef MIRROR_COVERAGE_H
#define MIRROR_COVERAGE_H

#include "mirror/round.h"
#include "model/catalog.h"

/* The unsettled are the ids of mappings that have changed since the source was read. */
void coverage_decide(Mirror *mirror, const Catalog *catalog, const json_t *unsettled);

#endif
