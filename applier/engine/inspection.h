/* For a read mode whose stream lacks schema changes: the mappings against the source's catalog. */
#ifndef ENGINE_INSPECTION_H
#define ENGINE_INSPECTION_H

#include "engine/worker.h"

/* Makes an inspection due if the catalog has changed, of which no row may ever tell. */
MUST_CHECK bool inspection_look_ahead(Worker *worker, Error *error);

#endif
