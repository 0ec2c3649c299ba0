/* Columns as fields of Kafka Connect's JSON, in the encodings of Debezium. */
#ifndef DRIVERS_KAFKA_FIELDS_H
#define DRIVERS_KAFKA_FIELDS_H

#include "base/buffer.h"
#include "model/table.h"
#include "model/value/value.h"

/* The schema of a plain field, from two string literals. */
#define KAFKA_REQUIRED(type, name) \
	"{\"type\":\"" type "\",\"optional\":false,\"field\":\"" name "\"}"
#define KAFKA_OPTIONAL(type, name) \
	"{\"type\":\"" type "\",\"optional\":true,\"field\":\"" name "\"}"

typedef enum Encoding
{
	ENCODING_STRING,
	ENCODING_BOOLEAN,
	ENCODING_INTEGER,
	ENCODING_FLOAT,
	ENCODING_DECIMAL,
	ENCODING_VARIABLE_DECIMAL,
	ENCODING_MONEY,
	ENCODING_BYTES,
	ENCODING_BITS,
	ENCODING_DATE,
	ENCODING_TIME,
	ENCODING_TIMESTAMP,
	ENCODING_ZONED_TIME,
	ENCODING_ZONED_TIMESTAMP,
	ENCODING_INTERVAL,
	ENCODING_DURATION,
} Encoding;

typedef struct KafkaField
{
	Type type; /* the rest describes the element, if this is an array */
	Encoding encoding;
	const char *connect_type;
	const char *logical_name; /* or NULL */
	int jdbc_type;
	bool in_milliseconds;
	bool optional;
} KafkaField;

/* fields.c */
KafkaField kafka_field_of(const TargetColumn *column);
void kafka_add_field_schema(Buffer *out, const KafkaField *field, const char *name);

/* values.c */
void kafka_add_string(Buffer *out, Value text);
void kafka_add_integer(Buffer *out, int64_t number);

/* This and those below return NULL, or else why the field cannot hold the value. */
const char *kafka_add_value(Buffer *out, const KafkaField *field, Value value);

/* What stands for a value that the WAL lacks: in an old row, and in a new one. */
void kafka_add_blank(Buffer *out, const KafkaField *field);
void kafka_add_unchanged(Buffer *out, const KafkaField *field);

/* Whether the second can be told from a value. */
bool kafka_has_placeholder(const KafkaField *field);

/* binary.c: the encodings that are base64 in JSON. */
const char *kafka_add_decimal(Buffer *out, const KafkaField *field, Value value);
const char *kafka_add_bytes(Buffer *out, Value hex);
const char *kafka_add_bits(Buffer *out, Value bits);
void kafka_add_base64(Buffer *out, const void *data, size_t length);

/* times.c */
const char *kafka_add_time(Buffer *out, const KafkaField *field, Value value);

#endif
