/*
 * A server reads words such as "now", guesses at "1/2/3", and drops the part of a value that its
 * type has no use for. So only the ISO forms fit, and only with the parts that the type keeps.
 */
#include "model/value/fit_time.h"

#include <ctype.h>

#define MAX_FRACTION_DIGITS 6
#define MAX_YEAR 5874897

static const char another_kind[] = "it is another kind of value";

static bool
take(Value *rest, const char *text)
{
	int32_t length = (int32_t) strlen(text);

	if (rest->length < length || memcmp(rest->data, text, (size_t) length) != 0)
		return false;
	*rest = (Value){rest->data + length, rest->length - length};
	return true;
}

/* Takes all digits. Returns their number, or -1 if they are too few or it is above high. */
static long
take_number(Value *rest, int digits, long high)
{
	long number = 0;

	for (; rest->length > 0 && isdigit((unsigned char) *rest->data); digits--)
	{
		number = number > high ? number : number * 10 + (*rest->data - '0');
		*rest = (Value){rest->data + 1, rest->length - 1};
	}
	return digits > 0 || number > high ? -1 : number;
}

static bool
take_date(Value *rest)
{
	return take_number(rest, 4, MAX_YEAR) > 0 && take(rest, "-") && take_number(rest, 2, 12) > 0 &&
		   take(rest, "-") && take_number(rest, 2, 31) > 0;
}

/* Takes "10:30", "10:30:15" or "10:30:15.25". */
static bool
take_clock(Value *rest, bool *is_zero)
{
	long hours = take_number(rest, 2, 24);
	long minutes = take(rest, ":") ? take_number(rest, 2, 59) : -1;
	long seconds = take(rest, ":") ? take_number(rest, 2, 59) : 0;
	long fraction = take(rest, ".") ? take_number(rest, 0, 0) : 0;

	*is_zero = hours == 0 && minutes == 0 && seconds == 0 && fraction == 0;
	return hours >= 0 && minutes >= 0 && seconds >= 0;
}

/* Takes "Z", "+02" or "-03:30", if there is one. */
static bool
take_zone(Value *rest, bool *is_utc)
{
	if (take(rest, "Z") || !(take(rest, "+") || take(rest, "-")))
		return true;

	long hours = take_number(rest, 2, 15);
	long minutes = take(rest, ":") ? take_number(rest, 2, 59) : 0;

	*is_utc = hours == 0 && minutes == 0;
	return hours >= 0 && minutes >= 0;
}

static const char *
fit_instant(Value rest, Semantic semantic)
{
	bool is_midnight = true;
	bool is_utc = true;

	if (value_is(rest, "infinity") || value_is(rest, "-infinity"))
		return NULL;
	if (!take_date(&rest))
		return another_kind;
	if (!value_is(rest, " BC") && (take(&rest, " ") || take(&rest, "T")) &&
		!(take_clock(&rest, &is_midnight) && take_zone(&rest, &is_utc)))
		return another_kind;
	if (rest.length > 0 && !value_is(rest, " BC"))
		return another_kind;
	if (semantic == SEMANTIC_DATE && !is_midnight)
		return "its time of day would be lost";
	return is_utc || semantic == SEMANTIC_TIMESTAMPTZ ? NULL : "its time zone would be lost";
}

static bool
has(Value value, const char *text)
{
	return memmem(value.data, (size_t) value.length, text, strlen(text)) != NULL;
}

/* A type such as "interval day to hour" drops whatever is finer than its last word. */
static bool
is_too_fine(Value value, const Type *type)
{
	const char *space = strrchr(type->name, ' ');
	const char *field = space ? space + 1 : "second";
	const char *colon = memchr(value.data, ':', (size_t) value.length);
	Value minutes = {colon, colon ? (int32_t) (value.data + value.length - colon) : 0};

	if (strcmp(field, "second") == 0)
		return false;
	if (strcmp(field, "minute") == 0)
		return colon && take(&minutes, ":") && take_number(&minutes, 2, 59) >= 0 &&
			   !value_is(minutes, ":00");
	if (strcmp(field, "hour") == 0)
		return colon && !value_is(minutes, ":00:00");
	if (colon)
		return !value_is(value, "00:00:00");
	return strcmp(field, "day") != 0 &&
		   (has(value, "day") || (strcmp(field, "year") == 0 && has(value, "mon")));
}

static const char *
fit_interval(Value value, Semantic holds, const Type *type)
{
	Value rest = value;

	/* A bare number would be taken for seconds. */
	take(&rest, "-");
	if (holds != SEMANTIC_INTERVAL &&
		(take_number(&rest, 1, INT32_MAX) < 0 || !(take(&rest, " ") || take(&rest, ":"))))
		return another_kind;
	return is_too_fine(value, type) ? "it would be cut to the type's fields" : NULL;
}

const char *
fit_time_fraction(Value value, const Type *type)
{
	const char *end = value.data + value.length;
	const char *point = memchr(value.data, '.', (size_t) value.length);
	int kept = type->precision == TYPE_UNLIMITED ? MAX_FRACTION_DIGITS : type->precision;

	for (int digits = 1; point && ++point < end && isdigit((unsigned char) *point); digits++)
		if (digits > kept && *point != '0')
			return "its fraction of a second would be rounded";
	return NULL;
}

const char *
fit_time(Value value, Semantic holds, const Type *type)
{
	const char *why = NULL;
	Value rest = value;
	bool is_zero;

	if (type->semantic == SEMANTIC_INTERVAL)
		why = fit_interval(value, holds, type);
	else if (type->semantic != SEMANTIC_TIME)
		why = fit_instant(value, type->semantic);
	else if (!take_clock(&rest, &is_zero) || rest.length > 0)
		why = another_kind;
	return why ? why : fit_time_fraction(value, type);
}
