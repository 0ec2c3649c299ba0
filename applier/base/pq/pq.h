/* libpq connections whose waits can be stopped and whose errors are classified. */
#ifndef BASE_PQ_PQ_H
#define BASE_PQ_PQ_H

#include <libpq-fe.h>

#include "base/buffer.h"
#include "base/error.h"

typedef struct Pq
{
	PGconn *conn;
	PGresult *result;	   /* of the last statement */
	const char *side;	   /* "source" or "target", for messages */
	ErrorKind refusal;	   /* the kind of an error that a retry would not cure */
	const char *slow_note; /* logged if the next statement takes long */

	const char *url;	  /* as it was connected to */
	int64_t backend;	  /* its process ID, which behind a pooler is not the one that libpq has */
	const char *instance; /* when the server started; NULL if it is not PostgreSQL itself */
	bool is_pooled;

	int patience_ms; /* if not 0, a wait fails once the server has been silent for that long */
	int silent_ms;	 /* spent waiting since the server was last heard from */

	/* Statements to go before the next, in the same round trip. The list ends with NULL. */
	const char *const *preamble;

	/* What was sent and not yet answered. */
	struct Unanswered *unanswered;
	int nunanswered;
	bool in_copy; /* FROM STDIN; it ends when the connection is next needed */
	bool missed;  /* a statement affected another number of rows; the caller resets this */

	struct PreparedSet *prepared;
} Pq;

/* Checks a connection string, and returns the server and database that it names. */
const char *pq_identify(const void *ctx, const char *url, Error *error);

/*
 * A valid connection string in keyword form, with another database unless that is NULL. If password
 * is not NULL, that is left out and put there.
 */
char *pq_conninfo(const void *ctx, const char *url, const char *database, const char **password);

/* For the rest of a transaction: no reader queues for long behind a statement that waits. */
#define PQ_BRIEF_LOCKS "SET LOCAL lock_timeout = '100ms'"

/* The SQLSTATE of every failure to connect. */
#define PQ_NOT_CONNECTED "08001"

/*
 * Values have the same text on every connection, whatever the server's settings. A pooler that does
 * not keep sessions apart is refused before anything is set.
 */
Pq *pq_connect(const void *ctx, const char *url, const char *side, bool replication, Error *error);

/* The same with no settings, for a server that speaks the protocol but may lack them. */
Pq *pq_connect_plain(const void *ctx, const char *url, const char *side, Error *error);

/*
 * For a plain connection, before anything is set: fails if a pooler shares its session with other
 * clients. The query yields a number that tells the server's sessions apart.
 */
MUST_CHECK bool pq_require_session(Pq *pq, const char *query, Error *error);

/*
 * Returns two words that identify the database, whatever URL reached it. The first is unique to
 * this running server. The second identifies its history, which a standby shares with its primary.
 */
const char *pq_locate(const void *ctx, Pq *pq, Error *error);

/* Asks the server to cancel the running statement, and does not wait long for a frozen one. */
void pq_cancel(const Pq *pq);

/* The server's version, the role, and whether the connection is encrypted, for people. */
char *pq_describe(const void *ctx, const Pq *pq);

/* An error as a clause that may be shown to anyone, which the message about a value may not. */
char *pq_reason(const void *ctx, const Error *error);

/* A second descriptor of the socket, for another thread: libpq closes its own on an error. */
int pq_watch_socket(const Pq *pq);

/* Runs one or more statements. If the last starts a COPY, the result is that of the one before. */
MUST_CHECK bool pq_run(Pq *pq, const char *sql, Error *error);

/*
 * Like pq_run(), but visits each row of the first statement as the current result. After a failed
 * visit, the connection is unusable.
 */
typedef bool (*ResultVisitor)(void *argument, const Pq *pq, Error *error);
MUST_CHECK bool pq_stream(Pq *pq, const char *sql, ResultVisitor visit, void *argument,
						  Error *error);

/* Runs one statement. */
MUST_CHECK bool pq_run_with(Pq *pq, const char *sql, int count, const char *const *values,
							Error *error);

/*
 * Sends one statement, with parameters in binary form, and does not wait for it. Any later call may
 * report its error. A value with no data is NULL. Unless rows is -1, it must affect that many, or
 * else missed is set.
 */
MUST_CHECK bool pq_send(Pq *pq, const char *sql, int count, const Buffer *values, int64_t rows,
						Error *error);

/* The same, for a statement that is likely to come again. The server then keeps its plan. */
MUST_CHECK bool pq_send_prepared(Pq *pq, const char *sql, int count, const Buffer *values,
								 int64_t rows, Error *error);

/*
 * If the statement that was last sent succeeds, its answer is read as the current result. The
 * argument must last until a call has waited for that, or has failed.
 */
typedef void (*AnswerReader)(void *argument, const Pq *pq);
void pq_on_answer(Pq *pq, AnswerReader read, void *argument);

/* Waits for all that was sent. */
MUST_CHECK bool pq_settle(Pq *pq, Error *error);

#define pq_query(pq, error, sql, ...)                                      \
	pq_run_with(pq, sql, (int) LENGTH_OF(((const char *[]){__VA_ARGS__})), \
				(const char *[]){__VA_ARGS__}, error)

/* These read the last result. A missing or null value is NULL, 0 or false. */
int pq_rows(const Pq *pq);
const char *pq_text(const Pq *pq, int row, int column);
int64_t pq_integer(const Pq *pq, int row, int column);
bool pq_flag(const Pq *pq, int row, int column);
size_t pq_affected(const Pq *pq);

MUST_CHECK bool pq_copy_put(Pq *pq, const char *data, size_t length, Error *error);

/*
 * Waits that long for a message of a COPY, which the caller frees with PQfreemem. *length is 0 if
 * none came, and -1 if the COPY has ended.
 */
MUST_CHECK bool pq_copy_get(Pq *pq, int wait_ms, char **data, int *length, Error *error);

/* Runs a COPY TO STDOUT. After a failure the connection is of no more use. */
typedef bool (*LineVisitor)(void *argument, char *line, size_t length, Error *error);
MUST_CHECK bool pq_copy_out(Pq *pq, const char *sql, LineVisitor visit, void *argument,
							Error *error);

#endif
