/*
 * The PostgreSQL driver: whether a table's triggers have written to the pipeline's tables. The
 * server counts the rows that a transaction writes, so those that we did not write are theirs.
 */
#ifndef DRIVERS_POSTGRES_AUDIT_H
#define DRIVERS_POSTGRES_AUDIT_H

#include "drivers/postgres/layout.h"

typedef struct Audit Audit;

/* These go before and after a statement on the table. All three can share a round trip. */
Audit *audit_begin(const void *ctx, Postgres *postgres, const Layout *layout, Error *error);
MUST_CHECK bool audit_end(Audit *audit, Error *error);

/* For a write that affected that many rows. For NULL, only the other tables are looked at. */
MUST_CHECK bool audit_judge(const Audit *audit, const Write *write, int64_t rows, Error *error);

/* Blames the table's triggers for the deed, as in "changed column x". Returns false. */
bool audit_reject(const Layout *layout, const char *deed, Error *error);

#endif
