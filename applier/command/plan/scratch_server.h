/* Finds PostgreSQL's programs, and starts a throwaway server. */
#ifndef COMMAND_PLAN_SCRATCH_SERVER_H
#define COMMAND_PLAN_SCRATCH_SERVER_H

#include "base/pq/pq.h"

/*
 * Finds a folder with pg_dump, psql and, if asked, initdb. It prefers the source's major version to
 * a later one, and an installation that has the extension. The source may be NULL.
 */
const char *scratch_find_programs(const void *ctx, Pq *source, bool with_server, Error *error);

/*
 * Returns the connection string, which lacks a database. The server listens only on a socket that
 * no other user can reach, and ends with ctx.
 */
const char *scratch_start_server(const void *ctx, const char *programs, Error *error);

#endif
