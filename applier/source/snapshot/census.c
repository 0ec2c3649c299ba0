#include "source/snapshot/census.h"

#include <inttypes.h>

/* Transaction IDs can be compared while they are less than twice this far apart. */
#define XID_REACH (INT64_C(1) << 30)

/*
 * A snapshot does not list subtransactions, so a row counts as written unless it is older than all
 * that were running. After a restart, which may be one from other files, the IDs prove nothing.
 */
static const char *
move_horizon(const void *ctx, Pq *pq, Census *census, Error *error)
{
	if (!pq_run(pq, "SELECT pg_snapshot_xmin(s), pg_snapshot_xmax(s) FROM pg_current_snapshot() s",
				error))
		return NULL;

	int64_t earlier = census->horizon;
	bool continues = text_equal(census->instance, pq->instance) &&
					 earlier <= pq_integer(pq, 0, 0) && pq_integer(pq, 0, 1) - earlier < XID_REACH;

	census->horizon = pq_integer(pq, 0, 0);
	snprintf(census->instance, sizeof(census->instance), "%s", pq->instance);
	return continues ? text_format(ctx, "age(xmin) BETWEEN 0 AND age('%" PRIu32 "'::xid)",
								   (uint32_t) earlier)
					 : "true";
}

/* A subquery with the hash of each row's key, and whether the row has been written. */
static const char *
hash_keys(const void *ctx, const Description *table, const char *rows, const char *written)
{
	Buffer sql = buffer_make(ctx);

	buffer_add_text(&sql, "(SELECT hashtextextended(ROW(");
	for (int i = 0; i < table->nkey; i++)
	{
		buffer_add_text(&sql, i ? ", " : "");
		buffer_add_quoted(&sql, table->columns[table->key[i]].name, '"');
	}
	buffer_format(&sql, ")::text COLLATE \"C\", 0), %s FROM %s OFFSET 0) AS k (hash, written)",
				  written, rows);
	return buffer_text(&sql);
}

static bool
take_sketch(const void *ctx, Pq *pq, const char *keys, Cursor *cursor, Error *error)
{
	Census *census = &cursor->census;
	const Sketch earlier = census->sketch;
	Sketch untouched = {0};
	bool had_sketch = census->has_sketch;

	if (!pq_run(
			pq,
			text_format(ctx,
						"SELECT hash & %d, bit_xor(hash), bit_xor(hash) FILTER (WHERE NOT written) "
						"FROM %s GROUP BY 1",
						SKETCH_BUCKETS - 1, keys),
			error))
		return false;
	census->has_sketch = true;
	census->sketch = (Sketch){0};
	for (int i = 0; i < pq_rows(pq); i++)
	{
		uint64_t bucket = (uint64_t) pq_integer(pq, i, 0) % SKETCH_BUCKETS;

		census->sketch.buckets[bucket] = (uint64_t) pq_integer(pq, i, 1);
		untouched.buckets[bucket] = (uint64_t) pq_integer(pq, i, 2);
	}
	cursor->keeps_keys = had_sketch && memcmp(&earlier, &census->sketch, sizeof(earlier)) == 0;
	if (!had_sketch || cursor->keeps_keys || cursor->rows - cursor->old_rows > SKETCH_MAX_WRITTEN)
		return true;
	if (!pq_run(pq, text_format(ctx, "SELECT hash FROM %s WHERE written", keys), error))
		return false;

	uint64_t *written = NEW_ARRAY(ctx, uint64_t, pq_rows(pq));

	for (int i = 0; i < pq_rows(pq); i++)
		written[i] = (uint64_t) pq_integer(pq, i, 0);
	cursor->keeps_keys = sketch_accounts_for(&earlier, &untouched, written, pq_rows(pq));
	return true;
}

const char *
census_take(const void *ctx, Pq *pq, const Description *table, const char *rows, Cursor *cursor,
			Error *error)
{
	const char *written = move_horizon(ctx, pq, &cursor->census, error);

	if (written == NULL ||
		!pq_run(pq,
				text_format(ctx, "SELECT count(*), count(*) FILTER (WHERE NOT (%s)) FROM %s",
							written, rows),
				error))
		return NULL;
	cursor->rows = pq_integer(pq, 0, 0);
	cursor->old_rows = pq_integer(pq, 0, 1);
	cursor->keeps_keys = false;
	cursor->census.has_sketch &= cursor->takes_sketch;

	bool is_unchanged = cursor->rows == cursor->old_rows && cursor->rows == cursor->census.rows &&
						cursor->census.has_sketch && !cursor->skips_rows;

	return !cursor->takes_sketch || is_unchanged ||
				   take_sketch(ctx, pq, hash_keys(ctx, table, rows, written), cursor, error)
			   ? written
			   : NULL;
}
