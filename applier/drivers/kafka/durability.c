/*
 * Whether a buffer's two topics keep what they have acknowledged. The slot moves on at once, so the
 * source cannot send a lost record again.
 */
#include <sys/param.h>

#include "drivers/kafka/kafka.h"
#include "model/problem.h"

#define REPLICAS 3
#define IN_SYNC_REPLICAS 2

/* librdkafka's batches are no larger. */
#define BATCH_BYTES 1000000

typedef struct Judging
{
	const char *topic;
	json_t *all; /* its settings */
	json_t *problems;
} Judging;

static void
refuse_setting(const Judging *judging, const char *name, const char *wanted, const char *danger)
{
	problem_hint(problem_add(judging->problems, SEVERITY_ERROR, "topic \"%s\" %s: its %s is %s",
							 judging->topic, danger, name, document_text(judging->all, name)),
				 "Run: kafka-configs --alter --topic %s --add-config %s=%s", judging->topic, name,
				 wanted);
}

static void
judge_replicas(const Judging *judging, const KafkaLayout *layout, const json_t *own)
{
	static const char danger[] = "could lose acknowledged records";
	int64_t in_sync = kafka_setting_number(judging->all, "min.insync.replicas");

	if (layout->replicas == 1 && layout->brokers > 1)
		problem_hint(problem_add(judging->problems, SEVERITY_ERROR,
								 "topic \"%s\" %s: it has only one replica", judging->topic,
								 danger),
					 "Give it %d with kafka-reassign-partitions, or delete it while it is still "
					 "empty, and let driftline create it.",
					 MIN(REPLICAS, layout->brokers));
	else if (layout->replicas == 1 && document_text(own, "flush.messages") &&
			 !document_is(own, "flush.messages", "1"))
		refuse_setting(judging, "flush.messages", "1", danger);
	if (layout->replicas > 1 && in_sync < IN_SYNC_REPLICAS)
		refuse_setting(judging, "min.insync.replicas", "2", danger);
	if (in_sync > layout->replicas)
		refuse_setting(judging, "min.insync.replicas", layout->replicas > 1 ? "2" : "1",
					   "has too few replicas to take any record");
	if (document_is(judging->all, "unclean.leader.election.enable", "true"))
		refuse_setting(judging, "unclean.leader.election.enable", "false", danger);
}

/* With may_mend, a lone broker is told to write each record to its disk before it answers. */
static bool
judge(Kafka *kafka, const char *topic, bool may_mend, json_t *problems, Error *error)
{
	SCOPED void *ctx = memory_context(kafka);
	const Judging judging = {topic, document_object(ctx), problems};
	const char *policy = topic == kafka->state_topic ? "compact" : "delete";
	json_t *own = document_object(ctx);
	KafkaLayout layout;

	if (!kafka_read_layout(kafka, topic, &layout, error))
		return false;
	if (layout.partitions == 0)
		return true;
	if (!kafka_read_settings(kafka, topic, judging.all, own, error))
		return false;
	judge_replicas(&judging, &layout, own);
	if (!document_is(judging.all, "cleanup.policy", policy))
		refuse_setting(&judging, "cleanup.policy", policy, "would discard records that are needed");
	if (kafka_setting_number(judging.all, "max.message.bytes") < BATCH_BYTES)
		refuse_setting(&judging, "max.message.bytes", "1048588", "would refuse large batches");
	if (layout.partitions > 1)
		problem_add(problems, SEVERITY_NOTE,
					"topic \"%s\" has %d partitions, of which only the first is used", topic,
					layout.partitions);
	if (layout.brokers > 1 || document_text(own, "flush.messages"))
		return true;
	document_set_text(own, "flush.messages", "1");
	if (may_mend)
		return kafka_write_settings(kafka, topic, own, error) ||
			   error_hint(error, "On a lone broker it needs flush.messages=1. Set that, or allow "
								 "AlterConfigs on the topic.");
	problem_add(
		problems, SEVERITY_WARNING,
		"the capture will set flush.messages=1 on topic \"%s\", for which it needs AlterConfigs",
		topic);
	return true;
}

static bool
judge_both(Kafka *kafka, bool may_mend, json_t *problems, Error *error)
{
	return judge(kafka, kafka->url.prefix, may_mend, problems, error) &&
		   judge(kafka, kafka->state_topic, may_mend, problems, error);
}

bool
kafka_durability_check(Kafka *kafka, json_t *problems, Error *error)
{
	KafkaLayout layout;

	if (!kafka_read_layout(kafka, kafka->url.prefix, &layout, error))
		return false;
	if (layout.brokers == 1)
		problem_hint(problem_add(problems, SEVERITY_WARNING,
								 "the cluster has one broker, so the buffer is lost with its disk"),
					 "Every target would then be copied again. In production, use three.");
	else if (layout.partitions == 0 && kafka->url.replication_factor == 1)
		problem_hint(problem_add(problems, SEVERITY_ERROR,
								 "with one replica, the buffer could lose acknowledged records"),
					 "Take replication_factor out of the buffer's URL.");
	return judge_both(kafka, false, problems, error);
}

static bool
create_both(Kafka *kafka, Error *error)
{
	KafkaLayout layout;

	if (!kafka_read_layout(kafka, kafka->url.prefix, &layout, error))
		return false;

	/* A broker that the URL names may be down just now. */
	if (kafka->url.replication_factor < 0)
		kafka->url.replication_factor =
			MIN(REPLICAS, MAX(layout.brokers, kafka->url.brokers.count));

	bool is_lone = kafka->url.replication_factor == 1;

	/* Every applier reads the state's newest segment, which is never compacted. */
	/* clang-format off */
	const char *settings[] = {
		"segment.bytes", "1048576",
		"cleanup.policy", "compact",
		"unclean.leader.election.enable", "false",
		"max.message.bytes", "1048588",
		"min.insync.replicas", is_lone ? "1" : "2",
		is_lone ? "flush.messages" : NULL, "1",
		NULL};
	/* clang-format on */

	if (!kafka_ensure_topic(kafka, kafka->state_topic, 1, settings, error))
		return false;
	settings[3] = "delete";
	return kafka_ensure_topic(kafka, kafka->url.prefix, 1, settings + 2, error);
}

bool
kafka_durability_prepare(Kafka *kafka, Error *error)
{
	SCOPED void *ctx = memory_context(kafka);
	json_t *problems = document_array(ctx);

	if (create_both(kafka, error) && judge_both(kafka, true, problems, error) &&
		problem_require_none(problems, error))
		return true;
	error->kind = error->kind == ERROR_REJECTED ? ERROR_FAILED : error->kind;
	return false;
}
