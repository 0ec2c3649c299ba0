/* hiredis connects and parses replies; the waiting is done here, where a stop can end it. */
#include "drivers/redis/link.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/os/tcp.h"

#define CONNECT_SECONDS 5
#define READ_BYTES 16384

/* The first reply, which is to the login, shows whether this is Redis. A later one may be a row. */
#define FIRST_REPLY_BYTES ((size_t) 64 * 1024)
#define REPLY_BYTES ((size_t) 1024 * 1024 * 1024)

struct RedisLink
{
	redisContext *context;
	SSL *tls;
	size_t reply_bytes; /* the most that the next may have */
	bool is_broken;		/* replies are outstanding, so the next would be taken for another's */
};

static void
add_header(RedisCommands *commands, char kind, size_t number)
{
	buffer_add_byte(&commands->bytes, kind);
	buffer_add_digits(&commands->bytes, number, 1);
	buffer_add(&commands->bytes, "\r\n", 2);
}

void
redis_add_word(RedisCommands *commands, Value word)
{
	add_header(commands, '$', (size_t) word.length);
	buffer_add(&commands->bytes, word.data, (size_t) word.length);
	buffer_add(&commands->bytes, "\r\n", 2);
}

void
redis_add_start(RedisCommands *commands, const char *name, const char *key, size_t more)
{
	add_header(commands, '*', more + 2);
	redis_add_word(commands, value_of_text(name));
	redis_add_word(commands, value_of_text(key));
	commands->count++;
}

void
redis_add_words(RedisCommands *commands, const char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	add_header(commands, '*', count);
	for (size_t i = 0; i < count; i++)
		redis_add_word(commands, value_of_text(words[i]));
	commands->count++;
}

static bool
await(const RedisLink *link, short events, Error *error)
{
	int64_t deadline = clock_ms() + TCP_SILENCE_MS;

	while (poll(&(struct pollfd){link->context->fd, events}, 1, CLOCK_TICK_MS) <= 0)
	{
		if (!clock_check_stop(error))
			return false;
		if (clock_ms() > deadline)
			return error_set(error, ERROR_TRANSIENT, "Redis has been silent for %d seconds",
							 TCP_SILENCE_MS / 1000);
	}
	return true;
}

/* After a read or write that moved nothing: waits until it is worth another try. */
static bool
await_retry(const RedisLink *link, int result, short events, Error *error)
{
	if (link->tls)
	{
		int code = SSL_get_error(link->tls, result);

		if (code != SSL_ERROR_WANT_READ && code != SSL_ERROR_WANT_WRITE)
			return redis_tls_fail(link->tls, code, error);
		return await(link, code == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, error);
	}
	if (result < 0 && (errno == EAGAIN || errno == EINTR))
		return await(link, events, error);
	return error_set(error, ERROR_TRANSIENT, "lost the connection to Redis: %s",
					 result < 0 ? strerror(errno) : "the server closed it");
}

static bool
transmit(const RedisLink *link, const char *data, size_t length, Error *error)
{
	for (size_t done = 0; done < length;)
	{
		int part = length - done < INT32_MAX ? (int) (length - done) : INT32_MAX;
		int sent = link->tls ? SSL_write(link->tls, data + done, part)
							 : (int) send(link->context->fd, data + done, part, MSG_NOSIGNAL);

		if (sent > 0)
			done += (size_t) sent;
		else if (!await_retry(link, sent, POLLOUT, error))
			return false;
	}
	return true;
}

static bool
receive(RedisLink *link, redisReply **reply, Error *error)
{
	redisReader *reader = link->context->reader;
	char data[READ_BYTES];
	size_t total = 0;

	while (redisReaderGetReply(reader, (void **) reply) == REDIS_OK)
	{
		if (*reply)
		{
			link->reply_bytes = REPLY_BYTES;
			return true;
		}
		if (total > link->reply_bytes)
		{
			error_format(error, ERROR_FAILED, "a reply from Redis is longer than %zu bytes",
						 link->reply_bytes);
			return error_hint(error,
							  "Check the URL's port, and look for a huge key among the tables'.");
		}

		int got = link->tls ? SSL_read(link->tls, data, sizeof(data))
							: (int) recv(link->context->fd, data, sizeof(data), 0);

		total += got > 0 ? (size_t) got : 0;
		if (got > 0)
			redisReaderFeed(reader, data, (size_t) got);
		else if (!await_retry(link, got, POLLIN, error))
			return false;
	}
	return error_set(error, ERROR_FAILED, "the server does not speak Redis: %s", reader->errstr);
}

static int
close_link(RedisLink *link)
{
	SSL_free(link->tls);
	redisFree(link->context);
	return 0;
}

static bool
start_tls(RedisLink *link, const Url *url, Error *error)
{
	if ((link->tls = redis_tls_new(url, error)) == NULL)
		return false;
	SSL_set_fd(link->tls, link->context->fd);
	ERR_clear_error();
	for (int result; (result = SSL_connect(link->tls)) != 1;)
		if (!await_retry(link, result, POLLIN, error))
			return false;
	return true;
}

