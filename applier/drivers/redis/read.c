/* The Redis driver: finding a table's keys, and reading its shape and rows. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "drivers/redis/redis.h"
#include "target/key_page.h"

#define KEYS_PER_SCAN 2000
#define KEYS_PER_VISIT 250

/* When Redis shrinks its index under a SCAN, it repeats some of the keys that it gave last. */
static bool
visit_page(RedisWalk *walk, const void *ctx, const redisReply *page, const json_t *last,
		   json_t *seen, Error *error)
{
	TextList keys = {0};
	bool ok = true;

	for (size_t i = 0; i < page->elements; i++)
	{
		const char *key = page->element[i]->str;

		if (!json_object_get(last, key) && !json_object_get(seen, key))
			text_list_add(ctx, &keys, key);
		json_object_set_new_nocheck(seen, key, json_true());
	}
	for (int at = 0; ok && at < keys.count && !walk->is_done; at += KEYS_PER_VISIT)
	{
		SCOPED void *visiting = memory_context(ctx);
		int count = keys.count - at < KEYS_PER_VISIT ? keys.count - at : KEYS_PER_VISIT;

		ok = walk->visit(walk, visiting, &(TextList){keys.items + at, count}, error);
	}
	return ok;
}

bool
redis_walk(RedisWalk *walk, Error *error)
{
	void *last_ctx = NULL;
	const json_t *last = NULL;
	bool ok;

	do
	{
		void *ctx = memory_context(walk->redis);
		json_t *seen = document_object(ctx);
		const redisReply *reply = redis_call(
			walk->redis->link, ctx, error, "SCAN", text_format(ctx, "%" PRIu64, walk->cursor),
			"MATCH", redis_keys_pattern(ctx, walk->keys), "COUNT",
			text_of_number(walk->step ? walk->step : KEYS_PER_SCAN).text);

		ok = reply && clock_check_stop(error) &&
			 visit_page(walk, ctx, reply->element[1], last, seen, error);
		walk->cursor = ok ? strtoull(reply->element[0]->str, NULL, 10) : 0;
		talloc_free(last_ctx);
		last_ctx = ctx;
		last = seen;
	} while (!walk->is_done && !walk->pauses && walk->cursor != 0);
	talloc_free(last_ctx);
	return ok;
}

bool
redis_stop_at_a_key(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	(void) ctx;
	(void) error;
	for (int i = 0; i < keys->count; i++)
		walk->is_done |= redis_pending_count(walk->redis, keys->items[i]) != 0;
	return true;
}

/* Adds the first field of the user's to the table, as a column. One is enough to tell. */
static bool
find_own_field(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	TargetTable *table = *(TargetTable *const *) walk->argument;
	RedisCommands commands = {buffer_make(ctx)};

	for (int i = 0; i < keys->count; i++)
		redis_add(&commands, "HKEYS", keys->items[i]);

	redisReply **replies = redis_send(walk->redis->link, ctx, &commands, error);

	for (int i = 0; replies && i < keys->count; i++)
		for (size_t at = 0; at < replies[i]->elements && !walk->is_done; at++)
		{
			const char *name = replies[i]->element[at]->str;

			walk->is_done = redis_is_own_field(table, name);
			if (walk->is_done)
				table_add(table, &(TargetColumn){.name = name, .type = "text"});
		}
	return replies != NULL;
}

bool
redis_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
			  bool *has_rows, Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED void *reading = memory_context(redis);
	RedisWalk walk = {redis, redis_keys_of(reading, redis, name), redis_stop_at_a_key};
	const redisReply *shape =
		redis_call(redis->link, reading, error, "HGET", REDIS_SHAPES, walk.keys.start);
	bool may_have = true;
	bool ok = shape && (shape->type == REDIS_REPLY_STRING ||
						redis_may_have_keys(redis, walk.keys, &may_have, error));

	walk.is_done = redis_pending_rows(redis, walk.keys);
	ok = ok && (walk.is_done || !may_have || redis_walk(&walk, error));
	*has_rows = walk.is_done;
	*found = ok && shape->type == REDIS_REPLY_STRING
				 ? table_load(ctx, document_parse(reading, shape->str, shape->len))
				 : NULL;
	if (*found && *has_rows && name->seeks_own_fields)
		ok = redis_walk(&(RedisWalk){redis, walk.keys, find_own_field, found}, error);

	/* Someone else's keys are a table that is in the way. */
	if (*found == NULL && *has_rows)
		*found = table_new(ctx, NULL, name->name);
	return ok;
}

