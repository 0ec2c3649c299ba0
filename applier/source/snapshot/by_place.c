#include "source/snapshot/by_place.h"

#include <stdlib.h>
#include <sys/param.h>

#include "source/snapshot/parts.h"

/* However few rows they have, a chunk reads no more pages than this. */
#define MAX_PAGES 4096

/* Readers aim at this share of a chunk's rows, and each takes at least this many pages. */
#define PARTS_FILL 0.85
#define PART_PAGES 32

/* A transaction ID that is further back cannot be compared with those in rows. */
#define MAX_AGE (INT64_C(1) << 30)

/* The plan that is left reads in the order of the disk. */
static const char settings[] =
	"SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off";

/* A partition's bounds, which spare a read through the root the other partitions. */
static const char bounds_query[] =
	"SELECT pg_get_partition_constraintdef($1) WHERE NOT EXISTS (SELECT FROM pg_partitioned_table "
	"WHERE partrelid IN (SELECT pg_partition_ancestors($1)) AND partexprs IS NOT NULL)";

typedef struct Reading
{
	LockedTable *locked;
	Chunk *chunk;
	Fetch fetch;
	const char *columns;
	const char *young; /* the condition */

	/* Of the leaf that is being read. */
	const char *relation;
	const char *condition;
} Reading;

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

/* The cast makes an age that has wrapped around, as that of a frozen row may, very large. */
static const char *
define_young(const void *ctx, const Chunk *chunk)
{
	int64_t horizon = chunk->request.horizon;

	if (horizon == 0 || chunk->horizon - horizon > MAX_AGE)
		return horizon ? "true" : "false";
	return text_format(ctx, "age(xmin)::oid <= (SELECT age('%" PRIu32 "'::xid)::oid)",
					   (uint32_t) horizon);
}

static bool
enter_leaf(Reading *reading, const Leaf *leaf, Error *error)
{
	LockedTable *locked = reading->locked;

	reading->relation =
		locked->leaves_readable ? text_format(locked, "ONLY %s", leaf->name) : locked->name;
	reading->condition = reading->chunk->request.only_young ? reading->young : "true";
	if (locked->leaves_readable)
		return true;
	if (!pq_query(locked->pq, error, bounds_query, text_of_number(leaf->oid).text))
		return false;
	reading->condition =
		text_format(locked, "%s AND tableoid = %" PRIu32 " AND (%s)", reading->condition, leaf->oid,
					pq_text(locked->pq, 0, 0) ? pq_text(locked->pq, 0, 0) : "true");
	return true;
}

static const char *
make_query(const Reading *reading, const char *ctid, ReadPlace from, int64_t end, int limit)
{
	return text_format(reading->locked,
					   "SELECT %s, %s%s FROM %s WHERE %s AND ctid >= '(%" PRId64 ",%d)' "
					   "AND ctid < '(%" PRId64 ",0)' LIMIT %d",
					   ctid, reading->young, reading->columns, reading->relation,
					   reading->condition, from.page, from.offset, end, limit);
}

static void
move_to(Chunk *chunk, int64_t page, int offset)
{
	chunk->pages += page - chunk->next.page;
	chunk->next.page = page;
	chunk->next.offset = offset;
}

/* Reads on in the leaf until the chunk is full, or up to that page. */
static bool
read_pages(Reading *reading, int64_t end, Error *error)
{
	Chunk *chunk = reading->chunk;
	int limit = chunk->request.max_rows - chunk->rows.count;
	char *comma;

	if (!fetch_rows(&reading->fetch, make_query(reading, "ctid", chunk->next, end, limit), error))
		return false;
	if (!is_full(chunk))
	{
		move_to(chunk, end, 0);
		return true;
	}

	int64_t page = strtoll(reading->fetch.last_ctid + 1, &comma, 10);

	move_to(chunk, page, (int) strtol(comma + 1, NULL, 10) + 1);
	return true;
}

/*
 * Has several readers fill an empty chunk, each with a range of pages that should fit, and sets
 * *whole to how many did. They do not wait for the lock: whoever is ahead of them waits for us.
 */
static bool
read_parts(Reading *reading, int64_t end, int *whole, Error *error)
{
	LockedTable *locked = reading->locked;
	Chunk *chunk = reading->chunk;
	const ChunkRequest *request = &chunk->request;
	int count = locked->snapshot->nhelpers + 1;
	int limit = request->max_rows / count;
	int64_t first = chunk->next.page;
	TextList queries = {0};

	*whole = 0;
	if (request->readers < 2 || count < 2 || chunk->rows.count > 0)
		return true;

	int64_t span =
		MIN((int64_t) (PARTS_FILL * limit / request->rows_per_page), (end - first) / count);

	if (span < PART_PAGES)
		return true;
	for (int i = 0; i < count; i++)
		text_list_add(locked, &queries,
					  make_query(reading, "''",
								 i ? (ReadPlace){.page = first + i * span} : chunk->next,
								 first + (i + 1) * span, limit));
	if (!parts_fetch(locked->snapshot, &reading->fetch,
					 text_format(locked, "LOCK TABLE %s IN ACCESS SHARE MODE NOWAIT; %s",
								 reading->relation, settings),
					 &queries, limit, whole, error))
		return false;
	if (*whole > 0)
		move_to(chunk, first + *whole * span, 0);
	return true;
}

/* Sets *is_done if the chunk should take no more. */
static bool
read_leaf(Reading *reading, const Leaf *leaf, bool *is_done, Error *error)
{
	Chunk *chunk = reading->chunk;
	ReadPlace *next = &chunk->next;
	int whole = 0;

	if (leaf->file != next->file)
	{
		chunk->has_restarted |= next->file != 0;
		*next = (ReadPlace){next->leaves, next->nleaves, leaf->file};
	}

	/* Pages that are added later hold no row that the snapshot sees. */
	int64_t end = MIN(leaf->pages, next->page + MAX_PAGES - chunk->pages);

	if (next->page < end &&
		(!enter_leaf(reading, leaf, error) || !read_parts(reading, end, &whole, error) ||
		 (whole == 0 && !read_pages(reading, end, error))))
		return false;
	*is_done = whole > 0 || is_full(chunk) || chunk->pages >= MAX_PAGES;
	return true;
}

bool
by_place_read(LockedTable *locked, Chunk *chunk, Error *error)
{
	Reading reading = {locked,
					   chunk,
					   {locked->pq, &chunk->rows, CHUNK_BYTES},
					   fetch_columns(locked, &chunk->request),
					   define_young(locked, chunk)};
	ReadPlace *next = &chunk->next;

	if (!fetch_start(&reading.fetch, settings, error))
		return false;
	*next = read_place_copy(chunk, chunk->request.from ? *chunk->request.from : chunk->all);
	for (int i = 0; i < next->nleaves; i++)
		if (find_leaf(locked, next->leaves[i]))
			chunk->estimate += find_leaf(locked, next->leaves[i])->rows;
	for (bool is_done = false; next->nleaves > 0 && !is_done;)
	{
		const Leaf *leaf = find_leaf(locked, next->leaves[0]);

		if (leaf && !read_leaf(&reading, leaf, &is_done, error))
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
