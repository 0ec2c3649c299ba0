/*
 * The Redis driver: writes. They wait in the transaction until it commits, and since Redis undoes
 * nothing, whatever could go wrong with one is looked up beforehand.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "drivers/redis/redis.h"

/* Redis serves nobody else while it runs a transaction, and holds all of it in memory. */
#define FULL_BYTES ((size_t) 32 * 1024 * 1024)
#define FULL_COMMANDS 100000
#define VALUE_BYTES (512 * 1024 * 1024)

/* Each part of a write costs a round trip for its look-ups, and memory for each row. */
#define PART_ROWS 5000

typedef struct RedisKnown
{
	int64_t count; /* of rows under the key, once the transaction commits */
	Value *row;	   /* that the transaction has inserted, in a table with no key */
	int ncolumns;
	json_t *own; /* the user's fields in such a table's hash; NULL until they are read */
	UT_hash_handle hh;
	char key[];
} Known;

typedef struct Writing
{
	Redis *redis;
	const Write *write;
	void *ctx;
	RedisKeys keys;
	RedisCommands lookups;
	Known **looked_up;
} Writing;

static Known *
find_known(const Redis *redis, const char *key)
{
	Known *known;

	HASH_FIND_STR(redis->transaction->known, key, known);
	return known;
}

static Known *
add_known(Redis *redis, const char *key)
{
	size_t length = strlen(key);
	Known *known = arena_alloc(redis->transaction->arena, sizeof(Known) + length + 1);

	*known = (Known){0};
	memcpy(known->key, key, length + 1);
	HASH_ADD_KEYPTR(hh, redis->transaction->known, known->key, length, known);
	return known;
}

void
redis_forget_keys(RedisTransaction *transaction)
{
	HASH_CLEAR(hh, transaction->known);
}

int64_t
redis_pending_count(const Redis *redis, const char *key)
{
	const Known *known = find_known(redis, key);

	return known ? known->count : -1;
}

bool
redis_pending_rows(const Redis *redis, RedisKeys keys)
{
	for (const Known *known = redis->transaction->known; known; known = known->hh.next)
		if (known->count > 0 && redis_keys_include(keys, known->key))
			return true;
	return false;
}

/* The row with only those columns; the others are absent, or as in "rest". */
static Value *
project(const Writing *writing, const Value *row, const int *columns, int count, const Value *rest)
{
	Value *values = NEW_ARRAY(writing->ctx, Value, writing->write->table->ncolumns);

	for (int i = 0; i < writing->write->table->ncolumns; i++)
		values[i] = rest ? rest[i] : (Value){NULL, VALUE_ABSENT};
	for (int i = 0; i < count; i++)
		values[columns[i]] = row[columns[i]];
	return values;
}

/* The result's count is good only after look_up. Unlike EXISTS, these fail on what is no hash. */
static Known *
want(Writing *writing, const Value *row, Error *error)
{
	const TargetTable *table = writing->write->table;
	const char *key = redis_row_key(writing->ctx, writing->keys, table, row, error);
	Known *known = key ? find_known(writing->redis, key) : NULL;

	if (known || key == NULL)
		return known;
	known = writing->looked_up[writing->lookups.count] = add_known(writing->redis, key);
	if (table->nkey > 0)
		redis_add(&writing->lookups, "HLEN", key);
	else
		redis_add(&writing->lookups, "HGET", key, REDIS_COUNT_FIELD);
	return known;
}

static bool
look_up(Writing *writing, Error *error)
{
	redisReply **replies = redis_send(writing->redis->link, writing->ctx, &writing->lookups, error);

	for (size_t i = 0; replies && i < writing->lookups.count; i++)
		writing->looked_up[i]->count = replies[i]->type == REDIS_REPLY_STRING
										   ? strtoll(replies[i]->str, NULL, 10)
										   : replies[i]->integer > 0;
	return replies != NULL;
}

/* One row of a write. */
typedef struct Change
{
	Value *match;
	Value *values;
	Known *old;
	Known *new;
} Change;

