/*
 * PostgreSQL's streaming replication protocol.
 *
 * The server takes any stream whose name matches synchronous_standby_names for a synchronous
 * standby, unless its flush position is invalid. But only a flush position moves the slot. So we
 * report one just after we have seen that our name does not match, and withdraw it at once. Where
 * the name does match, the stream is closed now and then, and the slot is advanced with SQL.
 */
#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/postgres/inbox.h"
#include "source/postgres/server.h"
#include "source/postgres/ticker.h"

#define DATA_HEADER 25
#define KEEPALIVE_SIZE 18

#define CLOSE_WAIT_MS 500

/* Each report of a flush position costs a query. */
#define REPORT_MS 200

/*
 * Advancing the slot and restarting the stream each read the WAL again from the oldest open
 * transaction. The longer that takes, the longer we wait before we do it again.
 */
#define RESTART_MS 10000
#define RESTART_FACTOR 20

/*
 * If this much is read between two ticks, the stream counts as a backlog for BACKLOG_MS. It also
 * does just after it starts.
 */
#define BACKLOG_BYTES ((size_t) 1024 * 1024)
#define BACKLOG_MS 2000

/* Waiting on the socket instead would cost the source a wake-up for each transaction. */
#define READ_AHEAD_MS 5

struct Stream
{
	Server *server;
	Pq *pq;
	const char *slot;
	char *message;
	bool started;
	Position from;
	int64_t started_ms;
	bool name_matches;
	int64_t next_report;
	int64_t next_restart;

	/* For the thread that answers the source while the worker waits for the target. */
	Ticker *ticker;
	pthread_mutex_t lock; /* on pq, and on the next four */
	Inbox *inbox;
	Position confirmed;
	bool was_used; /* since that thread's last tick, like bytes_read */
	size_t bytes_read;
	int64_t next_look;
	int64_t backlog_until;
	int control_socket;
};

/* Whether synchronous_standby_names may match us. A false match costs only restarts. */
static const char name_matches_query[] =
	"SELECT names <> '' AND (strpos(names, '*') > 0 "
	"OR strpos(names, replace(lower(current_setting('application_name')), '\"', '\"\"')) > 0) "
	"FROM lower(current_setting('synchronous_standby_names')) AS names";

static bool
send_status(Stream *stream, Position flushed, bool ask_position, Error *error)
{
	uint64_t position = htobe64(stream->confirmed);
	uint64_t fields[] = {position, htobe64(flushed), position, htobe64(clock_now() - SERVER_EPOCH)};
	char update[1 + sizeof(fields) + 1] = {'r'};

	memcpy(update + 1, fields, sizeof(fields));
	update[sizeof(update) - 1] = (char) ask_position;
	return pq_copy_put(stream->pq, update, sizeof(update), error);
}

/*
 * A server that is shutting down waits for the stream to confirm all that it has, which a blocked
 * worker cannot. It has ended its other connections by then, and that is the sign to hang up.
 */
static bool
keep_alive(Stream *stream)
{
	struct pollfd control = {.fd = stream->control_socket, .events = POLLRDHUP};
	Error ignored; /* the worker will meet it too */

	if (poll(&control, 1, 0) <= 0)
		return send_status(stream, 0, false, &ignored);
	shutdown(PQsocket(stream->pq->conn), SHUT_RDWR);
	return false;
}

/*
 * Keeps the stream alive while the worker is busy. In a backlog it also reads ahead, so that the
 * source decodes while the target writes.
 */
static int
on_tick(void *argument)
{
	Stream *stream = argument;
	bool alive = true;

	if (pthread_mutex_trylock(&stream->lock) == 0)
	{
		if (clock_ms() >= stream->next_look)
		{
			if (stream->bytes_read >= BACKLOG_BYTES)
				stream->backlog_until = clock_ms() + BACKLOG_MS;
			alive = stream->was_used || keep_alive(stream);
			stream->was_used = false;
			stream->bytes_read = 0;
			stream->next_look = clock_ms() + TICKER_MS;
		}
		if (alive && clock_ms() < stream->backlog_until)
			inbox_fill(stream->inbox);
		pthread_mutex_unlock(&stream->lock);
	}
	return !alive ? 0 : clock_ms() < stream->backlog_until ? READ_AHEAD_MS : TICKER_MS;
}

