#include "model/value/fit.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/value/fit_limits.h"
#include "model/value/fit_time.h"
#include "model/value/jsonb.h"
#include "model/value/number.h"

#define DOUBLE_DIGITS 17
#define NUMBER_TEXT 512
#define NAME_BYTES 63
#define MONEY_DIGITS 19

static double
to_double(Value value, Semantic semantic)
{
	char *text = memory_check(strndup(value.data, (size_t) value.length));
	double result = semantic == SEMANTIC_REAL ? strtof(text, NULL) : strtod(text, NULL);

	free(text);
	return result;
}

static bool
is_special_number(Value value)
{
	return value_is(value, "NaN") || value_is(value, "Infinity") || value_is(value, "-Infinity");
}

/* Whether the text is an integer as a server would print it, from low to high. */
static bool
is_plain_integer(Value value, int64_t high)
{
	int64_t integer;

	if (!number_parse_integer(value, &integer) || integer > high || integer < -high - 1)
		return false;
	return integer == 0 ? value.length == 1 : value.data[integer < 0] != '0';
}

static const char *
fit_integer(Value *value, Semantic holds, Semantic size)
{
	int64_t high = size == SEMANTIC_SMALLINT  ? INT16_MAX
				   : size == SEMANTIC_INTEGER ? INT32_MAX
											  : INT64_MAX;
	const char *point = memchr(value->data, '.', (size_t) value->length);
	Number number;

	if (holds == SEMANTIC_DECIMAL && point && number_parse(*value, &number) &&
		!number.has_exponent && number.digits <= number.magnitude)
		value->length = (int32_t) (point - value->data);
	return is_plain_integer(*value, high) ? NULL : "it is not an integer in the type's range";
}

static const char *
fit_float(Value value, Semantic holds, Semantic size)
{
	Number number;
	Number stored;
	char text[NUMBER_TEXT];

	if (holds == size || holds == SEMANTIC_REAL || is_special_number(value))
		return NULL;
	if (!number_parse(value, &number))
		return "it is not a number";
	if (number.digits == 0)
		return NULL;
	if (number.digits <= DOUBLE_DIGITS)
	{
		snprintf(text, sizeof(text), "%.*e", (int) number.digits - 1, to_double(value, size));
		if (number_parse(value_of_text(text), &stored) && number_compare(&number, &stored) == 0)
			return NULL;
	}
	return "it would be rounded";
}

static const char *
fit_decimal(Value value, const Type *type)
{
	Number number;

	if (is_special_number(value))
		return NULL;
	if (!number_parse(value, &number))
		return "it is not a number";
	if (type->precision == TYPE_UNLIMITED || number.digits == 0)
		return NULL;
	if (number.magnitude > type->precision - type->scale)
		return "it has too many digits";
	return number.digits - number.magnitude > type->scale ? "it would be rounded" : NULL;
}

/* PostgreSQL's types that have no semantic type, but cut or round what they are given. */
static const char *
fit_other(Value value, Semantic holds, const Type *type)
{
	if (strcmp(type->name, "timetz") == 0)
		return fit_time_fraction(value, type);
	if (strcmp(type->name, "name") == 0)
		return value.length > NAME_BYTES ? "it is too long" : NULL;
	if (holds == SEMANTIC_OTHER)
		return NULL;
	if (strcmp(type->name, "money") == 0)
		return fit_decimal(value, &(Type){.precision = MONEY_DIGITS, .scale = 2});
	return strcmp(type->name, "char") == 0 && value.length > 1 ? "it is too long" : NULL;
}

/* For a column that stores whatever looks like a number as an integer or a double. */
static const char *
fit_coerced(Value value, Semantic holds)
{
	Number number;

	while (value.length > 0 && isspace((unsigned char) value.data[0]))
		value = (Value){value.data + 1, value.length - 1};
	while (value.length > 0 && isspace((unsigned char) value.data[value.length - 1]))
		value.length--;
	if (!number_parse(value, &number) || is_plain_integer(value, INT64_MAX))
		return NULL;
	return semantic_is_number(holds) ? fit_float(value, holds, SEMANTIC_DOUBLE)
									 : "it would be stored as a number";
}