bool
redis_fetch_state(Redis *redis, const char *hash, StateCache *state, Error *error)
{
	SCOPED void *ctx = memory_context(redis);
	const redisReply *all = redis_call(redis->link, ctx, error, "HGETALL", hash);

	for (size_t i = 0; all && i + 1 < all->elements; i += 2)
		json_object_set_new_nocheck(state->stored, all->element[i]->str,
									json_string_nocheck(all->element[i + 1]->str));
	return all != NULL;
}

static bool
note_states(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	TextList *states = walk->redis->states;

	(void) ctx;
	(void) error;
	for (int i = 0; i < keys->count; i++)
		text_list_add(states, states, keys->items[i]);
	return true;
}

/* The last list has every pipeline with a table, unless another has since taken a name. */
static bool
list_states(Redis *redis, const void *ctx, Error *error)
{
	const redisReply *last = redis_call(redis->link, ctx, error, "GET", REDIS_NAMING);

	if (last == NULL || (redis->states && text_equal(last->str, redis->target.pipeline)))
		return last != NULL;
	talloc_free(redis->states);
	redis->states = NEW(redis, TextList);
	if (!redis_walk(&(RedisWalk){redis, {REDIS_STATE, ""}, note_states}, error))
		TALLOC_FREE(redis->states);
	return redis->states != NULL;
}

/* In place of a lock: each such transaction sets one key, and fails if another has meanwhile. */
bool
redis_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
					 Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED void *ctx = memory_context(redis);

	if (!redis->transaction->is_read_only)
	{
		redis->is_watching = true;
		redis_add(&redis->transaction->commands, "SET", REDIS_NAMING, target->pipeline);
		if (!redis_call(redis->link, ctx, error, "WATCH", REDIS_NAMING))
			return false;
	}
	if (!list_states(redis, ctx, error))
		return false;
	for (int i = 0; i < redis->states->count; i++)
	{
		const char *key = redis->states->items[i];
		const char *pipeline = key + strlen(REDIS_STATE);

		if (text_equal(pipeline, target->pipeline))
			continue;

		const redisReply *reply = redis_call(redis->link, ctx, error, "HGET",
											 text_format(ctx, REDIS_NOTES "%s", pipeline), "key");
		StateCache state = state_cache_make(ctx);

		/* Under another template, a table of the same name has other keys. */
		if (reply && !text_equal(reply->str, redis->address->template))
			continue;
		if (!reply || !redis_fetch_state(redis, key, &state, error) ||
			!state_cache_visit(&state, prefix, pipeline, visit, argument, error))
			return false;
	}
	return true;
}

typedef struct Scan
{
	const TargetTable *table;
	RowVisitor visit;
	void *argument;
} Scan;

static bool
scan_rows(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	const Scan *scan = walk->argument;
	const RedisRow *rows = redis_read_rows(walk->redis, ctx, scan->table, keys, error);
	Value *values = NEW_ARRAY(ctx, Value, scan->table->ncolumns);

	for (int i = 0; rows && i < keys->count; i++)
		for (int64_t n = 0; n < rows[i].count; n++)
		{
			/* A visitor may change them. */
			memcpy(values, rows[i].values, (size_t) scan->table->ncolumns * sizeof(Value));
			if (!scan->visit(scan->argument, values, error))
				return false;
		}
	return rows != NULL;
}

bool
redis_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument, Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED void *ctx = memory_context(redis);
	Scan scan = {table, visit, argument};

	return redis_walk(&(RedisWalk){redis, redis_keys_of(ctx, redis, table), scan_rows, &scan},
					  error);
}

static bool
visit_keys(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	KeyPage *page = *(KeyPage *const *) walk->argument;
	const RedisRow *rows = redis_read_rows(walk->redis, ctx, page->keys, keys, error);

	for (int i = 0; rows && i < keys->count; i++)
		if (rows[i].count > 0 && redis_pending_count(walk->redis, rows[i].key) != 0 &&
			!key_page_visit(page, rows[i].values, error))
			return false;
	walk->pauses = page->count >= page->scan->limit;
	return rows != NULL;
}

/* A cursor means nothing to another run of the server, so the scan then starts again. */
bool
redis_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
				void *argument, Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);
	RedisWalk walk = {redis, redis_keys_of(page, redis, table), visit_keys, &page};
	const char *run = text_format(page, "%s ", redis->run_id ? redis->run_id : "");

	walk.step = scan->limit < KEYS_PER_SCAN ? scan->limit : KEYS_PER_SCAN;
	if (scan->place && text_starts_with(scan->place, run))
		walk.cursor = strtoull(scan->place + strlen(run), NULL, 10);
	if (!redis_walk(&walk, error))
		return false;
	page->end = walk.cursor ? text_format(page, "%s%" PRIu64, run, walk.cursor) : NULL;
	return key_page_turn(page);
}