/* Waits for the server to let go of the slot, by which time it has read our last confirmation. */
static int
stream_close(Stream *stream)
{
	int64_t deadline = clock_ms() + CLOSE_WAIT_MS;
	Error error;
	int length = 0;

	talloc_free(stream->ticker);
	pthread_mutex_destroy(&stream->lock);
	if (stream->control_socket >= 0)
		close(stream->control_socket);
	PQfreemem(stream->message);
	if (!stream->started || PQputCopyEnd(stream->pq->conn, NULL) != 1 ||
		PQflush(stream->pq->conn) < 0)
		return 0;
	for (bool ok = true; ok && length >= 0 && clock_ms() < deadline;)
	{
		char *message = NULL;

		ok = pq_copy_get(stream->pq, CLOCK_TICK_MS, &message, &length, &error);
		PQfreemem(message);
	}
	return 0;
}

Stream *
stream_open(Source *source, const void *ctx, bool scratch, Error *error)
{
	Stream *stream = NEW(ctx, Stream);
	Server *server = (Server *) source;

	stream->server = server;
	stream->slot = server->slot;
	stream->control_socket = pq_watch_socket(server->pq);
	pthread_mutex_init(&stream->lock, NULL);
	stream->pq = pq_connect(stream, server->config->source_url, "source", true, error);
	talloc_set_destructor(stream, stream_close);
	if (stream->pq && scratch)
	{
		stream->slot = server_scratch_slot(stream->pq);
		if (!pq_run(stream->pq,
					text_format(stream, "SELECT pg_copy_logical_replication_slot('%s', '%s', true)",
								server->slot, stream->slot),
					error))
		{
			server_explain(error);
			stream->pq = NULL;
		}
	}
	if (stream->pq == NULL)
		TALLOC_FREE(stream);
	return stream;
}

static void
postpone_restart(Stream *stream)
{
	int64_t cost_ms = stream->server->advance_ms + clock_ms() - stream->started_ms;

	stream->next_restart = clock_ms() + RESTART_MS + RESTART_FACTOR * cost_ms;
}

bool
stream_start_with(Stream *stream, Position from, const char *options, Error *error)
{
	const char *command =
		text_format(stream, "START_REPLICATION SLOT \"%s\" LOGICAL " POSITION_FORMAT " %s",
					stream->slot, POSITION_PARTS(from), options);

	if (!server_take_slot(stream->pq, command, error))
		return error_wrap(error, "could not read replication slot \"%s\"", stream->slot);
	stream->from = from;
	stream->started_ms = clock_ms();
	postpone_restart(stream);
	stream->started = true;
	stream->inbox = inbox_new(stream, stream->pq, stream->server->warner);
	stream->next_look = clock_ms() + TICKER_MS;
	stream->backlog_until = clock_ms() + BACKLOG_MS;
	stream->ticker = ticker_start(stream, on_tick, stream, error);
	return stream->ticker != NULL;
}

bool
stream_start(Stream *stream, Position from, Error *error)
{
	return stream_start_with(stream, from, stream->server->plugin_options, error);
}

static bool
explain_failure(Error *error)
{
	if (error->kind != ERROR_FAILED)
		return false;
	server_explain(error);
	return error_wrap(error, "the source could not decode its WAL");
}

/*
 * Passes over the keepalives that a later one outdates. A worker that reads one and asks for
 * another at each turn would never work off a queue of them, and so would learn each position late.
 */
