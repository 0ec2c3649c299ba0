#include "source/postgres/chunk_rows.h"

#include <stdlib.h>
#include <sys/param.h>

/* However few rows they have, a chunk reads no more pages than this. */
#define MAX_PAGES 4096

/* The plans that are left read in the order of the disk, or through the key's index. */
static const char by_place_settings[] =
	"SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; "
	"SET LOCAL enable_bitmapscan = off; SAVEPOINT rows";
static const char by_key_settings[] =
	"SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; "
	"SET LOCAL enable_mergejoin = off; SET LOCAL enable_bitmapscan = off; SAVEPOINT rows";

/*
 * A key column's type beneath any domains, whether that is an array, and the equality of its index.
 * A domain's checks, or an operator found by its name, could be code of the table's owner.
 */
static const char key_query[] =
	"WITH RECURSIVE base (oid) AS (SELECT atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum = $2 "
	"UNION ALL SELECT typbasetype FROM base JOIN pg_type USING (oid) WHERE typtype = 'd') "
	"SELECT format_type(oid, -1), typarray = 0, coalesce(("
	"SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) "
	"FROM pg_index i, unnest(i.indkey::int2[], i.indclass::oid[]) AS k (attnum, class) "
	"JOIN pg_opclass c ON c.oid = k.class JOIN pg_am ON pg_am.oid = c.opcmethod AND amname = 'btree' "
	"JOIN pg_amop m ON m.amopfamily = c.opcfamily AND m.amopstrategy = 3 "
	"AND m.amoplefttype = c.opcintype AND m.amoprighttype = c.opcintype "
	"JOIN pg_operator o ON o.oid = m.amopopr "
	"WHERE i.indrelid = $1 AND (i.indisprimary OR i.indisreplident) AND k.attnum = $2 LIMIT 1), '=') "
	"FROM base JOIN pg_type USING (oid) WHERE typtype <> 'd'";

/* A partition's bounds, which spare a read through the root the other partitions. */
static const char bounds_query[] =
	"SELECT pg_get_partition_constraintdef($1) WHERE NOT EXISTS (SELECT FROM pg_partitioned_table "
	"WHERE partrelid IN (SELECT pg_partition_ancestors($1)) AND partexprs IS NOT NULL)";

typedef struct Fetch
{
	LockedTable *locked;
	Chunk *chunk;
	const char *columns; /* each after a comma */
	const char *young;	 /* the condition */
	char last_ctid[32];
	size_t dropped; /* bytes that came after the chunk was full */
} Fetch;

/* A line starts with the row's ctid, and whether it is young. */
static bool
take_line(void *argument, char *line, size_t length, Error *error)
{
	Fetch *fetch = argument;
	RowLines *rows = &fetch->chunk->rows;

	/* A few more rows cost less than a cancel does. */
	if (rows->data.length >= CHUNK_BYTES)
		return (fetch->dropped += length) < CHUNK_BYTES ||
			   error_set(error, ERROR_FAILED, "the chunk is full");

	size_t tab = strcspn(line, "\t");
	size_t start = MIN(tab + strlen("\tt\t"), length - 1);

	*(char *) mempcpy(fetch->last_ctid, line, MIN(tab, sizeof(fetch->last_ctid) - 1)) = '\0';
	row_lines_add(rows,
				  (RowLine){{line + start, (int32_t) (length - 1 - start)}, line[tab + 1] == 't'});
	return true;
}

