/* The Redis driver: whether this applier may write to this server, at first and at each commit. */
#include <stdlib.h>

#include "drivers/redis/redis.h"
#include "model/loss.h"
#include "model/problem.h"

#define EVICTED "the Redis server has evicted keys, which may have been rows"
#define PARTIAL \
	"Redis carried out only a part of a transaction, since something else wrote to its keys"

/* The note that a transaction leaves until its reply has been read. */
#define UNSEEN_REPLY "unseen_reply"

static void
preflight_settings(const char *info, json_t *problems)
{
	static const struct
	{
		const char *line;
		const char *fault;
		const char *cure;
	} needs[] = {
		{"\ncluster_enabled:0", "is part of a cluster, where no transaction can span keys",
		 "Use a server that is not in cluster mode."},
		{"\naof_enabled:1", "has no append-only file, so a restart would lose changes",
		 "Run CONFIG SET appendonly yes, and put it in redis.conf."},
		{"\nmaxmemory_policy:noeviction", "may evict keys",
		 "Run CONFIG SET maxmemory-policy noeviction, and put it in redis.conf."},
	};

	for (size_t i = 0; i < LENGTH_OF(needs); i++)
		if (!strstr(info, needs[i].line))
			problem_hint(
				problem_add(problems, SEVERITY_ERROR, "the Redis server %s", needs[i].fault), "%s",
				needs[i].cure);
}

/* A replica may be set to take writes. A new connection may reach the primary. */
static const char *
ask_primary(Redis *redis, const void *ctx, Error *error)
{
	const redisReply *info = redis_call(redis->link, ctx, error, "INFO");

	if (info == NULL || (info->str && strstr(info->str, "\nrole:master")))
		return info ? info->str : NULL;
	error_format(error, ERROR_TRANSIENT, "the Redis server is a replica");
	error_format_part(error->hint, sizeof(error->hint), "Have the URL lead to the primary.");
	return NULL;
}

bool
redis_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	const char *info = ask_primary((Redis *) target, ctx, error);

	(void) uses;
	if (info)
		preflight_settings(info, problems);
	return info != NULL;
}

static char *
info_field(const void *ctx, const char *info, const char *name)
{
	const char *line = strstr(info, text_format(ctx, "\n%s:", name));
	const char *value = line ? line + strlen(name) + 2 : "";

	return text_slice(ctx, value, strcspn(value, "\r\n"));
}

const char *
redis_locate(Target *target, const void *ctx, Error *error)
{
	Redis *redis = (Redis *) target;
	const char *info = ask_primary(redis, ctx, error);

	return info ? text_format(ctx, "redis %s %s %s", info_field(ctx, info, "run_id"),
							  redis->address->database, redis->address->template)
				: NULL;
}

/* The policy may have been put back since. The count starts again with each run of the server. */
static bool
check_evictions(Redis *redis, const void *ctx, const char *info, Error *error)
{
	const char *count = info_field(ctx, info, "evicted_keys");
	const char *now = text_format(ctx, "%s %s", info_field(ctx, info, "run_id"), count);
	const redisReply *noted =
		redis_call(redis->link, ctx, error, "HGET", redis->notes_key, "evictions");

	if (noted == NULL || text_equal(noted->str, now))
		return noted != NULL;

	bool has_lost = noted->str && strtoll(count, NULL, 10) > 0;
	RedisCommands commands = {buffer_make(ctx)};

	if (has_lost)
		redis_add(&commands, "HSET", redis->state_key, loss_key(ctx, NULL),
				  loss_print(ctx, EVICTED));
	redis_add(&commands, "HSET", redis->notes_key, "evictions", now);
	return redis_send(redis->link, ctx, &commands, error) &&
		   (!has_lost || !redis->has_claim || error_set(error, ERROR_TRANSIENT, EVICTED));
}

/* The server's run, and how often in that run the commands that write rows have failed. */
static const char *
count_failures(Redis *redis, const void *ctx, Error *error)
{
	static const char *const commands[] = {"hset", "hdel", "hincrby", "rename"};
	const redisReply *stats = redis_call(redis->link, ctx, error, "INFO", "commandstats");
	long long count = 0;

	for (size_t i = 0; stats && stats->str && i < LENGTH_OF(commands); i++)
	{
		const char *line = info_field(ctx, stats->str, text_format(ctx, "cmdstat_%s", commands[i]));
		const char *field = strstr(line, "failed_calls=");

		count += field ? strtoll(strchr(field, '=') + 1, NULL, 10) : 0;
	}
	return stats ? text_format(ctx, "%s %lld", redis->run_id, count) : NULL;
}

static bool
note_outcome(Redis *redis, const void *ctx, bool is_partial, Error *error)
{
	return (!is_partial || redis_call(redis->link, ctx, error, "HSET", redis->state_key,
									  loss_key(ctx, NULL), loss_print(ctx, PARTIAL))) &&
		   redis_call(redis->link, ctx, error, "HDEL", redis->notes_key, UNSEEN_REPLY);
}

