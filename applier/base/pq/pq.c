#include "base/pq/pq.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pq/parts.h"
#include "base/pq/prepared.h"
#include "base/text.h"

/* Sent in pieces, so that libpq's buffer does not grow to the size of a huge value. */
#define COPY_PIECE ((size_t) 256 * 1024)

/* A smaller statement waits to share a packet with the next. */
#define HELD_BYTES 4096

#define SLOW_MS 3000

typedef struct Unanswered
{
	int64_t rows;		/* that it must affect, or -1 */
	Prepared *prepares; /* the statement that it prepares, or NULL */
	AnswerReader read;
	void *argument;
} Unanswered;

static bool
await(Pq *pq, short events, int wait_ms, Error *error)
{
	struct pollfd socket = {.fd = PQsocket(pq->conn), .events = events};

	if (socket.fd < 0)
		return pq_fail_lost(pq, error);
	if (poll(&socket, 1, wait_ms) <= 0)
		return clock_check_stop(error) && pq_note_silence(pq, wait_ms, error);
	pq->silent_ms = 0;
	return PQconsumeInput(pq->conn) || pq_fail_lost(pq, error);
}

static bool
flush(Pq *pq, Error *error)
{
	int state;

	while ((state = PQflush(pq->conn)) == 1)
		if (!await(pq, POLLIN | POLLOUT, CLOCK_TICK_MS, error))
			return false;
	return state == 0 || pq_fail_lost(pq, error);
}

/* Takes the current result as the answer to a statement of pq_send. */
static void
take_answer(Pq *pq, const Unanswered *sent, bool succeeded)
{
	if (sent->rows >= 0)
		pq->missed |= pq_affected(pq) != (size_t) sent->rows;
	if (succeeded && sent->prepares)
		sent->prepares->state = PREPARED_READY;
	if (succeeded && sent->read)
		sent->read(sent->argument, pq);
}

static bool
await_result(Pq *pq, int64_t slow_from, Error *error)
{
	while (PQisBusy(pq->conn))
	{
		if (pq->slow_note && clock_ms() >= slow_from)
		{
			log_info("%s", pq->slow_note);
			pq->slow_note = NULL;
		}
		if (!await(pq, POLLIN, CLOCK_TICK_MS, error))
		{
			if (error->kind == ERROR_STOPPED)
				pq_cancel(pq);
			return false;
		}
	}
	return true;
}

/* Reads results until the statements have ended or a COPY has begun, and keeps the last. */
static bool
read_results(Pq *pq, Error *error)
{
	bool in_pipeline = PQpipelineStatus(pq->conn) != PQ_PIPELINE_OFF;
	bool succeeded = true;
	int64_t slow_from = pq->slow_note ? clock_ms() + SLOW_MS : 0;
	Error late;

	for (int answers = 0; await_result(pq, slow_from, succeeded ? error : &late);)
	{
		PGresult *result = PQgetResult(pq->conn);
		ExecStatusType status = PQresultStatus(result);

		if (result == NULL && !in_pipeline)
			return succeeded;
		if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH ||
			status == PGRES_PIPELINE_SYNC)
		{
			pq->in_copy = status == PGRES_COPY_IN;
			PQclear(result);
			return succeeded;
		}
		if (result)
		{
			PQclear(pq->result);
			pq->result = result;
			if (succeeded && status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
				succeeded = pq_fail_result(pq, result, error);
			if (answers < pq->nunanswered)
				take_answer(pq, &pq->unanswered[answers++], succeeded);
		}
		if (PQstatus(pq->conn) == CONNECTION_BAD)
			return succeeded && pq_fail_lost(pq, error);
	}
	return false;
}

static bool
collect(Pq *pq, Error *error)
{
	bool in_pipeline = PQpipelineStatus(pq->conn) != PQ_PIPELINE_OFF;
	bool ended =
		pq->in_copy ? PQputCopyEnd(pq->conn, NULL) == 1 : !in_pipeline || PQpipelineSync(pq->conn);

	pq->in_copy = false;

	bool ok = (ended || pq_fail_lost(pq, error)) && flush(pq, error) && read_results(pq, error);

	if (in_pipeline)
		PQexitPipelineMode(pq->conn);
	pq->slow_note = NULL;
	for (; pq->nunanswered > 0; pq->nunanswered--)
	{
		Prepared *asked = pq->unanswered[pq->nunanswered - 1].prepares;

		if (asked && asked->state == PREPARED_ASKED)
			asked->state = PREPARED_NOT;
	}
	return ok;
}

