/* Gives the scratch database the source's schema. */
#ifndef COMMAND_PLAN_SCRATCH_SCHEMA_H
#define COMMAND_PLAN_SCRATCH_SCHEMA_H

#include "command/plan/scratch_database.h"

/* The schema comes from the source, or from a file. */
MUST_CHECK bool scratch_copy_schema(Scratch *scratch, Pq *source, const char *source_url, Pq *copy,
									Error *error);
MUST_CHECK bool scratch_restore(Scratch *scratch, const char *path, Error *error);

/* Makes the copy ready for a migration. */
MUST_CHECK bool scratch_prepare(Pq *copy, Error *error);

#endif
