/*
 * The PostgreSQL driver: the views that keep a column from being retyped. They are dropped, and are
 * made again before the transaction commits, so that no reader misses them.
 */
#ifndef DRIVERS_POSTGRES_VIEWS_H
#define DRIVERS_POSTGRES_VIEWS_H

#include "drivers/postgres/postgres.h"

/* Takes down those that read the column, directly or not. */
MUST_CHECK bool views_take_down(Postgres *postgres, int64_t mapping_id, const TargetTable *table,
								const char *column, Error *error);

/*
 * Until the end, a view that is not valid stays down, since another table's change may mend it.
 * Call this before a rename, which a saved definition would not follow.
 */
MUST_CHECK bool views_restore(Postgres *postgres, bool is_end, Error *error);

/* A savepoint's undo puts back those that were taken down since there were that many. */
int views_count(const Postgres *postgres);
void views_forget_since(Postgres *postgres, int count);

bool postgres_list_views(Target *target, const void *ctx, const Step *step, TextList *views,
						 Error *error);

#endif
