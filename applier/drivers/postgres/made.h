/*
 * The PostgreSQL driver: the indexes, constraints and other objects that follow the source's
 * (model/made.h). They are brought up to date some time after the rows, so the source may already
 * have dropped one that refuses a row or a step. It then gives way, and is made again later if the
 * source still has it.
 */
#ifndef DRIVERS_POSTGRES_MADE_H
#define DRIVERS_POSTGRES_MADE_H

#include "drivers/postgres/postgres.h"

/* Lists a schema, type, extension or collation that a table has needed. The OID is SQL. */
MUST_CHECK bool made_add(Postgres *postgres, const char *catalog, const char *oid, Error *error);

/* Whether what has that name is such an object, and so will make room for a table. */
MUST_CHECK bool made_has_name(Postgres *postgres, const TargetTable *name, bool *has, Error *error);
MUST_CHECK bool made_free_name(Postgres *postgres, const TargetTable *name, Error *error);

/* Drops those that depend on what the step changes, and sets *any if there were some. */
MUST_CHECK bool made_clear_step(Postgres *postgres, const Step *step, bool *any, Error *error);

/* The same for those that may have rejected a row, in a transaction of its own. */
MUST_CHECK bool made_clear_row(Postgres *postgres, const Error *cause, const TargetTable *table,
							   bool *any, Error *error);

#endif
