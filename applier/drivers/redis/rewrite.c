/*
 * The Redis driver: steps that change every row, each exactly once however often they are cut
 * short.
 *
 * A swap of labels cannot be repeated, so the keys are first listed in a set, and each leaves it in
 * the transaction that converts its row. Where keys change, a new one may be an old one that is
 * still in use, or turn out to be a duplicate. Such rows are built aside, and replace the old when
 * all are.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/format/digest.h"
#include "drivers/redis/redis.h"

#define ROWS_AT_ONCE "250"

typedef enum Phase
{
	PHASE_LIST,
	PHASE_CONVERT,
	PHASE_REMOVE,
	PHASE_REPLACE,
} Phase;

typedef struct Rewrite
{
	Redis *redis;
	const void *ctx;
	const Step *step;
	const TargetTable *after;
	Digest digest; /* of the step */
	RedisKeys keys;
	RedisKeys aside;
	const char *remaining;
	bool moves;
} Rewrite;

static bool
changes_zone(const TargetColumn *was, const TargetColumn *now)
{
	return (was->holds == SEMANTIC_TIMESTAMP && now->holds == SEMANTIC_TIMESTAMPTZ) ||
		   (was->holds == SEMANTIC_TIMESTAMPTZ && now->holds == SEMANTIC_TIMESTAMP);
}

static bool
changes_values(const Step *step, const TargetColumn *was, const TargetColumn *now)
{
	return now->fill || (step->kind == STEP_RELABEL && now->id == step->column_id) ||
		   (was && (now->cleared || changes_zone(was, now) ||
					redis_stores_bytes(was) != redis_stores_bytes(now)));
}

/* Returns whether the step changes any hash, and notes whether their keys change too. */
static bool
assess(Rewrite *rewrite)
{
	const TargetTable *before = rewrite->step->before;
	const TargetTable *after = rewrite->after;
	bool changes = rewrite->moves = !table_same_key(before, after);

	for (int i = 0; i < before->ncolumns; i++)
	{
		const TargetColumn *now = table_find(after, before->columns[i].id);

		changes |= !now || !text_equal(now->name, before->columns[i].name);
	}
	for (const TargetColumn *now = after->columns; now < after->columns + after->ncolumns; now++)
		if (changes_values(rewrite->step, table_find(before, now->id), now))
		{
			changes = true;
			rewrite->moves |= table_in_key(after, now->id);
		}
	rewrite->moves |= after->nkey == 0;
	return changes;
}

static Value
convert_zone(const void *ctx, Value value, bool has_zone)
{
	const char *text = text_slice(ctx, value.data, (size_t) value.length);
	const char *era = strstr(text, " BC");
	size_t length = strcspn(text, "+");

	if (strstr(text, "infinity"))
		return value;
	if (era && (size_t) (era - text) < length)
		length = (size_t) (era - text);
	return value_of_text(
		text_format(ctx, "%.*s%s%s", (int) length, text, has_zone ? "+00" : "", era ? era : ""));
}

static Value
convert(const void *ctx, const Step *step, const TargetColumn *now, const Value *old)
{
	const TargetColumn *was = table_find(step->before, now->id);

	if (step->kind == STEP_ALTER && (!was || now->fill || now->cleared))
		return value_of_text(now->fill);

	Value value = old[was - step->before->columns];

	for (int i = 0; now->id == step->column_id && i < step->from.count; i++)
		if (value_is(value, step->from.items[i]))
			return value_of_text(step->to.items[i]);
	if (value.length >= 0 && changes_zone(was, now))
		return convert_zone(ctx, value, now->holds == SEMANTIC_TIMESTAMPTZ);
	return value;
}

/* Fields that the user added stay with their row. */
static void
add_foreign_fields(const Rewrite *rewrite, RedisCommands *commands, const char *key,
				   const redisReply *fields)
{
	for (size_t i = 0; i + 1 < fields->elements; i += 2)
	{
		const char *name = fields->element[i]->str;

		if (!redis_is_own_field(rewrite->step->before, name) ||
			!redis_is_own_field(rewrite->after, name))
			continue;
		redis_add_start(commands, "HSET", key, 2);
		for (size_t j = i; j < i + 2; j++)
			redis_add_word(commands,
						   (Value){fields->element[j]->str, (int32_t) fields->element[j]->len});
	}
}

/* The commands that convert some of the rows, in one transaction. */
typedef struct Chunk
{
	const void *ctx;
	RedisCommands commands;
	RedisCommands lookups; /* of new keys, none of which may exist */
	json_t *new_keys;
} Chunk;

static bool
refuse_duplicate(Error *error)
{
	return error_set(error, ERROR_REJECTED, "two rows would have the same key");
}

static bool
add_row(const Rewrite *rewrite, Chunk *chunk, const RedisRow *row, long long expiry_ms,
		Error *error)
{
	const TargetTable *after = rewrite->after;
	Value *values = NEW_ARRAY(chunk->ctx, Value, after->ncolumns);
	const char *key = row->key;

	for (int i = 0; i < after->ncolumns; i++)
		values[i] = convert(chunk->ctx, rewrite->step, &after->columns[i], row->values);
	if (!rewrite->moves)
		redis_add(&chunk->commands, "DEL", key);
	else if ((key = redis_row_key(chunk->ctx, rewrite->aside, after, values, error)) == NULL)
		return false;
	else if (after->nkey == 0)
		redis_add(&chunk->commands, "HINCRBY", key, REDIS_COUNT_FIELD,
				  text_format(chunk->ctx, "%" PRId64, row->count));
	else if (row->count > 1 || json_object_get(chunk->new_keys, key))
		return refuse_duplicate(error);
	else
	{
		json_object_set_new_nocheck(chunk->new_keys, key, json_true());
		redis_add(&chunk->lookups, "EXISTS", key);
	}
	redis_add_fields(&chunk->commands, key, after, values);
	add_foreign_fields(rewrite, &chunk->commands, key, row->fields);
	if (expiry_ms > 0)
		redis_add(&chunk->commands, "PEXPIRE", key, text_format(chunk->ctx, "%lld", expiry_ms));
	return true;
}

