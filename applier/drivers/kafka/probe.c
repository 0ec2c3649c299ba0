#include "drivers/kafka/probe.h"

#include "base/clock.h"

/* A controller limits the size of one request. */
#define BATCH_TOPICS 500

typedef struct Setting
{
	const char *name;
	const char *value;
} Setting;

/* The protocol has only -1, 0 and 1, so a broker refuses these records before it stores them. */
static const Setting for_writing[] = {
	{"acks", "2"},
	{"enable.idempotence", "false"},
	{"enable.gapless.guarantee", "false"},
	{"linger.ms", "0"},
	{"enabled_events", "1"}, /* RD_KAFKA_EVENT_DR */
	{NULL},
};

/* The coordinator refuses this time before it looks at the id. The library adds 100 to it. */
static const Setting for_transactions[] = {
	{"transaction.timeout.ms", "2147483547"},
	{"socket.timeout.ms", "60000"},
	{NULL},
};

static const Setting as_usual[] = {{NULL}};

/* A client of its own, so that the target's are left with no topics, errors or odd settings. */
typedef struct Prober
{
	Kafka kafka;
	rd_kafka_t *client;
	rd_kafka_queue_t *queue;
	rd_kafka_topic_t **handles;
	int nhandles;
} Prober;

static int
prober_close(Prober *prober)
{
	for (int i = 0; i < prober->nhandles; i++)
		rd_kafka_topic_destroy(prober->handles[i]);
	rd_kafka_queue_destroy(prober->queue);
	rd_kafka_destroy(prober->client);
	return 0;
}

static Prober *
prober_open(Kafka *kafka, rd_kafka_type_t type, const Setting *settings, Error *error)
{
	Prober *prober = NEW(kafka, Prober);
	KafkaUrl *url = &prober->kafka.url;

	url->brokers = kafka->url.brokers;
	prober->kafka.state_topic = kafka->state_topic;
	prober->kafka.is_transactional = settings == for_transactions;
	for (int i = 0; i < kafka->url.names.count; i++)
	{
		text_list_add(prober, &url->names, kafka->url.names.items[i]);
		text_list_add(prober, &url->values, kafka->url.values.items[i]);
	}
	for (; settings->name; settings++)
	{
		text_list_add(prober, &url->names, settings->name);
		text_list_add(prober, &url->values, settings->value);
	}
	if ((prober->client = kafka_client_new(&prober->kafka, type, error)) == NULL)
	{
		talloc_free(prober);
		return NULL;
	}
	prober->kafka.consumer = prober->client; /* for kafka_retry to poll */
	prober->queue = type == RD_KAFKA_PRODUCER ? rd_kafka_queue_get_main(prober->client)
											  : rd_kafka_queue_new(prober->client);
	talloc_set_destructor(prober, prober_close);
	return prober;
}

static TopicProbe *
find(TopicProbe *topics, const char *name)
{
	TopicProbe *topic;

	HASH_FIND_STR(topics, name, topic);
	return topic;
}

