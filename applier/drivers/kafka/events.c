/* Change events, with Debezium's keys, envelope, tombstones and headers. */
#include "base/clock.h"
#include "drivers/kafka/fields.h"
#include "drivers/kafka/kafka.h"

/* clang-format off */
static const char envelope_end[] =
	"{\"type\":\"struct\",\"fields\":["
	KAFKA_REQUIRED("string", "id") ","
	KAFKA_REQUIRED("int64", "total_order") ","
	KAFKA_REQUIRED("int64", "data_collection_order")
	"],\"optional\":true,\"name\":\"event.block\",\"version\":1,\"field\":\"transaction\"},"
	KAFKA_REQUIRED("string", "op") ","
	KAFKA_OPTIONAL("int64", "ts_ms") ","
	KAFKA_OPTIONAL("int64", "ts_us") ","
	KAFKA_OPTIONAL("int64", "ts_ns");
/* clang-format on */

/* All that is worked out once for a table. */
typedef struct Format
{
	KafkaTopic topic;
	const TargetTable *table;
	KafkaField *fields;
	const char **labels; /* each column's name, as JSON */
	int *key;			 /* indexes into the columns */
	const char *source;
	const char *key_schema; /* these two are NULL without schemas */
	const char *value_schema;
} Format;

static void
add_struct_schema(Buffer *out, const Format *format, const int *columns, int count)
{
	buffer_add_text(out, "{\"type\":\"struct\",\"fields\":[");
	for (int i = 0; i < count; i++)
	{
		int index = columns ? columns[i] : i;

		buffer_add_text(out, i ? "," : "");
		kafka_add_field_schema(out, &format->fields[index], format->table->columns[index].name);
	}
	buffer_add_byte(out, ']');
}

static void
make_schemas(Format *format)
{
	const char *topic = format->topic.name;
	Buffer key = buffer_make(format);
	Buffer value = buffer_make(format);

	add_struct_schema(&key, format, format->key, format->table->nkey);
	buffer_format(&key, ",\"optional\":false,\"name\":\"%s.Key\"}", topic);
	buffer_add_text(&value, "{\"type\":\"struct\",\"fields\":[");
	for (int i = 0; i < 2; i++)
	{
		add_struct_schema(&value, format, NULL, format->table->ncolumns);
		buffer_format(&value, ",\"optional\":true,\"name\":\"%s.Value\",\"field\":\"%s\"},", topic,
					  i ? "after" : "before");
	}
	buffer_format(&value, "%s,%s],\"optional\":false,\"name\":\"%s.Envelope\",\"version\":2}",
				  kafka_source_schema, envelope_end, topic);
	format->key_schema = buffer_text(&key);
	format->value_schema = buffer_text(&value);
}

static Format *
format_new(const void *ctx, const Kafka *kafka, const KafkaTopic *topic, const TargetTable *table)
{
	Format *format = NEW(ctx, Format);

	*format = (Format){*topic, table, NEW_ARRAY(format, KafkaField, table->ncolumns),
					   NEW_ARRAY(format, const char *, table->ncolumns),
					   table_key_indexes(format, table)};
	for (int i = 0; i < table->ncolumns; i++)
	{
		Buffer label = buffer_make(format);

		kafka_add_string(&label, value_of_text(table->columns[i].name));
		format->labels[i] = buffer_text(&label);
		format->fields[i] = kafka_field_of(&table->columns[i]);
	}
	format->source = kafka_source_start(format, kafka, topic->source_schema, topic->source_table);
	if (kafka->url.schemas)
		make_schemas(format);
	return format;
}

typedef void (*AbsenceWriter)(Buffer *out, const KafkaField *field);

