/* Counts a transaction's records by table, to make a bookmark and to skip what one covers. */
#ifndef ENGINE_APPLY_COUNTER_H
#define ENGINE_APPLY_COUNTER_H

#include "engine/state/bookmark.h"

typedef struct Counter Counter;

Counter *counter_new(const void *ctx);

/* Starts a transaction. If the bookmark is in it, the mappings get back their state of refill. */
void counter_begin(Counter *counter, Position transaction, const Bookmark *bookmark,
				   Catalog *catalog);

/* Counts a row or a change, and returns its number in its table; or 0 if it is in the target. */
int64_t counter_next(Counter *counter, uint32_t oid);

/* Whether the transaction has had a row or a change of the table yet. */
bool counter_has_seen(Counter *counter, uint32_t oid);

/* Whether the table's next row or change is in the target. */
bool counter_is_applied(Counter *counter, uint32_t oid);

/* A bookmark at the last record counted; NULL before the first transaction. */
Bookmark *counter_bookmark(const void *ctx, const Counter *counter, const Catalog *catalog);

#endif
