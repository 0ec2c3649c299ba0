#include "model/value/fit_limits.h"

#include <ctype.h>

#include "model/value/number.h"

#define FLOATING_DIGITS 38
#define FLOATING_LEAST (-129)
#define FLOATING_MOST 126

/* Of the smallest normal double, 0.22250738585072014e-307. */
#define NORMAL_MAGNITUDE (-307)
#define NORMAL_DIGITS "22250738585072014"

static bool
is_subnormal(const Number *number)
{
	const char *least = NORMAL_DIGITS;

	if (number->digits == 0 || number->magnitude != NORMAL_MAGNITUDE)
		return number->digits > 0 && number->magnitude < NORMAL_MAGNITUDE;
	for (const char *at = number->first; at <= number->last && *least; at++)
		if (*at != '.' && *at != *least++)
			return *at < least[-1];
	return *least != '\0';
}

static const char *
limit_number(Value value, unsigned limits)
{
	Number number;

	if (!isdigit((unsigned char) value.data[value.length - 1]))
		return limits & LIMIT_FINITE ? "the target has no NaN or infinity"
			   : (limits & LIMIT_NO_INFINITY) && !value_is(value, "NaN")
				   ? "the target has no infinity"
				   : NULL;
	if (!(limits & (LIMIT_NO_SUBNORMAL | LIMIT_FLOATING_38)) || !number_parse(value, &number))
		return NULL;
	if (limits & LIMIT_NO_SUBNORMAL)
		return is_subnormal(&number) ? "it would be rounded to zero" : NULL;
	if (number.digits > FLOATING_DIGITS || number.magnitude < FLOATING_LEAST)
		return "it would be rounded";
	return number.magnitude > FLOATING_MOST ? "it has too many digits" : NULL;
}

static const char *
limit_date(Value value, unsigned limits)
{
	const size_t length = strlen("1582-10-05");

	if ((limits & LIMIT_FINITE) && ((size_t) value.length < length || value.data[4] != '-' ||
									value.data[value.length - 1] == 'C'))
		return "the target has only the years 1 to 9999";
	if ((limits & LIMIT_JULIAN) && (size_t) value.length >= length &&
		memcmp(value.data, "1582-10-05", length) >= 0 &&
		memcmp(value.data, "1582-10-14", length) <= 0)
		return "the target's calendar lacks that day";
	return NULL;
}

static const char *
limit_text(Value value, const Type *type)
{
	int64_t length = type->limits & LIMIT_BYTES ? value.length : 0;
	bool may_be_long = type->precision != TYPE_UNLIMITED && value.length > type->precision;

	if ((type->limits & LIMIT_ASCII) || ((type->limits & LIMIT_UTF16) && may_be_long))
		for (int32_t i = 0; i < value.length; i++)
		{
			unsigned char byte = (unsigned char) value.data[i];

			if (byte >= 0x80 && (type->limits & LIMIT_ASCII))
				return "the type holds only ASCII for certain";
			if (type->limits & LIMIT_UTF16)
				length += ((byte & 0xC0) != 0x80) + (byte >= 0xF0);
		}
	return may_be_long && length > type->precision ? "it is too long" : NULL;
}

const char *
fit_limits(Value value, const Type *type)
{
	bool is_binary = type->semantic == SEMANTIC_BINARY;
	int32_t bytes = is_binary ? value.length / 2 - 1 : value.length;

	if (bytes <= 0)
		return type->limits & LIMIT_NOT_EMPTY ? "it is empty, which the target takes for NULL"
											  : NULL;
	if (is_binary)
		return type->precision != TYPE_UNLIMITED && bytes > type->precision ? "it is too long"
																			: NULL;
	if (semantic_is_number(type->semantic))
		return limit_number(value, type->limits);
	if (type->semantic == SEMANTIC_TIME)
		return (type->limits & LIMIT_FINITE) && memcmp(value.data, "24", 2) == 0
				   ? "the target's day ends before 24:00"
				   : NULL;
	if (type->semantic >= SEMANTIC_DATE && type->semantic <= SEMANTIC_TIMESTAMPTZ)
		return limit_date(value, type->limits);
	return limit_text(value, type);
}
