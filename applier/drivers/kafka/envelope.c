/* What change events and schema changes share: the "source" block, and the wrapping. */
#include <stdio.h>

#include "base/clock.h"
#include "drivers/kafka/fields.h"
#include "drivers/kafka/kafka.h"

/* clang-format off */
const char kafka_source_schema[] =
	"{\"type\":\"struct\",\"fields\":["
	KAFKA_REQUIRED("string", "version") ","
	KAFKA_REQUIRED("string", "connector") ","
	KAFKA_REQUIRED("string", "name") ","
	KAFKA_REQUIRED("int64", "ts_ms") ","
	"{\"type\":\"string\",\"optional\":true,\"name\":\"io.debezium.data.Enum\",\"version\":1,"
	"\"parameters\":{\"allowed\":"
	"\"true,first,first_in_data_collection,last_in_data_collection,last,false,incremental\"},"
	"\"default\":\"false\",\"field\":\"snapshot\"},"
	KAFKA_REQUIRED("string", "db") ","
	KAFKA_OPTIONAL("string", "sequence") ","
	KAFKA_OPTIONAL("int64", "ts_us") ","
	KAFKA_OPTIONAL("int64", "ts_ns") ","
	KAFKA_REQUIRED("string", "schema") ","
	KAFKA_REQUIRED("string", "table") ","
	KAFKA_OPTIONAL("int64", "txId") ","
	KAFKA_OPTIONAL("int64", "lsn") ","
	KAFKA_OPTIONAL("int64", "xmin") ","
	KAFKA_OPTIONAL("string", "origin") ","
	KAFKA_OPTIONAL("int64", "origin_lsn")
	"],\"optional\":false,\"name\":\"io.debezium.connector.postgresql.Source\",\"version\":1,"
	"\"field\":\"source\"}";
/* clang-format on */

char *
kafka_source_start(const void *ctx, const Kafka *kafka, const char *schema, const char *table)
{
	Buffer out = buffer_make(ctx);

	buffer_format(&out,
				  "\"source\":{\"version\":\"driftline-" DRIFTLINE_VERSION
				  "\",\"connector\":\"postgresql\",\"name\":\"%s\",\"db\":",
				  kafka->url.prefix);
	kafka_add_string(&out, value_of_text(kafka->target.source_lock->database));
	buffer_add_text(&out, ",\"schema\":");
	kafka_add_string(&out, value_of_text(schema));
	buffer_add_text(&out, ",\"table\":");
	kafka_add_string(&out, value_of_text(table));
	return buffer_text(&out);
}

void
kafka_add_times(Buffer *out, int64_t time)
{
	buffer_add_text(out, ",\"ts_ms\":");
	kafka_add_integer(out, time / 1000);
	buffer_add_text(out, ",\"ts_us\":");
	kafka_add_integer(out, time);
	buffer_add_text(out, ",\"ts_ns\":");
	kafka_add_integer(out, time * 1000);
}

void
kafka_add_source(Buffer *out, const Kafka *kafka, const char *start, bool is_copy)
{
	const Begin *cause = &kafka->target.cause;

	buffer_add_text(out, start);
	kafka_add_times(out, cause->time ? cause->time : clock_now());
	buffer_add_text(out, is_copy ? ",\"snapshot\":\"true\"" : ",\"snapshot\":\"false\"");
	buffer_add_text(out, ",\"sequence\":\"[null,\\\"");
	kafka_add_integer(out, (int64_t) cause->position);
	buffer_add_text(out, "\\\"]\",\"txId\":");
	if (cause->xid)
		kafka_add_integer(out, cause->xid);
	else
		buffer_add_text(out, "null");
	buffer_add_text(out, ",\"lsn\":");
	kafka_add_integer(out, (int64_t) cause->position);
	buffer_add_text(out, ",\"xmin\":null,\"origin\":null,\"origin_lsn\":null}");
}

void
kafka_open_payload(Buffer *out, const char *schema)
{
	buffer_clear(out);
	if (schema == NULL)
		return;
	buffer_add_text(out, "{\"schema\":");
	buffer_add_text(out, schema);
	buffer_add_text(out, ",\"payload\":");
}

/* No broker takes a record of the greatest length, so one that is longer still is refused too. */
Value
kafka_close_payload(Buffer *out, const char *schema)
{
	if (schema)
		buffer_add_byte(out, '}');
	return (Value){out->data, out->length < INT32_MAX ? (int32_t) out->length : INT32_MAX};
}

rd_kafka_headers_t *
kafka_headers_new(const KafkaTopic *topic)
{
	rd_kafka_headers_t *headers = rd_kafka_headers_new(2);

	rd_kafka_header_add(headers, "__driftline.revision", -1, text_of_number(topic->revision).text,
						-1);
	return headers;
}
