/* A buffer in one partition of a topic. The capture's state is kept as a Kafka target's is. */
#include "base/clock.h"
#include "drivers/drivers.h"
#include "drivers/kafka/kafka.h"
#include "model/problem.h"

struct BrokerReader
{
	Kafka *kafka;
	rd_kafka_t *client;
	rd_kafka_topic_t *topic; /* NULL until it is being read */
	rd_kafka_message_t *message;
};

typedef struct Peeking
{
	const void *ctx;
	int64_t end;
	BrokerMessage *found;
} Peeking;

static const Capabilities capabilities = {
	.name = "Kafka", .is_buffer = true, .parse_type = type_parse};

static Target *
buffer_open(const void *ctx, const char *url, const char *pipeline, Error *error)
{
	Target *target = kafka_driver.open(ctx, url, pipeline, error);

	if (target)
	{
		target->driver = &kafka_broker.driver;
		((Kafka *) target)->is_buffer = true;
	}
	return target;
}

static bool
buffer_claim(Target *target, bool *claimed, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	return target->source_lock->take(target->source_lock, claimed, error) &&
		   (!*claimed || (kafka_durability_prepare(kafka, error) &&
						  (!target->is_applier || kafka_fence(kafka, error))));
}

static bool
buffer_rollback(Target *target, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	json_object_clear(kafka->state.changes);
	kafka_ends_release(kafka);
	return kafka_producer_abort(kafka, error);
}

static bool
buffer_preflight(Target *target, const Uses *uses, json_t *problems, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	TextList topics = {0};

	(void) uses;
	text_list_add(kafka, &topics, kafka->url.prefix);

	/* Without the rights, the settings cannot be read. */
	return kafka_check_access(kafka, &topics, problems, error) &&
		   (problem_count(problems, SEVERITY_ERROR) > 0 ||
			kafka_durability_check(kafka, problems, error));
}

static const char *
buffer_strip_secrets(const void *ctx, const char *url)
{
	static const char *const harmless[] = {
		"security.protocol=", "ssl.ca.location=", "ssl.certificate.location=", "ssl.key.location=",
		"ssl.endpoint.identification.algorithm="};
	char *rest = text_copy(ctx, url);
	const char *start = strsep(&rest, "?");
	TextList kept = {0};

	for (const char *setting; (setting = strsep(&rest, "&"));)
		for (size_t i = 0; i < LENGTH_OF(harmless); i++)
			if (text_starts_with(setting, harmless[i]))
				text_list_add(ctx, &kept, setting);
	return kept.count > 0 ? text_format(ctx, "%s?%s", start, text_list_join(ctx, &kept, "&"))
						  : start;
}

static bool
buffer_append(Target *target, Value key, Value value, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	if (kafka_produce(kafka, &(KafkaRecord){kafka->url.prefix, 0, key, value}, error))
		return true;

	/* No row is at fault, so there is nothing to pause for. */
	error->kind = error->kind == ERROR_REJECTED ? ERROR_FAILED : error->kind;
	return false;
}

static bool
buffer_measure(Target *target, Extent *extent, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	int partitions;

	*extent = (Extent){0};
	return kafka_count_partitions(kafka, kafka->url.prefix, &partitions, error) &&
		   (partitions == 0 ||
			(kafka_first_offset(kafka, kafka->url.prefix, 0, &extent->first, error) &&
			 kafka_stable_end(kafka, kafka->url.prefix, 0, &extent->end, error)));
}

static bool
buffer_read_expiry(Target *target, Expiry *expiry, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	SCOPED void *ctx = memory_context(kafka);
	json_t *all = document_object(ctx);

	if (!kafka_read_settings(kafka, kafka->url.prefix, all, document_object(ctx), error))
		return false;

	int64_t ms = kafka_setting_number(all, "retention.ms");

	*expiry = (Expiry){ms < 0 || ms > INT64_MAX / 1000 ? -1 : ms * 1000,
					   kafka_setting_number(all, "retention.bytes") >= 0};
	return true;
}

