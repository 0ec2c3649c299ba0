/* The ClickHouse driver: types, and values as fields. The server wraps or cuts what does not fit.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers/clickhouse/clickhouse.h"
#include "model/value/copy_text.h"
#include "model/value/fit.h"
#include "model/value/moment.h"
#include "model/value/number.h"
#include "target/type_map.h"

#define MAX_PRECISION 76
#define MAX_FRACTION 6
#define FEW_VALUES "LowCardinality(String)"
#define FEW_VALUES_OR_NULL "LowCardinality(Nullable(String))"
#define TIMESTAMP "DateTime64("
#define IN_UTC ", 'UTC')"
#define NULLABLE "Nullable("
#define ZERO_UUID "00000000-0000-0000-0000-000000000000"

typedef struct Known
{
	const char *name;
	Semantic semantic;
} Known;

/* The types without modifiers whose every limit is checked. */
static const Known known[] = {
	{"Bool", SEMANTIC_BOOLEAN}, {"Int16", SEMANTIC_SMALLINT}, {"Int32", SEMANTIC_INTEGER},
	{"Int64", SEMANTIC_BIGINT}, {"Float32", SEMANTIC_REAL},	  {"Float64", SEMANTIC_DOUBLE},
	{"String", SEMANTIC_TEXT},	{FEW_VALUES, SEMANTIC_TEXT},  {"Date32", SEMANTIC_DATE},
	{"UUID", SEMANTIC_UUID},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"Decimal($precision, $scale)", MAX_PRECISION},
};

/* Any other type is SEMANTIC_OTHER, even if PostgreSQL has its name, as it has Date and Int8. */
Type
clickhouse_parse_type(const char *sql)
{
	Type type = type_parse(sql);

	type.semantic = SEMANTIC_OTHER;
	for (size_t i = 0; i < LENGTH_OF(known); i++)
		if (strcmp(sql, known[i].name) == 0)
			type.semantic = known[i].semantic;
	if (text_starts_with(sql, "Decimal(") && type.precision > 0 &&
		type.precision <= MAX_PRECISION && type.scale >= 0 && type.scale <= type.precision &&
		!type.is_array)
		type.semantic = SEMANTIC_DECIMAL;
	if (text_starts_with(sql, TIMESTAMP) && type.precision >= 0 && type.precision <= MAX_FRACTION &&
		strlen(sql) == strlen(TIMESTAMP "6)"))
		type.semantic = SEMANTIC_TIMESTAMP;
	if (type.semantic == SEMANTIC_DECIMAL || semantic_is_moment(type.semantic))
		type.limits = LIMIT_FINITE;
	type.keeps_form = true;
	return type;
}

const char *
clickhouse_map_type(const void *ctx, Semantic semantic, const Type *source)
{
	return type_map_sized(ctx, sized, "String", semantic, source);
}

