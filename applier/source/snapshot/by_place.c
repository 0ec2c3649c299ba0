#include "source/snapshot/by_place.h"

#include <stdlib.h>
#include <sys/param.h>

#include "source/snapshot/fetch.h"

/* However few rows they have, a chunk reads no more pages than this. */
#define MAX_PAGES 4096

/* The plan that is left reads in the order of the disk. */
static const char settings[] =
	"SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off";

/* A partition's bounds, which spare a read through the root the other partitions. */
static const char bounds_query[] =
	"SELECT pg_get_partition_constraintdef($1) WHERE NOT EXISTS (SELECT FROM pg_partitioned_table "
	"WHERE partrelid IN (SELECT pg_partition_ancestors($1)) AND partexprs IS NOT NULL)";

static int
compare_leaves(const void *oid, const void *leaf)
{
	uint32_t a = *(const uint32_t *) oid;
	uint32_t b = ((const Leaf *) leaf)->oid;

	return (a > b) - (a < b);
}

/* NULL if it has left the table. */
static const Leaf *
find_leaf(const LockedTable *locked, uint32_t oid)
{
	return locked->nleaves == 0 ? NULL
								: bsearch(&oid, locked->leaves, (size_t) locked->nleaves,
										  sizeof(Leaf), compare_leaves);
}

static bool
is_full(const Chunk *chunk)
{
	return chunk->rows.count >= chunk->request.max_rows || chunk->rows.data.length >= CHUNK_BYTES;
}

/* Reads on in the leaf, up to that page at most, and moves the chunk's next place. */
static bool
read_pages(Fetch *fetch, const char *young, const Leaf *leaf, int64_t end, Error *error)
{
	LockedTable *locked = fetch->locked;
	Chunk *chunk = fetch->chunk;
	ReadPlace *next = &chunk->next;
	const char *from = text_format(locked, "ONLY %s WHERE true", leaf->name);

	if (!locked->leaves_readable)
	{
		if (!pq_query(locked->pq, error, bounds_query, text_of_number(leaf->oid).text))
			return false;
		from =
			text_format(locked, "%s WHERE tableoid = %" PRIu32 " AND (%s)", locked->name, leaf->oid,
						pq_text(locked->pq, 0, 0) ? pq_text(locked->pq, 0, 0) : "true");
	}
	if (!fetch_rows(fetch,
					text_format(locked,
								"SELECT ctid, %s%s FROM %s AND ctid >= '(%" PRId64 ",%d)' "
								"AND ctid < '(%" PRId64 ",0)' AND %s LIMIT %d",
								young, fetch->columns, from, next->page, next->offset, end,
								chunk->request.only_young ? young : "true",
								chunk->request.max_rows - chunk->rows.count),
					error))
		return false;

	char *comma = NULL;
	int64_t page = is_full(chunk) ? strtoll(fetch->last_ctid + 1, &comma, 10) : end;

	chunk->pages += page - next->page;
	next->page = page;
	next->offset = comma ? (int) strtol(comma + 1, NULL, 10) + 1 : 0;
	return true;
}

/*
 * An ID that is too far back cannot be compared with those in rows, which have 32 bits. The cast
 * makes an age that has wrapped around, as that of a frozen row may, very large.
 */
static bool
define_young(LockedTable *locked, int64_t horizon, const char **young, Error *error)
{
	Pq *pq = locked->pq;

	if (horizon == 0)
		return true;
	if (!pq_query(
			pq, error,
			"SELECT age($1::xid8::xid) "
			"WHERE pg_snapshot_xmax(pg_current_snapshot())::text::int8 - $1::text::int8 < 2 ^ 30",
			text_of_number(horizon).text))
		return false;
	*young =
		pq_rows(pq) == 0 ? "true" : text_format(locked, "age(xmin)::oid <= %s", pq_text(pq, 0, 0));
	return true;
}

bool
by_place_read(LockedTable *locked, Chunk *chunk, Error *error)
{
	Fetch fetch;
	const char *young = "false";
	ReadPlace *next = &chunk->next;
	int64_t pages_read = 0;

	if (!fetch_start(&fetch, locked, chunk, settings, error) ||
		!define_young(locked, chunk->request.horizon, &young, error))
		return false;
	*next = read_place_copy(chunk, chunk->request.from ? *chunk->request.from : chunk->all);
	for (int i = 0; i < next->nleaves; i++)
		if (find_leaf(locked, next->leaves[i]))
			chunk->estimate += find_leaf(locked, next->leaves[i])->rows;
	while (next->nleaves > 0 && !is_full(chunk) && pages_read < MAX_PAGES)
	{
		const Leaf *leaf = find_leaf(locked, next->leaves[0]);

		if (leaf && leaf->file != next->file)
		{
			chunk->has_restarted |= next->file != 0;
			*next = (ReadPlace){next->leaves, next->nleaves, leaf->file};
		}

		/* Pages that are added later hold no row that the snapshot sees. */
		int64_t end = leaf ? MIN(leaf->pages, next->page + MAX_PAGES - pages_read) : 0;

		pages_read += MAX(end - next->page, 0);
		if (leaf && next->page < end && !read_pages(&fetch, young, leaf, end, error))
			return false;
		if (leaf == NULL || next->page >= leaf->pages)
			*next = (ReadPlace){next->leaves + 1, next->nleaves - 1};
	}
	for (int i = 0; i < next->nleaves; i++)
		if (find_leaf(locked, next->leaves[i]))
			chunk->pages_left += find_leaf(locked, next->leaves[i])->pages;
	chunk->pages_left -= next->page;
	return true;
}