/* The last applier may have been killed or cut off before it learned how its transaction went. */
static bool
check_unseen_reply(Redis *redis, const void *ctx, Error *error)
{
	const redisReply *before =
		redis_call(redis->link, ctx, error, "HGET", redis->notes_key, UNSEEN_REPLY);

	if (before == NULL || before->str == NULL)
		return before != NULL;

	const char *now = count_failures(redis, ctx, error);

	return now && note_outcome(redis, ctx,
							   text_starts_with(before->str, redis->run_id) &&
								   !text_equal(before->str, now),
							   error);
}

/* Returns what the server says of itself, if it is fit to be written to. */
static const char *
check_server(Redis *redis, const void *ctx, Error *error)
{
	const char *info = ask_primary(redis, ctx, error);
	json_t *problems = document_array(ctx);

	if (info == NULL)
		return NULL;
	preflight_settings(info, problems);
	return problem_require_none(problems, error) ? info : NULL;
}

/* The claim is the name of the connection that writes, and so ends exactly when its writes do. */
static char *
claim_name(const void *ctx, const Redis *redis)
{
	return text_format(ctx, "%s/%s", redis->target.pipeline, redis->address->database);
}

static bool
count_claims(Redis *redis, const void *ctx, int *count, Error *error)
{
	const redisReply *list = redis_call(redis->link, ctx, error, "CLIENT", "LIST");
	const char *entry = text_format(ctx, " name=%s ", claim_name(ctx, redis));

	*count = 0;
	for (const char *at = list ? list->str : ""; (at = strstr(at, entry)); at++)
		++*count;
	return list != NULL;
}

static bool
read_commits(Redis *redis, const void *ctx, int64_t *commits, Error *error)
{
	const redisReply *note =
		redis_call(redis->link, ctx, error, "HGET", redis->notes_key, "commits");

	*commits = note && note->type == REDIS_REPLY_STRING ? strtoll(note->str, NULL, 10) : 0;
	return note != NULL;
}

bool
redis_claim(Target *target, bool *claimed, Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED void *ctx = memory_context(redis);
	const char *info = check_server(redis, ctx, error);
	int count;

	/* Naming comes before counting, so that two appliers cannot both miss each other. */
	if (info == NULL ||
		!redis_call(redis->link, ctx, error, "CLIENT", "SETNAME", claim_name(ctx, redis)) ||
		!count_claims(redis, ctx, &count, error))
		return false;
	*claimed = count == 1;
	if (!*claimed)
		return redis_call(redis->link, ctx, error, "CLIENT", "SETNAME", "") != NULL;
	redis->run_id = info_field(redis, info, "run_id");
	redis->has_claim = redis_call(redis->link, ctx, error, "HSET", redis->notes_key, "key",
								  redis->address->template) &&
					   check_evictions(redis, ctx, info, error) &&
					   check_unseen_reply(redis, ctx, error) &&
					   redis_call(redis->link, ctx, error, "UNLINK", redis->scratch_key) &&
					   read_commits(redis, ctx, &redis->commits, error);
	return redis->has_claim;
}

bool
redis_activity(Target *target, const void *ctx, Activity *activity, Error *error)
{
	SCOPED void *asking = memory_context(ctx);
	int count;
	bool ok = count_claims((Redis *) target, asking, &count, error);

	*activity = (Activity){.claimed = count > 0};
	return ok;
}

/* The tables' shapes are shared, and are of use for as long as any pipeline has state here. */
bool
redis_leave(Target *target, Error *error)
{
	Redis *redis = (Redis *) target;
	RedisWalk others = {redis, {REDIS_STATE, ""}, redis_stop_at_a_key};

	return redis_call(redis->link, redis, error, "DEL", redis->notes_key, redis->scratch_key) &&
		   redis_walk(&others, error) &&
		   (others.is_done ||
			redis_call(redis->link, redis, error, "DEL", REDIS_SHAPES, REDIS_NAMING));
}

/* After a FLUSHDB or a restore, one more position would hide that rows have been lost. */
bool
redis_count_commit(Redis *redis, Error *error)
{
	const char *info = check_server(redis, redis->transaction, error);
	int64_t commits;

	if (!info || !check_evictions(redis, redis->transaction, info, error) ||
		!read_commits(redis, redis->transaction, &commits, error))
		return false;
	if (commits != redis->commits++)
		return error_set(error, ERROR_TRANSIENT, "the Redis database has been emptied or replaced");
	redis_add(&redis->transaction->commands, "HINCRBY", redis->notes_key, "commits", "1");
	return true;
}

/*
 * The position is stored even if other commands fail, and the reply that says so may never reach
 * us. So the transaction leaves the count of failures as it was before, which stays until a reply
 * has been seen. After a loss the session ends, so that the engine meets the note.
 */
bool
redis_execute(Redis *redis, const void *ctx, RedisCommands *commands, Error *error)
{
	bool is_partial;

	if (redis->has_claim)
	{
		const char *failures = count_failures(redis, ctx, error);

		if (failures == NULL)
			return false;
		redis_add(commands, "HSET", redis->notes_key, UNSEEN_REPLY, failures);
	}
	redis->is_watching = false;
	return redis_send_atomic(redis->link, ctx, commands, &is_partial, error) &&
		   (!redis->has_claim || note_outcome(redis, ctx, is_partial, error)) &&
		   (!is_partial || error_set(error, ERROR_TRANSIENT, PARTIAL));
}
