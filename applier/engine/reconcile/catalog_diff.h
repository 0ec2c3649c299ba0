/* For a read mode whose stream lacks schema changes: the mappings against the source's catalog. */
#ifndef ENGINE_RECONCILE_CATALOG_DIFF_H
#define ENGINE_RECONCILE_CATALOG_DIFF_H

#include "engine/worker/worker.h"

/* Makes an catalog diff due if the catalog has changed, of which no row may ever tell. */
MUST_CHECK bool catalog_diff_look_ahead(Worker *worker, Error *error);

#endif
