/*
 * How far into a source transaction a target is, where a first part of one can commit. Records are
 * counted by table, so that the count holds when the rules come to select other tables.
 */
#ifndef ENGINE_STATE_BOOKMARK_H
#define ENGINE_STATE_BOOKMARK_H

#include "model/catalog.h"
#include "source/source.h"

typedef struct Bookmark Bookmark;

Bookmark *bookmark_new(const void *ctx);

/* Starts a transaction, and takes up what was saved if that is about this one. */
void bookmark_begin(Bookmark *bookmark, Position transaction, const json_t *saved,
					Catalog *catalog);

/* Counts a row or a change, and returns its number in its table; or 0 if it is in the target. */
int64_t bookmark_count(Bookmark *bookmark, uint32_t oid);

/* Whether the table's next row or change is in the target. */
bool bookmark_is_past(Bookmark *bookmark, uint32_t oid);

/* Returns NULL before the first transaction. */
json_t *bookmark_save(const Bookmark *bookmark, const Catalog *catalog);

/*
 * Reminds a stream of the mapped tables as they were before any transaction that is partly applied.
 */
void bookmark_recall(const json_t *saved, const Catalog *catalog, const ReadMode *mode,
					 Stream *stream);

#endif
