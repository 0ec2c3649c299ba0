#include "engine/apply/side.h"

#include <assert.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/thread.h"

struct Side
{
	const char *target; /* for the log */
	Stop stop;
	pthread_t thread;
	bool is_running; /* the thread has yet to be joined */

	int64_t mapping_id;
	SideTask task;
	void *argument;
	bool ok;
	Error error;
};

static int
cancel(Side *side)
{
	clock_stop(&side->stop);
	if (side->is_running)
		pthread_join(side->thread, NULL);
	side->is_running = false;
	return 0;
}

Side *
side_new(const void *ctx, const char *target)
{
	Side *side = NEW(ctx, Side);

	side->target = target;
	side->stop.outer = clock_obeyed();
	talloc_set_destructor(side, cancel);
	return side;
}

static void *
run_task(void *argument)
{
	Side *side = argument;

	clock_obey(&side->stop);
	log_set_target(side->target);
	side->ok = side->task(side->argument, &side->error);
	return NULL;
}

bool
side_start(Side *side, int64_t mapping_id, SideTask task, void *argument, Error *error)
{
	assert(!side->is_running);
	side->stop.is_requested = false;
	side->mapping_id = mapping_id;
	side->task = task;
	side->argument = argument;
	side->is_running = thread_start(&side->thread, run_task, side, error);
	return side->is_running;
}

bool
side_poll(Side *side, int wait_ms)
{
	if (side->is_running && thread_join_within(side->thread, wait_ms))
		side->is_running = false;
	return !side->is_running;
}

bool
side_take(Side *side, Error *error)
{
	assert(!side->is_running);
	if (!side->ok)
		*error = side->error;
	return side->ok;
}

void
side_make_way(Side *side, int64_t mapping_id)
{
	if (side && side->is_running && side->mapping_id != SIDE_NO_TABLE &&
		(side->mapping_id == mapping_id || mapping_id == SIDE_ANY_TABLE))
		cancel(side);
}
