/* The mappings against what surrounds them: the servers' currencies, and other pipelines. */
#ifndef ENGINE_RECONCILE_REVIEW_H
#define ENGINE_RECONCILE_REVIEW_H

#include "engine/apply/pass.h"

/* Once in each session, before any row. Sets is_reviewed there, unless it pauses the target. */
MUST_CHECK Outcome review_run(Session *session, Error *error);

/*
 * Takes over the types that the target's columns really have. The usual cure for a value that does
 * not fit, or a refused remap, is to retype the column.
 */
MUST_CHECK bool review_adopt_types(Pass *pass, int64_t mapping_id, Error *error);

#endif
