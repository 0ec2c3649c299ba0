/* Reads committed records from one partition, outside any consumer group. */
#include "base/clock.h"
#include "drivers/kafka/kafka.h"

/* The library's own call for this does not keep to its time limit. */
static rd_kafka_resp_err_t
ask_offset(rd_kafka_t *client, const char *topic, int partition, int64_t which, int64_t *offset)
{
	rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);

	rd_kafka_topic_partition_list_add(list, topic, partition)->offset = which;

	rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client, list, KAFKA_CALL_MS);

	code = code ? code : list->elems[0].err;
	*offset = list->elems[0].offset;
	rd_kafka_topic_partition_list_destroy(list);
	return code || *offset >= 0 ? code : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

rd_kafka_resp_err_t
kafka_ask_end(rd_kafka_t *client, const char *topic, int partition, int64_t *end)
{
	return ask_offset(client, topic, partition, RD_KAFKA_OFFSET_END, end);
}

static bool
find_offset(Kafka *kafka, const char *topic, int partition, int64_t which, int64_t *offset,
			Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	rd_kafka_resp_err_t code;

	while ((code = ask_offset(kafka->consumer, topic, partition, which, offset)))
		if (!kafka_retry(kafka, code, deadline, error))
			return error_wrap(error, "could not find the %s of topic \"%s\"",
							  which == RD_KAFKA_OFFSET_END ? "end" : "start", topic);
	kafka->is_unreachable = false;
	return true;
}

bool
kafka_stable_end(Kafka *kafka, const char *topic, int partition, int64_t *end, Error *error)
{
	return find_offset(kafka, topic, partition, RD_KAFKA_OFFSET_END, end, error);
}

bool
kafka_first_offset(Kafka *kafka, const char *topic, int partition, int64_t *first, Error *error)
{
	return find_offset(kafka, topic, partition, RD_KAFKA_OFFSET_BEGINNING, first, error);
}

/* Markers and aborted records take offsets too, so the last step may be the partition's end. */
static bool
read_up_to(Kafka *kafka, rd_kafka_topic_t *handle, int partition, int64_t *offset, int64_t end,
		   KafkaVisitor visit, void *argument, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;

	for (bool wanted = true; wanted && *offset < end;)
	{
		rd_kafka_message_t *message = rd_kafka_consume(handle, partition, CLOCK_TICK_MS);
		rd_kafka_resp_err_t code = message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT;
		bool advances = message && (!code || code == RD_KAFKA_RESP_ERR__PARTITION_EOF);

		if (advances)
		{
			*offset = message->offset + (code ? 0 : 1);
			wanted = code || visit(argument, message);
			deadline = clock_ms() + KAFKA_PATIENCE_MS;
		}
		if (message)
			rd_kafka_message_destroy(message);
		if (!advances && !kafka_retry(kafka, code, deadline, error))
			return false;
	}
	return true;
}

bool
kafka_consume(Kafka *kafka, const char *topic, int partition, int64_t *offset, int64_t end,
			  KafkaVisitor visit, void *argument, Error *error)
{
	if (*offset >= end)
		return true;

	rd_kafka_topic_t *handle = rd_kafka_topic_new(kafka->consumer, topic, NULL);
	bool ok = (handle && rd_kafka_consume_start(handle, partition, *offset) == 0) ||
			  kafka_fail(kafka, rd_kafka_last_error(), NULL, error);

	if (ok)
	{
		ok = read_up_to(kafka, handle, partition, offset, end, visit, argument, error);
		rd_kafka_consume_stop(handle, partition);
	}
	if (handle)
		rd_kafka_topic_destroy(handle);
	return ok || error_wrap(error, "could not read topic \"%s\"", topic);
}
