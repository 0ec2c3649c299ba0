/*
 * How far into a source transaction a target is, once a first part of it has committed. Records
 * are counted by table, so that the counts hold when the rules come to select other tables.
 */
#ifndef ENGINE_STATE_BOOKMARK_H
#define ENGINE_STATE_BOOKMARK_H

#include "model/catalog.h"
#include "source/source.h"

typedef struct TableBookmark
{
	uint32_t oid;
	int64_t records; /* how many of the table's rows and changes are in the target */

	/* The rows of a rewrite may be still to come. */
	Refill refill;
	int *stale_columns;
	int nstale_columns;
} TableBookmark;

typedef struct Bookmark
{
	Position transaction;
	TableBookmark *tables;
	int ntables;

	/* By OID: each changed table's saved description from before the transaction; null if new. */
	json_t *earlier;
} Bookmark;

Bookmark *bookmark_load(const void *ctx, const json_t *saved);

/* Returns a new reference. */
json_t *bookmark_save(const Bookmark *bookmark);

/*
 * Tells a stream how the mapped tables were described at the target's position, which is before any
 * partly applied transaction. The bookmark may be NULL.
 */
void bookmark_recall(const Bookmark *bookmark, const Catalog *catalog, const ReadMode *mode,
					 Stream *stream);

#endif
