/*
 * The pipeline from the new database back to the old. The two are equal at the moment of the
 * cut-over, so it starts from there, with no copy. It is set up beforehand, which leaves only its
 * position to be stored while the writes are stopped.
 */
#ifndef COMMAND_CUTOVER_WAY_BACK_H
#define COMMAND_CUTOVER_WAY_BACK_H

#include "base/pq/pq.h"
#include "engine/pipeline/pipeline.h"

typedef struct WayBack WayBack;

/* The read mode that the new database can serve: the one given, or else pgoutput. */
const char *way_back_choose_read_mode(Pq *target, const char *wanted, Error *error);

/* Adds what keeps the new database from being a source (model/problem.h). */
MUST_CHECK bool way_back_preflight(Pq *target, json_t *problems, Error *error);

/* Makes its slot and its state anew. It cannot run yet. The connection is to the new database. */
WayBack *way_back_prepare(const void *ctx, const Pipeline *pipeline, Pq *target, Error *error);

/* Takes the new database's tables, as they now are, for those that the old one has. */
MUST_CHECK bool way_back_describe(WayBack *way_back, Error *error);

/* The same, and has it start with the next transaction. The two databases must be equal. */
MUST_CHECK bool way_back_set_start(WayBack *way_back, Error *error);

/* Once the cut-over is done, lets it run. If it may already, this does nothing. */
MUST_CHECK bool way_back_release(const Pipeline *pipeline, Error *error);

/* Removes its slot and its state, unless it has been released. */
MUST_CHECK bool way_back_discard(const Pipeline *pipeline, Error *error);

#endif
