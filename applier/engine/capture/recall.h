/* The little that a capture has to learn from the targets themselves. */
#ifndef ENGINE_CAPTURE_RECALL_H
#define ENGINE_CAPTURE_RECALL_H

#include "engine/apply/session.h"

/*
 * A mask follows its column through renames, which may be older than the capture. "met" has by OID,
 * for some of the tables, what hiding_new takes, and this adds to those. A target is asked only if
 * its rules hide a column that one of them does not have.
 */
MUST_CHECK bool recall_masks(const Session *session, Description *const *tables, int count,
							 json_t *met, Error *error);

/* Fails if a target still needs the buffer's records, which a mistyped secret must not cost it. */
MUST_CHECK bool recall_require_read(const Session *session, Error *error);

#endif