static BrokerMessage
view_of(const rd_kafka_message_t *message)
{
	return (BrokerMessage){{message->key ? message->key : "", (int32_t) message->key_len},
						   {message->payload, (int32_t) message->len},
						   message->offset,
						   rd_kafka_message_timestamp(message, NULL) * 1000};
}

static bool
keep_first(void *argument, const rd_kafka_message_t *message)
{
	const Peeking *peeking = argument;
	BrokerMessage *found = peeking->found;

	if (message->offset >= peeking->end)
		return false;
	*found = view_of(message);
	found->key.data =
		memory_check(talloc_memdup(peeking->ctx, found->key.data, (size_t) found->key.length));
	found->value = (Value){0};
	return false;
}

static bool
buffer_peek(Target *target, const void *ctx, Extent range, BrokerMessage *message, Error *error)
{
	Kafka *kafka = (Kafka *) target;

	*message = (BrokerMessage){0};
	return kafka_consume(kafka, kafka->url.prefix, 0, &range.first, range.end, keep_first,
						 &(Peeking){ctx, range.end, message}, error);
}

static int
reader_close(BrokerReader *reader)
{
	if (reader->message)
		rd_kafka_message_destroy(reader->message);
	if (reader->topic)
	{
		rd_kafka_consume_stop(reader->topic, 0);
		rd_kafka_topic_destroy(reader->topic);
	}
	if (reader->client)
		rd_kafka_destroy(reader->client);
	return 0;
}

/* It has a client of its own, since a fetch that waits for news would hold up other requests. */
static BrokerReader *
buffer_open_reader(Target *target, const void *ctx, int64_t offset, Error *error)
{
	BrokerReader *reader = NEW(ctx, BrokerReader);
	Kafka *kafka = reader->kafka = (Kafka *) target;

	talloc_set_destructor(reader, reader_close);
	if ((reader->client = kafka_client_new_follower(kafka, error)) &&
		(((reader->topic = rd_kafka_topic_new(reader->client, kafka->url.prefix, NULL)) &&
		  rd_kafka_consume_start(reader->topic, 0, offset) == 0) ||
		 kafka_fail(kafka, rd_kafka_last_error(), NULL, error)))
		return reader;
	talloc_free(reader);
	return NULL;
}

/* The library reconnects by itself. Brokers that stay away are noticed through the state. */
static bool
buffer_read(BrokerReader *reader, int wait_ms, BrokerMessage *message, Error *error)
{
	if (reader->message)
		rd_kafka_message_destroy(reader->message);
	*message = (BrokerMessage){0};
	reader->message = rd_kafka_consume(reader->topic, 0, wait_ms);
	if (reader->message == NULL)
		rd_kafka_poll(reader->client, 0);
	else if (!reader->message->err)
		*message = view_of(reader->message);
	else
		return kafka_fail(reader->kafka, reader->message->err, NULL, error) ||
			   error_wrap(error, "could not read topic \"%s\"", reader->kafka->url.prefix);
	return clock_check_stop(error);
}

static bool
buffer_find_loss(Target *target, bool *has_lost, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	KafkaEnd *end = kafka_end_find(kafka, kafka->url.prefix, error);
	bool reaches = true;

	if (!end || (end->is_known && !kafka_end_check(kafka, end, &reaches, error)))
		return false;
	*has_lost = !reaches;
	if (*has_lost)
		kafka_end_reset(kafka, end, 0, 0);
	return true;
}

const Broker kafka_broker = {
	.driver =
		{
			.schemes = (const char *const[]){"kafka", NULL},
			.capabilities = &capabilities,
			.identify = kafka_identify,
			.open = buffer_open,
			.claim = buffer_claim,
			.activity = target_activity_at_source,
			.preflight = buffer_preflight,
			.begin = kafka_begin,
			.commit = kafka_commit,
			.rollback = buffer_rollback,
			.read_state = kafka_read_state,
			.write_state = kafka_write_state,
			.read_neighbors = kafka_read_neighbors,
		},
	.strip_secrets = buffer_strip_secrets,
	.append = buffer_append,
	.measure = buffer_measure,
	.read_expiry = buffer_read_expiry,
	.peek = buffer_peek,
	.open_reader = buffer_open_reader,
	.read = buffer_read,
	.find_loss = buffer_find_loss,
};
