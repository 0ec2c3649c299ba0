#include "transform/lua/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/queue.h>
#include <time.h>

#include "base/clock.h"

#define ESCAPE_SIGNAL SIGVTALRM

/* A thread that has made a call. It is on the list until it exits. */
typedef struct Watched
{
	LIST_ENTRY(Watched) link;
	pthread_t thread;
	uint64_t ncalls;
	Escape *escape;
	_Atomic uint64_t call; /* the number of the one that is running, or 0 */
	_Atomic uint64_t overdue_call;

	/* The watchdog's own: the call that it saw last, and the thread's time when it first did. */
	uint64_t seen_call;
	int64_t seen_at_ms;
} Watched;

atomic_int watchdog_limit_ms = 5000;

static _Thread_local Watched self;
static LIST_HEAD(, Watched) all_watched;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static int start_failure;

bool
watchdog_is_overdue(void)
{
	return self.call != 0 && self.call == self.overdue_call;
}

static void
escape_if_allowed(int number)
{
	(void) number;
	if (watchdog_is_overdue() && self.escape->allowed)
		siglongjmp(self.escape->target, 1);
}

/* The signal is sent at every look, since it may come at a moment that allows no escape. */
static void
look_at(Watched *watched)
{
	uint64_t call = watched->call;
	clockid_t clock;
	struct timespec used;

	if (call == 0 || pthread_getcpuclockid(watched->thread, &clock) != 0 ||
		clock_gettime(clock, &used) != 0)
		return;

	int64_t used_ms = (int64_t) used.tv_sec * 1000 + used.tv_nsec / 1000000;

	if (call != watched->seen_call)
	{
		watched->seen_call = call;
		watched->seen_at_ms = used_ms;
	}
	else if (used_ms - watched->seen_at_ms > watchdog_limit_ms)
	{
		watched->overdue_call = call;
		pthread_kill(watched->thread, ESCAPE_SIGNAL);
	}
}

static void *
watch(void *unused)
{
	for (;;)
	{
		poll(NULL, 0, CLOCK_TICK_MS);
		pthread_mutex_lock(&list_lock);
		for (Watched *each = LIST_FIRST(&all_watched); each; each = LIST_NEXT(each, link))
			look_at(each);
		pthread_mutex_unlock(&list_lock);
	}
	return unused;
}

static void
forget_thread(void *watched)
{
	pthread_mutex_lock(&list_lock);
	LIST_REMOVE((Watched *) watched, link);
	pthread_mutex_unlock(&list_lock);
}

static void
start_watchdog(void)
{
	/* The jump restores no signal mask, because saving one would be a system call. */
	struct sigaction action = {.sa_handler = escape_if_allowed,
							   .sa_flags = SA_NODEFER | SA_RESTART};
	pthread_t thread;

	sigaction(ESCAPE_SIGNAL, &action, NULL);
	if ((start_failure = pthread_key_create(&exit_key, forget_thread)) == 0 &&
		(start_failure = pthread_create(&thread, NULL, watch, NULL)) == 0)
		pthread_detach(thread);
}

static bool
watch_this_thread(Error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t signals;

	pthread_once(&once, start_watchdog);
	if ((errno = start_failure) != 0 || (errno = pthread_setspecific(exit_key, &self)) != 0)
		return error_set(error, ERROR_FAILED, "could not start a thread to time scripts: %m");

	/* Whoever started the program may have left the signal blocked. */
	sigemptyset(&signals);
	sigaddset(&signals, ESCAPE_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);

	self.thread = pthread_self();
	pthread_mutex_lock(&list_lock);
	LIST_INSERT_HEAD(&all_watched, &self, link);
	pthread_mutex_unlock(&list_lock);
	return true;
}

bool
watchdog_begin(Escape *escape, Error *error)
{
	if (self.ncalls == 0 && !watch_this_thread(error))
		return false;
	self.escape = escape;
	watchdog_allow_escape(escape, false);
	atomic_store_explicit(&self.call, ++self.ncalls, memory_order_release);
	return true;
}

void
watchdog_end(void)
{
	atomic_store_explicit(&self.call, 0, memory_order_release);
	watchdog_allow_escape(self.escape, false);
}
