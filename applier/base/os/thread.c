#include "base/os/thread.h"

#include "base/clock.h"

typedef struct Launch
{
	void *(*run)(void *);
	void *argument;
	const Stop *stop;
} Launch;

static void *
enter(void *argument)
{
	Launch launch = *(Launch *) argument;

	talloc_free(argument);
	clock_obey(launch.stop);
	return launch.run(launch.argument);
}

bool
thread_start(pthread_t *thread, void *(*run)(void *), void *argument, Error *error)
{
	Launch *launch = NEW(NULL, Launch);

	*launch = (Launch){run, argument, clock_obeyed()};

	int failure = pthread_create(thread, NULL, enter, launch);

	if (failure == 0)
		return true;
	talloc_free(launch);
	return error_set(error, ERROR_TRANSIENT, "could not start a thread: %s", strerror(failure));
}

bool
thread_join_within(pthread_t thread, int wait_ms)
{
	int64_t until = clock_now() + (int64_t) wait_ms * 1000;
	struct timespec deadline = {until / 1000000, until % 1000000 * 1000};

	return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}
