/*
 * What the steps of a plan mean for a topic. No topic is ever deleted: it may have unread changes.
 */
#include "drivers/kafka/kafka.h"

#define TOPIC_NAME_BYTES 249

static bool
note_record(void *has_records, const rd_kafka_message_t *message)
{
	(void) message;
	*(bool *) has_records = true;
	return false;
}

/* Offsets would not tell: an applier that was killed leaves aborted records in a new topic. */
static bool
find_records(Kafka *kafka, const char *topic, bool *has_records, Error *error)
{
	int partitions = 0;

	if (strlen(topic) <= TOPIC_NAME_BYTES &&
		!kafka_count_partitions(kafka, topic, &partitions, error))
		return false;
	for (int i = 0; i < partitions && !*has_records; i++)
	{
		int64_t offset = 0;
		int64_t end;

		if (!kafka_stable_end(kafka, topic, i, &end, error) ||
			!kafka_consume(kafka, topic, i, &offset, end, note_record, has_records, error))
			return false;
	}
	return true;
}

bool
kafka_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
			  bool *has_rows, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	KafkaTopic topic;

	*found = NULL;
	*has_rows = false;
	if (!kafka_topic_load(kafka, ctx, name, &topic, error))
		return false;
	if (topic.table && table_same_name(topic.table, name, false))
	{
		*found = topic.table;
		*has_rows = topic.has_rows;
	}
	if (topic.revision > 0)
		return true;

	if (!find_records(kafka, topic.name, has_rows, error))
	{
		error->kind = error->kind == ERROR_REJECTED ? ERROR_FAILED : error->kind;
		return error_wrap(error, "could not tell whether topic \"%s\" has records", topic.name);
	}
	if (*has_rows)
		*found = table_new(ctx, name->schema, name->name);
	return true;
}

TextList
kafka_render(const void *ctx, const Step *step)
{
	static const char *const actions[] = {
		[STEP_CREATE] = "create the topic of \"%s\", and announce the table",
		[STEP_DROP] = "send a truncate event for \"%s\", and announce that it is dropped",
		[STEP_RENAME] = "fail, because the topic of \"%s\" cannot be renamed",
		[STEP_ALTER] = "announce the new columns and key of \"%s\"",
		[STEP_DELETE] = "send a truncate event for \"%s\"",
	};
	const char *action = (size_t) step->kind < LENGTH_OF(actions) ? actions[step->kind] : NULL;
	const char *gap = action ? strstr(action, "%s") : NULL;
	TextList lines = {0};

	if (gap)
		text_list_add(ctx, &lines,
					  text_format(ctx, "-- %.*s%s%s", (int) (gap - action), action,
								  table_label(ctx, step_table(step)), gap + 2));
	return lines;
}

static bool
revise(Kafka *kafka, KafkaTopic *topic, const TargetTable *before, TargetTable *after, Error *error)
{
	topic->revision++;
	topic->table = after;
	return kafka_announce(kafka, topic, before, after, error) &&
		   kafka_topic_save(kafka, topic, error);
}

/* With more partitions, a key would move away from its earlier events, and could overtake them. */
bool
kafka_topic_open(Kafka *kafka, KafkaTopic *topic, Error *error)
{
	int count;

	if (!kafka_prepare_topic(kafka, topic->name, kafka->url.partitions, error) ||
		!kafka_count_partitions(kafka, topic->name, &count, error))
		return false;
	if (topic->partitions == 0 || topic->partitions > count)
		topic->partitions = count;
	return count > 0 || kafka_fail(kafka, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, NULL, error);
}

/* What an earlier table of that name has sent is of no concern to this one. */
static bool
forget_end(Kafka *kafka, const KafkaTopic *topic, Error *error)
{
	KafkaEnd *end = kafka_end_find(kafka, topic->name, error);

	if (end && !end->is_used)
		kafka_end_reset(kafka, end, 0, 0);
	return end != NULL;
}

static bool
create(Kafka *kafka, KafkaTopic *topic, TargetTable *table, Error *error)
{
	if (topic->table)
		error_format(error, ERROR_REJECTED, "topic \"%s\" is already that of table \"%s\"",
					 topic->name, table_label(topic->table, topic->table));
	else if (strlen(topic->name) > TOPIC_NAME_BYTES)
		error_format(error, ERROR_REJECTED, "its topic's name would be longer than %d bytes",
					 TOPIC_NAME_BYTES);
	else
		return kafka_topic_open(kafka, topic, error) && forget_end(kafka, topic, error) &&
			   revise(kafka, topic, NULL, table, error);
	return error_hint(error, "Give the table another target name in its rule.");
}

/* A topic that has no revision is someone else's, which the operator has chosen to replace. */
static bool
empty(Kafka *kafka, KafkaTopic *topic, const TargetTable *table, Error *error)
{
	if (!topic->has_rows && topic->revision > 0)
		return true;
	if (topic->table == NULL)
	{
		topic->table = (TargetTable *) table;
		topic->source_schema = table->schema;
		topic->source_table = table->name;
	}
	topic->has_rows = false;
	return kafka_topic_open(kafka, topic, error) && kafka_send_truncate(kafka, topic, error) &&
		   kafka_topic_save(kafka, topic, error);
}

static bool
run_on(Kafka *kafka, KafkaTopic *topic, const Step *step, Error *error)
{
	if (step->kind == STEP_CREATE)
		return create(kafka, topic, step->after, error);
	if (step->kind == STEP_ALTER)
		return revise(kafka, topic, step->before, step->after, error);
	if (step->kind == STEP_DROP)
		return empty(kafka, topic, step->before, error) &&
			   revise(kafka, topic, step->before, NULL, error);
	if (step_empties(step))
		return empty(kafka, topic, step->before, error);
	if (step->kind != STEP_RENAME)
		return error_set(error, ERROR_REJECTED, "the records in a topic cannot be changed");
	error_format(error, ERROR_REJECTED, "a topic cannot be renamed");
	return error_hint(error, "If the configuration has changed the table's target name, change "
							 "that back. If a topic is in the way, delete it or choose replace.");
}

bool
kafka_run(Target *target, const Step *step, Error *error)
{
	Kafka *kafka = (Kafka *) target;
	KafkaTopic topic;

	if (step->kind == STEP_TYPES)
		return true;

	SCOPED void *ctx = memory_context(kafka);

	return kafka_topic_load(kafka, ctx, step_table(step), &topic, error) &&
		   run_on(kafka, &topic, step, error);
}
