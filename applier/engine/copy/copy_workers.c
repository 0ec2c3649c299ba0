#include "engine/copy/copy_workers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"

#define RANGE_BYTES ((int64_t) 16 * 1024 * 1024)

/* Small batches keep all the copy workers together within the memory of one writer. */
#define COPY_WORKER_BATCH_BYTES ((size_t) 2 * 1024 * 1024)

struct CopyJob
{
	CopyJob *next;
	const Mapping *mapping; /* a copy, which no one changes */
	int64_t pages;
	int64_t nranges;
	int64_t started;
	int64_t ended;
	_Atomic CopyJobState state; /* stays JOB_RUNNING until something goes wrong */
	atomic_int_least64_t rows;
};

/* It has no parent context, since talloc contexts cannot be shared between threads. */
typedef struct CopyWorker
{
	CopyWorkers *pool;
	Snapshot *snapshot;
	Target *target;
	Writer *writer;
	CopyJob *job;
	pthread_t thread;
} CopyWorker;

struct CopyWorkers
{
	const Pipeline *pipeline;
	CopyWorker **workers;
	int count;
	int spent;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	CopyJob *waiting;		  /* those with a range that no copy worker has started */
	_Atomic CopyJobState end; /* of every unfinished job, once the workers have to stop */
	Error failure;
};

static bool
is_wanted(const CopyWorkers *pool, const CopyJob *job)
{
	return pool->end == JOB_RUNNING && job->state == JOB_RUNNING;
}

static bool
load_row(void *argument, Value *values, Error *error)
{
	CopyWorker *worker = argument;

	if (!is_wanted(worker->pool, worker->job))
		return error_set(error, ERROR_REJECTED, "the load was abandoned");
	atomic_fetch_add_explicit(&worker->job->rows, 1, memory_order_relaxed);
	return writer_load(worker->writer, worker->job->mapping, REFILL_INSERT, NULL, values, error);
}

/* Sets *is_spent if the copy worker's connections are of no more use. */
static CopyJobState
load_range(CopyWorker *worker, int64_t number, bool *is_spent, Error *error)
{
	const Pipeline *pipeline = worker->pool->pipeline;
	const CopyJob *job = worker->job;
	Portion range = {.from_page = job->pages * number / job->nranges};
	bool moved = false;

	if (number + 1 < job->nranges)
		range.to_page = job->pages * (number + 1) / job->nranges;
	writer_begin(worker->writer, NULL, NULL, 0);

	bool ok = pipeline->driver->begin(worker->target, false, error) &&
			  pipeline->mode->snapshot.scan(worker->snapshot, job->mapping->source, range, load_row,
											worker, &moved, error);

	if (ok && !moved && writer_flush(worker->writer, error) &&
		pipeline->driver->commit(worker->target, error))
	{
		failpoint("range-loaded");
		return JOB_RUNNING;
	}
	writer_forget(worker->writer);
	*is_spent = (!(ok && moved) && error->kind != ERROR_REJECTED) ||
				!pipeline->driver->rollback(worker->target, error);
	if (*is_spent)
		return moved && !ok ? JOB_GAVE_WAY : JOB_FAILED;
	return moved ? JOB_MOVED : JOB_REJECTED;
}

/*
 * Prefers a table that no worker is loading. Its rows then arrive in the source's order, which is
 * often that of their keys.
 */
static CopyJob **
choose_job(CopyWorkers *pool)
{
	for (CopyJob **link = &pool->waiting; *link; link = &(*link)->next)
		if ((*link)->started == (*link)->ended)
			return link;
	return &pool->waiting;
}

/* Called, and returns, with the lock held. Returns whether the copy worker can take another. */
static bool
take_range(CopyWorker *worker)
{
	CopyWorkers *pool = worker->pool;
	CopyJob **link = choose_job(pool);
	CopyJob *job = worker->job = *link;
	int64_t number = job->started++;
	bool is_spent = false;
	Error error;

	if (job->started == job->nranges)
		*link = job->next;
	pthread_mutex_unlock(&pool->lock);

	CopyJobState state =
		is_wanted(pool, job) ? load_range(worker, number, &is_spent, &error) : JOB_REJECTED;

	pthread_mutex_lock(&pool->lock);
	pool->spent += is_spent;
	if (state == JOB_FAILED && pool->end == JOB_RUNNING)
	{
		pool->end = JOB_FAILED;
		pool->failure = error;
	}
	if (state != JOB_RUNNING && job->state == JOB_RUNNING)
		job->state = pool->end == JOB_RUNNING ? state : pool->end;
	if (pool->spent == pool->count && pool->end == JOB_RUNNING)
		pool->end = JOB_MOVED;
	job->ended++;
	pthread_cond_broadcast(&pool->changed);
	return !is_spent;
}

