/* The slot would not do as the lock: nobody holds it during a pause or a copy. */
#include "engine/pipeline/source_lock.h"

#include "base/format/digest.h"
#include "base/pq/pq.h"

/* Fifteen hex digits are a positive bigint. */
#define KEY "('x' || left($1, 15))::bit(60)::bigint"

typedef struct AdvisoryLock
{
	SourceLock lock;
	const char *url;
	Digest key;
	Pq *pq;
} AdvisoryLock;

static bool
ask(AdvisoryLock *advisory, const char *sql, bool *answer, Error *error)
{
	if (advisory->pq == NULL)
		advisory->pq = pq_connect(advisory, advisory->url, "source", false, error);
	if (advisory->pq == NULL || !pq_query(advisory->pq, error, sql, advisory->key.hex))
		return false;
	advisory->lock.database = PQdb(advisory->pq->conn);
	*answer = pq_flag(advisory->pq, 0, 0);
	return true;
}

static bool
take(SourceLock *lock, bool *taken, Error *error)
{
	return ask((AdvisoryLock *) lock, "SELECT pg_try_advisory_lock(" KEY ")", taken, error);
}

static bool
is_held(SourceLock *lock, bool *held, Error *error)
{
	return ask((AdvisoryLock *) lock,
			   "SELECT count(*) > 0 FROM pg_locks l JOIN pg_database d ON d.oid = l.database "
			   "WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 "
			   "AND d.datname = current_database() "
			   "AND (l.classid::bigint << 32 | l.objid::bigint) = " KEY,
			   held, error);
}

SourceLock *
source_lock_new(const void *ctx, Scope scope)
{
	AdvisoryLock *advisory = NEW(ctx, AdvisoryLock);
	const char *name = text_format(advisory, "applier of %s", scope.target->slot);

	advisory->lock = (SourceLock){take, is_held};
	advisory->url = scope.config->source_url;
	advisory->key = digest_of(name, strlen(name));
	return &advisory->lock;
}