static bool
run_query(Fetch *fetch, const char *query, Error *error)
{
	LockedTable *locked = fetch->locked;

	if (pq_copy_out(locked->pq, text_format(locked, "COPY (%s) TO STDOUT", query), take_line, fetch,
					error))
		return true;
	if (fetch->dropped < CHUNK_BYTES)
		return false;
	locked_table_abandon_copy(locked);
	return pq_run(locked->pq, "ROLLBACK TO rows", error);
}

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
read_pages(Fetch *fetch, const Leaf *leaf, int64_t end, Error *error)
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
	if (!run_query(fetch,
				   text_format(locked,
							   "SELECT ctid, %s%s FROM %s AND ctid >= '(%" PRId64 ",%d)' "
							   "AND ctid < '(%" PRId64 ",0)' AND %s LIMIT %d",
							   fetch->young, fetch->columns, from, next->page, next->offset, end,
							   chunk->request.only_young ? fetch->young : "true",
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
define_young(Fetch *fetch, int64_t horizon, Error *error)
{
	Pq *pq = fetch->locked->pq;

	if (horizon == 0)
		return true;
	if (!pq_query(
			pq, error,
			"SELECT age($1::xid8::xid) "
			"WHERE pg_snapshot_xmax(pg_current_snapshot())::text::int8 - $1::text::int8 < 2 ^ 30",
			text_of_number(horizon).text))
		return false;
	fetch->young = pq_rows(pq) == 0
					   ? "true"
					   : text_format(fetch->locked, "age(xmin)::oid <= %s", pq_text(pq, 0, 0));
	return true;
}

static bool
read_by_place(Fetch *fetch, Error *error)
{
	Chunk *chunk = fetch->chunk;
	ReadPlace *next = &chunk->next;
	int64_t pages_read = 0;

	if (!pq_run(fetch->locked->pq, by_place_settings, error) ||
		!define_young(fetch, chunk->request.horizon, error))
		return false;
	*next = read_place_copy(chunk, chunk->request.from ? *chunk->request.from : chunk->all);
	for (int i = 0; i < next->nleaves; i++)
		if (find_leaf(fetch->locked, next->leaves[i]))
			chunk->estimate += find_leaf(fetch->locked, next->leaves[i])->rows;
	while (next->nleaves > 0 && !is_full(chunk) && pages_read < MAX_PAGES)
	{
		const Leaf *leaf = find_leaf(fetch->locked, next->leaves[0]);

		if (leaf && leaf->file != next->file)
		{
			chunk->has_restarted |= next->file != 0;
			*next = (ReadPlace){next->leaves, next->nleaves, leaf->file};
		}

		/* Pages that are added later hold no row that the snapshot sees. */
		int64_t end = leaf ? MIN(leaf->pages, next->page + MAX_PAGES - pages_read) : 0;

		pages_read += MAX(end - next->page, 0);
		if (leaf && next->page < end && !read_pages(fetch, leaf, end, error))
			return false;
		if (leaf == NULL || next->page >= leaf->pages)
			*next = (ReadPlace){next->leaves + 1, next->nleaves - 1};
	}
	for (int i = 0; i < next->nleaves; i++)
		if (find_leaf(fetch->locked, next->leaves[i]))
			chunk->pages_left += find_leaf(fetch->locked, next->leaves[i])->pages;
	chunk->pages_left -= next->page;
	return true;
}

static void
add_element(Buffer *array, Value value)
{
	buffer_add_text(array, array->length > 0 ? "," : "");
	if (value.length < 0)
	{
		buffer_add_text(array, "NULL");
		return;
	}

	char *start = buffer_reserve(array, 2 * (size_t) value.length + 2);
	char *at = start;

	*at++ = '"';
	for (int32_t i = 0; i < value.length; i++)
	{
		char byte = value.data[i];

		if (byte == '"' || byte == '\\' || byte == '\'')
			*at++ = byte == '\'' ? '\'' : '\\';
		*at++ = byte;
	}
	*at++ = '"';
	array->length += (size_t) (at - start);
}

/* For each column of the key, the elements of an array inside a string constant. */
static Buffer *
list_keys(const Fetch *fetch, Error *error)
{
	LockedTable *locked = fetch->locked;
	const RowLines *keys = fetch->chunk->request.keys;
	int nkey = locked->table->nkey;
	Buffer *arrays = NEW_ARRAY(locked, Buffer, nkey);
	Value *values = NEW_ARRAY(locked, Value, nkey);
	Buffer space = buffer_make(locked);

	for (int i = 0; i < nkey; i++)
		arrays[i] = buffer_make(locked);
	for (size_t offset = 0; offset < keys->data.length;)
	{
		if (!row_line_parse(row_lines_next(keys, &offset).text, &space, values, nkey, error))
			return NULL;
		for (int i = 0; i < nkey; i++)
			add_element(&arrays[i], values[i]);
	}
	return arrays;
}

static bool
read_by_key(Fetch *fetch, Error *error)
{
	LockedTable *locked = fetch->locked;
	const Description *table = locked->table;
	Pq *pq = locked->pq;
	Buffer *arrays = list_keys(fetch, error);
	Buffer wanted = buffer_make(locked);
	Buffer match = buffer_make(locked);

	for (int i = 0; arrays && i < table->nkey; i++)
	{
		if (!pq_query(pq, error, key_query, text_of_number(table->oid).text,
					  text_of_number(table->columns[table->key[i]].attnum).text))
			return false;

		const char *type = pq_text(pq, 0, 0);

		buffer_format(&wanted, "%sunnest('{%s}'::%s[])::%s AS \"wanted key %d\"", i ? ", " : "",
					  buffer_text(&arrays[i]), pq_flag(pq, 0, 1) ? "text" : type, type, i);
		buffer_format(&match, "%s%s::%s %s \"wanted key %d\"", i ? " AND " : "",
					  locked->columns.items[table->key[i]], type, pq_text(pq, 0, 2), i);
	}
	if (arrays == NULL || !pq_run(pq, by_key_settings, error))
		return false;
	if (run_query(
			fetch,
			text_format(locked,
						"SELECT '', false%s FROM (SELECT %s) AS \"wanted keys\" JOIN %s%s ON %s",
						fetch->columns, buffer_text(&wanted), locked->only, locked->name,
						buffer_text(&match)),
			error))
	{
		fetch->chunk->result = fetch->dropped > 0 ? CHUNK_TOO_LARGE : CHUNK_READ;
		return true;
	}
	fetch->chunk->result = CHUNK_BAD_KEYS;
	return text_starts_with(error->code, "22") && pq_run(pq, "ROLLBACK TO rows", error);
}

bool
chunk_rows_read(LockedTable *locked, void *chunk, Error *error)
{
	Fetch fetch = {locked, chunk, .young = "false"};
	const ChunkRequest *request = &fetch.chunk->request;
	const Description *table = locked->table;
	ReadPlace *all = &fetch.chunk->all;
	Buffer columns = buffer_make(locked);

	for (int i = 0; i < (request->keys_only ? table->nkey : table->ncolumns); i++)
		buffer_format(&columns, ", %s",
					  locked->columns.items[request->keys_only ? table->key[i] : i]);
	fetch.columns = buffer_text(&columns);
	for (int i = 0; i < locked->nleaves; i++)
		*APPEND(chunk, all->leaves, all->nleaves) = locked->leaves[i].oid;
	if (fetch.chunk->result == CHUNK_WAITS)
		return true;
	if (request->keys)
		return request->keys->count == 0 || read_by_key(&fetch, error);
	return read_by_place(&fetch, error);
}