/* Any other error is not taken for an answer. */
static void
record(TopicProbe *topic, Right right, rd_kafka_resp_err_t code, bool is_granted)
{
	if (topic && is_granted)
		topic->answers[right] = ANSWER_GRANTED;
	else if (topic && code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
		topic->answers[right] = ANSWER_REFUSED;
}

/* For a request that succeeds if the topic exists. */
static void
record_look(TopicProbe *topic, Right right, rd_kafka_resp_err_t code)
{
	bool is_missing = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;

	record(topic, right, code, !code || is_missing);
	if (topic && (!code || is_missing))
		topic->presence = is_missing ? PRESENCE_MISSING : PRESENCE_EXISTS;
}

/* One request covers all the topics that the client has a handle for. */
static bool
look_up(Prober *prober, TopicProbe *topics, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS;
	const struct rd_kafka_metadata *metadata;
	rd_kafka_resp_err_t code;

	for (TopicProbe *topic = topics; topic; topic = topic->hh.next)
	{
		rd_kafka_topic_t *handle = rd_kafka_topic_new(prober->client, topic->name, NULL);

		if (handle == NULL)
			return kafka_fail(&prober->kafka, rd_kafka_last_error(), NULL, error);
		*APPEND(prober, prober->handles, prober->nhandles) = handle;
	}
	while ((code = rd_kafka_metadata(prober->client, 0, NULL, &metadata, KAFKA_CALL_MS)))
		if (!kafka_retry(&prober->kafka, code, deadline, error))
			return false;
	for (int i = 0; i < metadata->topic_cnt; i++)
		record_look(find(topics, metadata->topics[i].topic), RIGHT_DESCRIBE,
					metadata->topics[i].err);
	rd_kafka_metadata_destroy(metadata);
	return true;
}

static bool
is_reachable(const TopicProbe *topic)
{
	return topic->presence == PRESENCE_EXISTS && topic->answers[RIGHT_DESCRIBE] == ANSWER_GRANTED;
}

/* A fetch at the end of each topic. One that has no leader just now goes unanswered. */
static bool
probe_reading(Prober *prober, TopicProbe *topics, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_CALL_MS;
	int awaited = 0;
	int at = 0;
	bool ok = true;

	for (TopicProbe *topic = topics; topic; topic = topic->hh.next, at++)
		if (is_reachable(topic))
			awaited += rd_kafka_consume_start_queue(prober->handles[at], 0, RD_KAFKA_OFFSET_END,
													prober->queue) == 0;
	while (awaited > 0 && clock_ms() < deadline && (ok = clock_check_stop(error)))
	{
		rd_kafka_message_t *message = rd_kafka_consume_queue(prober->queue, CLOCK_TICK_MS);
		TopicProbe *topic =
			message && message->rkt ? find(topics, rd_kafka_topic_name(message->rkt)) : NULL;

		if (topic && topic->answers[RIGHT_READ] == ANSWER_NONE)
		{
			record(topic, RIGHT_READ, message->err,
				   !message->err || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF);
			if (topic->answers[RIGHT_READ] != ANSWER_NONE)
			{
				awaited--;
				deadline = clock_ms() + KAFKA_CALL_MS;
			}
		}
		if (message)
			rd_kafka_message_destroy(message);
	}
	at = 0;
	for (TopicProbe *topic = topics; topic; topic = topic->hh.next, at++)
		if (is_reachable(topic))
			rd_kafka_consume_stop(prober->handles[at], 0);
	return ok;
}

/* It would remove a key that the state does not have. */
static bool
send_tombstone(const Prober *prober, int at)
{
	return rd_kafka_produce(prober->handles[at], 0, 0, NULL, 0, "check", strlen("check"), NULL) ==
		   0;
}

static bool
await_refusals(const Prober *prober, TopicProbe *topics, int awaited, Error *error)
{
	int64_t deadline = clock_ms() + KAFKA_CALL_MS;

	while (awaited > 0 && clock_ms() < deadline)
	{
		if (!clock_check_stop(error))
			return false;

		rd_kafka_event_t *event = rd_kafka_queue_poll(prober->queue, CLOCK_TICK_MS);
		const rd_kafka_message_t *report;

		while (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR &&
			   (report = rd_kafka_event_message_next(event)))
		{
			record(find(topics, rd_kafka_topic_name(report->rkt)), RIGHT_WRITE, report->err,
				   report->err == RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS);
			awaited--;
			deadline = clock_ms() + KAFKA_CALL_MS;
		}
		rd_kafka_event_destroy(event);
	}
	return true;
}

/* Consumers' topics get nothing until the state topic has shown that such records are refused. */
static bool
probe_writing(Kafka *kafka, TopicProbe *topics, Error *error)
{
	if (!is_reachable(topics))
		return true;

	SCOPED Prober *prober = prober_open(kafka, RD_KAFKA_PRODUCER, for_writing, error);
	int sent = 0;
	int at = 1;

	if (!prober || !look_up(prober, topics, error) ||
		!await_refusals(prober, topics, send_tombstone(prober, 0), error))
		return false;
	if (topics->answers[RIGHT_WRITE] != ANSWER_GRANTED)
		return true;
	for (TopicProbe *topic = topics->hh.next; topic; topic = topic->hh.next, at++)
		sent += is_reachable(topic) && send_tombstone(prober, at);
	return await_refusals(prober, topics, sent, error);
}

static void
note_settings(const Kafka *kafka, TopicProbe *topic, const rd_kafka_ConfigResource_t *found)
{
	SCOPED void *ctx = memory_context(topic);
	json_t *all = document_object(ctx);
	json_t *own = document_object(ctx);

	kafka_add_settings(found, all, own);
	if (kafka_would_override(kafka, topic->name, all, own))
		topic->own_settings = document_own(topic, json_incref(own));
}

static rd_kafka_AdminOptions_t *
only_validating(const Kafka *kafka, rd_kafka_admin_op_t operation)
{
	rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(kafka->consumer, operation);
	char unused[256];

	rd_kafka_AdminOptions_set_validate_only(options, true, unused, sizeof(unused));
	return options;
}

static bool
probe_describing(Kafka *kafka, TopicProbe *topics, TopicProbe **batch, size_t count, Error *error)
{
	rd_kafka_ConfigResource_t *wanted[BATCH_TOPICS];
	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);

	for (size_t i = 0; i < count; i++)
		wanted[i] = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, batch[i]->name);
	rd_kafka_DescribeConfigs(kafka->consumer, wanted, count, NULL, queue);
	rd_kafka_ConfigResource_destroy_array(wanted, count);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);

	if (reply == NULL)
		return false;

	const rd_kafka_ConfigResource_t **found = rd_kafka_DescribeConfigs_result_resources(
		rd_kafka_event_DescribeConfigs_result(reply), &count);

	for (size_t i = 0; i < count; i++)
	{
		TopicProbe *topic = find(topics, rd_kafka_ConfigResource_name(found[i]));
		rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found[i]);

		record_look(topic, RIGHT_DESCRIBE_CONFIGS, code);
		if (topic && !code && topic->must_keep_records)
			note_settings(kafka, topic, found[i]);
	}
	rd_kafka_event_destroy(reply);
	return true;
}

