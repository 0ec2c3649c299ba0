/*
 * The ClickHouse driver: commits, which are written ahead.
 *
 * 1. The transaction's lines go into driftline_pending, as one value for each chunk.
 * 2. One insert stores the state, which names those lines. This is the commit.
 * 3. The lines go into their tables, and leave driftline_pending.
 *
 * After a kill, the next claim does the third step again. That is safe, since every line has its
 * version. To replay the source's transactions would not be: a change that reads a row, or adds one
 * to a table with no key, would meet its own effects.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "drivers/clickhouse/clickhouse.h"

#define PENDING "driftline_pending"
#define READER_PATIENCE_MS 30000

typedef struct Committing
{
	ClickHouse *house;
	const char *commit;
	const char *name; /* of the table whose chunks are visited */
	Buffer rows;	  /* for driftline_pending */
} Committing;

/* A partition for each commit, so that nothing is merged and its removal is quick. */
bool
clickhouse_commit_create(ClickHouse *house, Error *error)
{
	return clickhouse_command(house->link,
							  "CREATE TABLE IF NOT EXISTS " PENDING
							  " (commit String, name String, lines String CODEC(NONE)) "
							  "ENGINE = MergeTree "
							  "PARTITION BY commit ORDER BY tuple() "
							  "SETTINGS old_parts_lifetime = 0, " CLICKHOUSE_DURABLE,
							  error);
}

bool
clickhouse_commit_drop(ClickHouse *house, Error *error)
{
	return clickhouse_command(house->link, "DROP TABLE IF EXISTS " PENDING " SYNC", error);
}

/* A String in RowBinary. */
static void
add_string(Buffer *out, Value text)
{
	int32_t rest = text.length;

	for (; rest > INT8_MAX; rest >>= 7)
		buffer_add_byte(out, (char) (rest | 0x80));
	buffer_add_byte(out, (char) rest);
	buffer_add(out, text.data, (size_t) text.length);
}

static bool
send_ahead(Committing *committing, Error *error)
{
	Value rows = {committing->rows.data, (int32_t) committing->rows.length};

	committing->rows.length = 0;
	return rows.length == 0 ||
		   clickhouse_insert(committing->house->link, "INSERT INTO " PENDING " FORMAT RowBinary",
							 rows, error);
}

static bool
write_ahead(void *argument, Value chunk, Error *error)
{
	Committing *committing = argument;

	add_string(&committing->rows, value_of_text(committing->commit));
	add_string(&committing->rows, value_of_text(committing->name));
	add_string(&committing->rows, chunk);
	return committing->rows.length < CLICKHOUSE_CHUNK_BYTES || send_ahead(committing, error);
}

static bool
each_chunk(Committing *committing, ChunkVisitor visit, Error *error)
{
	for (const KeyEntry *entry = committing->house->transaction->tables->first; entry;
		 entry = entry->hh.next)
	{
		const ClickHouseTable *table = entry->data;

		committing->name = table->shape ? table->shape->name : NULL;
		if (!clickhouse_lines_each(table->lines, 0, visit, committing, error))
			return false;
	}
	return true;
}

/* It is too late to pause, since the engine's state has moved on. */
static bool
publish(void *argument, Value lines, Error *error)
{
	ClickHouse *house = ((Committing *) argument)->house;
	const char *name = ((Committing *) argument)->name;
	SCOPED void *ctx = memory_context(house);

	if (clickhouse_insert_lines(house, clickhouse_stored_name(ctx, name), lines, error))
	{
		failpoint("lines-published");
		return true;
	}
	if (error->kind != ERROR_REJECTED)
		return false;
	error_format_outer(error, "table \"%s\" refuses rows that have been committed", name);
	error->kind = ERROR_FAILED;
	return error_hint(error, "Remove the cause, and the next run inserts them. To give them up, "
							 "delete that name's rows from " PENDING " and resync the table.");
}

static bool
discard(ClickHouse *house, const char *commit, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);

	return clickhouse_command(house->link,
							  sql_format(sql, "ALTER TABLE " PENDING " DROP PARTITION %s",
										 clickhouse_sql_text(sql, commit)),
							  error);
}

static bool
commit_rows(ClickHouse *house, Error *error)
{
	ClickHouseTransaction *transaction = house->transaction;
	const char *commit = text_format(transaction, "%s/%s/%" PRId64, house->target.pipeline,
									 house->target.claim_token, ++house->commits);
	Committing committing = {house, commit, .rows = buffer_make(transaction)};

	state_cache_set(&transaction->state, CLICKHOUSE_KEY_COMMIT, commit);
	if (!each_chunk(&committing, write_ahead, error) || !send_ahead(&committing, error))
		return false;
	failpoint("lines-written-ahead");
	if (!clickhouse_state_store(house, transaction->state.changes, error))
		return false;
	failpoint("lines-committed");
	return each_chunk(&committing, publish, error) && discard(house, commit, error);
}

bool
clickhouse_commit_transaction(ClickHouse *house, Error *error)
{
	json_t *changes = house->transaction->state.changes;

	if (house->transaction->bytes > 0
			? commit_rows(house, error)
			: json_object_size(changes) == 0 || clickhouse_state_store(house, changes, error))
		return true;

	/* A rejection would tell the engine that nothing has been committed. */
	house->is_in_doubt = true;
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	return false;
}

static bool
publish_again(void *house, Value *fields, Error *error)
{
	return publish(&(Committing){house, .name = fields[0].data}, fields[1], error);
}

bool
clickhouse_commit_recover(ClickHouse *house, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const char *last = state_cache_get(&house->transaction->state, CLICKHOUSE_KEY_COMMIT);
	const char *prefix = clickhouse_sql_text(sql, text_format(sql, "%s/", house->target.pipeline));
	TextList commits;

	if (!clickhouse_query_texts(
			house->link, sql,
			sql_format(sql, "SELECT DISTINCT commit FROM " PENDING " WHERE startsWith(commit, %s)",
					   prefix),
			&commits, error))
		return false;
	if (text_list_has(&commits, last) &&
		!clickhouse_query(house->link,
						  sql_format(sql, "SELECT name, lines FROM " PENDING " WHERE commit = %s",
									 clickhouse_sql_text(sql, last)),
						  2, publish_again, house, error))
		return false;
	for (int i = 0; i < commits.count; i++)
		if (!discard(house, commits.items[i], error))
			return false;
	return true;
}

bool
clickhouse_commit_await(ClickHouse *house, Error *error)
{
	SCOPED Sql *sql = sql_new(house, &clickhouse_dialect);
	const char *last = state_cache_get(&house->transaction->state, CLICKHOUSE_KEY_COMMIT);
	int64_t deadline = clock_ms() + READER_PATIENCE_MS;
	uint64_t waiting;

	if (last == NULL)
		return true;
	sql_finish(sql, "SELECT count() FROM " PENDING " WHERE commit = %s",
			   clickhouse_sql_text(sql, last));
	while (clickhouse_query_number(house->link, sql->statements[0].sql, &waiting, error))
	{
		if (waiting == 0)
			return true;
		if (clock_ms() > deadline)
			return error_set(error, ERROR_FAILED, "the applier has not finished its last commit") ||
				   error_hint(error, "\"driftline run\" finishes it.");
		if (!clock_sleep(CLOCK_TICK_MS, error))
			break;
	}
	return false;
}
