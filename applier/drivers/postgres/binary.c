#include "drivers/postgres/binary.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

#include "model/value/moment.h"
#include "model/value/number.h"

#define DAYS_TO_2000 10957
#define SHORT_TEXT 48
#define NUMERIC_NEGATIVE 0x4000
#define NUMERIC_LONGEST 1000

void
postgres_add_integer(Buffer *out, int64_t number, size_t bytes)
{
	uint64_t swapped = htobe64((uint64_t) number << (64 - 8 * bytes));

	memcpy(buffer_reserve(out, sizeof(swapped)), &swapped, sizeof(swapped));
	out->length += bytes;
}

static bool
is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static bool
terminate(Value value, char text[SHORT_TEXT])
{
	if (value.length == 0 || value.length >= SHORT_TEXT)
		return false;
	*(char *) mempcpy(text, value.data, (size_t) value.length) = '\0';
	return strlen(text) == (size_t) value.length;
}

static bool
encode_text(Buffer *out, Value value)
{
	buffer_add(out, value.data, (size_t) value.length);
	return true;
}

static bool
encode_jsonb(Buffer *out, Value value)
{
	buffer_add_byte(out, 1);
	return encode_text(out, value);
}

static bool
encode_boolean(Buffer *out, Value value)
{
	if (value.length != 1 || (value.data[0] != 't' && value.data[0] != 'f'))
		return false;
	buffer_add_byte(out, (char) (value.data[0] == 't'));
	return true;
}

static bool
encode_integer(Buffer *out, Value value, size_t bytes)
{
	int64_t high = INT64_MAX >> (64 - 8 * bytes);
	int64_t integer;

	if (!number_parse_integer(value, &integer))
		return false;
	postgres_add_integer(out, integer, bytes);
	return integer <= high && integer >= -high - 1;
}

static bool
encode_int2(Buffer *out, Value value)
{
	return encode_integer(out, value, 2);
}

static bool
encode_int4(Buffer *out, Value value)
{
	return encode_integer(out, value, 4);
}

static bool
encode_int8(Buffer *out, Value value)
{
	return encode_integer(out, value, 8);
}

static bool
encode_float(Buffer *out, Value value, size_t bytes)
{
	char text[SHORT_TEXT];
	char *end;
	union
	{
		float narrow;
		double wide;
		int32_t narrow_bits;
		int64_t wide_bits;
	} number;

	if (!terminate(value, text))
		return false;
	errno = 0;
	if (bytes == sizeof(float))
		number.narrow = strtof(text, &end);
	else
		number.wide = strtod(text, &end);
	postgres_add_integer(out, bytes == sizeof(float) ? number.narrow_bits : number.wide_bits,
						 bytes);
	return errno == 0 && *end == '\0';
}

static bool
encode_float4(Buffer *out, Value value)
{
	return encode_float(out, value, sizeof(float));
}

static bool
encode_float8(Buffer *out, Value value)
{
	return encode_float(out, value, sizeof(double));
}

/* Groups of four digits, counted from the point. The server strips those that are zero. */
static bool
encode_numeric(Buffer *out, Value value)
{
	int sign = value.length > 0 && value.data[0] == '-';
	const char *digits = value.data + sign;
	int length = value.length - sign;
	int whole = 0;

	while (whole < length && is_digit(digits[whole]))
		whole++;
	if (whole == 0 || length > NUMERIC_LONGEST || (whole < length && digits[whole] != '.'))
		return false;

	int scale = whole < length ? length - whole - 1 : 0;
	int whole_groups = (whole + 3) / 4;
	int groups = whole_groups + (scale + 3) / 4;

	postgres_add_integer(out, groups, 2);
	postgres_add_integer(out, whole_groups - 1, 2);
	postgres_add_integer(out, sign ? NUMERIC_NEGATIVE : 0, 2);
	postgres_add_integer(out, scale, 2);
	for (int place = whole - 4 * whole_groups; groups > 0; groups--)
	{
		int group = 0;

		for (int end = place + 4; place < end; place++)
		{
			char digit =
				place < 0 || place >= whole + scale ? '0' : digits[place + (place >= whole)];

			if (!is_digit(digit))
				return false;
			group = group * 10 + (digit - '0');
		}
		postgres_add_integer(out, group, 2);
	}
	return true;
}

