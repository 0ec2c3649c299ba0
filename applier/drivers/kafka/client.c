/* librdkafka's handles, their settings, and what their errors mean. */
#include <stdio.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/tcp.h"
#include "drivers/kafka/kafka.h"

#define RETRY_MS 20

typedef struct Setting
{
	const char *name;
	const char *value;
} Setting;

/* The URL's settings come after these. url.c refuses those that must not change. */
static const Setting for_both[] = {
	{"client.id", "driftline"},
	{"allow.auto.create.topics", "false"},
	{"socket.nagle.disable", "true"},
	{"retry.backoff.ms", "20"},
	{NULL},
};
static const Setting for_consumer[] = {
	{"isolation.level", "read_committed"},
	{"enable.partition.eof", "true"},
	{"auto.commit.enable", "false"},
	{"auto.offset.reset", "earliest"},
	{"fetch.wait.max.ms", "5"},
	{"queued.max.messages.kbytes", "8192"},
	{"fetch.queue.backoff.ms", "10"}, /* unknown before librdkafka 2.2 */
	{NULL},
};
static const Setting for_producer[] = {
	{"enable.idempotence", "true"},
	{"isolation.level", "read_uncommitted"}, /* for the ends of topics */
	{"queue.buffering.max.kbytes", "8192"},
	{"compression.type", "lz4"},
	{NULL},
};

/* Before librdkafka 2.2, a full queue stops the fetching for a second, which this one outlasts. */
static const Setting for_follower[] = {
	{"enable.partition.eof", "false"},
	{"fetch.wait.max.ms", "500"},
	{"queued.max.messages.kbytes", "32768"},
	{"fetch.error.backoff.ms", "50"},
	{NULL},
};
static const Setting for_buffer[] = {
	{"compression.type", "none"},
	{"linger.ms", "0"},
	{NULL},
};

static ErrorKind
classify(rd_kafka_resp_err_t code)
{
	switch (code)
	{
		case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
		case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
		case RD_KAFKA_RESP_ERR_INVALID_RECORD:
		case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
		case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
		case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
		case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
		case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
			return ERROR_REJECTED;
		case RD_KAFKA_RESP_ERR__AUTHENTICATION:
		case RD_KAFKA_RESP_ERR__SSL:
		case RD_KAFKA_RESP_ERR__INVALID_ARG:
		case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
		case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
		case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
		case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
			return ERROR_FAILED;
		default:
			return ERROR_TRANSIENT;
	}
}

bool
kafka_fail(const Kafka *kafka, rd_kafka_resp_err_t code, const char *reason, Error *error)
{
	error_format(error, classify(code), "%s", reason ? reason : rd_kafka_err2str(code));
	if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
		return error_hint(error, "Raise message.max.bytes in the target's URL, and the topic's "
								 "max.message.bytes.");
	if (code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR)
		return error_hint(error,
						  "If no broker is down, lower replication_factor in the target's URL.");
	return error->kind == ERROR_TRANSIENT && error_detail(error, "%s", kafka->trouble.message);
}

bool
kafka_retry(Kafka *kafka, rd_kafka_resp_err_t code, int64_t deadline, Error *error)
{
	rd_kafka_poll(kafka->consumer, 0);
	if (kafka->producer)
		rd_kafka_poll(kafka->producer, 0);
	if (kafka->is_unreachable)
	{
		*error = kafka->trouble;
		return error_wrap(error, "could not connect to Kafka");
	}
	kafka->is_silent = clock_ms() > deadline;
	if (classify(code) != ERROR_TRANSIENT || kafka->is_silent)
		return kafka_fail(kafka, code, NULL, error);
	return clock_sleep(RETRY_MS, error);
}

/* Callbacks run in our own thread, when it polls; but for the log's. */
static void
on_error(rd_kafka_t *client, int code, const char *reason, void *argument)
{
	Kafka *kafka = argument;

	(void) client;
	if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
		kafka->is_unreachable = true;
	if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && kafka->trouble.message[0])
		return;
	error_format(&kafka->trouble, classify(code), "%s", reason);

	/* A broker that goes away during a handshake has not refused us. */
	if ((code == RD_KAFKA_RESP_ERR__SSL && !strstr(reason, "certificate")) ||
		strstr(reason, rd_kafka_err2str(RD_KAFKA_RESP_ERR__TRANSPORT)))
		kafka->trouble.kind = ERROR_TRANSIENT;
}

static void
on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *argument)
{
	Kafka *kafka = argument;
	const char *topic = rd_kafka_topic_name(message->rkt);

	(void) client;
	kafka->heard_at = clock_ms();
	if (!message->err && message->_private)
		kafka_end_advance(message->_private, message->partition, message->offset);
	if (!message->err && text_equal(topic, kafka->state_topic))
		kafka->state_written = message->offset + 1;

	/* One refused record makes the library give up others, whose reports may come first. */
	if (message->err && (!kafka->undelivered || (classify(kafka->undelivered) == ERROR_TRANSIENT &&
												 classify(message->err) != ERROR_TRANSIENT)))
	{
		kafka->undelivered = message->err;
		snprintf(kafka->undelivered_topic, sizeof(kafka->undelivered_topic), "%s", topic);
	}
}

/* Only what the setting "debug" asks for: errors come to us anyway, and are reported once. */
static void
on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
	(void) client;
	if (level == 7)
		log_info("librdkafka: %s: %s", facility, text);
}

static int
open_socket(int domain, int type, int protocol, void *argument)
{
	int descriptor = socket(domain, type | SOCK_CLOEXEC, protocol);

	(void) argument;
	if (descriptor >= 0)
		tcp_watch(descriptor);
	return descriptor;
}

static void
set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
	char unused[256];

	rd_kafka_conf_set(conf, name, value, unused, sizeof(unused));
}

static void
set_all(rd_kafka_conf_t *conf, const Setting *settings)
{
	for (; settings->name; settings++)
		set(conf, settings->name, settings->value);
}

static rd_kafka_t *
make_client(Kafka *kafka, rd_kafka_type_t type, const Setting *more, Error *error)
{
	const KafkaUrl *url = &kafka->url;
	rd_kafka_conf_t *conf = rd_kafka_conf_new();
	char reason[512];

	set_all(conf, for_both);
	set_all(conf, type == RD_KAFKA_PRODUCER ? for_producer : for_consumer);
	if (more)
		set_all(conf, more);
	for (int i = 0; i < url->names.count; i++)
		set(conf, url->names.items[i], url->values.items[i]);
	set(conf, "bootstrap.servers", text_list_join(kafka, &url->brokers, ","));
	if (type == RD_KAFKA_PRODUCER && kafka->is_transactional)
		set(conf, "transactional.id", kafka->state_topic);
	rd_kafka_conf_set_opaque(conf, kafka);
	rd_kafka_conf_set_error_cb(conf, on_error);
	rd_kafka_conf_set_socket_cb(conf, open_socket);
	rd_kafka_conf_set_log_cb(conf, on_log);
	if (type == RD_KAFKA_PRODUCER)
		rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);

	rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof(reason));

	if (client == NULL)
	{
		rd_kafka_conf_destroy(conf);
		error_format(error, ERROR_USAGE, "could not set up a Kafka client: %s", reason);
	}
	return client;
}

rd_kafka_t *
kafka_client_new(Kafka *kafka, rd_kafka_type_t type, Error *error)
{
	return make_client(kafka, type, kafka->is_buffer ? for_buffer : NULL, error);
}

rd_kafka_t *
kafka_client_new_follower(Kafka *kafka, Error *error)
{
	return make_client(kafka, RD_KAFKA_CONSUMER, for_follower, error);
}
