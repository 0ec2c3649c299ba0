/* The Hive driver: types, and values as fields. What Hive cannot parse, it takes for NULL. */
#include <strings.h>

#include "drivers/hive/hive.h"
#include "model/value/fit.h"
#include "model/value/moment.h"
#include "model/value/number.h"
#include "target/type_map.h"

#define MAX_PRECISION 38
#define MAX_VARCHAR 65535

/* Even Hive 4 hands dates to its clients in Java's old calendar. */
static const VendorType types[] = {
	{"numeric", "numeric(10)", LIMIT_FINITE},
	{"date", NULL, LIMIT_FINITE | LIMIT_JULIAN},
	{"timestamp", NULL, LIMIT_FINITE | LIMIT_JULIAN},
	{0},
};

static const SizedType sized[ALL_SEMANTICS] = {
	[SEMANTIC_DECIMAL] = {"DECIMAL($precision,$scale)", MAX_PRECISION},
};

Type
hive_parse_type(const char *sql)
{
	sql = strcasecmp(sql, "string") == 0   ? "text"
		  : strcasecmp(sql, "binary") == 0 ? "bytea"
		  : strcasecmp(sql, "float") == 0  ? "real"
										   : sql;
	return type_map_parse(types, sql).type;
}

const char *
hive_map_type(const void *ctx, Semantic semantic, const Type *source)
{
	return type_map_sized(ctx, sized, "STRING", semantic, source);
}

const char *
hive_type_name(const void *ctx, const Type *type)
{
	static const char *const names[ALL_SEMANTICS] = {
		[SEMANTIC_BOOLEAN] = "BOOLEAN",		[SEMANTIC_SMALLINT] = "SMALLINT",
		[SEMANTIC_INTEGER] = "INT",			[SEMANTIC_BIGINT] = "BIGINT",
		[SEMANTIC_REAL] = "FLOAT",			[SEMANTIC_DOUBLE] = "DOUBLE",
		[SEMANTIC_TEXT] = "STRING",			[SEMANTIC_DATE] = "DATE",
		[SEMANTIC_TIMESTAMP] = "TIMESTAMP", [SEMANTIC_BINARY] = "BINARY",
	};
	Semantic semantic = type_semantic(type);
	int32_t size = type->precision;

	if (size == TYPE_UNLIMITED)
		return names[semantic];
	if (semantic == SEMANTIC_DECIMAL && size > 0 && size <= MAX_PRECISION && type->scale >= 0 &&
		type->scale <= size)
		return text_format(ctx, "DECIMAL(%d,%d)", size, type->scale);
	return semantic == SEMANTIC_TEXT && size > 0 && size <= MAX_VARCHAR
			   ? text_format(ctx, "VARCHAR(%d)", size)
			   : NULL;
}

static bool
has_control(Value value)
{
	for (int32_t i = 0; i < value.length; i++)
		if ((unsigned char) value.data[i] < ' ')
			return true;
	return false;
}

bool
hive_encode(Buffer *out, const TargetColumn *column, const Type *type, Value value, Error *error)
{
	bool is_hex = type->semantic == SEMANTIC_BINARY || has_control(value);
	Number number;

	buffer_add_text(out, value.length < 0 ? HIVE_NULL : is_hex ? HIVE_HEX : HIVE_PLAIN);
	if (value.length < 0)
		return true;
	if (type->semantic == SEMANTIC_BINARY)
	{
		if (!value_is_bytes(value))
			return fit_reject(column, "it is not binary", error);
		buffer_add(out, value.data + 2, (size_t) value.length - 2);
	}
	else if (is_hex)
		buffer_add_hex(out, value.data, (size_t) value.length);
	else if (type->semantic == SEMANTIC_BOOLEAN)
		buffer_add_byte(out, value_is_true(value) ? 't' : 'f');
	else if (type->semantic == SEMANTIC_DECIMAL && number_parse(value, &number))
		number_print_plain(out, &number);
	else if (type->semantic == SEMANTIC_DATE || type->semantic == SEMANTIC_TIMESTAMP)
		return moment_respell(out, value, type->semantic == SEMANTIC_TIMESTAMP) ||
			   fit_reject(column, "there is no such day or time", error);
	else
		buffer_add(out, value.data, (size_t) value.length);
	return true;
}

Value
hive_decode(const void *ctx, const Type *type, Value field)
{
	if (value_is(field, HIVE_NULL))
		return (Value){NULL, VALUE_NULL};

	char *text = text_slice(ctx, field.data + 1, (size_t) field.length - 1);
	int32_t bytes = (field.length - 1) / 2;

	if (type->semantic == SEMANTIC_BINARY)
		return value_of_text(text_format(ctx, "\\x%s", text));
	if (field.data[0] == HIVE_HEX[0] && text_decode_hex(text, field.data + 1, (size_t) bytes))
		text[bytes] = '\0';
	return value_of_text(text);
}
