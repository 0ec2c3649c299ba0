/* What would keep the application from finding at the target all that it had at the source. */
#ifndef COMMAND_CUTOVER_OBSTACLES_H
#define COMMAND_CUTOVER_OBSTACLES_H

#include "base/pq/pq.h"
#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"

/* Each adds to a list of model/problem.h, in which an error is an obstacle. */
void obstacles_of_config(const Pipeline *pipeline, json_t *problems);
void obstacles_of_state(const Pipeline *pipeline, const State *state, json_t *problems);
MUST_CHECK bool obstacles_of_servers(const Config *config, const Catalog *catalog, Pq *source,
									 Pq *target, json_t *problems, Error *error);

/* The objects are those of mirror_report. Unless is_final, only those that the rules leave out are
 * obstacles. */
void obstacles_of_schema(const json_t *objects, bool is_final, json_t *problems);

#endif
