#include "source/snapshot/guard.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "source/postgres/ticker.h"

struct Guard
{
	Pq *pq;
	const char *target; /* for the log */
	const char *backend;
	int socket; /* the backend's */
	Ticker *ticker;
	atomic_bool fired;
};

/* The backend, and any pg_dump that has been started under its snapshot and named after it. */
#define GUARDED                                                                                          \
	"SELECT $1::int UNION SELECT pid FROM pg_stat_activity WHERE application_name = '" GUARD_APPLICATION \
	"' || $1::int"

/*
 * The first process that waits for the backend, directly or behind others, and is harmed by it. A
 * concurrent index build waits for every older transaction, and holds up only maintenance
 * meanwhile.
 */
static const char harmed_query[] =
	"WITH RECURSIVE waiting AS MATERIALIZED (SELECT *, pg_blocking_pids(pid) AS blockers "
	"FROM pg_locks WHERE NOT granted), "
	"behind (pid) AS (" GUARDED " UNION "
	"SELECT w.pid FROM waiting w JOIN behind b ON b.pid = ANY (w.blockers)) "
	"SELECT format('process %s (%s) waits for %s on %s', pid, "
	"concat_ws(', ', 'role ' || a.usename, 'application ' || nullif(a.application_name, '')), "
	"w.mode, coalesce(w.relation::regclass::text, w.locktype)) "
	"FROM waiting w JOIN behind USING (pid) LEFT JOIN pg_stat_activity a USING (pid) "
	"WHERE pid NOT IN (" GUARDED
	") AND w.locktype <> 'virtualxid' AND w.mode <> 'ShareUpdateExclusiveLock' "
	"ORDER BY w.waitstart LIMIT 1";

static bool
find_harmed(Guard *guard, Error *error)
{
	return pq_query(guard->pq, error, harmed_query, guard->backend);
}

static int
look(void *argument)
{
	Guard *guard = argument;
	Error error;

	if (find_harmed(guard, &error))
	{
		if (pq_rows(guard->pq) == 0)
			return TICKER_MS;

		log_set_target(guard->target);
		if (!atomic_exchange(&guard->fired, true))
			log_info("letting go of a snapshot at the source, where %s", pq_text(guard->pq, 0, 0));

		/* A cancel would not reach a backend that is waiting for us to read. */
		if (pq_query(guard->pq, &error,
					 "SELECT pg_terminate_backend(pid) FROM (" GUARDED ") AS guarded (pid)",
					 guard->backend))
			return TICKER_MS;
	}

	/* The backend may not go on unwatched. */
	if (error.kind != ERROR_STOPPED)
		shutdown(guard->socket, SHUT_RDWR);
	return 0;
}

static int
guard_stop(Guard *guard)
{
	talloc_free(guard->ticker);
	if (guard->socket >= 0)
		close(guard->socket);
	return 0;
}

Guard *
guard_start(const void *ctx, const char *target, const Pq *guarded, Error *error)
{
	Guard *guard = NEW(ctx, Guard);

	guard->backend = text_format(guard, "%" PRId64, guarded->backend);
	guard->target = target;
	guard->socket = pq_watch_socket(guarded);
	talloc_set_destructor(guard, guard_stop);
	if (!(guard->pq = pq_connect(guard, guarded->url, "source", false, error)) ||
		!find_harmed(guard, error) || !(guard->ticker = ticker_start(guard, look, guard, error)))
		TALLOC_FREE(guard);
	return guard;
}

bool
guard_fired(const Guard *guard)
{
	return atomic_load(&guard->fired);
}
