#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/utf8.h"
#include "stream/output.h"
#include "stream/value.h"

/* A value's text form. The commonest types need neither a function call nor memory. */
typedef struct Text
{
	const char *data;
	int length;
	bool is_number; /* in JSON's sense */
	char space[MAXDATELEN + 1];
} Text;

void
value_prepare(ValueWriter *writer, Oid type)
{
	Oid function;
	bool varlena;

	writer->base_type = getBaseType(type);
	getTypeOutputInfo(writer->base_type, &function, &varlena);
	fmgr_info(function, &writer->output);
}

static void
format_integer(Text *text, int64 value)
{
	text->length = pg_lltoa(value, text->space);
	text->is_number = true;
}

/*
 * Formats a timestamp without a time zone look-up, since the zone is UTC. Returns false for an
 * unusual value, which is left to the server.
 */
static bool
format_timestamp(Text *text, Timestamp value, bool with_zone)
{
	struct pg_tm fields;
	fsec_t fraction;

	if (TIMESTAMP_NOT_FINITE(value) || timestamp2tm(value, NULL, &fields, &fraction, NULL, NULL))
		return false;
	fields.tm_isdst = 0;
	EncodeDateTime(&fields, fraction, with_zone, 0, NULL, USE_ISO_DATES, text->space);
	text->length = (int) strlen(text->space);
	return true;
}

static void
format_uuid(Text *text, const pg_uuid_t *value)
{
	static const int group_sizes[] = {4, 2, 2, 2, 6};
	const char *bytes = (const char *) value->data;
	char *end = text->space;

	for (size_t i = 0; i < lengthof(group_sizes); i++)
	{
		if (i > 0)
			*end++ = '-';
		end += hex_encode(bytes, group_sizes[i], end);
		bytes += group_sizes[i];
	}
	text->length = (int) (end - text->space);
}

static bool
format_directly(Text *text, Oid type, Datum value)
{
	struct varlena *string;

	switch (type)
	{
		case INT2OID:
			format_integer(text, DatumGetInt16(value));
			return true;
		case INT4OID:
			format_integer(text, DatumGetInt32(value));
			return true;
		case INT8OID:
			format_integer(text, DatumGetInt64(value));
			return true;
		case FLOAT4OID:
			text->length = float_to_shortest_decimal_bufn(DatumGetFloat4(value), text->space);
			text->is_number = isfinite(DatumGetFloat4(value));
			return true;
		case FLOAT8OID:
			text->length = double_to_shortest_decimal_bufn(DatumGetFloat8(value), text->space);
			text->is_number = isfinite(DatumGetFloat8(value));
			return true;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return format_timestamp(text, DatumGetTimestamp(value), type == TIMESTAMPTZOID);
		case UUIDOID:
			format_uuid(text, DatumGetUUIDP(value));
			return true;
		case BPCHAROID:
		case JSONOID:
		case TEXTOID:
		case VARCHAROID:
			string = PG_DETOAST_DATUM_PACKED(value);
			text->data = VARDATA_ANY(string);
			text->length = (int) VARSIZE_ANY_EXHDR(string);
			return true;
		default:
			return false;
	}
}

static void
format_value(Text *text, ValueWriter *writer, Datum value)
{
	text->data = text->space;
	text->is_number = false;
	if (!format_directly(text, writer->base_type, value))
	{
		text->data = OutputFunctionCall(&writer->output, value);
		text->length = (int) strlen(text->data);
	}
}

void
value_write_json(StringInfo out, ValueWriter *writer, Datum value)
{
	Text text;

	if (writer->base_type == BOOLOID)
	{
		appendStringInfoString(out, DatumGetBool(value) ? "true" : "false");
		return;
	}
	format_value(&text, writer, value);
	if (text.is_number)
		appendBinaryStringInfo(out, text.data, text.length);
	else
		json_quote(out, text.data, text.length);
}

void
value_write_compact(StringInfo out, ValueWriter *writer, Datum value)
{
	int start = output_open_length(out);
	Text text;

	format_value(&text, writer, value);
	utf8_append(out, text.data, text.length, UTF8_INVALID);
	output_close_length(out, start);
}
