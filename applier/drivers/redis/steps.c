/*
 * The Redis driver: steps. Keys change at once, and in ways that can be repeated. The table's shape
 * changes only when the engine commits the step, so until then a step is seen as not done.
 */
#include "base/failpoint.h"
#include "drivers/redis/redis.h"

static bool
unlink_keys(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	RedisCommands commands = {buffer_make(ctx)};

	for (int i = 0; i < keys->count; i++)
		redis_add(&commands, "UNLINK", keys->items[i]);
	if (!redis_send(walk->redis->link, ctx, &commands, error))
		return false;
	failpoint("keys-changed");
	return true;
}

bool
redis_remove_keys(Redis *redis, RedisKeys keys, Error *error)
{
	return redis_walk(&(RedisWalk){redis, keys, unlink_keys}, error);
}

static bool
rename_keys(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	const RedisKeys *to = walk->argument;
	RedisCommands commands = {buffer_make(ctx)};
	TextList names = {0};

	for (int i = 0; i < keys->count; i++)
	{
		text_list_add(
			ctx, &names,
			text_format(ctx, "%s%s", to->start, keys->items[i] + strlen(walk->keys.start)));
		redis_add(&commands, "RENAMENX", keys->items[i], names.items[i]);
	}

	redisReply **replies = redis_send(walk->redis->link, ctx, &commands, error);

	for (int i = 0; replies && i < keys->count; i++)
		if (replies[i]->integer == 0)
			return error_set(error, ERROR_REJECTED, "key \"%s\" is in the way", names.items[i]);
	failpoint("keys-changed");
	return replies != NULL;
}

bool
redis_move_keys(Redis *redis, RedisKeys from, RedisKeys to, Error *error)
{
	TALLOC_FREE(redis->census);
	return redis_walk(&(RedisWalk){redis, from, rename_keys, &to}, error);
}

static bool
unlink_chosen(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	const Step *step = walk->argument;
	const TargetTable *table = step->before;
	const RedisRow *rows = redis_read_rows(walk->redis, ctx, table, keys, error);
	TextList chosen = {0};

	for (int i = 0; rows && i < keys->count; i++)
	{
		bool goes = true;

		for (const Bound *bound = step->bounds; bound < step->bounds + step->nbounds; bound++)
			goes &= step_bound_includes(step, bound,
										rows[i].values[table_index(table, bound->column_id)]);
		if (goes)
			text_list_add(ctx, &chosen, keys->items[i]);
	}
	return rows && unlink_keys(walk, ctx, &chosen, error);
}

/* Whether a table can have that shape and, if it is new or renamed, that name. */
static bool
check_shape(Redis *redis, const void *ctx, const Step *step, Error *error)
{
	TargetTable *found = NULL;
	bool has_rows;

	if (table_find_name(step->after, REDIS_COUNT_FIELD, false))
		return error_set(error, ERROR_REJECTED, "the name \"" REDIS_COUNT_FIELD "\" is reserved");
	if (step->kind != STEP_ALTER &&
		!redis_inspect(&redis->target, ctx, step->after, &found, &has_rows, error))
		return false;

	/* Keys with no shape may be those that a rename has already moved. */
	if (found && (step->kind == STEP_CREATE || found->ncolumns > 0))
		return error_set(error, ERROR_REJECTED, "table \"%s\" already exists", found->name);
	return true;
}

static bool
change_keys(Redis *redis, const void *ctx, const Step *step, Error *error)
{
	RedisKeys keys = redis_keys_of(ctx, redis, step->before);

	if (step->kind == STEP_RENAME)
		return redis_move_keys(redis, keys, redis_keys_of(ctx, redis, step->after), error);
	if (step->kind == STEP_ALTER || step->kind == STEP_RELABEL)
		return redis_rewrite(redis, ctx, step, error);
	if (step->kind == STEP_DELETE && !step_empties(step))
		return redis_walk(&(RedisWalk){redis, keys, unlink_chosen, step}, error);
	return redis_remove_keys(redis, keys, error);
}

bool
redis_run(Target *target, const Step *step, Error *error)
{
	Redis *redis = (Redis *) target;
	SCOPED void *ctx = memory_context(redis);
	RedisCommands *commands = &redis->transaction->commands;
	bool sets_shape =
		step->kind == STEP_CREATE || step->kind == STEP_RENAME || step->kind == STEP_ALTER;

	if (step->kind == STEP_TYPES || step->kind == STEP_PROBE)
		return true;
	if ((sets_shape && !check_shape(redis, ctx, step, error)) ||
		(step->kind != STEP_CREATE && !change_keys(redis, ctx, step, error)))
		return false;
	if (step->kind == STEP_DROP || step->kind == STEP_RENAME)
		redis_add(commands, "HDEL", REDIS_SHAPES, redis_keys_of(ctx, redis, step->before).start);
	if (sets_shape)
	{
		/* A rename has only the new name in its "after". */
		TargetTable *shape =
			table_copy(ctx, step->kind == STEP_RENAME ? step->before : step->after);

		shape->name = step->after->name;
		redis_add(commands, "HSET", REDIS_SHAPES, redis_keys_of(ctx, redis, shape).start,
				  document_print(ctx, document_own(ctx, table_save(shape))));
	}
	return true;
}

static void
render_alter(const void *ctx, const Step *step, TextList *parts)
{
	for (int i = 0; i < step->before->ncolumns; i++)
		if (!table_find(step->after, step->before->columns[i].id))
			text_list_add(ctx, parts,
						  text_format(ctx, "remove field \"%s\"", step->before->columns[i].name));
	for (int i = 0; i < step->after->ncolumns; i++)
	{
		const TargetColumn *now = &step->after->columns[i];
		const TargetColumn *was = table_find(step->before, now->id);

		if (was && !text_equal(was->name, now->name))
			text_list_add(ctx, parts,
						  text_format(ctx, "rename field \"%s\" to \"%s\"", was->name, now->name));
		if (now->fill)
			text_list_add(ctx, parts,
						  text_format(ctx, "set field \"%s\" to '%s'", now->name, now->fill));
		else if (was == NULL || step_converts(was, now))
			text_list_add(ctx, parts,
						  text_format(ctx, "hold %s in field \"%s\"", now->type, now->name));
	}
	if (!table_same_key(step->before, step->after))
		text_list_add(ctx, parts, "move each hash to its new key");
}

TextList
redis_render(const void *ctx, const Step *step)
{
	TextList parts = {0};
	TextList lines = {0};

	if (step->kind == STEP_CREATE)
		text_list_add(ctx, &parts, "record its columns");
	else if (step->kind == STEP_RENAME)
		text_list_add(ctx, &parts,
					  text_format(ctx, "rename its keys to those of \"%s\"", step->after->name));
	else if (step->kind == STEP_ALTER)
		render_alter(ctx, step, &parts);
	else if (step->kind == STEP_RELABEL)
		text_list_add(ctx, &parts,
					  text_format(ctx, "replace the labels in field \"%s\"",
								  table_find(step->before, step->column_id)->name));
	else if (step->kind == STEP_DELETE && !step_empties(step))
		text_list_add(ctx, &parts, "remove the keys of the rows that have gone");
	else if (step->kind == STEP_DELETE || step->kind == STEP_DROP)
		text_list_add(ctx, &parts, "remove all its keys");
	for (int i = 0; i < parts.count; i++)
		text_list_add(ctx, &lines,
					  text_format(ctx, "table \"%s\": %s", step_table(step)->name, parts.items[i]));
	return lines;
}
