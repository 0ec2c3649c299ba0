/* kafka://broker,broker/prefix?setting=value */
#include <ctype.h>
#include <stdlib.h>

#include "base/format/url.h"
#include "drivers/kafka/kafka.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

/* Leaves room for the slot's name in that of the state topic. */
#define PREFIX_BYTES 180

/* The guarantee rests on these. Each is between spaces. */
static const char reserved[] =
	" bootstrap.servers metadata.broker.list transactional.id enable.idempotence acks"
	" request.required.acks isolation.level group.id enable.partition.eof auto.offset.reset"
	" enable.auto.commit auto.commit.enable allow.auto.create.topics delivery.report.only.error"
	" test.mock.num.brokers ";

static bool
malformed(const char *problem, Error *error)
{
	error_format(error, ERROR_USAGE, "a Kafka URL %s", problem);
	return error_hint(error, "Write kafka://host:9092,host:9092/prefix?setting=value&setting=value,"
							 " with %%26 for \"&\" and %%25 for \"%%\" in a value.");
}

static bool
parse_brokers(const void *ctx, char *list, KafkaUrl *url, Error *error)
{
	for (char *broker; (broker = strsep(&list, ","));)
	{
		const char *bracket = strrchr(broker, ']');
		const char *port = strchr(bracket ? bracket : broker, ':');

		if (!*broker || port == broker || broker[strspn(broker, ALPHANUMERIC ".-_:[]")] ||
			(port && (!port[1] || port[1 + strspn(port + 1, "0123456789")])))
			return malformed("needs brokers as host or host:port", error);
		for (char *at = broker; *at; at++)
			*at = (char) tolower((unsigned char) *at);
		text_list_add(ctx, &url->brokers, port ? broker : text_format(ctx, "%s:9092", broker));
	}
	text_list_sort(&url->brokers);
	return true;
}

/* Sets *flag if the value is the first word. */
static bool
read_choice(const char *name, const char *value, const char *first, const char *second, bool *flag,
			Error *error)
{
	*flag = text_equal(value, first);
	return *flag || text_equal(value, second) ||
		   error_set(error, ERROR_USAGE, "Kafka setting \"%s\" must be %s or %s", name, first,
					 second);
}

/* The library's variants that end in _random differ only for records with no key. */
static bool
read_partitioner(const char *value, KafkaUrl *url, Error *error)
{
	static const struct
	{
		const char *name;
		KafkaPartitioner function;
	} known[] = {{"murmur2", rd_kafka_msg_partitioner_murmur2},
				 {"consistent", rd_kafka_msg_partitioner_consistent},
				 {"fnv1a", rd_kafka_msg_partitioner_fnv1a}};

	for (size_t i = 0; i < LENGTH_OF(known); i++)
		if (text_starts_with(value, known[i].name))
		{
			url->partitioner = known[i].function;
			return true;
		}
	error_format(error, ERROR_USAGE,
				 "that Kafka partitioner would not keep a key's events in order");
	return error_hint(error, "Choose murmur2, consistent or fnv1a.");
}

static bool
read_count(const char *name, const char *value, int *count, Error *error)
{
	char *end;
	long number = strtol(value, &end, 10);

	if (*end || number < 1 || number > INT32_MAX)
		return error_set(error, ERROR_USAGE, "Kafka setting \"%s\" must be a positive integer",
						 name);
	*count = (int) number;
	return true;
}

/* The library's own message would quote the value, and an unknown name may be part of one. */
static bool
pass_on(const void *ctx, const char *name, const char *value, int number, KafkaUrl *url,
		Error *error)
{
	char unused[256];

	if (strstr(reserved,
			   text_format(ctx, " %s ", name + (text_starts_with(name, "topic.") ? 6 : 0))))
		return error_set(error, ERROR_USAGE, "Kafka setting \"%s\" is driftline's to make", name);

	rd_kafka_conf_t *trial = rd_kafka_conf_new();
	rd_kafka_conf_res_t result = rd_kafka_conf_set(trial, name, value, unused, sizeof(unused));

	rd_kafka_conf_destroy(trial);
	if (result == RD_KAFKA_CONF_UNKNOWN)
		return malformed(text_format(ctx, "has an unknown name for its setting number %d", number),
						 error);
	if (result != RD_KAFKA_CONF_OK)
		return error_set(error, ERROR_USAGE, "librdkafka %s refuses the value of setting \"%s\"",
						 rd_kafka_version_str(), name);
	text_list_add(ctx, &url->names, name);
	text_list_add(ctx, &url->values, value);
	return !text_equal(name, "transaction.timeout.ms") ||
		   read_count(name, value, &url->transaction_timeout_ms, error);
}

static bool
parse_setting(const void *ctx, const char *name, const char *value, int number, KafkaUrl *url,
			  Error *error)
{
	if (text_equal(name, "schemas"))
		return read_choice(name, value, "true", "false", &url->schemas, error);
	if (text_equal(name, "tombstones"))
		return read_choice(name, value, "true", "false", &url->tombstones, error);
	if (text_equal(name, "retention"))
		return read_choice(name, value, "topic", "forever", &url->lets_expire, error);
	if (text_equal(name, "unchanged"))
		return read_choice(name, value, "header", "pause", &url->trusts_header, error);
	if (text_equal(name, "partitioner") || text_equal(name, "topic.partitioner"))
		return pass_on(ctx, name, value, number, url, error) && read_partitioner(value, url, error);
	if (text_equal(name, "partitions"))
		return read_count(name, value, &url->partitions, error);
	if (text_equal(name, "replication_factor"))
		return read_count(name, value, &url->replication_factor, error);
	if (text_equal(name, "transaction_bytes"))
		return read_count(name, value, &url->transaction_bytes, error);
	return pass_on(ctx, name, value, number, url, error);
}

bool
kafka_url_parse(const void *ctx, const char *text, KafkaUrl *url, Error *error)
{
	const Url *parts = url_parse(ctx, text, error);

	if (parts == NULL)
		return false;
	if (parts->user)
		return malformed("takes its login as the settings sasl.username and sasl.password", error);

	const char *prefix = parts->path;

	*url = (KafkaUrl){
		.prefix = prefix,
		.schemas = true,
		.tombstones = true,
		.partitioner = rd_kafka_msg_partitioner_murmur2, /* Java's, and so Debezium's */
		.partitions = -1,
		.replication_factor = -1,
		.transaction_bytes = 64 * 1024 * 1024,
		.transaction_timeout_ms = 60000,
	};
	if (!parse_brokers(ctx, text_copy(ctx, parts->hosts), url, error))
		return false;
	if (!prefix || !prefix[strspn(prefix, ".")] || prefix[strspn(prefix, ALPHANUMERIC "._-")] ||
		strlen(prefix) > PREFIX_BYTES)
		return malformed(text_format(ctx,
									 "needs a prefix for its topics, of up to %d letters, digits, "
									 "dots, hyphens and underscores",
									 PREFIX_BYTES),
						 error);
	for (int i = 0; i < parts->names.count; i++)
		if (!parse_setting(ctx, parts->names.items[i], parts->values.items[i], i + 1, url, error))
			return false;
	return true;
}
