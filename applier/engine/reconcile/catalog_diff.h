/* For a read mode whose stream lacks schema changes: the mappings against the source's catalog. */
#ifndef ENGINE_RECONCILE_CATALOG_DIFF_H
#define ENGINE_RECONCILE_CATALOG_DIFF_H

#include "engine/apply/session.h"

/* Finds the schema changes that the read mode's stream lacks, if it lacks any. */
MUST_CHECK Outcome catalog_diff_run(Session *session, Snapshot *snapshot, Error *error);

/* Makes a catalog diff due if the catalog has changed, which the stream may never show. */
MUST_CHECK bool catalog_diff_look_ahead(Session *session, Error *error);

#endif
