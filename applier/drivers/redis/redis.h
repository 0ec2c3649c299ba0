/* The parts of the Redis driver. docs/targets/redis.md describes the keys that it writes. */
#ifndef DRIVERS_REDIS_REDIS_H
#define DRIVERS_REDIS_REDIS_H

#include "base/arena.h"
#include "drivers/redis/link.h"
#include "target/state_cache.h"

/* In a table with no key, equal rows share a hash, and this field says how many they are. */
#define REDIS_COUNT_FIELD "driftline_count"

/* The shapes of all pipelines' tables, by the start of their keys. */
#define REDIS_SHAPES "driftline_tables"

/* The last pipeline to have taken a name for a table. */
#define REDIS_NAMING "driftline_naming"

/* Each is followed by the name of a pipeline. */
#define REDIS_STATE "driftline_state_"
#define REDIS_NOTES "driftline_notes_"

typedef struct RedisAddress
{
	Url *url;
	const char *database;
	const char *template; /* start{table}middle{key}end */
	const char *start;
	const char *middle;
	const char *end;
} RedisAddress;

/* What Redis gets at commit. */
typedef struct RedisTransaction
{
	RedisCommands commands;
	struct RedisKnown *known; /* the keys that it has touched */
	Arena *arena;			  /* holds those */
	StateCache state;
	bool has_read_state;
	json_t *no_fields; /* an empty object, for the many hashes with nothing of the user's */
	bool is_read_only;
} RedisTransaction;

typedef struct RedisCensus RedisCensus;

typedef struct Redis
{
	Target target;
	RedisAddress *address;
	RedisLink *link;
	RedisTransaction *transaction;
	bool has_claim;
	const char *run_id;	 /* the server's, once the claim is held */
	bool is_watching;	 /* the tables' shapes, for another pipeline's taking a name */
	int64_t commits;	 /* that the notes count, as far as the claim's holder knows */
	RedisCensus *census; /* or NULL */
	TextList *states;	 /* the keys of all pipelines' state, as last listed; or NULL */

	/* Keys of the pipeline's own. */
	const char *state_key;
	const char
		*notes_key; /* the template, counts of commits and evictions, and how far a step has got */
	const char *scratch_key; /* a set that an earlier release left if it was killed in a copy */
} Redis;

/* The keys of one table: all that have this start and end. */
typedef struct RedisKeys
{
	const char *start;
	const char *end;
} RedisKeys;

/* A row as it is read from Redis. */
typedef struct RedisRow
{
	const char *key;
	Value *values; /* one for each column, in PostgreSQL's text form */
	int64_t count; /* 0 if there is no such key */
	const redisReply *fields;
} RedisRow;

/* census.c. Sets *may_have to false if there were no such keys a moment ago. */
MUST_CHECK bool redis_may_have_keys(Redis *redis, RedisKeys keys, bool *may_have, Error *error);

/* claim.c */
bool redis_preflight(Target *target, const Uses *uses, json_t *problems, Error *error);
const char *redis_locate(Target *target, const void *ctx, Error *error);
bool redis_leave(Target *target, Error *error);
bool redis_claim(Target *target, bool *claimed, Error *error);
bool redis_activity(Target *target, const void *ctx, Activity *activity, Error *error);
bool redis_count_commit(Redis *redis, Error *error);

/* Sends a transaction. If Redis carries out only a part of it, that is noted as a loss. */
MUST_CHECK bool redis_execute(Redis *redis, const void *ctx, RedisCommands *commands, Error *error);

/* names.c */
RedisAddress *redis_address_parse(const void *ctx, const char *text, Error *error);
RedisKeys redis_keys_of(const void *ctx, const Redis *redis, const TargetTable *table);
bool redis_keys_include(RedisKeys keys, const char *key);
char *redis_keys_pattern(const void *ctx, RedisKeys keys);
char *redis_row_key(const void *ctx, RedisKeys keys, const TargetTable *table, const Value *row,
					Error *error);

/* Of the names and values that are there, whatever the columns' order. */
char *redis_row_digest(const void *ctx, const TargetTable *table, const Value *row);

/* fields.c */
bool redis_stores_bytes(const TargetColumn *column);

/* Sets the fields of the values that are there; and removes those of the NULLs. */
void redis_add_fields(RedisCommands *commands, const char *key, const TargetTable *table,
					  const Value *row);
void redis_add_nulls(RedisCommands *commands, const char *key, const TargetTable *table,
					 const Value *row);

/* Whether a field of one of the table's hashes is the user's own. */
bool redis_is_own_field(const TargetTable *table, const char *name);

RedisRow *redis_read_rows(Redis *redis, const void *ctx, const TargetTable *table,
						  const TextList *keys, Error *error);

/* read.c. A visitor gets some keys at a time, and memory that lasts until it returns. */
typedef struct RedisWalk RedisWalk;
struct RedisWalk
{
	Redis *redis;
	RedisKeys keys;
	bool (*visit)(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error);
	const void *argument;
	bool is_done;	 /* set by a visitor that has seen enough */
	bool pauses;	 /* likewise, but the page is finished, so that the cursor can be used again */
	uint64_t cursor; /* SCAN's; 0 at the start and at the end */
	int step;		 /* SCAN's COUNT, or 0 for the usual one */
};

bool redis_walk(RedisWalk *walk, Error *error);
bool redis_stop_at_a_key(RedisWalk *walk, const void *ctx, const TextList *keys, Error *error);
bool redis_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
				   bool *has_rows, Error *error);
bool redis_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
						  Error *error);
bool redis_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument,
				Error *error);
bool redis_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
					 void *argument, Error *error);

/* Adds what the hash of a pipeline's state holds. One command reads it, so all keys agree. */
MUST_CHECK bool redis_fetch_state(Redis *redis, const char *hash, StateCache *state, Error *error);

/* rows.c */
bool redis_write(Target *target, const Write *write, size_t *found, Error *error);
void redis_forget_keys(RedisTransaction *transaction);

/* How many rows the transaction leaves under a key, or -1 if it has not touched it. */
int64_t redis_pending_count(const Redis *redis, const char *key);
bool redis_pending_rows(const Redis *redis, RedisKeys keys);

/* steps.c */
TextList redis_render(const void *ctx, const Step *step);
bool redis_run(Target *target, const Step *step, Error *error);
bool redis_remove_keys(Redis *redis, RedisKeys keys, Error *error);
bool redis_move_keys(Redis *redis, RedisKeys from, RedisKeys to, Error *error);

/* rewrite.c: an ALTER or a RELABEL. */
bool redis_rewrite(Redis *redis, const void *ctx, const Step *step, Error *error);

#endif
