/* Takes a chunk's snapshot, and finds out which transactions that sees. */
#include "source/postgres/outline.h"
#include "source/snapshot/by_key.h"
#include "source/snapshot/by_place.h"
#include "source/snapshot/parts.h"

/*
 * The open transactions that have written to a table, attached a partition to it, or with $2
 * altered an enum. One that has committed, and that snapshots do not see yet, still has its locks
 * too.
 */
static const char writers_query[] =
	"WITH RECURSIVE tree (oid) AS (SELECT $1::oid "
	"UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid), "
	"locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted) "
	"SELECT transactionid::text::int8 FROM locks WHERE locktype = 'transactionid' "
	"AND mode = 'ExclusiveLock' AND virtualtransaction IN (SELECT virtualtransaction FROM locks "
	"WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
	"AND (relation IN (TABLE tree) AND mode IN ('RowExclusiveLock', 'ShareUpdateExclusiveLock') "
	"OR $2 AND classid = 'pg_type'::regclass AND mode = 'ExclusiveLock'))";

static const char before_query[] =
	"SELECT pg_snapshot_xmin(pg_current_snapshot()), "
	"CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() END";

static const char begin_query[] = SNAPSHOT_BEGIN
	"; SELECT pg_snapshot_xmax(s), running, CASE WHEN pg_is_in_recovery() "
	"THEN pg_last_wal_receive_lsn() ELSE pg_current_wal_insert_lsn() END "
	"FROM pg_current_snapshot() AS s LEFT JOIN pg_snapshot_xip(s) AS running ON true";

static bool
find_writers(Pq *pq, Chunk *chunk, Error *error)
{
	const Description *table = chunk->request.table;
	Xids *writers = &chunk->request.writers;

	if (!pq_query(pq, error, writers_query, text_of_number(table->oid).text,
				  table->types ? "true" : "false"))
		return false;
	for (int row = 0; row < pq_rows(pq); row++)
		*APPEND(chunk, writers->items, writers->count) = (uint32_t) pq_integer(pq, row, 0);
	return true;
}

static bool
take_snapshot(Server *server, Snapshot **snapshot, Chunk *chunk, Error *error)
{
	if (*snapshot == NULL && (*snapshot = snapshot_connect(server, NULL, error)) == NULL)
		return false;

	Pq *pq = (*snapshot)->pq;
	Visibility *visibility = chunk->visibility = NEW(chunk, Visibility);

	if ((chunk->request.finds_writers && !server->source.is_standby &&
		 !find_writers(pq, chunk, error)) ||
		!pq_run(pq, before_query, error))
		return false;
	chunk->horizon = pq_integer(pq, 0, 0);
	visibility->before = position_parse(pq_text(pq, 0, 1));
	if (!pq_run(pq, begin_query, error))
		return false;
	visibility->xmax = (uint32_t) pq_integer(pq, 0, 0);
	for (int row = 0; row < pq_rows(pq) && pq_text(pq, row, 1); row++)
		*APPEND(visibility, visibility->running.items, visibility->running.count) =
			(uint32_t) pq_integer(pq, row, 1);
	chunk->position = position_parse(pq_text(pq, 0, 2));

	/* On a standby with WAL left to replay, only a slot can say exactly what a snapshot sees. */
	if (visibility->before == 0 || visibility->before == chunk->position ||
		chunk->request.snapshot != SNAPSHOT_KEEP)
		return true;
	talloc_free(*snapshot);
	*snapshot = snapshot_open(&server->source, NULL, &visibility->before, error);
	return *snapshot != NULL;
}

static bool
note_description(void *argument, const Description *description, Error *error)
{
	Chunk *chunk = argument;

	(void) error;
	chunk->described = description_copy(chunk, description);
	return true;
}

static bool
read_locked(LockedTable *locked, void *argument, Error *error)
{
	Chunk *chunk = argument;

	for (int i = 0; i < locked->nleaves; i++)
		*APPEND(chunk, chunk->all.leaves, chunk->all.nleaves) = locked->leaves[i].oid;
	if (chunk->result == CHUNK_WAITS)
		return true;
	return chunk->request.keys ? by_key_read(locked, chunk, error)
							   : by_place_read(locked, chunk, error);
}

static bool
read_rows(Snapshot *snapshot, Chunk *chunk, bool *moved, Error *error)
{
	const Source *source = &snapshot->server->source;
	const Description *table = chunk->request.table;

	if (chunk->visibility && !visibility_follows(chunk->visibility, &chunk->request.writers))
		chunk->result = CHUNK_WAITS;
	return (chunk->request.readers < 2 ||
			parts_prepare(snapshot, chunk->request.readers - 1, error)) &&
		   (!chunk->visibility || !source->mode->snapshot.compare ||
			outline_describe_table(snapshot->pq, table->oid, note_description, chunk, error)) &&
		   locked_table_read(snapshot, table, read_locked, chunk, moved, error);
}

static bool
keep_or_end(Snapshot *snapshot, Chunk *chunk, Error *error)
{
	chunk->is_kept = chunk->request.snapshot == SNAPSHOT_KEEP && chunk->result == CHUNK_READ &&
					 (chunk->next.nleaves > 0 || chunk->request.may_read_again);
	if (!pq_run(snapshot->pq,
				chunk->is_kept ? "SELECT pg_last_wal_replay_lsn()"
							   : "COMMIT; SELECT pg_last_wal_replay_lsn()",
				error))
		return false;
	if (chunk->visibility->before)
		chunk->position = position_parse(pq_text(snapshot->pq, 0, 0));
	if (chunk->is_kept)
		return snapshot->guard || snapshot_guard(snapshot, error);
	TALLOC_FREE(snapshot->guard);
	TALLOC_FREE(snapshot->exported);
	return true;
}

bool
snapshot_read_chunk(Source *source, Snapshot **snapshot, Chunk *chunk, Error *error)
{
	bool is_new = chunk->request.snapshot != SNAPSHOT_KEPT;
	bool moved = false;

	chunk->rows.data = buffer_make(chunk);
	chunk->is_kept = !is_new;
	if (is_new && !take_snapshot((Server *) source, snapshot, chunk, error))
		return false;
	if (!read_rows(*snapshot, chunk, &moved, error))
	{
		chunk->result = CHUNK_GAVE_WAY;
		return moved;
	}
	if (moved && chunk->result != CHUNK_WAITS)
		chunk->result = CHUNK_MOVED;
	return !is_new || keep_or_end(*snapshot, chunk, error);
}
