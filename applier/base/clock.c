#include "base/clock.h"

#include <pthread.h>

#include "base/text.h"

static atomic_bool stop_requested;
static _Thread_local const Stop *obeyed;

/* Every Stop wakes all sleepers, which are few. A signal handler cannot, so they also tick. */
static pthread_mutex_t alarm_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t alarm_rung = PTHREAD_COND_INITIALIZER;

int64_t
clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t) now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct timespec
clock_after(int ms)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += ms * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000L;
	until.tv_nsec %= 1000000000L;
	return until;
}

int64_t
clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t) now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

char *
clock_format(const void *ctx, int64_t time)
{
	time_t seconds = (time_t) (time / 1000000);
	struct tm parts;
	char text[64] = "";

	if (gmtime_r(&seconds, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return text_copy(ctx, text);
}

void
clock_request_stop(void)
{
	atomic_store(&stop_requested, true);
}

void
clock_withdraw_stop(void)
{
	atomic_store(&stop_requested, false);
}

void
clock_stop(Stop *stop)
{
	pthread_mutex_lock(&alarm_lock);
	stop->is_requested = true;
	pthread_cond_broadcast(&alarm_rung);
	pthread_mutex_unlock(&alarm_lock);
}

void
clock_obey(const Stop *stop)
{
	obeyed = stop;
}

const Stop *
clock_obeyed(void)
{
	return obeyed;
}

bool
clock_check_stop(Error *error)
{
	bool stops = atomic_load(&stop_requested);

	for (const Stop *stop = obeyed; stop && !stops; stop = stop->outer)
		stops = stop->is_requested || (stop->deadline_ms && clock_ms() >= stop->deadline_ms);
	return !stops || error_set(error, ERROR_STOPPED, "stopped by a signal");
}

bool
clock_sleep(int64_t ms, Error *error)
{
	int64_t end = clock_ms() + ms;

	pthread_mutex_lock(&alarm_lock);
	for (int64_t left = ms; left > 0 && clock_check_stop(error); left = end - clock_ms())
	{
		struct timespec until = clock_after(left < CLOCK_TICK_MS ? (int) left : CLOCK_TICK_MS);

		pthread_cond_clockwait(&alarm_rung, &alarm_lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&alarm_lock);
	return clock_check_stop(error);
}
