/*
 * The PostgreSQL driver: replacing the rows of a table with no key by way of a temporary table, so
 * that only those which differ are written to it, and to the WAL.
 */
#ifndef DRIVERS_POSTGRES_STAGE_H
#define DRIVERS_POSTGRES_STAGE_H

#include "drivers/postgres/layout.h"

bool postgres_stage(Target *target, const TargetTable *table, bool *is_staged, Error *error);

/* Where the table's inserts go: to the stage if there is one, and otherwise to the table. */
const Layout *stage_redirect(const void *ctx, const Postgres *postgres, const Layout *layout);

/* Before the commit: makes the table's rows those of the stage, if there is one. */
MUST_CHECK bool stage_finish(Postgres *postgres, Error *error);

#endif
