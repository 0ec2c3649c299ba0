#include "source/postgres/ticker.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/os/thread.h"

struct Ticker
{
	Tick tick;
	void *argument;
	pthread_t thread;
	sem_t stop;
};

static bool
told_to_stop(Ticker *ticker, int wait_ms)
{
	struct timespec until = clock_after(wait_ms);

	return sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &until) == 0;
}

static void *
run(void *argument)
{
	Ticker *ticker = argument;

	for (int wait_ms = 1; wait_ms > 0 && !told_to_stop(ticker, wait_ms);)
		wait_ms = ticker->tick(ticker->argument);
	return NULL;
}

static int
ticker_stop(Ticker *ticker)
{
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	sem_destroy(&ticker->stop);
	return 0;
}

Ticker *
ticker_start(const void *ctx, Tick tick, void *argument, Error *error)
{
	Ticker *ticker = NEW(ctx, Ticker);

	ticker->tick = tick;
	ticker->argument = argument;
	sem_init(&ticker->stop, 0, 0);
	if (thread_start(&ticker->thread, run, ticker, error))
	{
		talloc_set_destructor(ticker, ticker_stop);
		return ticker;
	}
	talloc_free(ticker);
	return NULL;
}