static bool
prepare(Writing *writing, size_t at, Change *change, Error *error)
{
	const Write *write = writing->write;
	const Value *old = write->old_rows ? write->old_rows[at] : write->rows[at];

	if (write->kind == WRITE_DELETE || write->kind == WRITE_UPDATE)
	{
		change->match = project(writing, old, write->match, write->nmatch, NULL);
		if ((change->old = want(writing, change->match, error)) == NULL)
			return false;
	}
	if (write->kind == WRITE_DELETE)
		return true;
	change->values =
		project(writing, write->rows[at], write->columns, write->ncolumns, change->match);
	for (int i = 0; i < write->table->ncolumns; i++)
		if (change->values[i].length / (redis_stores_bytes(&write->table->columns[i]) ? 2 : 1) >
			VALUE_BYTES)
			return error_set(error, ERROR_REJECTED, "the value in column \"%s\" is over 512 MB",
							 write->table->columns[i].name);
	change->new = want(writing, change->values, error);
	return change->new != NULL;
}

static bool
change_keyed(const Writing *writing, const Change *change, Error *error)
{
	RedisCommands *commands = &writing->redis->transaction->commands;
	const Write *write = writing->write;
	Known *old = change->old;
	Known *new = change->new;

	if (new &&new != old &&new->count > 0 && write->kind != WRITE_UPSERT)
		return error_set(error, ERROR_REJECTED, "a row with that key is already in the target");

	/* The hash itself moves, with the unchanged TOAST values that only it has. */
	if (old && new &&old != new)
		redis_add(commands, "RENAME", old->key, new->key);
	else if (old && !new)
		redis_add(commands, "DEL", old->key);
	if (new)
		redis_add_fields(commands, new->key, write->table, change->values);
	if (new && (old || new->count > 0))
		redis_add_nulls(commands, new->key, write->table, change->values);
	if (old)
		old->count = 0;
	if (new)
		new->count = 1;
	return true;
}

static void
set_count(const Writing *writing, Known *known, int64_t count)
{
	RedisCommands *commands = &writing->redis->transaction->commands;

	known->count = count;
	if (count == 0)
	{
		redis_add(commands, "DEL", known->key);
		known->own = writing->redis->transaction->no_fields;
	}
	else
		redis_add(commands, "HSET", known->key, REDIS_COUNT_FIELD,
				  text_format(writing->ctx, "%" PRId64, count));
}