static bool
get_message(Stream *stream, int wait_ms, int *length, Error *error)
{
	while (inbox_get(stream->inbox, wait_ms, &stream->message, length, error))
	{
		if (*length < KEEPALIVE_SIZE || stream->message[0] != 'k' ||
			stream->message[KEEPALIVE_SIZE - 1] != 0 || inbox_warnings(stream->inbox) ||
			inbox_peek(stream->inbox) != 'k')
			return true;
		PQfreemem(stream->message);
		stream->message = NULL;
	}
	return false;
}

bool
stream_read(Stream *stream, int wait_ms, Delivery *delivery, Error *error)
{
	int length;

	PQfreemem(stream->message);
	stream->message = NULL;
	*delivery = (Delivery){0};
	pthread_mutex_lock(&stream->lock);

	bool ok = get_message(stream, wait_ms, &length, error);

	delivery->warnings = inbox_warnings(stream->inbox);
	stream->was_used = true;
	stream->bytes_read += length > 0 ? (size_t) length : 0;
	pthread_mutex_unlock(&stream->lock);
	if (!ok)
	{
		stream->started = error->kind == ERROR_STOPPED;
		return explain_failure(error);
	}
	if (length < 0)
	{
		stream->started = false;
		return error_set(error, ERROR_TRANSIENT, "the source ended the stream");
	}
	if (length > DATA_HEADER && stream->message[0] == 'w')
	{
		delivery->data = stream->message + DATA_HEADER;
		delivery->length = (size_t) length - DATA_HEADER;
		delivery->written_at = record_read_64(stream->message + 1);
	}
	else if (length >= KEEPALIVE_SIZE && stream->message[0] == 'k')
	{
		delivery->position = record_read_64(stream->message + 1);
		delivery->reply_wanted = stream->message[KEEPALIVE_SIZE - 1] != 0;
		if (delivery->position < stream->from)
			postpone_restart(stream);
	}
	delivery->wants_restart = stream->name_matches &&
							  stream->confirmed > stream->server->confirmed &&
							  clock_ms() >= stream->next_restart;
	return true;
}

bool
stream_confirm(Stream *stream, Position durable, bool ask_position, Error *error)
{
	Server *server = stream->server;
	bool reports = stream->slot == server->slot && durable > server->confirmed &&
				   (ask_position || clock_ms() >= stream->next_report);

	if (reports)
	{
		if (!pq_run(server->pq, name_matches_query, error))
			return false;
		stream->name_matches = pq_flag(server->pq, 0, 0);
		stream->next_report = clock_ms() + REPORT_MS;
		reports = !stream->name_matches;
	}
	pthread_mutex_lock(&stream->lock);
	stream->confirmed = durable;

	bool ok = (!reports || send_status(stream, durable, false, error)) &&
			  send_status(stream, 0, ask_position, error);

	pthread_mutex_unlock(&stream->lock);
	if (ok && reports)
		server->confirmed = durable;
	return ok;
}

bool
stream_list_commits(Source *source, Position from, Position until, bool all_tables,
					CommitVisitor visit, void *argument, Error *error)
{
	const Server *server = (Server *) source;
	const char *options = all_tables && server->unfiltered_options ? server->unfiltered_options
																   : server->plugin_options;
	Stream *stream = stream_open(source, source, false, error);
	bool ok = stream && stream_start_with(stream, from, options, error);

	for (Position heard = from; ok && heard < until;)
	{
		Delivery message = {0};
		Begin begin = {0};

		ok = clock_check_stop(error) && stream_read(stream, CLOCK_TICK_MS, &message, error) &&
			 (!message.data || server->read_begin(&message, &begin, error));
		if (ok && (message.reply_wanted || (!message.data && !message.position)))
			ok = stream_confirm(stream, 0, true, error);
		if (begin.position && begin.position < until)
			visit(argument, begin);
		heard = begin.position ? begin.position + 1 : message.position;
	}
	talloc_free(stream);
	return ok;
}
