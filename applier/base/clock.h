/* Time, and the request to stop that every wait honours. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdatomic.h>
#include <time.h>

#include "base/error.h"

/* No wait goes longer than this without looking for a request to stop. */
#define CLOCK_TICK_MS 100

/* Milliseconds on a clock that never goes back. */
int64_t clock_ms(void);

/* The deadline of a wait on that clock, which is CLOCK_MONOTONIC. */
struct timespec clock_after(int ms);

/* Microseconds since 1970, and the same as "2024-01-31T12:00:00Z". */
int64_t clock_now(void);
char *clock_format(const void *ctx, int64_t time);

/* Stops the whole program. Safe in a signal handler. */
void clock_request_stop(void);

/* Lets a command that has been stopped clean up. A second signal still ends the program. */
void clock_withdraw_stop(void);

/* Stops only the threads that obey it, such as those of one target. */
typedef struct Stop
{
	const struct Stop *outer; /* which they obey too; may be NULL */
	int64_t deadline_ms;	  /* when it takes effect unasked; 0 for never */
	atomic_bool is_requested;
} Stop;

/* Requests it, and wakes those of its threads that are in clock_sleep. */
void clock_stop(Stop *stop);

/* Sets and gets the calling thread's. With NULL, it stops only with the program. */
void clock_obey(const Stop *stop);
const Stop *clock_obeyed(void);

/* These fail with ERROR_STOPPED once a stop is requested. */
MUST_CHECK bool clock_check_stop(Error *error);
MUST_CHECK bool clock_sleep(int64_t ms, Error *error);

#endif
