/*
 * The PostgreSQL driver: waiting for a table's readers. A statement that waits for a lock makes all
 * later readers queue behind it, so a step gives up quickly, and we wait here with no lock asked
 * for.
 */
#include "base/clock.h"
#include "base/log.h"
#include "drivers/postgres/postgres.h"

#define LOOK_MS 50

/* Between two attempts, the readers have the table to themselves for at least this long. */
#define READERS_TURN_MS 300

/* The transactions that have a lock on the table, or on one of its partitions. */
#define HOLDERS                                                                        \
	"FROM pg_locks WHERE granted AND pid IS DISTINCT FROM pg_backend_pid() "           \
	"AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) " \
	"AND (relation = to_regclass($1) OR relation IN (SELECT relid FROM pg_partition_tree(to_regclass($1))))"

/* This lock is no reader's concern, and the server cancels autovacuum for it. */
static bool
outwait_maintenance(Pq *pq, const char *table, Error *error)
{
	SCOPED char *statement =
		text_format(pq, "BEGIN; LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE; COMMIT", table);

	return pq_run(pq, statement, error) ||
		   (error->kind == ERROR_REJECTED && pq_run(pq, "ROLLBACK", error));
}

/* The advisory lock shows "status" what is being waited for. */
static bool
outwait_holders(Pq *pq, const char *table, Error *error)
{
	if (!pq_query(pq, error,
				  "SELECT coalesce(array_agg(virtualtransaction), '{}'), "
				  "pg_advisory_lock_shared(" POSTGRES_WAIT_KEY ", to_regclass($1)::oid::int4), "
				  "to_regclass($1)::oid::int4 " HOLDERS,
				  table))
		return false;

	SCOPED char *holders = text_copy(pq, pq_text(pq, 0, 0));
	const char *oid = text_copy(holders, pq_text(pq, 0, 2));

	do
		if (!clock_sleep(LOOK_MS, error) ||
			!pq_query(pq, error, "SELECT FROM pg_locks WHERE virtualtransaction = ANY ($1) LIMIT 1",
					  holders))
			return false;
	while (pq_rows(pq) > 0);
	return pq_query(pq, error, "SELECT pg_advisory_unlock_shared(" POSTGRES_WAIT_KEY ", $1)", oid);
}

bool
postgres_await_readers(Postgres *postgres, Error *error)
{
	const char *table = postgres->last_written;
	int64_t end = clock_ms() + READERS_TURN_MS;

	log_debug("waiting for the readers of %s", table ? table : "a table");
	return (!table || (outwait_maintenance(postgres->pq, table, error) &&
					   outwait_holders(postgres->pq, table, error))) &&
		   clock_sleep(end - clock_ms(), error);
}
