/* Moves an application from the source to a target that has its whole schema. */
#ifndef COMMAND_CUTOVER_CUTOVER_H
#define COMMAND_CUTOVER_CUTOVER_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/cutover.h"

typedef struct Cutover Cutover;

/* Connects to the target, and keeps any other cut-over from it. */
Cutover *cutover_open(const void *ctx, const Pipeline *pipeline, Error *error);

/* As an earlier attempt has left it. */
const CutoverState *cutover_state(const Cutover *cutover);

/* Adds all that stands in the way (model/problem.h). It changes nothing. */
MUST_CHECK bool cutover_check(Cutover *cutover, bool has_way_back, json_t *problems, Error *error);

/* The read mode for the way back. */
const char *cutover_choose_read_mode(Cutover *cutover, Error *error);

/*
 * Does it, or what is left of it. The way back may be NULL. Sets *stopped_ms to how long the writes
 * were stopped, or to -1 if an earlier attempt has stopped them. Unless the target may have been
 * opened, a failure leaves the source taking writes.
 */
MUST_CHECK Outcome cutover_run(Cutover *cutover, const Pipeline *way_back, int64_t *stopped_ms,
							   Error *error);

/* Undoes one that is not done. */
MUST_CHECK bool cutover_abort(Cutover *cutover, const Pipeline *way_back, Error *error);

/* The same for a target that cannot be reached, as far as that is safe. */
MUST_CHECK bool cutover_abort_at_source(const Pipeline *pipeline, Error *error);

#endif
