/* A connection to Redis, which takes many commands at a time and checks every reply. */
#ifndef DRIVERS_REDIS_LINK_H
#define DRIVERS_REDIS_LINK_H

#include <hiredis.h>
#include <openssl/ssl.h>

#include "base/buffer.h"
#include "base/format/url.h"
#include "model/value/value.h"

typedef struct RedisLink RedisLink;

/* Commands in the wire's form. */
typedef struct RedisCommands
{
	Buffer bytes;
	size_t count;
} RedisCommands;

#define REDIS_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A command whose words are all text. */
#define redis_add(commands, ...) redis_add_words(commands, REDIS_WORDS(__VA_ARGS__))
void redis_add_words(RedisCommands *commands, const char *const *words);

/* A command on a key, whose other words the caller adds. */
void redis_add_start(RedisCommands *commands, const char *name, const char *key, size_t more);
void redis_add_word(RedisCommands *commands, Value word);

/* Connects, and does no more. Freeing the link closes it. */
RedisLink *redis_connect(const void *ctx, const Url *url, Error *error);

/* Returns a reply for each command, or NULL if any failed. */
redisReply **redis_send(RedisLink *link, const void *ctx, const RedisCommands *commands,
						Error *error);

/* The same in MULTI and EXEC. Sets *is_partial if some commands failed, which undoes no others. */
MUST_CHECK bool redis_send_atomic(RedisLink *link, const void *ctx, const RedisCommands *commands,
								  bool *is_partial, Error *error);

#define redis_call(link, ctx, error, ...) \
	redis_call_words(link, ctx, REDIS_WORDS(__VA_ARGS__), error)
redisReply *redis_call_words(RedisLink *link, const void *ctx, const char *const *words,
							 Error *error);

/* A TLS session that will accept only a certificate for the URL's host. The caller frees it. */
SSL *redis_tls_new(const Url *url, Error *error);

/* Explains why the last call on the session failed, and returns false. */
bool redis_tls_fail(const SSL *tls, int code, Error *error);

#endif
