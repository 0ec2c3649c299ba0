/*
 * Settings, advisory locks and snapshots belong to a session, so a pooler must give each client a
 * server session of its own. No pooler says whether it does, so we watch which sessions answer.
 */
#include "base/pq/parts.h"
#include "base/pq/pq.h"
#include "base/text.h"

/* A full pool keeps a second client waiting. */
#define SECOND_CLIENT_MS 2000

/* The pool may be full of our own sessions, so waiting for one might never end. */
#define FIRST_ANSWER_MS 10000

/*
 * The order in which two clients ask for their session. A pooler that rotates sessions gives one
 * client different answers. One that reuses the latest session gives both clients the same.
 */
static const int turns[] = {0, 1, 1, 0, 0, 1, 0, 1, 1, 0};

static bool
is_shared(Pq *pq, Pq *other, const char *query, bool *shared, Error *error)
{
	Pq *clients[] = {pq, other};
	int64_t sessions[] = {pq->backend, 0};
	bool is_full = false;

	other->patience_ms = SECOND_CLIENT_MS;
	for (size_t i = 0; i < LENGTH_OF(turns) && !*shared; i++)
	{
		int turn = turns[i];

		if (clients[turn] == other && is_full)
			continue;
		if (!pq_run(clients[turn], query, error))
		{
			/* Had our idle session gone back to the pool, the other client would have got it. */
			is_full = clients[turn] == other && other->silent_ms >= other->patience_ms;
			if (is_full)
				continue;
			return false;
		}

		int64_t session = pq_integer(clients[turn], 0, 0);

		*shared = session == sessions[!turn] || (sessions[turn] && session != sessions[turn]);
		sessions[turn] = session;
	}
	return true;
}

/* A pooler accepts a client at once, and finds it a session only for its first statement. */
static bool
await_session(Pq *pq, const char *query, Error *error)
{
	int patience_ms = pq->patience_ms;

	pq->patience_ms = FIRST_ANSWER_MS;

	bool ok = pq_run(pq, query, error);

	pq->patience_ms = patience_ms;
	if (ok || pq->silent_ms < FIRST_ANSWER_MS || !pq_ping(pq))
		return ok;
	error_format(error, ERROR_FAILED,
				 "the %s accepted a connection, but gave it no session in %d seconds", pq->side,
				 FIRST_ANSWER_MS / 1000);
	return error_detail(error, "A pooler does that when its pool is full.") ||
		   error_hint(error, "Enlarge the pool (default_pool_size in PgBouncer), or connect to the "
							 "server itself. Each target takes at least 3 sessions at the source.");
}

bool
pq_require_session(Pq *pq, const char *query, Error *error)
{
	if (!await_session(pq, query, error))
		return false;

	/* A pooler makes up the process ID that it tells its client. */
	pq->backend = pq_integer(pq, 0, 0);
	pq->is_pooled = pq->backend != PQbackendPID(pq->conn);
	if (!pq->is_pooled)
		return true;

	Pq *other = pq_connect_beside(pq, error);
	bool shared = false;
	bool ok = other && is_shared(pq, other, query, &shared, error);

	talloc_free(other);
	if (!ok || !shared)
		return ok;
	error_format(error, ERROR_FAILED, "the %s is behind a pooler in transaction or statement mode",
				 pq->side);
	return error_detail(error, "Other clients would get driftline's settings and locks.") ||
		   error_hint(error, "Connect to the server itself, or through a pool in session mode.");
}

bool
pq_require_replication(Pq *pq, Error *error)
{
	if (pq_run(pq, "IDENTIFY_SYSTEM", error))
		return true;
	if (!text_equal(error->code, "42601"))
		return false;
	return error_set(error, ERROR_FAILED,
					 "a pooler has turned a replication connection into an ordinary one");
}