static void
insert_keyless(const Writing *writing, Known *known, const Value *values)
{
	const TargetTable *table = writing->write->table;

	if (known->count == 0)
		redis_add_fields(&writing->redis->transaction->commands, known->key, table, values);
	set_count(writing, known, known->count + 1);
	if (known->row)
		return;
	known->ncolumns = table->ncolumns;
	known->row = NEW_ARRAY(writing->redis->transaction, Value, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
		known->row[i] =
			values[i].length < 0
				? (Value){NULL, VALUE_NULL}
				: (Value){text_slice(known->row, values[i].data, (size_t) values[i].length),
						  values[i].length};
}

static bool
read_own_fields(const Writing *writing, Known *known, Error *error)
{
	Redis *redis = writing->redis;

	if (known->own || known->count == 0)
	{
		known->own = known->own ? known->own : redis->transaction->no_fields;
		return true;
	}

	const redisReply *all = redis_call(redis->link, writing->ctx, error, "HGETALL", known->key);

	known->own = document_object(redis->transaction);
	for (size_t i = 0; all && i + 1 < all->elements; i += 2)
		if (redis_is_own_field(writing->write->table, all->element[i]->str))
			json_object_set_new_nocheck(
				known->own, all->element[i]->str,
				json_stringn_nocheck(all->element[i + 1]->str, all->element[i + 1]->len));
	return all != NULL;
}

/* An update gives a row with no key another hash, and the user's fields go along. */
static bool
carry_own_fields(const Writing *writing, Known *from, Known *to, Error *error)
{
	RedisTransaction *transaction = writing->redis->transaction;
	const char *name;
	json_t *value;

	if (!read_own_fields(writing, from, error))
		return false;
	if (json_object_size(from->own) == 0)
		return true;
	if (!read_own_fields(writing, to, error))
		return false;
	to->own = document_own(transaction, json_copy(to->own));
	json_object_foreach(from->own, name, value)
	{
		const json_t *theirs = json_object_get(to->own, name);

		if (theirs && !json_equal(theirs, value))
		{
			error_format(error, ERROR_REJECTED,
						 "two rows become equal, and differ in your field \"%s\"", name);
			return error_hint(error, "Remove that field from \"%s\" or \"%s\", and resume.",
							  from->key, to->key);
		}
		json_object_set_nocheck(to->own, name, value);
		redis_add_start(&transaction->commands, "HSET", to->key, 2);
		redis_add_word(&transaction->commands, value_of_text(name));
		redis_add_word(&transaction->commands,
					   (Value){json_string_value(value), (int32_t) json_string_length(value)});
	}
	return true;
}

typedef struct Search
{
	const Writing *writing;
	Change *change;
} Search;

static bool
matches(const Write *write, const Value *wanted, const Value *row)
{
	for (int i = 0; i < write->nmatch; i++)
		if (!value_equal(wanted[write->match[i]], row[write->match[i]]))
			return false;
	return true;
}

static bool
search_keys(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	const Search *search = walk->argument;
	const Write *write = search->writing->write;
	const RedisRow *rows = redis_read_rows(walk->redis, ctx, write->table, keys, error);

	for (int i = 0; rows && i < keys->count && !walk->is_done; i++)
	{
		Known *known = find_known(walk->redis, rows[i].key);
		int64_t count = known ? known->count : rows[i].count;

		if (count == 0 || !matches(write, search->change->match, rows[i].values))
			continue;
		search->change->old = known ? known : add_known(walk->redis, rows[i].key);
		search->change->old->count = count;
		walk->is_done = true;
	}
	return rows != NULL;
}

/* With a kept or diverged column, only some of the values are known, which name no key. */
static bool
search_keyless(const Writing *writing, Change *change, Error *error)
{
	const Write *write = writing->write;

	for (Known *known = writing->redis->transaction->known; known; known = known->hh.next)
		if (known->count > 0 && known->row && known->ncolumns == write->table->ncolumns &&
			redis_keys_include(writing->keys, known->key) &&
			matches(write, change->match, known->row))
		{
			change->old = known;
			return true;
		}
	return redis_walk(
		&(RedisWalk){writing->redis, writing->keys, search_keys, &(Search){writing, change}},
		error);
}

static bool
apply(const Writing *writing, Change *change, size_t *found, Error *error)
{
	const Write *write = writing->write;

	if (change->old && change->old->count == 0 && write->table->nkey == 0 &&
		write->nmatch < write->table->ncolumns && !search_keyless(writing, change, error))
		return false;
	if (change->old && change->old->count == 0)
		return true;
	*found += change->old != NULL;
	if (write->table->nkey > 0)
		return change_keyed(writing, change, error);
	if (change->old == change->new)
		return true;
	if (change->old && change->new && !carry_own_fields(writing, change->old, change->new, error))
		return false;
	if (change->old)
		set_count(writing, change->old, change->old->count - 1);
	if (change->new)
		insert_keyless(writing, change->new, change->values);
	return true;
}

static bool
write_part(Redis *redis, const Write *write, size_t first, size_t *found, Error *error)
{
	size_t count = write->nrows - first < PART_ROWS ? write->nrows - first : PART_ROWS;
	SCOPED void *ctx = memory_context(redis);
	Writing writing = {
		redis, write, ctx, redis_keys_of(ctx, redis, write->table), {buffer_make(ctx)}};
	Change *changes = NEW_ARRAY(ctx, Change, count);
	bool ok = true;

	writing.looked_up = NEW_ARRAY(ctx, Known *, 2 * count);
	for (size_t i = 0; ok && i < count; i++)
		ok = prepare(&writing, first + i, &changes[i], error);
	ok = ok && look_up(&writing, error);
	for (size_t i = 0; ok && i < count; i++)
		ok = apply(&writing, &changes[i], found, error);
	return ok;
}

bool
redis_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Redis *redis = (Redis *) target;
	const RedisCommands *commands = &redis->transaction->commands;
	bool ok = true;

	*found = 0;
	for (size_t first = 0; ok && first < write->nrows; first += PART_ROWS)
		ok = write_part(redis, write, first, found, error);
	target->is_full = commands->bytes.length >= FULL_BYTES || commands->count >= FULL_COMMANDS;
	return ok;
}
