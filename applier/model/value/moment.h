/* Dates and times in PostgreSQL's ISO style, in UTC. */
#ifndef MODEL_VALUE_MOMENT_H
#define MODEL_VALUE_MOMENT_H

#include "model/value/value.h"

#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

typedef struct Moment
{
	int64_t year; /* 0 is 1 BC */
	int64_t month;
	int64_t day;
	int64_t time;
} Moment;

/* Reads a date or a timestamp that is finite. */
bool moment_parse(const char *at, Moment *moment);

/*
 * Appends one spelling of a date, or of a timestamp without its zone. The value must fit such a
 * type, and so may be in several ISO forms, and have a 31st of any month, for which this returns
 * false.
 */
bool moment_respell(Buffer *out, Value value, bool has_clock);

/* Since 1970. */
int64_t moment_days(const Moment *moment);

/* Microseconds since 1970; or 0 if it is no finite timestamp, or too distant for that. */
int64_t moment_read_time(const char *text);

/* Each of these moves *at past what it finds there. Times are in microseconds. */
bool moment_take(const char **at, const char *text);
bool moment_take_number(const char **at, int64_t *number);
bool moment_take_clock(const char **at, int64_t *hours, int64_t *rest);
bool moment_take_time(const char **at, int64_t *time);

#endif
