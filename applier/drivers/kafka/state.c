/* The state: keys and values in a compacted topic of one partition, and a copy of it in memory. */
#include <ctype.h>

#include "base/clock.h"
#include "base/log.h"
#include "drivers/kafka/kafka.h"

/* With which the name of every pipeline starts, being that of its slot. */
#define SLOT_START "driftline_"
#define VISIBLE_POLL_MS 2
#define VISIBLE_NOTICE_MS 3000

/* The newest segment is never compacted, and every command reads all of it. */
static const char *const settings[] = {"cleanup.policy", "compact", "segment.bytes", "16777216",
									   NULL};

/* A failure to keep the state is no row's fault, and no pause could be stored. */
static bool
cannot_pause(Error *error)
{
	if (error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	return false;
}

bool
kafka_state_check(Kafka *kafka, Error *error)
{
	SCOPED void *ctx = memory_context(kafka);
	json_t *all = document_object(ctx);
	bool ok = kafka_read_settings(kafka, kafka->state_topic, all, document_object(ctx), error);
	bool is_compacted = document_is(all, "cleanup.policy", "compact");

	if (!ok || is_compacted)
		return ok || cannot_pause(error);
	error_format(error, ERROR_FAILED, "topic \"%s\" would let driftline's state expire",
				 kafka->state_topic);
	return error_hint(error, "Set its cleanup.policy to compact.");
}

bool
kafka_state_create(Kafka *kafka, Error *error)
{
	return (kafka_ensure_topic(kafka, kafka->state_topic, 1, settings, error) ||
			cannot_pause(error)) &&
		   kafka_state_check(kafka, error);
}

static bool
absorb(void *state, const rd_kafka_message_t *message)
{
	if (message->key && message->payload)
		json_object_setn_new_nocheck(state, message->key, message->key_len,
									 json_stringn_nocheck(message->payload, message->len));
	else if (message->key)
		json_object_deln(state, message->key, message->key_len);
	return true;
}

static bool
catch_up(Kafka *kafka, Error *error)
{
	int partitions = 1;
	int64_t end = 0;

	if (kafka->is_fresh)
		return true;
	if ((kafka->state_read == 0 &&
		 !kafka_count_partitions(kafka, kafka->state_topic, &partitions, error)) ||
		(partitions > 0 && !kafka_stable_end(kafka, kafka->state_topic, 0, &end, error)))
		return cannot_pause(error);

	/* The next session will find that the state no longer goes with the slot. */
	if (end < kafka->state_read)
		return error_set(error, ERROR_TRANSIENT, "topic \"%s\" has lost records",
						 kafka->state_topic);
	kafka->is_fresh = kafka_consume(kafka, kafka->state_topic, 0, &kafka->state_read, end, absorb,
									kafka->state.stored, error);
	return kafka->is_fresh || cannot_pause(error);
}

bool
kafka_read_state(Target *target, const char *prefix, StateVisitor visit, void *argument,
				 Error *error)
{
	Kafka *kafka = (Kafka *) target;

	return catch_up(kafka, error) &&
		   state_cache_visit(&kafka->state, prefix, NULL, visit, argument, error);
}

/* Kafka has no lock to take. Should two pipelines take a name at once, their next start tells. */
bool
kafka_read_neighbors(Target *target, const char *prefix, StateVisitor visit, void *argument,
					 Error *error)
{
	Kafka *kafka = (Kafka *) target;
	SCOPED void *ctx = memory_context(kafka);
	TextList topics = {0};
	bool ok = kafka_list_topics(kafka, ctx, text_format(ctx, "%s-" SLOT_START, kafka->url.prefix),
								&topics, error);

	for (int i = 0; ok && i < topics.count; i++)
	{
		const char *pipeline = topics.items[i] + strlen(kafka->url.prefix) + 1;
		StateCache state = state_cache_make(ctx);
		int64_t offset = 0;
		int64_t end;

		if (strchr(pipeline, '.') || text_equal(pipeline, target->pipeline))
			continue;
		if (!kafka_stable_end(kafka, topics.items[i], 0, &end, error) ||
			!kafka_consume(kafka, topics.items[i], 0, &offset, end, absorb, state.stored, error))
			return cannot_pause(error);
		ok = state_cache_visit(&state, prefix, pipeline, visit, argument, error);
	}
	return ok;
}

bool
kafka_state_load(Kafka *kafka, const void *ctx, const char *key, json_t **document, Error *error)
{
	bool ok = catch_up(kafka, error);

	*document = ok ? state_cache_load(ctx, &kafka->state, key) : NULL;
	return ok;
}

/* Sent only at the commit: while a transaction is open in the topic, nobody can read past it. */
bool
kafka_write_state(Target *target, const char *key, const char *value, Error *error)
{
	(void) error;
	state_cache_set(&((Kafka *) target)->state, key, value);
	return true;
}

/* The coordinator answers before it has told the partitions, and a reader would find old state. */
static bool
await_visible(Kafka *kafka, Error *error)
{
	int64_t notice = clock_ms() + VISIBLE_NOTICE_MS;
	int64_t end;

	while (kafka_stable_end(kafka, kafka->state_topic, 0, &end, error))
	{
		if (end >= kafka->state_written)
			return true;
		if (clock_ms() > notice)
		{
			log_info("waiting for Kafka to end a transaction that is open in topic \"%s\"",
					 kafka->state_topic);
			notice = INT64_MAX;
		}
		if (!clock_sleep(notice == INT64_MAX ? CLOCK_TICK_MS : VISIBLE_POLL_MS, error))
			break;
	}
	return false;
}

/*
 * "resume" and "resync" write one key, which needs no transaction. So none of theirs can be left
 * open, and the applier's id is never used but by the applier.
 */
bool
kafka_state_commit(Kafka *kafka, Error *error)
{
	const char *key;
	json_t *value;

	if (json_object_size(kafka->state.changes) == 0 && !kafka->is_producing)
		return true;
	if (!kafka_producer_flush(kafka, error) || !kafka_ends_save(kafka, error) ||
		(!kafka->producer && !kafka_producer_start(kafka, false, error)))
		return false;
	json_object_foreach(kafka->state.changes, key, value)
		if (!kafka_produce(kafka,
						   &(KafkaRecord){kafka->state_topic, 0, value_of_text(key),
										  value_of_text(json_string_value(value))},
						   error))
			return cannot_pause(error);
	json_object_clear(kafka->state.changes);
	kafka->is_fresh = false;
	return (kafka_producer_commit(kafka, error) && await_visible(kafka, error)) ||
		   cannot_pause(error);
}

/* One underscore for each UTF-16 unit that a topic's name may not have, as Debezium does it. */
char *
kafka_topic_name(const void *ctx, const Kafka *kafka, const TargetTable *table)
{
	char *name = text_format(ctx, "%s.%s.%s", kafka->url.prefix, table->schema, table->name);
	char *out = name;

	for (const char *at = name; *at; at++)
	{
		unsigned char byte = (unsigned char) *at;

		if (byte < 0x80 && (isalnum(byte) || strchr("._-", byte)))
			*out++ = *at;
		else if ((byte & 0xC0) != 0x80)
			*out++ = '_';
		if (byte >= 0xF0 && at[1])
		{
			*out++ = '_';
			at++;
		}
	}
	*out = '\0';
	return name;
}

bool
kafka_topic_load(Kafka *kafka, const void *ctx, const TargetTable *name, KafkaTopic *topic,
				 Error *error)
{
	return kafka_topic_load_named(kafka, ctx, kafka_topic_name(ctx, kafka, name), topic, error);
}

bool
kafka_topic_load_named(Kafka *kafka, const void *ctx, const char *name, KafkaTopic *topic,
					   Error *error)
{
	json_t *saved;

	*topic = (KafkaTopic){name};
	if (!kafka_state_load(kafka, ctx, text_format(ctx, KAFKA_KEY_TOPIC "%s", name), &saved, error))
		return false;
	if (json_object_get(saved, "table"))
		topic->table = table_load(ctx, json_object_get(saved, "table"));
	topic->revision = document_integer(saved, "revision");
	topic->partitions = (int) document_integer(saved, "partitions");
	topic->has_rows = document_flag(saved, "has_rows");
	topic->source_schema = document_text(saved, "source_schema");
	topic->source_table = document_text(saved, "source_table");
	return true;
}

bool
kafka_topic_save(Kafka *kafka, const KafkaTopic *topic, Error *error)
{
	SCOPED void *ctx = memory_context(kafka);
	json_t *saved = document_object(ctx);

	if (topic->table)
		json_object_set_new(saved, "table", table_save(topic->table));
	document_set_integer(saved, "revision", topic->revision);
	document_set_integer(saved, "partitions", topic->partitions);
	document_set_flag(saved, "has_rows", topic->has_rows);
	document_set_text(saved, "source_schema", topic->source_schema);
	document_set_text(saved, "source_table", topic->source_table);
	return kafka_write_state(&kafka->target, text_format(ctx, KAFKA_KEY_TOPIC "%s", topic->name),
							 document_print(ctx, saved), error);
}