static bool
probe_altering(Kafka *kafka, TopicProbe *topics, TopicProbe **batch, size_t count, Error *error)
{
	rd_kafka_ConfigResource_t *wanted[BATCH_TOPICS];
	rd_kafka_AdminOptions_t *options = only_validating(kafka, RD_KAFKA_ADMIN_OP_ALTERCONFIGS);
	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);
	const char *name;
	json_t *value;

	for (size_t i = 0; i < count; i++)
	{
		wanted[i] = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, batch[i]->name);
		json_object_foreach(batch[i]->own_settings, name, value)
			rd_kafka_ConfigResource_set_config(wanted[i], name, json_string_value(value));
	}
	rd_kafka_AlterConfigs(kafka->consumer, wanted, count, options, queue);
	rd_kafka_ConfigResource_destroy_array(wanted, count);
	rd_kafka_AdminOptions_destroy(options);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);

	if (reply == NULL)
		return false;

	const rd_kafka_ConfigResource_t **found =
		rd_kafka_AlterConfigs_result_resources(rd_kafka_event_AlterConfigs_result(reply), &count);

	for (size_t i = 0; i < count; i++)
	{
		rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(found[i]);

		record(find(topics, rd_kafka_ConfigResource_name(found[i])), RIGHT_ALTER_CONFIGS, code,
			   !code);
	}
	rd_kafka_event_destroy(reply);
	return true;
}

static bool
probe_creating(Kafka *kafka, TopicProbe *topics, TopicProbe **batch, size_t count, Error *error)
{
	rd_kafka_NewTopic_t *wanted[BATCH_TOPICS];
	rd_kafka_AdminOptions_t *options = only_validating(kafka, RD_KAFKA_ADMIN_OP_CREATETOPICS);
	rd_kafka_queue_t *queue = rd_kafka_queue_new(kafka->consumer);
	char unused[256];

	for (size_t i = 0; i < count; i++)
		wanted[i] = rd_kafka_NewTopic_new(batch[i]->name, 1, -1, unused, sizeof(unused));
	rd_kafka_CreateTopics(kafka->consumer, wanted, count, options, queue);
	rd_kafka_NewTopic_destroy_array(wanted, count);
	rd_kafka_AdminOptions_destroy(options);

	rd_kafka_event_t *reply = kafka_await_reply(kafka, queue, error);

	if (reply == NULL)
		return false;

	const rd_kafka_topic_result_t **found =
		rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply), &count);

	for (size_t i = 0; i < count; i++)
	{
		rd_kafka_resp_err_t code = rd_kafka_topic_result_error(found[i]);

		record(find(topics, rd_kafka_topic_result_name(found[i])), RIGHT_CREATE, code,
			   !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
				   code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR ||
				   code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION);
	}
	rd_kafka_event_destroy(reply);
	return true;
}

static bool
is_asked(const TopicProbe *topic, Right right)
{
	if (right == RIGHT_CREATE)
		return topic->presence != PRESENCE_EXISTS;
	return right != RIGHT_ALTER_CONFIGS || topic->own_settings;
}

typedef bool (*BatchProbe)(Kafka *kafka, TopicProbe *topics, TopicProbe **batch, size_t count,
						   Error *error);

static bool
in_batches(Kafka *kafka, TopicProbe *topics, Right right, BatchProbe probe, Error *error)
{
	TopicProbe *batch[BATCH_TOPICS];

	for (TopicProbe *topic = topics; topic;)
	{
		size_t count = 0;

		for (; topic && count < BATCH_TOPICS; topic = topic->hh.next)
			if (is_asked(topic, right))
				batch[count++] = topic;
		if (count > 0 && !probe(kafka, topics, batch, count, error))
			return false;
	}
	return true;
}

bool
probe_topics(Kafka *kafka, TopicProbe *topics, Error *error)
{
	SCOPED Prober *prober = prober_open(kafka, RD_KAFKA_CONSUMER, as_usual, error);

	return prober && look_up(prober, topics, error) && probe_reading(prober, topics, error) &&
		   probe_writing(kafka, topics, error) &&
		   in_batches(kafka, topics, RIGHT_DESCRIBE_CONFIGS, probe_describing, error) &&
		   in_batches(kafka, topics, RIGHT_ALTER_CONFIGS, probe_altering, error) &&
		   in_batches(kafka, topics, RIGHT_CREATE, probe_creating, error);
}

bool
probe_transactional_id(Kafka *kafka, Answer *answer, Error *error)
{
	SCOPED Prober *prober = prober_open(kafka, RD_KAFKA_PRODUCER, for_transactions, error);

	if (prober == NULL)
		return false;

	rd_kafka_error_t *failure = rd_kafka_init_transactions(prober->client, KAFKA_CALL_MS);
	rd_kafka_resp_err_t code = rd_kafka_error_code(failure);

	rd_kafka_error_destroy(failure);
	if (!code || code == RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT)
		*answer = ANSWER_GRANTED;
	else if (code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
		*answer = ANSWER_REFUSED;
	else
		*answer = ANSWER_NONE;
	return true;
}