static bool
convert_some(const Rewrite *rewrite, const void *ctx, bool *is_done, Error *error)
{
	RedisLink *link = rewrite->redis->link;
	const redisReply *some =
		redis_call(link, ctx, error, "SRANDMEMBER", rewrite->remaining, ROWS_AT_ONCE);
	Chunk chunk = {ctx, {buffer_make(ctx)}, {buffer_make(ctx)}, document_object(ctx)};
	RedisCommands questions = {buffer_make(ctx)};
	TextList keys = {0};

	*is_done = !some || some->elements == 0;
	if (*is_done)
		return some != NULL;
	for (size_t i = 0; i < some->elements; i++)
	{
		text_list_add(ctx, &keys, some->element[i]->str);
		redis_add(&questions, "PTTL", keys.items[i]);
	}

	redisReply **expiries = redis_send(link, ctx, &questions, error);
	const RedisRow *rows =
		expiries ? redis_read_rows(rewrite->redis, ctx, rewrite->step->before, &keys, error) : NULL;

	for (int i = 0; rows && i < keys.count; i++)
	{
		if (rows[i].count > 0 && !add_row(rewrite, &chunk, &rows[i], expiries[i]->integer, error))
			return false;
		redis_add(&chunk.commands, "SREM", rewrite->remaining, keys.items[i]);
	}

	redisReply **taken = rows ? redis_send(link, ctx, &chunk.lookups, error) : NULL;

	for (size_t i = 0; taken && i < chunk.lookups.count; i++)
		if (taken[i]->integer > 0)
			return refuse_duplicate(error);
	return taken && redis_execute(rewrite->redis, ctx, &chunk.commands, error);
}

static bool
list_keys(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	RedisCommands command = {buffer_make(ctx)};

	redis_add_start(&command, "SADD", walk->argument, (size_t) keys->count);
	for (int i = 0; i < keys->count; i++)
		redis_add_word(&command, value_of_text(keys->items[i]));
	return redis_send(walk->redis->link, ctx, &command, error) != NULL;
}

/* Forgets an attempt that has not yet touched the table's own keys, or that was given up. */
static bool
start_over(const Rewrite *rewrite, Error *error)
{
	Redis *redis = rewrite->redis;

	return redis_call(redis->link, rewrite->ctx, error, "HDEL", redis->notes_key, "step") &&
		   redis_call(redis->link, rewrite->ctx, error, "UNLINK", rewrite->remaining) &&
		   (!rewrite->moves || redis_remove_keys(redis, rewrite->aside, error));
}

static bool
convert_all(const Rewrite *rewrite, Error *error)
{
	bool ok = true;
	Error later;

	for (bool is_done = false; ok && !is_done;)
	{
		SCOPED void *ctx = memory_context(rewrite->ctx);

		ok = clock_check_stop(error) && convert_some(rewrite, ctx, &is_done, error);
		failpoint("keys-changed");
	}
	if (!ok && error->kind == ERROR_REJECTED && rewrite->moves && !start_over(rewrite, &later))
		*error = later;
	return ok;
}

static bool
run_phase(const Rewrite *rewrite, Phase phase, Error *error)
{
	Redis *redis = rewrite->redis;

	if (phase == PHASE_LIST)
		return start_over(rewrite, error) &&
			   redis_walk(&(RedisWalk){redis, rewrite->keys, list_keys, rewrite->remaining}, error);
	if (!redis_call(redis->link, rewrite->ctx, error, "HSET", redis->notes_key, "step",
					text_format(rewrite->ctx, "%s %d", rewrite->digest.hex, (int) phase)))
		return false;
	if (phase == PHASE_CONVERT)
		return convert_all(rewrite, error);
	return phase == PHASE_REMOVE ? redis_remove_keys(redis, rewrite->keys, error)
								 : redis_move_keys(redis, rewrite->aside, rewrite->keys, error);
}

bool
redis_rewrite(Redis *redis, const void *ctx, const Step *step, Error *error)
{
	const char *pipeline = redis->target.pipeline;
	const char *saved = document_print(ctx, document_own(ctx, step_save(step)));
	Rewrite rewrite = {
		.redis = redis,
		.ctx = ctx,
		.step = step,
		.after = step->kind == STEP_ALTER ? step->after : step->before,
		.digest = digest_of(saved, strlen(saved)),
		.keys = redis_keys_of(ctx, redis, step->before),
		.aside = {text_format(ctx, "driftline_aside_%s%%%%", pipeline), redis->address->end},
		.remaining = text_format(ctx, "driftline_remaining_%s", pipeline),
	};

	if (!assess(&rewrite))
		return true;

	const redisReply *note = redis_call(redis->link, ctx, error, "HGET", redis->notes_key, "step");
	Phase phase = PHASE_LIST;

	if (note == NULL)
		return false;
	if (note->type == REDIS_REPLY_STRING && text_starts_with(note->str, rewrite.digest.hex))
		phase = (Phase) strtol(note->str + DIGEST_LENGTH, NULL, 10);
	for (; phase <= (rewrite.moves ? PHASE_REPLACE : PHASE_CONVERT); phase++)
		if (!run_phase(&rewrite, phase, error))
			return false;

	/* The note goes in the commit that takes the step off the journal, and no sooner. */
	redis_add(&redis->transaction->commands, "HDEL", redis->notes_key, "step");
	return true;
}