int
pq_watch_socket(const Pq *pq)
{
	return fcntl(PQsocket(pq->conn), F_DUPFD_CLOEXEC, 0);
}

bool
pq_settle(Pq *pq, Error *error)
{
	return (pq->nunanswered == 0 && !pq->in_copy) || collect(pq, error);
}

bool
pq_run(Pq *pq, const char *sql, Error *error)
{
	if (!pq_settle(pq, error))
		return false;

	Buffer all = buffer_make(pq);

	for (; pq->preamble && *pq->preamble; pq->preamble++)
		buffer_format(&all, "%s; ", *pq->preamble);
	if (all.length > 0)
		buffer_add_text(&all, sql);

	bool sent = PQsendQuery(pq->conn, all.length > 0 ? buffer_text(&all) : sql);

	talloc_free(all.data);
	return sent ? collect(pq, error) : pq_fail_lost(pq, error);
}

bool
pq_stream(Pq *pq, const char *sql, ResultVisitor visit, void *argument, Error *error)
{
	if (!PQsendQuery(pq->conn, sql) || !PQsetSingleRowMode(pq->conn))
		return pq_fail_lost(pq, error);
	if (!flush(pq, error))
		return false;
	do
	{
		if (!await_result(pq, 0, error))
			return false;
		PQclear(pq->result);
		pq->result = PQgetResult(pq->conn);
		if (PQresultStatus(pq->result) == PGRES_SINGLE_TUPLE && !visit(argument, pq, error))
			return false;
	} while (PQresultStatus(pq->result) == PGRES_SINGLE_TUPLE);
	if (PQresultStatus(pq->result) != PGRES_FATAL_ERROR)
		return read_results(pq, error);

	Error later;

	pq_fail_result(pq, pq->result, error);
	read_results(pq, &later);
	return false;
}

static bool
prepare_to_send(Pq *pq, Error *error)
{
	const char *const *preamble = pq->preamble;

	pq->preamble = NULL;
	if (pq->in_copy && !collect(pq, error))
		return false;
	for (; preamble && *preamble; preamble++)
		if (!pq_send(pq, *preamble, 0, NULL, -1, error))
			return false;
	return true;
}

/* The caller may now free what its readers would fill. Returns false. */
static bool
fail_to_send(Pq *pq)
{
	for (int i = 0; i < pq->nunanswered; i++)
		pq->unanswered[i].read = NULL;
	return false;
}

bool
pq_run_with(Pq *pq, const char *sql, int count, const char *const *values, Error *error)
{
	if (!prepare_to_send(pq, error))
		return false;
	return PQsendQueryParams(pq->conn, sql, count, NULL, values, NULL, NULL, 0)
			   ? collect(pq, error)
			   : pq_fail_lost(pq, error) || fail_to_send(pq);
}

/* Sends the statement by its text or, if prepared is not NULL, by its name. */
static bool
send_statement(Pq *pq, const char *sql, const Prepared *prepared, int count, const Buffer *values,
			   int64_t rows, Error *error)
{
	const char **data = NEW_ARRAY(pq, const char *, count);
	int *lengths = NEW_ARRAY(data, int, count);
	int *formats = NEW_ARRAY(data, int, count);
	size_t bytes = 0;

	for (int i = 0; i < count; i++)
	{
		data[i] = values[i].data;
		lengths[i] = (int) values[i].length;
		formats[i] = 1;
		bytes += values[i].length;
	}

	bool sent =
		PQenterPipelineMode(pq->conn) &&
		(prepared ? PQsendQueryPrepared(pq->conn, prepared->name, count, data, lengths, formats, 0)
				  : PQsendQueryParams(pq->conn, sql, count, NULL, data, lengths, formats, 0));

	talloc_free(data);
	*APPEND(pq, pq->unanswered, pq->nunanswered) = (Unanswered){rows};
	return (sent ? bytes < HELD_BYTES || flush(pq, error) : pq_fail_lost(pq, error)) ||
		   fail_to_send(pq);
}

