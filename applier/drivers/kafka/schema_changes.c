/* The schema-change topic, in the shape that Debezium gives it for MySQL. */
#include <assert.h>

#include "base/clock.h"
#include "drivers/kafka/fields.h"
#include "drivers/kafka/kafka.h"
#include "target/sql.h"

/* clang-format off */
static const char key_schema[] =
	"{\"type\":\"struct\",\"fields\":[" KAFKA_REQUIRED("string", "databaseName") "],"
	"\"optional\":false,\"name\":\"io.debezium.connector.postgresql.SchemaChangeKey\"}";

static const char value_fields[] =
	KAFKA_REQUIRED("int64", "ts_ms") ","
	KAFKA_OPTIONAL("string", "databaseName") ","
	KAFKA_OPTIONAL("string", "schemaName") ","
	KAFKA_OPTIONAL("string", "ddl") ","
	"{\"type\":\"array\",\"items\":{\"type\":\"struct\",\"fields\":["
		KAFKA_REQUIRED("string", "type") ","
		KAFKA_REQUIRED("string", "id") ","
		KAFKA_REQUIRED("string", "topic") ","
		"{\"type\":\"struct\",\"fields\":["
			"{\"type\":\"array\",\"items\":{\"type\":\"string\",\"optional\":false},"
			"\"optional\":true,\"field\":\"primaryKeyColumnNames\"},"
			"{\"type\":\"array\",\"items\":{\"type\":\"struct\",\"fields\":["
				KAFKA_REQUIRED("string", "name") ","
				KAFKA_REQUIRED("int32", "jdbcType") ","
				KAFKA_REQUIRED("string", "typeName") ","
				KAFKA_OPTIONAL("string", "typeExpression") ","
				KAFKA_OPTIONAL("int32", "length") ","
				KAFKA_OPTIONAL("int32", "scale") ","
				KAFKA_REQUIRED("int32", "position") ","
				KAFKA_OPTIONAL("boolean", "optional") ","
				KAFKA_OPTIONAL("string", "defaultValueExpression") ","
				KAFKA_OPTIONAL("string", "previousName") ","
				KAFKA_OPTIONAL("string", "existingRowsValue")
			"],\"optional\":false,\"name\":\"io.debezium.connector.schema.Column\"},"
			"\"optional\":false,\"field\":\"columns\"}"
		"],\"optional\":true,\"name\":\"io.debezium.connector.schema.Table\",\"field\":\"table\"}"
	"],\"optional\":false,\"name\":\"io.debezium.connector.schema.Change\"},"
	"\"optional\":false,\"field\":\"tableChanges\"}";

static const char gap_field[] =
	",{\"type\":\"struct\",\"fields\":["
		KAFKA_REQUIRED("string", "topic") ","
		KAFKA_REQUIRED("int64", "from") ","
		KAFKA_REQUIRED("int64", "to") ","
		KAFKA_REQUIRED("string", "reason")
	"],\"optional\":true,\"name\":\"driftline.Gap\",\"field\":\"gap\"}";
/* clang-format on */

static json_t *
describe_column(const TargetColumn *column, int position, const TargetColumn *was)
{
	KafkaField field = kafka_field_of(column);
	bool is_limited = field.type.precision != TYPE_UNLIMITED;

	return json_pack(
		"{ss si so ss so? so? si sb ss? ss? ss?}", "name", column->name, "jdbcType",
		field.jdbc_type, "typeName",
		json_sprintf("%s%s", field.type.name, field.type.is_array ? "[]" : ""), "typeExpression",
		column->type, "length", is_limited ? json_integer(field.type.precision) : NULL, "scale",
		field.encoding == ENCODING_DECIMAL ? json_integer(field.type.scale) : NULL, "position",
		position, "optional", field.optional, "defaultValueExpression", column->default_value,
		"previousName", was ? was->name : NULL, "existingRowsValue", column->fill);
}

/* Returns NULL if some text is not UTF-8. */
static json_t *
describe_table(const TargetTable *before, const TargetTable *after)
{
	json_t *key = json_array();
	json_t *columns = json_array();
	int failed = 0;

	for (int i = 0; i < after->nkey; i++)
		failed |= json_array_append_new(key, json_string(table_find(after, after->key[i])->name));
	for (int i = 0; i < after->ncolumns; i++)
	{
		const TargetColumn *column = &after->columns[i];

		failed |= json_array_append_new(
			columns,
			describe_column(column, i + 1, before ? table_find(before, column->id) : NULL));
	}

	json_t *table = json_pack("{so so}", "primaryKeyColumnNames", key, "columns", columns);

	if (failed)
		json_decref(table);
	return failed ? NULL : table;
}

