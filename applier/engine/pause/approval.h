/*
 * Answers that were given before the change came. Each is {"id", "file", "event", "table",
 * "option"}, and may have "target", "column" and "expires". A target uses one in one transaction.
 */
#ifndef ENGINE_PAUSE_APPROVAL_H
#define ENGINE_PAUSE_APPROVAL_H

#include "engine/pipeline/pipeline.h"
#include "engine/state/pending.h"

typedef struct Approving
{
	const json_t *approvals;
	const json_t *spent; /* by id */
	const char *target;
	const char *time; /* of the change, as clock_format has it */
} Approving;

/*
 * Adds to the decision the answers that it lacks for the pending changes.
 * Returns a new reference to the approvals that gave them, by id. A change whose approval may not
 * be used gets a hint, in ctx, that says why.
 */
json_t *approval_answer(const void *ctx, Approving approving, Pending *pending, int npending,
						Decision *decision);

/* A file that cannot be read approves nothing. Its error is logged unless it equals *logged. */
const json_t *approval_read(const void *ctx, const Pipeline *pipeline, Error *logged);

#endif
