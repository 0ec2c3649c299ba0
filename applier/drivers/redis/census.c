/*
 * The Redis driver: which table names have keys. Only a SCAN of the whole database can tell, so one
 * serves all the tables that are created in the next moments. A key that someone adds meanwhile is
 * missed, as is one that is added just after the table.
 */
#include <sys/param.h>

#include "base/clock.h"
#include "drivers/redis/redis.h"

/* A census lasts this many times as long as it took, up to a limit. */
#define LIFE_FACTOR 20
#define MAX_LIFE_MS 10000

#define CENSUS_BITS (1 << 20)

struct RedisCensus
{
	int64_t expiry;
	uint8_t names[CENSUS_BITS / 8]; /* a bit for each hash, since any key may seem to have a name */
};

static uint32_t
bit_of(const Redis *redis, const char *key)
{
	const char *name = key + strlen(redis->address->start);
	size_t length = (size_t) (strchrnul(name, redis->address->middle[0]) - name);

	return text_hash_folded(0, name, length) % CENSUS_BITS;
}

static bool
note_names(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error)
{
	(void) ctx;
	(void) error;
	for (int i = 0; i < keys->count; i++)
	{
		uint32_t bit = bit_of(walk->redis, keys->items[i]);

		walk->redis->census->names[bit / 8] |= 1 << bit % 8;
	}
	return true;
}

static bool
take_census(Redis *redis, Error *error)
{
	RedisWalk walk = {redis, {redis->address->start, redis->address->end}, note_names};
	int64_t started = clock_ms();

	talloc_free(redis->census);
	redis->census = NEW(redis, RedisCensus);
	if (!redis_walk(&walk, error))
		return false;

	int64_t now = clock_ms();

	redis->census->expiry = now + MIN(LIFE_FACTOR * (now - started), MAX_LIFE_MS);
	return true;
}

bool
redis_may_have_keys(Redis *redis, RedisKeys keys, bool *may_have, Error *error)
{
	uint32_t bit = bit_of(redis, keys.start);

	if ((redis->census == NULL || clock_ms() >= redis->census->expiry) &&
		!take_census(redis, error))
		return false;
	*may_have = redis->census->names[bit / 8] & 1 << bit % 8;
	return true;
}