static void *
run_copy_worker(void *argument)
{
	CopyWorker *worker = argument;
	CopyWorkers *pool = worker->pool;

	log_set_target(pool->pipeline->scope.target->name);
	pthread_mutex_lock(&pool->lock);
	for (bool usable = true; usable && pool->end == JOB_RUNNING;)
		if (pool->waiting)
			usable = take_range(worker);
		else
			pthread_cond_wait(&pool->changed, &pool->lock);
	pthread_mutex_unlock(&pool->lock);

	/*
	 * Close the connections at once, since a range that has failed still holds locks at both ends.
	 */
	TALLOC_FREE(worker->snapshot);
	TALLOC_FREE(worker->target);
	return NULL;
}

static int
copy_workers_close(CopyWorkers *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->end = JOB_MOVED;
	pthread_cond_broadcast(&pool->changed);
	pthread_mutex_unlock(&pool->lock);
	for (int i = 0; i < pool->count; i++)
	{
		pthread_join(pool->workers[i]->thread, NULL);
		talloc_free(pool->workers[i]);
	}
	pthread_cond_destroy(&pool->changed);
	pthread_mutex_destroy(&pool->lock);
	return 0;
}

static bool
open_copy_worker(CopyWorkers *pool, const Source *source, Target *claimed, Snapshot *snapshot,
				 Error *error)
{
	const Pipeline *pipeline = pool->pipeline;
	CopyWorker *worker = NEW(NULL, CopyWorker);

	worker->pool = pool;
	if ((worker->target = pipeline_open_target(worker, pipeline, error)) &&
		pipeline->driver->share_claim(claimed, worker->target, error) &&
		(worker->snapshot = pipeline->mode->snapshot.share(snapshot, worker, error)))
	{
		worker->writer =
			writer_new(worker, pipeline->scope, worker->target, source->unchecked_text);
		writer_limit(worker->writer, COPY_WORKER_BATCH_BYTES);

		/* The commit that marks a table as loaded comes later, and is durable. */
		worker->target->may_defer = true;
		if (pthread_create(&worker->thread, NULL, run_copy_worker, worker) == 0)
		{
			*APPEND(pool, pool->workers, pool->count) = worker;
			return true;
		}
		error_format(error, ERROR_TRANSIENT, "could not start a thread");
	}
	talloc_free(worker);
	return false;
}

CopyWorkers *
copy_workers_open(const void *ctx, const Pipeline *pipeline, const Source *source, Target *claimed,
				  Snapshot *snapshot)
{
	int wanted = pipeline->scope.target->parallel_copies;
	Error error;

	if (wanted < 2 || !pipeline->driver->share_claim || !pipeline->mode->snapshot.share)
		return NULL;

	CopyWorkers *pool = NEW(ctx, CopyWorkers);

	pool->pipeline = pipeline;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->changed, NULL);
	talloc_set_destructor(pool, copy_workers_close);
	while (pool->count < wanted && open_copy_worker(pool, source, claimed, snapshot, &error))
		;
	if (pool->count < wanted)
		log_warning("copying with fewer connections than parallel_copies asks for: %s",
					error.message);
	if (pool->count == 0)
		TALLOC_FREE(pool);
	return pool;
}

CopyJob *
copy_workers_add(CopyWorkers *pool, const Mapping *mapping, Extent extent)
{
	CopyJob *job = NEW(pool, CopyJob);

	job->mapping = mapping_copy(job, mapping);
	job->pages = extent.pages;

	/* A range that ended at page 0 would be taken for the whole table. */
	job->nranges = extent.bytes / RANGE_BYTES < extent.pages ? extent.bytes / RANGE_BYTES + 1 : 1;
	pthread_mutex_lock(&pool->lock);

	CopyJob **link = &pool->waiting;

	while (*link)
		link = &(*link)->next;
	*link = job;
	pthread_cond_broadcast(&pool->changed);
	pthread_mutex_unlock(&pool->lock);
	return job;
}

static CopyJobState
state_of(const CopyWorkers *pool, const CopyJob *job)
{
	if (job->ended == job->nranges)
		return job->state == JOB_RUNNING ? JOB_DONE : job->state;
	if (job->ended < job->started || pool->end == JOB_RUNNING)
		return JOB_RUNNING;
	return job->state == JOB_GAVE_WAY ? JOB_GAVE_WAY : pool->end;
}

CopyJobState
copy_workers_wait(CopyWorkers *pool, CopyJob *job, int64_t *rows, Error *error)
{
	int64_t until = clock_now() + (int64_t) CLOCK_TICK_MS * 1000;
	struct timespec deadline = {until / 1000000, until % 1000000 * 1000};

	pthread_mutex_lock(&pool->lock);
	if (state_of(pool, job) == JOB_RUNNING)
		pthread_cond_timedwait(&pool->changed, &pool->lock, &deadline);

	CopyJobState state = state_of(pool, job);

	if (state == JOB_FAILED)
		*error = pool->failure;
	pthread_mutex_unlock(&pool->lock);
	*rows = job->rows;
	return state;
}
