/*
 * Where each topic ends. The client library does not tell a topic from a later one of that name,
 * but offsets only ever grow, so a topic that ends before our last record is not the one that took
 * it.
 */
#include "base/clock.h"
#include "drivers/kafka/kafka.h"

#define KEY_END "end/"

KafkaEnd *
kafka_end_find(Kafka *kafka, const char *topic, Error *error)
{
	KafkaEnd *end;
	json_t *saved;

	HASH_FIND_STR(kafka->ends, topic, end);
	if (end)
		return end;
	end = NEW(kafka, KafkaEnd);
	if (!kafka_state_load(kafka, end, text_format(end, KEY_END "%s", topic), &saved, error))
		return NULL;
	*end = (KafkaEnd){text_copy(end, topic), saved != NULL,
					  (int32_t) document_integer(saved, "partition"),
					  document_integer(saved, "offset")};
	HASH_ADD_KEYPTR(hh, kafka->ends, end->topic, strlen(end->topic), end);
	return end;
}

static void
save(Kafka *kafka, KafkaEnd *end)
{
	SCOPED char *key = text_format(kafka, KEY_END "%s", end->topic);

	end->is_known = true;
	state_cache_set(&kafka->state, key,
					text_format(key, "{\"partition\":%" PRId32 ",\"offset\":%" PRId64 "}",
								end->partition, end->offset));
}

void
kafka_end_reset(Kafka *kafka, KafkaEnd *end, int32_t partition, int64_t offset)
{
	end->partition = partition;
	end->offset = offset;
	end->has_receded = false;
	save(kafka, end);
}

/* The producer asks, since the consumer is told only of transactions that are known to have ended.
 */
static bool
ask_end(Kafka *kafka, const char *topic, int32_t partition, int64_t *offset, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	rd_kafka_resp_err_t code;
	int count;

	while ((code = kafka_ask_end(kafka->producer, topic, partition, offset)))
	{
		*offset = 0;
		if (!kafka_count_partitions(kafka, topic, &count, error))
			return false;
		if (partition >= count)
			break;
		if (!kafka_retry(kafka, code, deadline, error))
			return error_wrap(error, "could not find the end of topic \"%s\"", topic);
	}
	return true;
}

static bool
learn(Kafka *kafka, KafkaEnd *end, Error *error)
{
	int64_t offset = 0;
	int count = 0;
	bool ok = kafka_count_partitions(kafka, end->topic, &count, error);

	for (int i = 0; ok && i < count && offset == 0; i++)
		if ((ok = ask_end(kafka, end->topic, i, &offset, error)) && offset > 0)
			kafka_end_reset(kafka, end, i, offset);
	return ok;
}

bool
kafka_end_check(Kafka *kafka, KafkaEnd *end, bool *reaches, Error *error)
{
	int64_t offset = 0;
	bool ok = (end->is_known || learn(kafka, end, error)) &&
			  (end->offset == 0 || ask_end(kafka, end->topic, end->partition, &offset, error));

	*reaches = end->is_known && !end->has_receded && offset >= end->offset;
	return ok;
}

/* The next session's audit leaves the note. */
static bool
refuse(const KafkaEnd *end, Error *error)
{
	return error_set(error, ERROR_TRANSIENT, "topic \"%s\" has lost records", end->topic);
}

KafkaEnd *
kafka_end_use(Kafka *kafka, const char *topic, Error *error)
{
	KafkaEnd *end = kafka_end_find(kafka, topic, error);
	bool reaches = true;

	if (end == NULL || end->is_used)
		return end;
	if ((end->is_known && !kafka_end_check(kafka, end, &reaches, error)) ||
		(!reaches && !refuse(end, error)))
		return NULL;
	end->is_used = true;
	end->next_used = kafka->used_ends;
	return kafka->used_ends = end;
}

void
kafka_end_advance(KafkaEnd *end, int32_t partition, int64_t offset)
{
	/* A record that the broker had already, and that was sent again, is reported with no offset. */
	end->has_receded |= partition == end->partition && offset >= 0 && offset < end->offset;
	if (offset >= end->offset)
	{
		end->partition = partition;
		end->offset = offset + 1;
	}
}

bool
kafka_ends_save(Kafka *kafka, Error *error)
{
	for (KafkaEnd *end = kafka->used_ends; end; end = end->next_used)
	{
		if (end->has_receded)
			return refuse(end, error);
		save(kafka, end);
	}
	kafka_ends_release(kafka);
	return true;
}

bool
kafka_ends_release(Kafka *kafka)
{
	bool has_receded = false;

	for (; kafka->used_ends; kafka->used_ends = kafka->used_ends->next_used)
	{
		kafka->used_ends->is_used = false;
		has_receded |= kafka->used_ends->has_receded;
	}
	return has_receded;
}
