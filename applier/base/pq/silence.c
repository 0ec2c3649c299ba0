/*
 * TCP notices a dead link, but not a frozen server, nor a proxy that has stopped forwarding: the
 * kernel at the other end still answers. No time limit would do, since a statement may rightly
 * wait for hours. So after a long silence we ask, over a new connection, what the session is doing.
 */
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/os/thread.h"
#include "base/pq/parts.h"
#include "base/pq/pq.h"
#include "base/text.h"

/* This, and the limits on connecting and on the question, come to less than 40 seconds. */
#define SUSPICIOUS_MS 15000
#define QUESTION_MS 10000

/* An answer may have been on its way while we asked. */
#define GRACE_MS 1000

#define CANCEL_MS 2000

/*
 * Whether the session has ended, or waits for us as we wait for it. A walsender's wait for WAL is
 * in the class Client too. It answers us during that wait if it is streaming, but not while it runs
 * a command ($3), such as creating a slot on an idle standby.
 */
static const char abandoned_query[] =
	"SELECT " PQ_INSTANCE "::text = $2 AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity "
	"WHERE pid = $1 AND (wait_event_type IS DISTINCT FROM 'Client' "
	"OR $3 AND wait_event ILIKE 'WalSenderWaitForWAL'))";

static bool
is_still_sending(const Pq *pq)
{
	int bytes = 0;

	return ioctl(PQsocket(pq->conn), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

/* A server that refuses the question is alive, and may well be working for us. */
static bool
is_abandoned(const Pq *pq)
{
	Error error;
	Pq *other = pq->instance ? pq_connect_beside(pq, &error) : NULL;

	if (other == NULL)
		return false;
	other->patience_ms = QUESTION_MS;

	/* A pooler keeps a question waiting while its pool is full. */
	bool abandoned = pq_query(other, &error, abandoned_query, text_of_number(pq->backend).text,
							  pq->instance, PQisBusy(pq->conn) ? "true" : "false")
						 ? pq_flag(other, 0, 0)
						 : other->silent_ms >= QUESTION_MS && !pq->is_pooled;

	talloc_free(other);
	return abandoned;
}

static bool
is_dead(const Pq *pq)
{
	struct pollfd socket = {.fd = PQsocket(pq->conn), .events = POLLIN};

	return (!pq_ping(pq) || (!is_still_sending(pq) && is_abandoned(pq))) &&
		   poll(&socket, 1, GRACE_MS) == 0;
}

bool
pq_note_silence(Pq *pq, int waited_ms, Error *error)
{
	pq->silent_ms += waited_ms;
	if (pq->silent_ms < (pq->patience_ms ? pq->patience_ms : SUSPICIOUS_MS))
		return true;
	if (pq->patience_ms == 0 && !is_dead(pq))
	{
		pq->silent_ms = 0;
		return true;
	}

	/* Whatever else is tried on this connection fails at once. */
	shutdown(PQsocket(pq->conn), SHUT_RDWR);
	error_format(error, ERROR_TRANSIENT, "it has stopped answering");
	return error_wrap(error, "lost the connection to the %s", pq->side);
}

static void *
send_cancel(void *request)
{
	char unused[256];

	PQcancel(request, unused, sizeof(unused));
	PQfreeCancel(request);
	return NULL;
}

/* PQcancel waits without limit for the server to hang up, so it gets a thread. */
void
pq_cancel(const Pq *pq)
{
	PGcancel *request = PQgetCancel(pq->conn);
	pthread_t thread;

	if (request == NULL || pthread_create(&thread, NULL, send_cancel, request) != 0)
	{
		PQfreeCancel(request);
		return;
	}
	if (!thread_join_within(thread, CANCEL_MS))
		pthread_detach(thread);
}