Type *
clickhouse_list_types(const void *ctx, const TargetTable *table)
{
	Type *types = NEW_ARRAY(ctx, Type, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
		types[i] = clickhouse_parse_type(table->columns[i].type);
	return types;
}

bool
clickhouse_check_type(const TargetColumn *column, Error *error)
{
	if (clickhouse_parse_type(column->type).semantic != SEMANTIC_OTHER)
		return true;
	error_format(error, ERROR_REJECTED,
				 "column \"%s\" has type %s, in which ClickHouse could change values unnoticed",
				 column->name, column->type);
	return error_hint(error,
					  "Use Bool, Int16, Int32, Int64, Float32, Float64, Decimal(P, S), Date32, "
					  "DateTime64(P), UUID, String or " FEW_VALUES
					  ". driftline adds Nullable where it is needed.");
}

/* In any other zone than UTC, the text of a time would stand for another instant, or for none. */
const char *
clickhouse_declare_type(const void *ctx, const TargetColumn *column)
{
	const char *type = clickhouse_parse_type(column->type).semantic == SEMANTIC_TIMESTAMP
						   ? text_replace(ctx, column->type, ")", IN_UTC)
						   : column->type;

	return column->not_null				  ? type
		   : text_equal(type, FEW_VALUES) ? FEW_VALUES_OR_NULL
										  : text_format(ctx, NULLABLE "%s)", type);
}

void
clickhouse_read_type(const void *ctx, const char *declared, TargetColumn *column)
{
	size_t skipped = strlen(NULLABLE);

	column->type = text_equal(declared, FEW_VALUES_OR_NULL) ? FEW_VALUES
				   : text_starts_with(declared, NULLABLE)
					   ? text_slice(ctx, declared + skipped, strlen(declared) - skipped - 1)
					   : declared;
	column->not_null = column->type == declared;
	if (text_starts_with(column->type, TIMESTAMP))
		column->type = strstr(column->type, IN_UTC)
						   ? text_replace(ctx, column->type, IN_UTC, ")")
						   : text_format(ctx, "%s outside UTC", column->type);
}

static bool
note_flaws(void *argument, Value *fields, Error *error)
{
	(void) error;
	*(ClickHouseFlaws *) argument = (ClickHouseFlaws){
		.rounds_floats = !value_is(fields[0], "1.7091"),
		.clamps_years = !value_is(fields[1], "0001-01-01") ||
						!value_is(fields[2], "9999-12-31 23:59:59.999999"),
	};
	return true;
}

/* It tries them, since a release's number does not tell. A fast parser misses 1.7091 by one bit. */
bool
clickhouse_find_flaws(ClickHouse *house, Error *error)
{
	return clickhouse_query(house->link,
							"SELECT *, toDate32OrNull('0001-01-01'), "
							"toDateTime64OrNull('9999-12-31 23:59:59.999999', 6, 'UTC') "
							"FROM format(TabSeparated, 'f Float64', '1.7091')",
							3, note_flaws, &house->flaws, error);
}

static const char *
add_moment(Buffer *out, ClickHouseFlaws flaws, const Type *type, Value value)
{
	size_t start = out->length;

	if (!moment_respell(out, value, type->semantic != SEMANTIC_DATE))
		return "there is no such day or time";
	if (flaws.clamps_years &&
		(memcmp(out->data + start, "1900", 4) < 0 || memcmp(out->data + start, "2299", 4) > 0))
		return "this release of ClickHouse has only the years 1900 to 2299";
	return NULL;
}

static const char *
add_bytes(Buffer *out, Value value)
{
	char bytes[256];

	if (!value_is_bytes(value))
		return "it is not binary";
	for (size_t at = 0, count = value_count_bytes(value); at < count; at += sizeof(bytes))
	{
		size_t length = count - at < sizeof(bytes) ? count - at : sizeof(bytes);

		if (!text_decode_hex(bytes, value.data + 2 + 2 * at, length))
			return "it is not binary";
		copy_text_add(out, (Value){bytes, (int32_t) length});
	}
	return NULL;
}

static bool
is_uuid(Value value)
{
	for (int32_t i = 0; i < value.length && ZERO_UUID[i]; i++)
		if (ZERO_UUID[i] == '-' ? value.data[i] != '-' : !isxdigit((unsigned char) value.data[i]))
			return false;
	return value.length == (int32_t) strlen(ZERO_UUID);
}

/* The engine has checked what all targets have in common. Returns NULL, or why it does not fit. */
static const char *
add_value(Buffer *out, ClickHouseFlaws flaws, Semantic holds, const Type *type, Value value)
{
	Number number;

	if (semantic_is_moment(type->semantic))
		return add_moment(out, flaws, type, value);
	if (type->semantic == SEMANTIC_TEXT && holds == SEMANTIC_BINARY)
		return add_bytes(out, value);
	if (type->semantic == SEMANTIC_UUID && !is_uuid(value))
		return "it is not a UUID";
	if (semantic_is_float(type->semantic) && flaws.rounds_floats)
		return "this release of ClickHouse may round it while reading it";
	if (type->semantic == SEMANTIC_BOOLEAN)
		buffer_add_text(out, value_is_true(value) ? "true" : "false");
	else if (type->semantic == SEMANTIC_DECIMAL && number_parse(value, &number))
		number_print_plain(out, &number);
	else
		copy_text_add(out, value);
	return NULL;
}

bool
clickhouse_encode(Buffer *out, ClickHouseFlaws flaws, const TargetColumn *column, const Type *type,
				  Value value, Error *error)
{
	if (value.length < 0 && column->not_null)
		return error_set(error, ERROR_REJECTED,
						 "column \"%s\" is not Nullable, and so cannot be NULL", column->name);
	if (value.length < 0)
	{
		copy_text_add(out, value);
		return true;
	}

	const char *why = add_value(out, flaws, column->holds, type, value);

	return why == NULL || fit_reject(column, why, error);
}

void
clickhouse_encode_blank(Buffer *out, const TargetColumn *column, const Type *type)
{
	static const char *const blanks[ALL_SEMANTICS] = {
		[SEMANTIC_TEXT] = "",
		[SEMANTIC_DATE] = "1970-01-01",
		[SEMANTIC_TIMESTAMP] = "1970-01-01 00:00:00",
		[SEMANTIC_UUID] = ZERO_UUID,
	};
	const char *blank = blanks[type->semantic];

	buffer_add_text(out, !column->not_null ? "\\N" : blank ? blank : "0");
}

static Value
decode(const void *ctx, Semantic holds, const Type *type, Value field)
{
	Buffer space = buffer_make(ctx);

	if (type->semantic == SEMANTIC_BOOLEAN)
		return value_of_text(value_is_true(field) ? "t" : "f");
	if (type->semantic == SEMANTIC_TEXT && holds == SEMANTIC_BINARY)
		return value_of_bytes(&space, field.data, (size_t) field.length);
	if (semantic_is_float(type->semantic))
		return value_ends_with(field, "nan") ? value_of_text("NaN")
			   : value_is(field, "inf")		 ? value_of_text("Infinity")
			   : value_is(field, "-inf")	 ? value_of_text("-Infinity")
											 : field;
	if (type->semantic != SEMANTIC_TIMESTAMP)
		return field;
	field = value_trim_fraction(field);
	return holds == SEMANTIC_TIMESTAMPTZ
			   ? value_of_text(text_format(ctx, "%.*s+00", field.length, field.data))
			   : field;
}

void
clickhouse_decode(const void *ctx, const TargetTable *table, const Type *types, Value *fields)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (fields[i].length >= 0)
			fields[i] = decode(ctx, table->columns[i].holds, &types[i], fields[i]);
}
