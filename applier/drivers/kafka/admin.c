/* Finds, creates and describes topics. */
#include <stdlib.h>

#include "base/clock.h"
#include "drivers/kafka/kafka.h"

#define FIRST_CALL_MS 250

static rd_kafka_resp_err_t
ask_layout(const Kafka *kafka, const char *topic, int timeout_ms, KafkaLayout *layout)
{
	rd_kafka_topic_t *handle = rd_kafka_topic_new(kafka->consumer, topic, NULL);
	const struct rd_kafka_metadata *metadata;

	if (handle == NULL)
		return RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;

	rd_kafka_resp_err_t code = rd_kafka_metadata(kafka->consumer, 0, handle, &metadata, timeout_ms);

	rd_kafka_topic_destroy(handle);
	if (code)
		return code;
	code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
	*layout = (KafkaLayout){metadata->broker_cnt, code ? 0 : metadata->topics[0].partition_cnt};
	for (int i = 0; i < layout->partitions; i++)
		if (metadata->topics[0].partitions[i].id == 0)
			layout->replicas = metadata->topics[0].partitions[i].replica_cnt;
	rd_kafka_metadata_destroy(metadata);
	return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR_NO_ERROR : code;
}

bool
kafka_read_layout(Kafka *kafka, const char *topic, KafkaLayout *layout, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	rd_kafka_resp_err_t code;

	/* This is a session's first request, and a refused login shows only when the wait ends. */
	for (int wait = FIRST_CALL_MS; (code = ask_layout(kafka, topic, wait, layout));
		 wait = wait * 2 < KAFKA_CALL_MS ? wait * 2 : KAFKA_CALL_MS)
		if (!kafka_retry(kafka, code, deadline, error))
			return !kafka->is_unreachable &&
				   error_wrap(error, "could not look up topic \"%s\"", topic);
	kafka->is_unreachable = false;
	return true;
}

bool
kafka_count_partitions(Kafka *kafka, const char *topic, int *count, Error *error)
{
	KafkaLayout layout = {0};
	bool ok = kafka_read_layout(kafka, topic, &layout, error);

	*count = layout.partitions;
	return ok;
}

rd_kafka_event_t *
kafka_await_reply(Kafka *kafka, rd_kafka_queue_t *queue, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	rd_kafka_event_t *reply;

	while (!(reply = rd_kafka_queue_poll(queue, CLOCK_TICK_MS)) &&
		   kafka_retry(kafka, RD_KAFKA_RESP_ERR__TIMED_OUT, deadline, error))
		;
	rd_kafka_queue_destroy(queue);
	if (reply == NULL || !rd_kafka_event_error(reply))
		return reply;
	kafka_fail(kafka, rd_kafka_event_error(reply), rd_kafka_event_error_string(reply), error);
	rd_kafka_event_destroy(reply);
	return NULL;
}

static bool
create(Kafka *kafka, const char *topic, int partitions, const char *const *settings, Error *error)
{
	char reason[256];
	rd_kafka_NewTopic_t *wanted = rd_kafka_NewTopic_new(
		topic, partitions, kafka->url.replication_factor, reason, sizeof(reason));

	if (wanted == NULL)
		return error_set(error, ERROR_REJECTED, "%s", reason);
	for (; settings && *settings; settings += 2)
		rd_kafka_NewTopic_set_config(wanted, settings[0], settings[1]);

	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);

	rd_kafka_CreateTopics(kafka->consumer, &wanted, 1, NULL, queue);
	rd_kafka_NewTopic_destroy(wanted);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);
	size_t count;

	if (reply == NULL)
		return false;

	const rd_kafka_topic_result_t *result =
		rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply), &count)[0];
	rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
	bool ok = !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
			  kafka_fail(kafka, code, rd_kafka_topic_result_error_string(result), error);

	rd_kafka_event_destroy(reply);
	return ok;
}

bool
kafka_ensure_topic(Kafka *kafka, const char *topic, int partitions, const char *const *settings,
				   Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	int count;

	if (!kafka_count_partitions(kafka, topic, &count, error))
		return false;
	if (count == 0 && !create(kafka, topic, partitions, settings, error))
		return error_wrap(error, "could not create topic \"%s\"", topic);

	/* The brokers hear of it a moment after the controller has answered. */
	while (count == 0)
		if (!kafka_retry(kafka, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, deadline, error) ||
			!kafka_count_partitions(kafka, topic, &count, error))
			return false;
	return true;
}

void
kafka_add_settings(const rd_kafka_ConfigResource_t *topic, json_t *all, json_t *own)
{
	size_t count;
	const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(topic, &count);

	for (size_t i = 0; i < count; i++)
	{
		const char *name = rd_kafka_ConfigEntry_name(entries[i]);

		document_set_text(all, name, rd_kafka_ConfigEntry_value(entries[i]));
		if (rd_kafka_ConfigEntry_source(entries[i]) == RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG)
			document_set_text(own, name, rd_kafka_ConfigEntry_value(entries[i]));
	}
}

bool
kafka_read_settings(Kafka *kafka, const char *topic, json_t *all, json_t *own, Error *error)
{
	rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);

	rd_kafka_DescribeConfigs(kafka->consumer, &wanted, 1, NULL, queue);
	rd_kafka_ConfigResource_destroy(wanted);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);
	size_t count;

	if (reply == NULL)
		return false;

	const rd_kafka_ConfigResource_t *found = rd_kafka_DescribeConfigs_result_resources(
		rd_kafka_event_DescribeConfigs_result(reply), &count)[0];
	rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found);

	kafka_add_settings(found, all, own);
	rd_kafka_event_destroy(reply);
	return !code || kafka_fail(kafka, code, NULL, error) ||
		   error_wrap(error, "could not read the settings of topic \"%s\"", topic);
}

int64_t
kafka_setting_number(const json_t *settings, const char *name)
{
	const char *text = document_text(settings, name);

	return text ? strtoll(text, NULL, 10) : -1;
}

bool
kafka_write_settings(Kafka *kafka, const char *topic, json_t *own, Error *error)
{
	rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);
	const char *name;
	json_t *value;

	json_object_foreach(own, name, value)
		rd_kafka_ConfigResource_set_config(wanted, name, json_string_value(value));
	rd_kafka_AlterConfigs(kafka->consumer, &wanted, 1, NULL, queue);
	rd_kafka_ConfigResource_destroy(wanted);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);
	size_t count;

	if (reply == NULL)
		return false;

	rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(rd_kafka_AlterConfigs_result_resources(
		rd_kafka_event_AlterConfigs_result(reply), &count)[0]);

	rd_kafka_event_destroy(reply);
	return !code || kafka_fail(kafka, code, NULL, error) ||
		   error_wrap(error, "could not change the settings of topic \"%s\"", topic);
}

bool
kafka_list_topics(Kafka *kafka, const void *ctx, const char *start, TextList *names, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	const struct rd_kafka_metadata *metadata;
	rd_kafka_resp_err_t code;

	while ((code = rd_kafka_metadata(kafka->consumer, 1, NULL, &metadata, KAFKA_CALL_MS)))
		if (!kafka_retry(kafka, code, deadline, error))
			return false;
	for (int i = 0; i < metadata->topic_cnt; i++)
		if (text_starts_with(metadata->topics[i].topic, start))
			text_list_add(ctx, names, metadata->topics[i].topic);
	rd_kafka_metadata_destroy(metadata);
	return true;
}