RedisLink *
redis_connect(const void *ctx, const Url *url, Error *error)
{
	RedisLink *link = NEW(ctx, RedisLink);

	link->context = memory_check(
		redisConnectWithTimeout(url->host, url->port, (struct timeval){CONNECT_SECONDS, 0}));
	talloc_set_destructor(link, close_link);
	link->reply_bytes = FIRST_REPLY_BYTES;
	tcp_watch(link->context->fd);
	if (link->context->err || fcntl(link->context->fd, F_SETFL, O_NONBLOCK) != 0)
		error_format(error, ERROR_TRANSIENT, "could not connect to Redis at %s, port %d: %s",
					 url->host, url->port, link->context->errstr);
	else if (!text_equal(url->scheme, "rediss") || start_tls(link, url, error))
		return link;
	talloc_free(link);
	return NULL;
}

static bool
check_reply(const redisReply *reply, Error *error)
{
	static const char *const passing[] = {
		"LOADING ", "BUSY ",	   "OOM ",		  "READONLY ",
		"MISCONF ", "NOREPLICAS ", "MASTERDOWN ", "ERR max number of clients"};

	if (reply->type != REDIS_REPLY_ERROR)
		return true;

	/* An EXEC that was refused as a whole gives its reason last. */
	const char *reason = strstr(reply->str, "because of: ");
	const char *text = reason ? reason + strlen("because of: ") : reply->str;
	ErrorKind kind = text_starts_with(text, "WRONGTYPE ") ? ERROR_REJECTED : ERROR_FAILED;

	for (size_t i = 0; i < LENGTH_OF(passing); i++)
		kind = text_starts_with(text, passing[i]) ? ERROR_TRANSIENT : kind;

	/* A server that does not know a command repeats its arguments, which may be a password. */
	const char *echo = strstr(text, ", with args");

	return error_set(error, kind, "Redis answered: %.*s",
					 (int) (echo ? (size_t) (echo - text) : strlen(text)), text);
}

static int
free_replies(redisReply **replies)
{
	for (size_t i = 0; replies[i]; i++)
		freeReplyObject(replies[i]);
	return 0;
}

static redisReply **
exchange(RedisLink *link, const void *ctx, const RedisCommands *commands, bool is_atomic,
		 Error *error)
{
	static const char multi[] = "*1\r\n$5\r\nMULTI\r\n";
	static const char exec[] = "*1\r\n$4\r\nEXEC\r\n";
	size_t count = commands->count + (is_atomic ? 1 : 0);
	redisReply **replies = NEW_ARRAY(ctx, redisReply *, count + 2);
	redisReply **opening = &replies[is_atomic ? 1 : 0];
	size_t kept = 0;
	bool ok = !link->is_broken || error_set(error, ERROR_TRANSIENT, "lost the connection to Redis");

	talloc_set_destructor(replies, free_replies);
	ERR_clear_error();

	/* Were MULTI refused, commands sent along with it would run one by one. */
	if (ok && is_atomic)
		ok = transmit(link, multi, strlen(multi), error) && receive(link, replies, error) &&
			 check_reply(replies[0], error);
	ok = ok && transmit(link, commands->bytes.data, commands->bytes.length, error) &&
		 (!is_atomic || transmit(link, exec, strlen(exec), error));
	for (size_t i = 0; ok && i < count; i++)
	{
		ok = receive(link, &opening[kept], error);

		/* Of a transaction, only refusals and the results are worth their memory. */
		if (ok && is_atomic && opening[kept]->type == REDIS_REPLY_STATUS)
		{
			freeReplyObject(opening[kept]);
			opening[kept] = NULL;
		}
		else
			kept++;
	}
	link->is_broken = !ok;
	for (size_t i = 0; ok && i < kept; i++)
		ok = check_reply(opening[i], error);
	if (!ok)
		TALLOC_FREE(replies);
	return replies;
}

redisReply **
redis_send(RedisLink *link, const void *ctx, const RedisCommands *commands, Error *error)
{
	return exchange(link, ctx, commands, false, error);
}

bool
redis_send_atomic(RedisLink *link, const void *ctx, const RedisCommands *commands, bool *is_partial,
				  Error *error)
{
	redisReply **replies = exchange(link, ctx, commands, true, error);
	const redisReply *results = replies ? replies[1] : NULL;

	*is_partial = false;
	if (results == NULL)
		return false;
	for (size_t i = 0; i < results->elements; i++)
		*is_partial |= results->element[i]->type == REDIS_REPLY_ERROR;
	return results->type != REDIS_REPLY_NIL ||
		   error_set(error, ERROR_TRANSIENT,
					 "another pipeline was naming a table at the same time");
}

redisReply *
redis_call_words(RedisLink *link, const void *ctx, const char *const *words, Error *error)
{
	RedisCommands command = {buffer_make(ctx)};

	redis_add_words(&command, words);

	redisReply **replies = redis_send(link, ctx, &command, error);

	return replies ? replies[0] : NULL;
}