static bool
add_fields(Buffer *out, const Format *format, const Value *row, const int *columns, int count,
		   AbsenceWriter add_absent, Error *error)
{
	buffer_add_text(out, row ? "{" : "null");
	for (int i = 0; row && i < count; i++)
	{
		int index = columns ? columns[i] : i;
		const TargetColumn *column = &format->table->columns[index];
		const char *why = NULL;

		buffer_add_text(out, i ? "," : "");
		buffer_add_text(out, format->labels[index]);
		buffer_add_byte(out, ':');
		if (row[index].length < VALUE_NULL)
			add_absent(out, &format->fields[index]);
		else if ((why = kafka_add_value(out, &format->fields[index], row[index])))
		{
			error_format(error, ERROR_REJECTED, "a value does not fit column \"%s\" of type %s: %s",
						 column->name, column->type, why);
			return error_hint(error, "Set a type rule that sends this type as text.");
		}
	}
	buffer_add_text(out, row ? "}" : "");
	return true;
}

static bool
make_key(Kafka *kafka, const Format *format, const Value *row, Value *key, Error *error)
{
	*key = value_of_text(NULL);
	if (format->table->nkey == 0)
		return true;
	kafka_open_payload(&kafka->key, format->key_schema);
	if (!add_fields(&kafka->key, format, row, format->key, format->table->nkey, kafka_add_blank,
					error))
		return false;
	*key = kafka_close_payload(&kafka->key, format->key_schema);
	return true;
}

typedef struct Change
{
	char op;
	const Value *before;
	const Value *after;
	const char *header; /* that holds the key of the other row, if the key changes */
	const Value *other;
} Change;

static bool
make_value(Kafka *kafka, const Format *format, const Change *change, Value *value, Error *error)
{
	Buffer *out = &kafka->value;
	int count = format->table->ncolumns;

	kafka_open_payload(out, format->value_schema);
	buffer_add_text(out, "{\"before\":");
	if (!add_fields(out, format, change->before, NULL, count, kafka_add_blank, error))
		return false;
	buffer_add_text(out, ",\"after\":");
	if (!add_fields(out, format, change->after, NULL, count, kafka_add_unchanged, error))
		return false;
	buffer_add_byte(out, ',');
	kafka_add_source(out, kafka, format->source, change->op == 'r');
	buffer_add_text(out, ",\"transaction\":null,\"op\":\"");
	buffer_add(out, (char[]){change->op, '"'}, 2);
	kafka_add_times(out, clock_now());
	buffer_add_byte(out, '}');
	*value = kafka_close_payload(out, format->value_schema);
	return true;
}

/* A consumer that does not know the header would take the null or zero for the column's value. */
static bool
check_unchanged(const Kafka *kafka, const Format *format, const Value *row, Error *error)
{
	for (int i = 0; row && !kafka->url.trusts_header && i < format->table->ncolumns; i++)
	{
		const TargetColumn *column = &format->table->columns[i];

		/* A kept column is null in every later event. */
		if (row[i].length >= VALUE_NULL || column->origin == ORIGIN_KEPT ||
			kafka_has_placeholder(&format->fields[i]))
			continue;
		error_format(error, ERROR_REJECTED,
					 "an update lacks the unchanged value of column \"%s\", and type %s has no "
					 "placeholder for that",
					 column->name, column->type);
		return error_hint(
			error, "Give the table REPLICA IDENTITY FULL at the source, and run \"driftline "
				   "resync\". Or, if all consumers read the header __driftline.unchanged, add "
				   "unchanged=header to the target's URL.");
	}
	return true;
}

/* Not every type has a placeholder, and a real value may look like one. */
static void
list_unchanged(Kafka *kafka, const Format *format, const Value *row, rd_kafka_headers_t *headers)
{
	Buffer *list = &kafka->key;

	buffer_clear(list);
	for (int i = 0; row && i < format->table->ncolumns; i++)
		if (row[i].length < VALUE_NULL)
			buffer_format(list, "%c%s", list->length ? ',' : '[', format->labels[i]);
	if (list->length == 0)
		return;
	buffer_add_byte(list, ']');
	rd_kafka_header_add(headers, "__driftline.unchanged", -1, list->data, (ssize_t) list->length);
}

