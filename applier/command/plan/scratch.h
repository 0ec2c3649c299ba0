/* A throwaway database with the source's schema and none of its rows. Freeing it removes it. */
#ifndef COMMAND_PLAN_SCRATCH_H
#define COMMAND_PLAN_SCRATCH_H

#include "command/plan/scratch_database.h"

Scratch *scratch_open(const void *ctx, const char *source_url, ScratchOptions options,
					  Error *error);

/* Runs a file as psql does, but stops at the first error. */
MUST_CHECK bool scratch_run_file(const Scratch *scratch, const char *path, Error *error);

#endif
