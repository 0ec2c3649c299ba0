#include "model/value/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

bool
moment_take(const char **at, const char *text)
{
	size_t length = 0;

	while (text[length] && text[length] == (*at)[length])
		length++;
	*at += text[length] ? 0 : length;
	return !text[length];
}

/* Ten digits are enough for an interval's hours. */
bool
moment_take_number(const char **at, int64_t *number)
{
	const char *start = *at;

	for (*number = 0; isdigit((unsigned char) **at) && *at - start < 10; ++*at)
		*number = *number * 10 + (**at - '0');
	return *at > start;
}

bool
moment_take_clock(const char **at, int64_t *hours, int64_t *rest)
{
	int64_t minutes;
	int64_t seconds;

	if (!moment_take_number(at, hours) || !moment_take(at, ":") ||
		!moment_take_number(at, &minutes) || !moment_take(at, ":") ||
		!moment_take_number(at, &seconds) || minutes > 59 || seconds > 59)
		return false;
	*rest = minutes * MINUTE + seconds * SECOND;
	if (moment_take(at, "."))
		for (int64_t unit = SECOND / 10; unit > 0 && isdigit((unsigned char) **at); unit /= 10)
			*rest += unit * (*(*at)++ - '0');
	return true;
}

bool
moment_take_time(const char **at, int64_t *time)
{
	int64_t hours;

	if (!moment_take_clock(at, &hours, time) || hours > 24)
		return false;
	*time += hours * HOUR;
	return true;
}

bool
moment_parse(const char *at, Moment *moment)
{
	*moment = (Moment){0};
	if (!moment_take_number(&at, &moment->year) || !moment_take(&at, "-") ||
		!moment_take_number(&at, &moment->month) || !moment_take(&at, "-") ||
		!moment_take_number(&at, &moment->day))
		return false;
	if (strcmp(at, " BC") != 0 && moment_take(&at, " ") && !moment_take_time(&at, &moment->time))
		return false;
	moment_take(&at, "+00");
	if (moment_take(&at, " BC"))
		moment->year = 1 - moment->year;
	return !*at && moment->month >= 1 && moment->month <= 12 && moment->day >= 1 &&
		   moment->day <= 31;
}

/* Years are counted from March, so that a leap day is the last, and from long before 4713 BC. */
int64_t
moment_days(const Moment *moment)
{
	int64_t year = moment->year - (moment->month < 3) + 4800;
	int64_t month = (moment->month + 9) % 12;

	return year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + moment->day -
		   2472633;
}

int64_t
moment_read_time(const char *text)
{
	Moment moment;
	int64_t time;

	if (!moment_parse(text, &moment) || __builtin_mul_overflow(moment_days(&moment), DAY, &time) ||
		__builtin_add_overflow(time, moment.time, &time))
		return 0;
	return time;
}

/* The usual case, which needs no calendar: PostgreSQL's form, with a day that every month has. */
static bool
is_plain_timestamp(Value value)
{
	static const char shape[] = "0000-00-00 00:00:00.000000";

	if (value.length < (int32_t) strlen("0000-00-00 00:00:00") ||
		value.length > (int32_t) strlen(shape))
		return false;
	for (int32_t i = 0; i < value.length; i++)
		if (shape[i] == '0' ? !isdigit((unsigned char) value.data[i]) : value.data[i] != shape[i])
			return false;
	return memcmp(value.data + strlen("0000-00-"), "29", 2) < 0 &&
		   memcmp(value.data + strlen("0000-00-00 "), "24", 2) < 0;
}

bool
moment_respell(Buffer *out, Value value, bool has_clock)
{
	char text[64];
	struct tm parts = {0};

	value_cut(&value, "+00");
	if (has_clock && is_plain_timestamp(value))
	{
		buffer_add(out, value.data, (size_t) value_trim_fraction(value).length);
		return true;
	}
	snprintf(text, sizeof(text), "%.*s", value.length, value.data);

	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	int day = parts.tm_mday;

	if (rest && *rest && (rest = strptime(rest + 1, "%H:%M", &parts)) && *rest == ':')
		rest = strptime(rest, ":%S", &parts);
	timegm(&parts);
	if (rest == NULL || parts.tm_mday != day)
		return false;

	int fraction = *rest == '.' ? 1 + (int) strspn(rest + 1, "0123456789") : 0;

	while (fraction > 0 && strchr("0.", rest[fraction - 1]))
		fraction--;
	buffer_format(out, "%04d-%02d-%02d", parts.tm_year + 1900, parts.tm_mon + 1, day);
	if (has_clock)
		buffer_format(out, " %02d:%02d:%02d%.*s", parts.tm_hour, parts.tm_min, parts.tm_sec,
					  fraction, rest);
	return true;
}
