/* The Redis driver: a row's values as the fields of a hash, and back. */
#include <stdlib.h>

#include "drivers/redis/redis.h"

bool
redis_stores_bytes(const TargetColumn *column)
{
	return column->holds == SEMANTIC_BINARY && text_equal(column->type, "bytea");
}

static void
add_value(RedisCommands *commands, const TargetColumn *column, Value value)
{
	if (!redis_stores_bytes(column) || !value_is_bytes(value))
	{
		redis_add_word(commands, value);
		return;
	}

	size_t size = value_count_bytes(value);
	char *bytes = memory_check(malloc(size + 1));

	text_decode_hex(bytes, value.data + 2, size);
	redis_add_word(commands, (Value){bytes, (int32_t) size});
	free(bytes);
}

void
redis_add_fields(RedisCommands *commands, const char *key, const TargetTable *table,
				 const Value *row)
{
	size_t count = 0;

	for (int i = 0; i < table->ncolumns; i++)
		count += row[i].length >= 0;
	if (count > 0)
		redis_add_start(commands, "HSET", key, 2 * count);
	for (int i = 0; i < table->ncolumns; i++)
		if (row[i].length >= 0)
		{
			redis_add_word(commands, value_of_text(table->columns[i].name));
			add_value(commands, &table->columns[i], row[i]);
		}
}

void
redis_add_nulls(RedisCommands *commands, const char *key, const TargetTable *table,
				const Value *row)
{
	size_t count = 0;

	for (int i = 0; i < table->ncolumns; i++)
		count += row[i].length == VALUE_NULL;
	if (count > 0)
		redis_add_start(commands, "HDEL", key, count);
	for (int i = 0; i < table->ncolumns; i++)
		if (row[i].length == VALUE_NULL)
			redis_add_word(commands, value_of_text(table->columns[i].name));
}

bool
redis_is_own_field(const TargetTable *table, const char *name)
{
	return !table_find_name(table, name, false) && !text_equal(name, REDIS_COUNT_FIELD);
}

static Value
read_value(const void *ctx, const TargetColumn *column, const redisReply *stored)
{
	if (!redis_stores_bytes(column))
		return (Value){stored->str, (int32_t) stored->len};

	Buffer text = buffer_make(ctx);

	return value_of_bytes(&text, stored->str, stored->len);
}

static RedisRow
read_row(const void *ctx, const TargetTable *table, const char *key, const redisReply *fields)
{
	RedisRow row = {key, NEW_ARRAY(ctx, Value, table->ncolumns), fields->elements > 0, fields};

	for (int i = 0; i < table->ncolumns; i++)
		row.values[i].length = VALUE_NULL;
	for (size_t i = 0; i + 1 < fields->elements; i += 2)
	{
		const char *name = fields->element[i]->str;
		const TargetColumn *column = table_find_name(table, name, false);

		if (column)
			row.values[column - table->columns] = read_value(ctx, column, fields->element[i + 1]);
		else if (table->nkey == 0 && text_equal(name, REDIS_COUNT_FIELD))
			row.count = strtoll(fields->element[i + 1]->str, NULL, 10);
	}
	return row;
}

RedisRow *
redis_read_rows(Redis *redis, const void *ctx, const TargetTable *table, const TextList *keys,
				Error *error)
{
	RedisCommands commands = {buffer_make(ctx)};

	for (int i = 0; i < keys->count; i++)
		redis_add(&commands, "HGETALL", keys->items[i]);

	redisReply **replies = redis_send(redis->link, ctx, &commands, error);
	RedisRow *rows = replies ? NEW_ARRAY(ctx, RedisRow, keys->count) : NULL;

	for (int i = 0; rows && i < keys->count; i++)
		rows[i] = read_row(ctx, table, keys->items[i], replies[i]);
	return rows;
}