static Value
make_key(Kafka *kafka)
{
	const char *schema = kafka->url.schemas ? key_schema : NULL;

	kafka_open_payload(&kafka->key, schema);
	buffer_add_text(&kafka->key, "{\"databaseName\":");
	kafka_add_string(&kafka->key, value_of_text(kafka->target.source_lock->database));
	buffer_add_byte(&kafka->key, '}');
	return kafka_close_payload(&kafka->key, schema);
}

/* A record has either a change or a gap. */
static Value
make_value(Kafka *kafka, const void *ctx, const TargetTable *name, const json_t *change,
		   const json_t *gap)
{
	Buffer *out = &kafka->value;
	const char *schema =
		kafka->url.schemas
			? text_format(ctx,
						  "{\"type\":\"struct\",\"fields\":[%s,%s%s],\"optional\":false,"
						  "\"name\":\"io.debezium.connector.postgresql.SchemaChangeValue\"}",
						  kafka_source_schema, value_fields, gap ? gap_field : "")
			: NULL;

	kafka_open_payload(out, schema);
	buffer_add_byte(out, '{');
	kafka_add_source(out, kafka, kafka_source_start(ctx, kafka, name->schema, name->name),
					 kafka->target.cause.xid == 0);
	buffer_format(out, ",\"ts_ms\":%" PRId64 ",\"databaseName\":", clock_now() / 1000);
	kafka_add_string(out, value_of_text(kafka->target.source_lock->database));
	buffer_add_text(out, ",\"schemaName\":");
	kafka_add_string(out, value_of_text(name->schema));
	buffer_format(out, ",\"ddl\":null,\"tableChanges\":[%s]",
				  change ? document_print(ctx, change) : "");
	if (gap)
		buffer_format(out, ",\"gap\":%s", document_print(ctx, gap));
	buffer_add_byte(out, '}');
	return kafka_close_payload(out, schema);
}

bool
kafka_announce(Kafka *kafka, const KafkaTopic *topic, const TargetTable *before,
			   const TargetTable *after, Error *error)
{
	if (!kafka_prepare_topic(kafka, kafka->url.prefix, 1, error))
		return false;

	SCOPED void *ctx = memory_context(kafka);
	const TargetTable *name = after ? after : before;

	assert(name != NULL);

	const char *kind = before == NULL ? "CREATE" : "ALTER";
	const char *id = sql_format(sql_new(ctx, &(Dialect){.quote = '"'}), "%T", name);
	json_t *change =
		json_pack("{ss ss ss so}", "type", after ? kind : "DROP", "id", id, "topic", topic->name,
				  "table", after ? describe_table(before, after) : json_null());
	bool ok = change || error_set(error, ERROR_REJECTED, "a name or a default is not valid UTF-8");

	ok = ok && kafka_produce(kafka,
							 &(KafkaRecord){kafka->url.prefix, 0, make_key(kafka),
											make_value(kafka, ctx, name, change, NULL),
											kafka_headers_new(topic)},
							 error);
	json_decref(change);
	return ok;
}

bool
kafka_mark_gap(Target *target, const TargetTable *table, Position from, const char *reason,
			   Error *error)
{
	Kafka *kafka = (Kafka *) target;
	SCOPED void *ctx = memory_context(kafka);
	json_t *gap = document_object(ctx);
	KafkaTopic topic;

	if (!kafka_topic_load(kafka, ctx, table, &topic, error) ||
		!kafka_prepare_topic(kafka, kafka->url.prefix, 1, error))
		return false;
	document_set_text(gap, "topic", topic.name);
	document_set_integer(gap, "from", (int64_t) from);
	document_set_integer(gap, "to", (int64_t) target->cause.position);
	document_set_text(gap, "reason", reason);
	return kafka_produce(kafka,
						 &(KafkaRecord){kafka->url.prefix, 0, make_key(kafka),
										make_value(kafka, ctx, table, NULL, gap),
										kafka_headers_new(&topic)},
						 error);
}