static bool
send_change(Kafka *kafka, const Format *format, const Change *change, Error *error)
{
	KafkaRecord record = {format->topic.name};
	Value other = {0};

	if (!check_unchanged(kafka, format, change->after, error) ||
		!make_value(kafka, format, change, &record.value, error) ||
		(change->header && !make_key(kafka, format, change->other, &other, error)))
		return false;
	record.headers = kafka_headers_new(&format->topic);
	if (change->header)
		rd_kafka_header_add(record.headers, change->header, -1, other.data, other.length);
	list_unchanged(kafka, format, change->after, record.headers);
	if (!make_key(kafka, format, change->after ? change->after : change->before, &record.key,
				  error))
	{
		rd_kafka_headers_destroy(record.headers);
		return false;
	}

	/* Without a key, only one partition keeps the rows in order. */
	if (format->table->nkey > 0)
		record.partition = kafka->url.partitioner(NULL, record.key.data, (size_t) record.key.length,
												  format->topic.partitions, NULL, NULL);
	if (change->op != 'd' || !kafka->url.tombstones || format->table->nkey == 0)
		return kafka_produce(kafka, &record, error);

	KafkaRecord tombstone = record;

	tombstone.value = value_of_text(NULL);
	tombstone.headers = rd_kafka_headers_copy(record.headers);
	if (kafka_produce(kafka, &record, error))
		return kafka_produce(kafka, &tombstone, error);
	rd_kafka_headers_destroy(tombstone.headers);
	return false;
}

static Format *
find_format(Kafka *kafka, const LogEntry *entry, Error *error)
{
	KafkaTopic topic;

	if (*entry->memo)
		return *entry->memo;
	if (!kafka_topic_load(kafka, entry->memo_context, entry->table, &topic, error))
		return NULL;

	bool is_noted = topic.has_rows && topic.partitions > 0;

	if (!is_noted && !kafka_topic_open(kafka, &topic, error))
		return NULL;
	topic.has_rows = true;
	topic.source_schema = entry->source->schema;
	topic.source_table = entry->source->name;
	if (!is_noted && !kafka_topic_save(kafka, &topic, error))
		return NULL;
	return *entry->memo = format_new(entry->memo_context, kafka, &topic, entry->table);
}

static bool
changes_key(const Format *format, const LogEntry *entry)
{
	for (int i = 0; entry->before && entry->after && i < format->table->nkey; i++)
		if (!value_equal(entry->before[format->key[i]], entry->after[format->key[i]]))
			return true;
	return false;
}

bool
kafka_append(Target *target, const LogEntry *entry, Error *error)
{
	static const char ops[] = {
		[ENTRY_COPY] = 'r', [ENTRY_INSERT] = 'c', [ENTRY_UPDATE] = 'u', [ENTRY_DELETE] = 'd'};
	Kafka *kafka = (Kafka *) target;

	if (entry == NULL)
		return kafka_producer_flush(kafka, error);

	const Format *format = find_format(kafka, entry, error);
	const Value *before = entry->before;
	const Value *after = entry->after;

	if (format == NULL)
		return false;
	if (!changes_key(format, entry))
		return send_change(kafka, format, &(Change){ops[entry->kind], before, after}, error);
	return send_change(kafka, format, &(Change){'d', before, NULL, "__debezium.newkey", after},
					   error) &&
		   send_change(kafka, format, &(Change){'c', NULL, after, "__debezium.oldkey", before},
					   error);
}

/* To every partition, since nothing orders the records of one against those of another. */
bool
kafka_send_truncate(Kafka *kafka, const KafkaTopic *topic, Error *error)
{
	SCOPED Format *format = format_new(kafka, kafka, topic, topic->table);
	KafkaRecord record = {topic->name, 0, value_of_text(NULL)};
	int partitions = 0;
	bool ok = kafka_count_partitions(kafka, topic->name, &partitions, error) &&
			  make_value(kafka, format, &(Change){'t'}, &record.value, error);

	for (; ok && record.partition < partitions; record.partition++)
	{
		record.headers = kafka_headers_new(topic);
		ok = kafka_produce(kafka, &record, error);
	}
	return ok;
}
