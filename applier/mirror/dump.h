/* Runs pg_dump for a database's schema. */
#ifndef MIRROR_DUMP_H
#define MIRROR_DUMP_H

#include "base/os/child.h"
#include "base/pq/pq.h"
#include "mirror/archive.h"

/* The path of a pg_dump that can read both servers. */
const char *dump_find_program(const void *ctx, Pq *source, Pq *target, Error *error);

/* pg_dump locks each table that it dumps, so this has it leave out those that the role may not
 * read. */
MUST_CHECK bool dump_exclude_unreadable(const void *ctx, Child *child, Pq *pq, int *count,
										Error *error);

/* Dumps what the connection's open transaction sees, under the connection's application_name. */
Archive *dump_schema(const void *ctx, const char *program, Pq *pq, Error *error);

#endif
