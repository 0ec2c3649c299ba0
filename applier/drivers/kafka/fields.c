/* Which encoding and which Connect schema each type has. */
#include "drivers/kafka/fields.h"

#define DEBEZIUM "io.debezium."
#define DECIMAL "org.apache.kafka.connect.data.Decimal"

/* Codes of java.sql.Types. */
#define JDBC_OTHER 1111
#define JDBC_ARRAY 2003

typedef struct Known
{
	const char *name; /* as type_parse spells it */
	Encoding encoding;
	int jdbc_type;
	const char *connect_type;
	const char *logical_name;
} Known;

static const Known known[] = {
	{"boolean", ENCODING_BOOLEAN, 16, "boolean"},
	{"smallint", ENCODING_INTEGER, 5, "int16"},
	{"integer", ENCODING_INTEGER, 4, "int32"},
	{"bigint", ENCODING_INTEGER, -5, "int64"},
	{"oid", ENCODING_INTEGER, -5, "int64"},
	{"real", ENCODING_FLOAT, 7, "float"},
	{"double precision", ENCODING_FLOAT, 8, "double"},
	{"numeric", ENCODING_DECIMAL, 2, "bytes", DECIMAL},
	{"money", ENCODING_MONEY, 2, "bytes", DECIMAL},
	{"text", ENCODING_STRING, 12, "string"},
	{"character varying", ENCODING_STRING, 12, "string"},
	{"character", ENCODING_STRING, 1, "string"},
	{"bpchar", ENCODING_STRING, 1, "string"},
	{"bytea", ENCODING_BYTES, -2, "bytes"},
	{"bit", ENCODING_BITS, -7, "bytes", DEBEZIUM "data.Bits"},
	{"date", ENCODING_DATE, 91, "int32", DEBEZIUM "time.Date"},
	{"time", ENCODING_TIME, 92, "int64", DEBEZIUM "time.MicroTime"},
	{"timestamp", ENCODING_TIMESTAMP, 93, "int64", DEBEZIUM "time.MicroTimestamp"},
	{"timetz", ENCODING_ZONED_TIME, 2013, "string", DEBEZIUM "time.ZonedTime"},
	{"timestamptz", ENCODING_ZONED_TIMESTAMP, 2014, "string", DEBEZIUM "time.ZonedTimestamp"},
	{"interval", ENCODING_INTERVAL, JDBC_OTHER, "string", DEBEZIUM "time.Interval"},
	{"microduration", ENCODING_DURATION, JDBC_OTHER, "int64", DEBEZIUM "time.MicroDuration"},
	{"uuid", ENCODING_STRING, JDBC_OTHER, "string", DEBEZIUM "data.Uuid"},
	{"json", ENCODING_STRING, JDBC_OTHER, "string", DEBEZIUM "data.Json"},
	{"jsonb", ENCODING_STRING, JDBC_OTHER, "string", DEBEZIUM "data.Json"},
	{"xml", ENCODING_STRING, 2009, "string", DEBEZIUM "data.Xml"},
	{"enum", ENCODING_STRING, 12, "string", DEBEZIUM "data.Enum"},
};

static void
recode(KafkaField *field, Encoding encoding, const char *connect_type, const char *logical_name)
{
	field->encoding = encoding;
	field->connect_type = connect_type;
	field->logical_name = logical_name;
}

static void
heed_modifiers(KafkaField *field)
{
	bool is_limited = field->type.precision != TYPE_UNLIMITED;

	if (field->encoding == ENCODING_DECIMAL && !is_limited)
		recode(field, ENCODING_VARIABLE_DECIMAL, "struct", DEBEZIUM "data.VariableScaleDecimal");
	if (field->encoding == ENCODING_MONEY)
		field->type.scale = 2;
	if (field->encoding == ENCODING_BITS && !is_limited)
		recode(field, ENCODING_STRING, "string", NULL);
	if (field->encoding == ENCODING_BITS && field->type.precision == 1)
		recode(field, ENCODING_BOOLEAN, "boolean", NULL);

	/* Debezium does not see the precision of an array's elements. */
	field->in_milliseconds = is_limited && field->type.precision <= 3 && !field->type.is_array;
	if (field->encoding == ENCODING_TIME && field->in_milliseconds)
		recode(field, ENCODING_TIME, "int32", DEBEZIUM "time.Time");
	if (field->encoding == ENCODING_TIMESTAMP && field->in_milliseconds)
		recode(field, ENCODING_TIMESTAMP, "int64", DEBEZIUM "time.Timestamp");
}

KafkaField
kafka_field_of(const TargetColumn *column)
{
	KafkaField field = {type_parse(column->type), ENCODING_STRING, "string",
						.jdbc_type = JDBC_OTHER, .optional = !column->not_null};
	const char *name =
		text_starts_with(field.type.name, "interval ") ? "interval" : field.type.name;

	for (size_t i = 0; i < LENGTH_OF(known); i++)
		if (text_equal(known[i].name, name))
		{
			recode(&field, known[i].encoding, known[i].connect_type, known[i].logical_name);
			field.jdbc_type = known[i].jdbc_type;
		}
	heed_modifiers(&field);
	if (field.type.is_array)
		field.jdbc_type = JDBC_ARRAY;
	return field;
}

static void
add_scalar_schema(Buffer *out, const KafkaField *field, bool optional)
{
	buffer_format(out, "\"type\":\"%s\"", field->connect_type);
	if (field->encoding == ENCODING_VARIABLE_DECIMAL)
		buffer_add_text(out,
						",\"fields\":[{\"type\":\"int32\",\"optional\":false,\"field\":\"scale\"},"
						"{\"type\":\"bytes\",\"optional\":false,\"field\":\"value\"}]");
	buffer_format(out, ",\"optional\":%s", optional ? "true" : "false");
	if (field->logical_name)
		buffer_format(out, ",\"name\":\"%s\",\"version\":1", field->logical_name);
	if (field->encoding == ENCODING_DECIMAL)
		buffer_format(out,
					  ",\"parameters\":{\"scale\":\"%d\",\"connect.decimal.precision\":\"%d\"}",
					  field->type.scale, field->type.precision);
	else if (field->encoding == ENCODING_MONEY)
		buffer_format(out, ",\"parameters\":{\"scale\":\"%d\"}", field->type.scale);
	else if (field->encoding == ENCODING_BITS)
		buffer_format(out, ",\"parameters\":{\"length\":\"%d\"}", field->type.precision);
}

/* No field has a default, which Connect's converter would put in the place of every NULL. */
void
kafka_add_field_schema(Buffer *out, const KafkaField *field, const char *name)
{
	buffer_add_text(out, field->type.is_array ? "{\"type\":\"array\",\"items\":{" : "{");
	add_scalar_schema(out, field, field->optional || field->type.is_array);
	if (field->type.is_array)
		buffer_format(out, "},\"optional\":%s", field->optional ? "true" : "false");
	buffer_add_text(out, ",\"field\":");
	kafka_add_string(out, value_of_text(name));
	buffer_add_byte(out, '}');
}
