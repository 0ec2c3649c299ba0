/* The Redis driver: the connection, transactions and state. */
#include "drivers/redis/redis.h"

#include "drivers/drivers.h"

static const Capabilities capabilities = {
	.name = "Redis",
	.rollback = ROLLBACK_WRITES,
	.lacks_snapshots = true,
	.notes_losses = true,
	.orders_dates = true,
	.types =
		{
			[SEMANTIC_SMALLINT] = "bigint",
			[SEMANTIC_INTEGER] = "bigint",
			[SEMANTIC_BIGINT] = "bigint",
			[SEMANTIC_BINARY] = "bytea",
			[SEMANTIC_TEXT] = "text",
		},
	.parse_type = type_parse,
};

static const char *
redis_identify(const void *ctx, const char *url, Error *error)
{
	const RedisAddress *address = redis_address_parse(ctx, url, error);

	return address ? text_format(ctx, "redis://%s:%d/%s?key=%s", address->url->host,
								 address->url->port, address->database, address->template)
				   : NULL;
}

static int
free_transaction(RedisTransaction *transaction)
{
	redis_forget_keys(transaction);
	return 0;
}

static void
reset_transaction(Redis *redis)
{
	talloc_free(redis->transaction);
	redis->transaction = NEW(redis, RedisTransaction);
	redis->transaction->arena = arena_new(redis->transaction);
	redis->transaction->commands.bytes = buffer_make(redis->transaction);
	redis->transaction->state = state_cache_make(redis->transaction);
	redis->transaction->no_fields = document_object(redis->transaction);
	talloc_set_destructor(redis->transaction, free_transaction);
}

static bool
log_in(Redis *redis, Error *error)
{
	SCOPED void *ctx = memory_context(redis);
	const Url *url = redis->address->url;
	const char *user = url->user && url->user[0] ? url->user : "default";

	return (!url->password || redis_call(redis->link, ctx, error, "AUTH", user, url->password)) &&
		   redis_call(redis->link, ctx, error, "SELECT", redis->address->database);
}

/* Under another template the rows would seem to have vanished. */
static bool
check_template(Redis *redis, Error *error)
{
	SCOPED void *ctx = memory_context(redis);
	const redisReply *used = redis_call(redis->link, ctx, error, "HGET", redis->notes_key, "key");

	if (!used || used->type == REDIS_REPLY_NIL || text_equal(used->str, redis->address->template))
		return used != NULL;
	error_format(error, ERROR_FAILED, "the target's keys follow the template \"%s\"", used->str);
	return error_hint(error, "Put that back in the URL, or give the target a new name.");
}

static Target *
redis_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	Redis *redis = NEW(ctx, Redis);

	redis->target = (Target){&redis_driver, pipeline};
	redis->state_key = text_format(redis, REDIS_STATE "%s", pipeline);
	redis->notes_key = text_format(redis, REDIS_NOTES "%s", pipeline);
	redis->scratch_key = text_format(redis, "driftline_scratch_%s", pipeline);
	reset_transaction(redis);
	if ((redis->address = redis_address_parse(redis, url, error)) &&
		(redis->link = redis_connect(redis, redis->address->url, error)) && log_in(redis, error) &&
		check_template(redis, error))
		return &redis->target;
	talloc_free(redis);
	return NULL;
}

static bool
redis_rollback(Target *target, Error *error)
{
	Redis *redis = (Redis *) target;
	bool ok = !redis->is_watching || redis_call(redis->link, redis->transaction, error, "UNWATCH");

	redis->is_watching = false;
	reset_transaction(redis);
	return ok;
}

static bool
redis_begin(Target *target, bool read_only, Error *error)
{
	bool ok = redis_rollback(target, error);

	((Redis *) target)->transaction->is_read_only = read_only;
	return ok;
}

static bool
redis_commit(Target *target, Error *error)
{
	Redis *redis = (Redis *) target;
	RedisTransaction *transaction = redis->transaction;
	bool ok = transaction->commands.count == 0 ||
			  ((!redis->has_claim || redis_count_commit(redis, error)) &&
			   redis_execute(redis, transaction, &transaction->commands, error));

	reset_transaction(redis);
	return ok;
}

static bool
redis_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
				 Error *error)
{
	Redis *redis = (Redis *) target;
	RedisTransaction *transaction = redis->transaction;

	if (!transaction->has_read_state &&
		!redis_fetch_state(redis, redis->state_key, &transaction->state, error))
		return false;
	transaction->has_read_state = true;
	return state_cache_visit(&transaction->state, prefix, NULL, visit, argument, error);
}

static bool
redis_write_state(Target *target, const char *key, const char *value, Error *error)
{
	Redis *redis = (Redis *) target;

	(void) error;
	state_cache_set(&redis->transaction->state, key, value);
	if (value)
		redis_add(&redis->transaction->commands, "HSET", redis->state_key, key, value);
	else
		redis_add(&redis->transaction->commands, "HDEL", redis->state_key, key);
	return true;
}

const Driver redis_driver = {
	.schemes = (const char *const[]){"redis", "rediss", NULL},
	.capabilities = &capabilities,
	.identify = redis_identify,
	.locate = redis_locate,
	.open = redis_open,
	.claim = redis_claim,
	.activity = redis_activity,
	.preflight = redis_preflight,
	.leave = redis_leave,
	.begin = redis_begin,
	.commit = redis_commit,
	.rollback = redis_rollback,
	.read_state = redis_read_state,
	.write_state = redis_write_state,
	.read_neighbors = redis_read_neighbors,
	.inspect = redis_inspect,
	.render = redis_render,
	.run = redis_run,
	.write = redis_write,
	.scan = redis_scan,
	.scan_keys = redis_scan_keys,
};
