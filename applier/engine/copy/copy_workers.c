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

/* Only its thread uses it, so it has no parent context. */
typedef struct CopyWorker
{
	CopyWorkers *copy_workers;
	Snapshot *snapshot;
	Target *target;
	Writer *writer;
	CopyJob *job;
	pthread_t thread;
} CopyWorker;

struct CopyWorkers
{
	const Pipeline *pipeline;
	CopyWorker **copy_workers;
	int count;
	int spent;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	CopyJob *waiting;		  /* those with a range that no copy worker has started */
	_Atomic CopyJobState end; /* of all that is unfinished, once the copy workers cannot go on */
	Error failure;
};

static bool
is_wanted(const CopyWorkers *copy_workers, const CopyJob *job)
{
	return copy_workers->end == JOB_RUNNING && job->state == JOB_RUNNING;
}

static bool
load_row(void *argument, Value *values, Error *error)
{
	CopyWorker *copy_worker = argument;

	if (!is_wanted(copy_worker->copy_workers, copy_worker->job))
		return error_set(error, ERROR_REJECTED, "the load was abandoned");
	atomic_fetch_add_explicit(&copy_worker->job->rows, 1, memory_order_relaxed);
	return writer_load(copy_worker->writer, copy_worker->job->mapping, REFILL_INSERT, NULL, values,
					   error);
}

/* Sets *is_spent if the copy worker's connections are of no more use. */
static CopyJobState
load_range(CopyWorker *copy_worker, int64_t number, bool *is_spent, Error *error)
{
	const Pipeline *pipeline = copy_worker->copy_workers->pipeline;
	const CopyJob *job = copy_worker->job;
	Portion range = {.from_page = job->pages * number / job->nranges};
	bool moved = false;

	if (number + 1 < job->nranges)
		range.to_page = job->pages * (number + 1) / job->nranges;
	writer_begin(copy_worker->writer, NULL, NULL, 0);

	bool ok = pipeline->driver->begin(copy_worker->target, false, error) &&
			  pipeline->mode->snapshot.scan(copy_worker->snapshot, job->mapping->source, range,
											load_row, copy_worker, &moved, error);

	if (ok && !moved && writer_flush(copy_worker->writer, error) &&
		pipeline->driver->commit(copy_worker->target, error))
	{
		failpoint("range-loaded");
		return JOB_RUNNING;
	}
	writer_forget(copy_worker->writer);
	*is_spent = (!(ok && moved) && error->kind != ERROR_REJECTED) ||
				!pipeline->driver->rollback(copy_worker->target, error);
	if (*is_spent)
		return moved && !ok ? JOB_GAVE_WAY : JOB_FAILED;
	return moved ? JOB_MOVED : JOB_REJECTED;
}

/*
 * A table that has one copy worker to itself gets its keys in the source's order, which is often
 * theirs.
 */
static CopyJob **
choose_job(CopyWorkers *copy_workers)
{
	for (CopyJob **link = &copy_workers->waiting; *link; link = &(*link)->next)
		if ((*link)->started == (*link)->ended)
			return link;
	return &copy_workers->waiting;
}

/* Called, and returns, with the lock held. Returns whether the copy worker can take another. */
static bool
take_range(CopyWorker *copy_worker)
{
	CopyWorkers *copy_workers = copy_worker->copy_workers;
	CopyJob **link = choose_job(copy_workers);
	CopyJob *job = copy_worker->job = *link;
	int64_t number = job->started++;
	bool is_spent = false;
	Error error;

	if (job->started == job->nranges)
		*link = job->next;
	pthread_mutex_unlock(&copy_workers->lock);

	CopyJobState state = is_wanted(copy_workers, job)
							 ? load_range(copy_worker, number, &is_spent, &error)
							 : JOB_REJECTED;

	pthread_mutex_lock(&copy_workers->lock);
	copy_workers->spent += is_spent;
	if (state == JOB_FAILED && copy_workers->end == JOB_RUNNING)
	{
		copy_workers->end = JOB_FAILED;
		copy_workers->failure = error;
	}
	if (state != JOB_RUNNING && job->state == JOB_RUNNING)
		job->state = copy_workers->end == JOB_RUNNING ? state : copy_workers->end;
	if (copy_workers->spent == copy_workers->count && copy_workers->end == JOB_RUNNING)
		copy_workers->end = JOB_MOVED;
	job->ended++;
	pthread_cond_broadcast(&copy_workers->changed);
	return !is_spent;
}

static void *
run_copy_worker(void *argument)
{
	CopyWorker *copy_worker = argument;
	CopyWorkers *copy_workers = copy_worker->copy_workers;

	log_set_target(copy_workers->pipeline->scope.target->name);
	pthread_mutex_lock(&copy_workers->lock);
	for (bool usable = true; usable && copy_workers->end == JOB_RUNNING;)
		if (copy_workers->waiting)
			usable = take_range(copy_worker);
		else
			pthread_cond_wait(&copy_workers->changed, &copy_workers->lock);
	pthread_mutex_unlock(&copy_workers->lock);

	/* At once, since a range that has failed still holds its locks at both ends. */
	TALLOC_FREE(copy_worker->snapshot);
	TALLOC_FREE(copy_worker->target);
	return NULL;
}

