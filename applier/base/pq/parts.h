/* What the files of base/pq share. */
#ifndef BASE_PQ_PARTS_H
#define BASE_PQ_PARTS_H

#include <libpq-fe.h>

#include "base/error.h"

typedef struct Pq Pq;

/* The same in every session of one server, whatever their settings. */
#define PQ_INSTANCE "extract(epoch FROM pg_catalog.pg_postmaster_start_time())"

/* Whether the same request may succeed after an error with this SQLSTATE. */
bool pq_is_transient(const char *code);

/* Both fill in the error, and return false. */
bool pq_fail_lost(const Pq *pq, Error *error);
bool pq_fail_result(const Pq *pq, const PGresult *result, Error *error);

/* Whether the host that this connection uses still answers new connections. */
bool pq_ping(const Pq *pq);

/* Opens another plain connection to the same host. */
Pq *pq_connect_beside(const Pq *pq, Error *error);

/* Records a wait in which nothing arrived. Fails if the server or the link is dead. */
MUST_CHECK bool pq_note_silence(Pq *pq, int waited_ms, Error *error);

/* Fails unless the pooler has passed on the request for a replication connection. */
MUST_CHECK bool pq_require_replication(Pq *pq, Error *error);

#endif
