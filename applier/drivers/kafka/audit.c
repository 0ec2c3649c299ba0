/* Sees to it that the topics keep their records, and finds out when they have not. */
#include "base/clock.h"
#include "drivers/kafka/kafka.h"
#include "model/loss.h"

/* While it runs, the applier looks at this many topics this often. */
#define AUDIT_TOPICS 10
#define AUDIT_MS 5000

/* A consumer that starts late needs the oldest records as much as the newest. */
static const char *const for_ever[] = {
	"cleanup.policy", "delete", "retention.ms", "-1", "retention.bytes", "-1", NULL};

/* A compacted topic keeps the last event of each key, but would keep few schema changes. */
static bool
keeps_enough(const Kafka *kafka, const char *topic, const json_t *own)
{
	return document_is(own, "cleanup.policy", "compact") && !text_equal(topic, kafka->url.prefix);
}

bool
kafka_would_override(const Kafka *kafka, const char *topic, const json_t *all, const json_t *own)
{
	for (const char *const *setting = for_ever; *setting; setting += 2)
		if (!document_is(all, setting[0], setting[1]) && !json_object_get(own, setting[0]))
			return !keeps_enough(kafka, topic, own);
	return false;
}

/* What a topic only inherits from its broker was nobody's choice for it, and is overridden. */
static bool
keep_records(Kafka *kafka, const char *topic, Error *error)
{
	SCOPED void *ctx = memory_context(kafka);
	json_t *all = document_object(ctx);
	json_t *own = document_object(ctx);
	bool is_changed = false;

	if (!kafka_read_settings(kafka, topic, all, own, error))
		return false;
	if (keeps_enough(kafka, topic, own))
		return true;
	for (const char *const *setting = for_ever; *setting; setting += 2)
	{
		if (document_is(all, setting[0], setting[1]))
			continue;
		if (json_object_get(own, setting[0]))
			return error_set(error, ERROR_REJECTED, "its %s is %s", setting[0],
							 document_text(own, setting[0]));
		document_set_text(own, setting[0], setting[1]);
		is_changed = true;
	}
	return !is_changed || kafka_write_settings(kafka, topic, own, error);
}

static bool
check_retention(Kafka *kafka, const char *topic, Error *error)
{
	if (kafka->url.lets_expire || keep_records(kafka, topic, error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;
	error_format_outer(error, "topic \"%s\" would discard records", topic);
	return error_hint(error, "Set its cleanup.policy to delete, and its retention.ms and "
							 "retention.bytes to -1. If consumers need only recent changes, add "
							 "retention=topic to the target's URL.");
}

bool
kafka_prepare_topic(Kafka *kafka, const char *topic, int partitions, Error *error)
{
	bool may_expire = kafka->url.lets_expire && !text_equal(topic, kafka->url.prefix);

	return kafka_ensure_topic(kafka, topic, partitions, may_expire ? NULL : for_ever, error) &&
		   check_retention(kafka, topic, error);
}

typedef struct Audit
{
	Kafka *kafka;
	TextList topics;	/* of tables */
	const char *reason; /* of the last loss */
} Audit;

static bool
add_topic(void *argument, const char *key, const char *value, Error *error)
{
	Audit *audit = argument;

	(void) value;
	(void) error;
	text_list_add(audit, &audit->topics, key + strlen(KAFKA_KEY_TOPIC));
	return true;
}

/* The table is NULL for the topic of the schema changes. */
static bool
audit_records(Audit *audit, const char *topic, const TargetTable *table, bool had_records,
			  bool *has_lost, Error *error)
{
	Kafka *kafka = audit->kafka;
	KafkaEnd *end = kafka_end_find(kafka, topic, error);
	bool reaches;
	int count;

	if (!end || !kafka_count_partitions(kafka, topic, &count, error) ||
		(count > 0 && !check_retention(kafka, topic, error)))
		return false;
	reaches = count > 0 || (end->is_known && end->offset == 0);
	if (count > 0 && !kafka_end_check(kafka, end, &reaches, error))
		return false;
	*has_lost = !reaches && (end->is_known || had_records);
	if (!*has_lost)
		return true;
	audit->reason =
		text_format(audit, "topic \"%s\" has lost records, as it does when it is deleted", topic);
	kafka_end_reset(kafka, end, 0, 0);
	return kafka_write_state(&kafka->target, loss_key(audit, table),
							 loss_print(audit, audit->reason), error);
}

static bool
audit_table(Audit *audit, const char *name, Error *error)
{
	KafkaTopic topic;
	bool has_lost = false;

	if (!kafka_topic_load_named(audit->kafka, audit, name, &topic, error) ||
		(topic.table && !audit_records(audit, name, topic.table, topic.has_rows, &has_lost, error)))
		return false;

	/* Consumers may have the lost rows, so the copy has to start with a truncate event. */
	topic.has_rows |= has_lost;
	topic.partitions = 0;
	return !has_lost || kafka_topic_save(audit->kafka, &topic, error);
}

/* The copies that follow a loss would announce nothing. */
static bool
audit_schema_changes(Audit *audit, Error *error)
{
	Kafka *kafka = audit->kafka;
	KafkaTopic topic;
	bool has_lost;
	bool ok =
		audit_records(audit, kafka->url.prefix, NULL, audit->topics.count > 0, &has_lost, error);

	for (int i = 0; ok && has_lost && i < audit->topics.count; i++)
		ok = kafka_topic_load_named(kafka, audit, audit->topics.items[i], &topic, error) &&
			 (!topic.table || kafka_announce(kafka, &topic, NULL, topic.table, error));
	return ok;
}

bool
kafka_audit(Kafka *kafka, bool all, Error *error)
{
	SCOPED Audit *audit = NEW(kafka, Audit);

	audit->kafka = kafka;

	bool ok = kafka_read_state(&kafka->target, KAFKA_KEY_TOPIC, add_topic, audit, error) &&
			  kafka_state_check(kafka, error);

	if (all || kafka->audited >= audit->topics.count)
		kafka->audited = 0;
	for (int n = 0; ok && kafka->audited < audit->topics.count && (all || n < AUDIT_TOPICS); n++)
		ok = clock_check_stop(error) &&
			 audit_table(audit, audit->topics.items[kafka->audited++], error);
	ok = ok && audit_schema_changes(audit, error) && kafka_state_commit(kafka, error);

	/* The engine reads the notes before it writes in a new session. */
	if (ok && !all && audit->reason)
		ok = error_set(error, ERROR_TRANSIENT, "%s", audit->reason);
	if (!ok && error->kind == ERROR_REJECTED)
		error->kind = ERROR_FAILED;
	kafka->audit_at = clock_ms() + AUDIT_MS;
	return ok;
}
