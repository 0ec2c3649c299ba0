/* Dates, times and intervals, from PostgreSQL's ISO style to Debezium's numbers and strings. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "drivers/kafka/fields.h"
#include "model/value/moment.h"

#define AVERAGE_MONTH (DAY * 36525 / 1200)

/* What Debezium sends for infinite timestamps, in whichever unit. */
#define LATEST INT64_C(9223372036825200000)
#define EARLIEST INT64_C(-9223372036832400000)

#define TEXT_BYTES 128
#define MALFORMED "it is another kind of value"
#define OUT_OF_RANGE "it is out of the field's range"

static void
add_iso(Buffer *out, const KafkaField *field, const Moment *moment)
{
	int digits = field->type.precision >= 0 && field->type.precision < 6 && !field->type.is_array
					 ? field->type.precision
					 : 6;

	const int64_t parts[] = {moment->month, moment->day, moment->time / HOUR,
							 moment->time / MINUTE % 60, moment->time / SECOND % 60};

	buffer_add_text(out, moment->year < 0 ? "\"-" : moment->year > 9999 ? "\"+" : "\"");
	buffer_add_digits(out, (uint64_t) llabs(moment->year), 4);
	for (size_t i = 0; i < LENGTH_OF(parts); i++)
	{
		buffer_add_byte(out, "--T::"[i]);
		buffer_add_digits(out, (uint64_t) parts[i], 2);
	}
	buffer_add_byte(out, '.');
	buffer_add_digits(out, (uint64_t) (moment->time % SECOND), 6);

	/* fit_value has seen to it that these digits are zeros. */
	out->length -= (size_t) (digits ? 6 - digits : 7);
	buffer_add_text(out, "Z\"");
}

static const char *
add_moment(Buffer *out, const KafkaField *field, const char *text)
{
	bool is_late = text_equal(text, "infinity");
	bool is_date = field->encoding == ENCODING_DATE;
	int64_t unit = is_date ? DAY : field->in_milliseconds ? 1000 : 1;
	int64_t latest = is_date ? INT32_MAX : LATEST;
	int64_t number = is_late ? latest : is_date ? INT32_MIN : EARLIEST;
	bool is_finite = !is_late && !text_equal(text, "-infinity");
	Moment moment;

	if (is_finite && !moment_parse(text, &moment))
		return MALFORMED;
	if (field->encoding == ENCODING_ZONED_TIMESTAMP)
	{
		if (is_finite)
			add_iso(out, field, &moment);
		else
			kafka_add_string(out, value_of_text(text));
		return NULL;
	}
	if (is_finite &&
		(__builtin_mul_overflow(moment_days(&moment), DAY / unit, &number) ||
		 __builtin_add_overflow(number, moment.time / unit, &number) || number >= latest))
		return OUT_OF_RANGE;
	if (is_finite && moment.time % unit != 0)
		return "it would be rounded";
	kafka_add_integer(out, number);
	return NULL;
}

static const char *
add_time_of_day(Buffer *out, const KafkaField *field, const char *text)
{
	const char *zone = text;
	int64_t time;

	if (!moment_take_time(&zone, &time))
		return MALFORMED;
	if (field->encoding == ENCODING_TIME)
	{
		kafka_add_integer(out, field->in_milliseconds ? time / 1000 : time);
		return *zone ? MALFORMED : NULL;
	}
	if ((*zone != '+' && *zone != '-') || zone[1 + strspn(zone + 1, "0123456789:")])
		return MALFORMED;

	/* The offset is part of the value, so it stays. */
	buffer_format(out, "\"%.*s%s%s\"", (int) (zone - text), text,
				  text_equal(zone, "+00") ? "Z" : zone,
				  strchr(zone, ':') || text_equal(zone, "+00") ? "" : ":00");
	return NULL;
}

typedef struct Interval
{
	int64_t years;
	int64_t months;
	int64_t days;
	int sign; /* of the hours and the rest */
	int64_t hours;
	int64_t rest;
} Interval;

static void
take_part(const char **at, const char *unit, int64_t *part)
{
	const char *next = *at;
	bool negative = moment_take(&next, "-");
	int64_t number;

	moment_take(&next, "+");
	if (moment_take_number(&next, &number) && moment_take(&next, unit))
	{
		moment_take(&next, "s");
		moment_take(&next, " ");
		*part = negative ? -number : number;
		*at = next;
	}
}

static bool
parse_interval(const char *at, Interval *interval)
{
	*interval = (Interval){0};
	take_part(&at, " year", &interval->years);
	take_part(&at, " mon", &interval->months);
	take_part(&at, " day", &interval->days);
	interval->sign = moment_take(&at, "-") ? -1 : 1;
	moment_take(&at, "+");
	return !*at || (moment_take_clock(&at, &interval->hours, &interval->rest) && !*at);
}

static const char *
add_duration(Buffer *out, const Interval *interval)
{
	const int64_t counts[] = {interval->years * 12 + interval->months, interval->days,
							  interval->sign * interval->hours};
	const int64_t units[] = {AVERAGE_MONTH, DAY, HOUR};
	int64_t total = interval->sign * interval->rest;
	int64_t part;

	for (size_t i = 0; i < LENGTH_OF(units); i++)
		if (__builtin_mul_overflow(counts[i], units[i], &part) ||
			__builtin_add_overflow(total, part, &total))
			return OUT_OF_RANGE;
	kafka_add_integer(out, total);
	return NULL;
}

static const char *
add_interval(Buffer *out, const KafkaField *field, const char *text)
{
	Interval interval;

	if (!parse_interval(text, &interval))
		return strstr(text, "infinity") ? OUT_OF_RANGE : MALFORMED;
	if (field->encoding == ENCODING_DURATION)
		return add_duration(out, &interval);

	int64_t micros = interval.rest % MINUTE;

	buffer_format(out, "\"P%" PRId64 "Y%" PRId64 "M%" PRId64 "DT%" PRId64 "H%" PRId64 "M%s%d.%06d",
				  interval.years, interval.months, interval.days, interval.sign * interval.hours,
				  interval.sign * (interval.rest / MINUTE), interval.sign < 0 && micros ? "-" : "",
				  (int) (micros / SECOND), (int) (micros % SECOND));
	while (out->data[out->length - 1] == '0')
		out->length--;
	out->length -= out->data[out->length - 1] == '.';
	buffer_add_text(out, "S\"");
	return NULL;
}

const char *
kafka_add_time(Buffer *out, const KafkaField *field, Value value)
{
	char text[TEXT_BYTES];

	if (value.length == 0 || value.length >= TEXT_BYTES)
		return MALFORMED;
	memcpy(text, value.data, (size_t) value.length);
	text[value.length] = '\0';
	if (field->encoding == ENCODING_INTERVAL || field->encoding == ENCODING_DURATION)
		return add_interval(out, field, text);
	if (field->encoding == ENCODING_TIME || field->encoding == ENCODING_ZONED_TIME)
		return add_time_of_day(out, field, text);
	return add_moment(out, field, text);
}
