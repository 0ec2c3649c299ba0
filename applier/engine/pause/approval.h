/*
 * Answers that were given before the change came. Each is {"id", "file", "event", "table",
 * "option"}, and may have "target", "column" and "expires". A target uses one in one transaction.
 */
#ifndef ENGINE_PAUSE_APPROVAL_H
#define ENGINE_PAUSE_APPROVAL_H

#include "engine/pipeline/pipeline.h"

typedef struct Approving
{
	const json_t *approvals;
	const json_t *spent; /* by id */
	const char *target;
	const char *time; /* of the change, as clock_format has it */
} Approving;

/*
 * Adds to the decision the answers that it lacks for the changes in the document's "pending".
 * Returns the approvals that gave them, by id. A change whose approval may not be used gets a
 * "hint" that says why.
 */
json_t *approval_answer(const void *ctx, Approving approving, const json_t *document,
						json_t *decision);

/* A file that cannot be read approves nothing. Its error is logged unless it equals *logged. */
const json_t *approval_read(const void *ctx, const Pipeline *pipeline, Error *logged);

#endif