bool
pq_send(Pq *pq, const char *sql, int count, const Buffer *values, int64_t rows, Error *error)
{
	return prepare_to_send(pq, error) && send_statement(pq, sql, NULL, count, values, rows, error);
}

static bool
send_preparation(Pq *pq, Prepared *statement, Error *error)
{
	statement->state = PREPARED_ASKED;
	*APPEND(pq, pq->unanswered, pq->nunanswered) = (Unanswered){-1, statement};
	return (PQenterPipelineMode(pq->conn) &&
			PQsendPrepare(pq->conn, statement->name, statement->sql, 0, NULL)) ||
		   pq_fail_lost(pq, error) || fail_to_send(pq);
}

bool
pq_send_prepared(Pq *pq, const char *sql, int count, const Buffer *values, int64_t rows,
				 Error *error)
{
	if (!prepare_to_send(pq, error))
		return false;
	if (pq->prepared == NULL)
		pq->prepared = prepared_new(pq);

	SCOPED Prepared *evicted = NULL;
	Prepared *statement = prepared_find(pq->prepared, sql, &evicted);

	if (evicted &&
		!pq_send(pq, text_format(evicted, "DEALLOCATE %s", evicted->name), 0, NULL, -1, error))
		return false;
	if (statement && statement->state == PREPARED_NOT && !send_preparation(pq, statement, error))
		return false;
	return send_statement(pq, sql, statement, count, values, rows, error);
}

void
pq_on_answer(Pq *pq, AnswerReader read, void *argument)
{
	pq->unanswered[pq->nunanswered - 1].read = read;
	pq->unanswered[pq->nunanswered - 1].argument = argument;
}

int
pq_rows(const Pq *pq)
{
	return PQntuples(pq->result);
}

const char *
pq_text(const Pq *pq, int row, int column)
{
	if (row >= pq_rows(pq) || PQgetisnull(pq->result, row, column))
		return NULL;
	return PQgetvalue(pq->result, row, column);
}

int64_t
pq_integer(const Pq *pq, int row, int column)
{
	const char *text = pq_text(pq, row, column);

	return text ? strtoll(text, NULL, 10) : 0;
}

bool
pq_flag(const Pq *pq, int row, int column)
{
	return text_equal(pq_text(pq, row, column), "t");
}

size_t
pq_affected(const Pq *pq)
{
	return strtoull(PQcmdTuples(pq->result), NULL, 10);
}

bool
pq_copy_put(Pq *pq, const char *data, size_t length, Error *error)
{
	for (size_t at = 0; at < length; at += COPY_PIECE)
	{
		size_t piece = length - at < COPY_PIECE ? length - at : COPY_PIECE;

		if (PQputCopyData(pq->conn, data + at, (int) piece) != 1)
			return pq_fail_lost(pq, error);
		if (!flush(pq, error))
			return false;
	}
	return true;
}

bool
pq_copy_get(Pq *pq, int wait_ms, char **data, int *length, Error *error)
{
	*length = PQgetCopyData(pq->conn, data, true);
	if (*length == 0)
	{
		if (!await(pq, POLLIN, wait_ms, error))
			return false;
		*length = PQgetCopyData(pq->conn, data, true);
	}
	if (*length < -1)
		return pq_fail_lost(pq, error);
	return *length >= 0 || collect(pq, error);
}

bool
pq_copy_out(Pq *pq, const char *sql, LineVisitor visit, void *argument, Error *error)
{
	bool ok = pq_run(pq, sql, error);

	for (int length = 0; ok && length >= 0;)
	{
		char *line = NULL;

		ok = clock_check_stop(error) && pq_copy_get(pq, CLOCK_TICK_MS, &line, &length, error) &&
			 (length <= 0 || visit(argument, line, (size_t) length, error));
		PQfreemem(line);
	}
	return ok;
}