static int
copy_workers_close(CopyWorkers *copy_workers)
{
	pthread_mutex_lock(&copy_workers->lock);
	copy_workers->end = JOB_MOVED;
	pthread_cond_broadcast(&copy_workers->changed);
	pthread_mutex_unlock(&copy_workers->lock);
	for (int i = 0; i < copy_workers->count; i++)
	{
		pthread_join(copy_workers->copy_workers[i]->thread, NULL);
		talloc_free(copy_workers->copy_workers[i]);
	}
	pthread_cond_destroy(&copy_workers->changed);
	pthread_mutex_destroy(&copy_workers->lock);
	return 0;
}

static bool
open_copy_worker(CopyWorkers *copy_workers, const Source *source, Target *claimed,
				 Snapshot *snapshot, Error *error)
{
	const Pipeline *pipeline = copy_workers->pipeline;
	CopyWorker *copy_worker = NEW(NULL, CopyWorker);

	copy_worker->copy_workers = copy_workers;
	if ((copy_worker->target = pipeline_open_target(copy_worker, pipeline, error)) &&
		pipeline->driver->share_claim(claimed, copy_worker->target, error) &&
		(copy_worker->snapshot = pipeline->mode->snapshot.share(snapshot, copy_worker, error)))
	{
		copy_worker->writer =
			writer_new(copy_worker, pipeline->scope, copy_worker->target, source->unchecked_text);
		writer_limit(copy_worker->writer, COPY_WORKER_BATCH_BYTES);

		/* The commit that marks a table as loaded comes later, and is durable. */
		copy_worker->target->may_defer = true;
		if (pthread_create(&copy_worker->thread, NULL, run_copy_worker, copy_worker) == 0)
		{
			*APPEND(copy_workers, copy_workers->copy_workers, copy_workers->count) = copy_worker;
			return true;
		}
		error_format(error, ERROR_TRANSIENT, "could not start a thread");
	}
	talloc_free(copy_worker);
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

	CopyWorkers *copy_workers = NEW(ctx, CopyWorkers);

	copy_workers->pipeline = pipeline;
	pthread_mutex_init(&copy_workers->lock, NULL);
	pthread_cond_init(&copy_workers->changed, NULL);
	talloc_set_destructor(copy_workers, copy_workers_close);
	while (copy_workers->count < wanted &&
		   open_copy_worker(copy_workers, source, claimed, snapshot, &error))
		;
	if (copy_workers->count < wanted)
		log_warning("copying with fewer connections than parallel_copies asks for: %s",
					error.message);
	if (copy_workers->count == 0)
		TALLOC_FREE(copy_workers);
	return copy_workers;
}

CopyJob *
copy_workers_add(CopyWorkers *copy_workers, const Mapping *mapping, Extent extent)
{
	CopyJob *job = NEW(copy_workers, CopyJob);

	job->mapping = mapping_copy(job, mapping);
	job->pages = extent.pages;

	/* A range that ended at page 0 would be taken for the whole table. */
	job->nranges = extent.bytes / RANGE_BYTES < extent.pages ? extent.bytes / RANGE_BYTES + 1 : 1;
	pthread_mutex_lock(&copy_workers->lock);

	CopyJob **link = &copy_workers->waiting;

	while (*link)
		link = &(*link)->next;
	*link = job;
	pthread_cond_broadcast(&copy_workers->changed);
	pthread_mutex_unlock(&copy_workers->lock);
	return job;
}

static CopyJobState
state_of(const CopyWorkers *copy_workers, const CopyJob *job)
{
	if (job->ended == job->nranges)
		return job->state == JOB_RUNNING ? JOB_DONE : job->state;
	if (job->ended < job->started || copy_workers->end == JOB_RUNNING)
		return JOB_RUNNING;
	return job->state == JOB_GAVE_WAY ? JOB_GAVE_WAY : copy_workers->end;
}

CopyJobState
copy_workers_wait(CopyWorkers *copy_workers, CopyJob *job, int64_t *rows, Error *error)
{
	int64_t until = clock_now() + (int64_t) CLOCK_TICK_MS * 1000;
	struct timespec deadline = {until / 1000000, until % 1000000 * 1000};

	pthread_mutex_lock(&copy_workers->lock);
	if (state_of(copy_workers, job) == JOB_RUNNING)
		pthread_cond_timedwait(&copy_workers->changed, &copy_workers->lock, &deadline);

	CopyJobState state = state_of(copy_workers, job);

	if (state == JOB_FAILED)
		*error = copy_workers->failure;
	pthread_mutex_unlock(&copy_workers->lock);
	*rows = job->rows;
	return state;
}