static const char *
fit_scalar(Value *value, Semantic holds, const Type *type)
{
	switch (type->semantic)
	{
		case SEMANTIC_BOOLEAN:
			return value->length == 1 && strchr("tf01", value->data[0])	   ? NULL
				   : value_is(*value, "true") || value_is(*value, "false") ? NULL
																		   : "it is not a boolean";
		case SEMANTIC_SMALLINT:
		case SEMANTIC_INTEGER:
		case SEMANTIC_BIGINT:
			return fit_integer(value, holds, type->semantic);
		case SEMANTIC_DECIMAL:
			return fit_decimal(*value, type);
		case SEMANTIC_REAL:
		case SEMANTIC_DOUBLE:
			return fit_float(*value, holds, type->semantic);
		case SEMANTIC_TEXT:
		case SEMANTIC_CHAR:
			return type->precision != TYPE_UNLIMITED && value->length > type->precision &&
						   text_count_characters(value->data, (size_t) value->length) >
							   (size_t) type->precision
					   ? "it is too long"
					   : NULL;
		case SEMANTIC_BINARY:
			return holds == SEMANTIC_BINARY ? NULL : "it is not binary";
		case SEMANTIC_DATE:
		case SEMANTIC_TIME:
		case SEMANTIC_TIMESTAMP:
		case SEMANTIC_TIMESTAMPTZ:
		case SEMANTIC_INTERVAL:
			return fit_time(*value, holds, type);
		case SEMANTIC_OTHER:
			return fit_other(*value, holds, type);
		default:
			return NULL;
	}
}

/* Numbers and times are what servers round, and none of them has a comma or a brace inside. */
static const char *
fit_elements(Value value, const Type *type)
{
	const char *end = value.data + value.length;
	Semantic holds = semantic_is_number(type->semantic) ? SEMANTIC_DECIMAL : type->semantic;

	if (holds != SEMANTIC_DECIMAL && (holds < SEMANTIC_DATE || holds > SEMANTIC_INTERVAL))
		return NULL;
	for (const char *at = memchr(value.data, '{', (size_t) value.length); at && at < end; at++)
	{
		Value element = {at, 0};

		while (at < end && !strchr("{},\"", *at))
			at++;
		element.length = (int32_t) (at - element.data);

		const char *why =
			element.length && !value_is(element, "NULL") ? fit_scalar(&element, holds, type) : NULL;

		if (why)
			return why;
	}
	return NULL;
}

const char *
fit_value(Value *value, Semantic holds, const Type *type)
{
	if (value->length < 0)
		return NULL;
	if (type->is_array)
		return fit_elements(*value, type);
	if (holds == SEMANTIC_BOOLEAN && semantic_is_number(type->semantic))
		*value = value_of_text(value_is(*value, "t") ? "1" : "0");

	const char *why = fit_scalar(value, holds, type);

	if (why == NULL && type->limits)
		return fit_limits(*value, type);
	return why || !type->coerces_numbers ? why : fit_coerced(*value, holds);
}

bool
fit_reject(const TargetColumn *column, const char *why, Error *error)
{
	error_format(error, ERROR_REJECTED, "a value does not fit column \"%s\" of type %s: %s",
				 column->name, column->type, why);
	return error_hint(error,
					  "Alter the target's column to a type that holds it, or set a type rule "
					  "that names such a type or says what to write in the value's place.");
}

bool
fit_merges_spellings(Semantic holds, const Type *type)
{
	return (holds == SEMANTIC_TEXT || holds == SEMANTIC_CHAR) && type->semantic != holds &&
		   type->semantic != SEMANTIC_TEXT && !semantic_is_integer(type->semantic);
}

void
fit_canonical(Buffer *out, Value value, const Type *type)
{
	Semantic semantic = type_semantic(type);
	Number number;
	bool is_number = number_parse(value, &number);

	if (semantic == SEMANTIC_BOOLEAN)
		buffer_add_byte(out, value_is_true(value) ? 't' : 'f');
	else if (is_number && (semantic_is_float(semantic) || type->coerces_numbers) &&
			 (semantic_is_float(semantic) || !is_plain_integer(value, INT64_MAX) ||
			  number.digits < DOUBLE_DIGITS - 1))
		buffer_format(out, "%a", to_double(value, semantic) + 0.0);
	else if (is_number && semantic_is_number(semantic))
		number_print(out, &number);
	else if (semantic != SEMANTIC_JSON || !text_equal(type->name, "jsonb") ||
			 !jsonb_canonical(out, value))
	{
		while (semantic == SEMANTIC_CHAR && value_cut(&value, " "))
			;
		if (semantic >= SEMANTIC_DATE && semantic <= SEMANTIC_TIMESTAMPTZ)
		{
			value_cut(&value, "+00");
			value_cut(&value, " 00:00:00");
		}
		buffer_add(out, value.data, (size_t) value.length);
	}
}

void
fit_stored(Buffer *out, Value value, const Type *type)
{
	Number number;

	fit_canonical(out, value, type);
	if (!type->keeps_form || !number_parse(value, &number))
		return;
	if (semantic_is_float(type->semantic) && number.negative)
		buffer_add_byte(out, '-');
	else if (type->semantic == SEMANTIC_DECIMAL && type->precision == TYPE_UNLIMITED)
		buffer_format(out, "/%ld", number.scale);
}
