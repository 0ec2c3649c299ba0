#include "model/value/number.h"

#include <ctype.h>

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
	point = point ? point : at;
	number->has_exponent = at < end && (*at == 'e' || *at == 'E');
	if (number->has_exponent)
		at = parse_exponent(at + 1, end, &exponent);
	if (number->first)
	{
		bool spans_point = number->first < point && point < number->last;

		number->digits = number->last - number->first + 1 - spans_point;
		number->magnitude = point - number->first + (number->first > point) + exponent;
	}
	return any && at == end;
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

bool
number_equal(const Number *a, const Number *b)
{
	if (a->digits != b->digits || a->magnitude != b->magnitude)
		return false;
	for (const char *x = a->first, *y = b->first; x && y && x <= a->last; x++, y++)
	{
		x += *x == '.';
		y += *y == '.';
		if (*x != *y)
			return false;
	}
	return true;
}
