#include "model/value/number.h"

#include <ctype.h>

#define INTEGER_DIGITS 19

static const char *
parse_exponent(const char *at, const char *end, long *exponent)
{
	bool negative = at < end && *at == '-';

	at += at < end && (*at == '-' || *at == '+');
	if (at == end)
		return NULL;
	for (; at < end && isdigit((unsigned char) *at) && *exponent < 1000000; at++)
		*exponent = *exponent * 10 + (*at - '0');
	if (negative)
		*exponent = -*exponent;
	return at;
}

bool
number_parse(Value value, Number *number)
{
	const char *at = value.data;
	const char *end = at + value.length;
	const char *point = NULL;
	long exponent = 0;
	bool any = false;

	*number = (Number){.negative = at < end && *at == '-'};
	at += at < end && (*at == '-' || *at == '+');
	for (; at < end && (isdigit((unsigned char) *at) || (*at == '.' && !point)); at++)
	{
		any |= *at != '.';
		if (*at == '.')
			point = at;
		else if (*at != '0')
		{
			number->first = number->first ? number->first : at;
			number->last = at;
		}
	}
	number->scale = point ? at - point - 1 : 0;
	point = point ? point : at;
	number->has_exponent = at < end && (*at == 'e' || *at == 'E');
	if (number->has_exponent)
		at = parse_exponent(at + 1, end, &exponent);
	number->scale = number->scale > exponent ? number->scale - exponent : 0;
	if (number->first)
	{
		bool spans_point = number->first < point && point < number->last;

		number->digits = number->last - number->first + 1 - spans_point;
		number->magnitude = point - number->first + (number->first > point) + exponent;
	}
	return any && at == end;
}

bool
number_parse_integer(Value value, int64_t *integer)
{
	int32_t sign = value.length > 0 && value.data[0] == '-';
	uint64_t magnitude = 0;

	if (value.length <= sign || value.length - sign > INTEGER_DIGITS)
		return false;
	for (int32_t i = sign; i < value.length; i++)
	{
		if (value.data[i] < '0' || value.data[i] > '9')
			return false;
		magnitude = magnitude * 10 + (uint64_t) (value.data[i] - '0');
	}
	*integer = (int64_t) (sign ? -magnitude : magnitude);
	return magnitude <= (uint64_t) INT64_MAX + (uint64_t) sign;
}

void
number_print(Buffer *out, const Number *number)
{
	buffer_add_text(out, number->negative && number->first ? "-" : "");
	for (const char *at = number->first; at && at <= number->last; at++)
		if (*at != '.')
			buffer_add_byte(out, *at);
	buffer_format(out, "e%ld", number->magnitude);
}

static int
sign_of(const Number *number)
{
	return number->digits == 0 ? 0 : number->negative ? -1 : 1;
}

int
number_compare(const Number *a, const Number *b)
{
	int sign = sign_of(a);

	if (sign == 0 || sign != sign_of(b))
		return sign - sign_of(b);
	if (a->magnitude != b->magnitude)
		return a->magnitude < b->magnitude ? -sign : sign;
	for (const char *x = a->first, *y = b->first; x <= a->last && y <= b->last; x++, y++)
	{
		x += *x == '.';
		y += *y == '.';
		if (*x != *y)
			return *x < *y ? -sign : sign;
	}
	return sign * ((a->digits > b->digits) - (a->digits < b->digits));
}

void
number_print_plain(Buffer *out, const Number *number)
{
	long place = number->digits ? number->magnitude : 0;

	buffer_add_text(out, number->negative && number->digits ? "-" : "");
	buffer_add_text(out, place > 0 ? "" : number->digits ? "0." : "0");
	for (long zeros = place; zeros < 0; zeros++)
		buffer_add_byte(out, '0');
	for (const char *at = number->first; at && at <= number->last; at++)
		if (*at != '.')
		{
			buffer_add_byte(out, *at);
			if (--place == 0 && at < number->last)
				buffer_add_byte(out, '.');
		}
	for (; place > 0; place--)
		buffer_add_byte(out, '0');
}
