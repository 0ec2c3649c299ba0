/* What the files source/scratch*.c share. */
#ifndef COMMAND_PLAN_SCRATCH_PARTS_H
#define COMMAND_PLAN_SCRATCH_PARTS_H

#include "base/os/child.h"
#include "command/plan/scratch.h"

/*
 * A folder with pg_dump and psql, and if asked initdb too, of the source's major version or else a
 * later one, and if possible with the extension. The source may be NULL.
 */
const char *scratch_find_programs(const void *ctx, Pq *source, bool with_server, Error *error);

/*
 * Returns the connection string, which lacks a database. The server listens only on a socket that
 * no other user can reach, and ends with ctx.
 */
const char *scratch_start_server(const void *ctx, const char *programs, Error *error);

/* These begin a command line: for one of PostgreSQL's clients, and for psql on the scratch copy. */
void scratch_add_program(const void *ctx, Child *child, const Scratch *scratch, const char *name,
						 const char *url);
void scratch_add_psql(const void *ctx, Child *child, const Scratch *scratch);

/* The schema comes from the source, or from a file. */
MUST_CHECK bool scratch_copy_schema(Scratch *scratch, Pq *source, const char *source_url, Pq *copy,
									Error *error);
MUST_CHECK bool scratch_restore(Scratch *scratch, const char *path, Error *error);

/* Makes the copy ready for a migration. */
MUST_CHECK bool scratch_prepare(Pq *copy, Error *error);

#endif