static bool
read_moment(Value value, int64_t *days, int64_t *time)
{
	char text[SHORT_TEXT];
	Moment moment;

	if (!terminate(value, text) || value.length < 10 || text[4] != '-' || text[7] != '-' ||
		text[value.length - 1] == 'C' || !moment_parse(text, &moment) || moment.year < 1)
		return false;
	*days = moment_days(&moment) - DAYS_TO_2000;
	*time = moment.time;

	Moment next_month = {moment.year + moment.month / 12, moment.month % 12 + 1, 1};

	return *time < DAY && (moment.day <= 28 || moment_days(&moment) < moment_days(&next_month));
}

static bool
encode_date(Buffer *out, Value value)
{
	int64_t days;
	int64_t time;

	if (value.length != 10 || !read_moment(value, &days, &time))
		return false;
	postgres_add_integer(out, days, 4);
	return true;
}

/* Serves timestamptz too, since the session's time zone is UTC. */
static bool
encode_timestamp(Buffer *out, Value value)
{
	int64_t days;
	int64_t time;

	if (!read_moment(value, &days, &time))
		return false;
	postgres_add_integer(out, days * DAY + time, 8);
	return true;
}

static bool
add_unhexed(Buffer *out, const char *hex, size_t bytes)
{
	/* Each is its value plus 16, so that 0 can stand for all other characters. */
	static const unsigned char digits[256] = {['0'] = 16, 17, 18,		  19, 20, 21, 22, 23,
											  24,		  25, ['a'] = 26, 27, 28, 29, 30, 31};
	char *at = buffer_reserve(out, bytes);
	unsigned all = 16;

	for (size_t i = 0; i < bytes; i++)
	{
		unsigned high = digits[(unsigned char) hex[2 * i]];
		unsigned low = digits[(unsigned char) hex[2 * i + 1]];

		all &= high & low;
		at[i] = (char) (high << 4 | (low & 15));
	}
	out->length += bytes;
	return all != 0;
}

static bool
encode_bytea(Buffer *out, Value value)
{
	return value.length >= 2 && value.length % 2 == 0 && memcmp(value.data, "\\x", 2) == 0 &&
		   add_unhexed(out, value.data + 2, (size_t) value.length / 2 - 1);
}

static bool
encode_uuid(Buffer *out, Value value)
{
	static const size_t groups[] = {4, 2, 2, 2, 6};
	const char *at = value.data;

	if (value.length != 36)
		return false;
	for (size_t i = 0; i < LENGTH_OF(groups); at += 2 * groups[i++])
		if ((i > 0 && *at++ != '-') || !add_unhexed(out, at, groups[i]))
			return false;
	return true;
}

Encoder
postgres_encoder(uint32_t type)
{
	static const struct
	{
		uint32_t type;
		Encoder encoder;
	} encoders[] = {
		{16, encode_boolean},	{17, encode_bytea},		  {20, encode_int8},
		{21, encode_int2},		{23, encode_int4},		  {POSTGRES_TEXT_OID, encode_text},
		{114, encode_text},													   /* json */
		{700, encode_float4},	{701, encode_float8},	  {1042, encode_text}, /* char */
		{1043, encode_text},												   /* varchar */
		{1082, encode_date},	{1114, encode_timestamp}, {1184, encode_timestamp},
		{1700, encode_numeric}, {2950, encode_uuid},	  {3802, encode_jsonb},
	};

	for (size_t i = 0; i < LENGTH_OF(encoders); i++)
		if (encoders[i].type == type)
			return encoders[i].encoder;
	return NULL;
}

bool
postgres_encode(Buffer *out, Encoder encoder, Value value)
{
	postgres_add_integer(out, -1, 4);
	if (value.length < 0)
		return true;

	size_t start = out->length;

	if (!encoder(out, value))
		return false;

	uint32_t length = htobe32((uint32_t) (out->length - start));

	memcpy(out->data + start - sizeof(length), &length, sizeof(length));
	return true;
}
