#include "engine/copy/copy_workers.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "base/os/thread.h"

/* Small batches keep the target busy while the next is made, and take little memory. */
#define BATCH_BYTES ((size_t) 1024 * 1024)

/* Fewer rows than this are not worth a thread. */
#define SLICE_ROWS 1000

/* Tables take turns, chunk by chunk. A worker remembers the layouts of this many. */
#define KNOWN_TABLES 200

typedef struct CopyWorker
{
	const Pipeline *pipeline;
	Target *target;
	Writer *writer;
	json_t *shapes; /* of the tables whose layouts its driver may remember, by name */

	pthread_t thread;
	Slice slice;
	bool ok;
	Error error;
} CopyWorker;

struct CopyWorkers
{
	CopyWorker **items;
	int count;
};

Target *
copy_workers_connect(const void *ctx, const Pipeline *pipeline, Target *claimed, Error *error)
{
	Target *target = pipeline_open_target(ctx, pipeline, error);

	if (target && !pipeline->driver->share_claim(claimed, target, error))
		TALLOC_FREE(target);
	return target;
}

static bool
add_worker(CopyWorkers *workers, const Pipeline *pipeline, const Source *source, Target *claimed,
		   Error *error)
{
	CopyWorker *worker = NEW(workers, CopyWorker);

	if (!(worker->target = copy_workers_connect(worker, pipeline, claimed, error)))
	{
		talloc_free(worker);
		return false;
	}
	worker->pipeline = pipeline;
	worker->writer = writer_new(worker, pipeline->scope, worker->target, source->unchecked_text);
	worker->shapes = document_object(worker);
	worker->target->may_defer = true;
	writer_limit(worker->writer, BATCH_BYTES);
	*APPEND(workers, workers->items, workers->count) = worker;
	return true;
}

CopyWorkers *
copy_workers_open(const void *ctx, const Pipeline *pipeline, const Source *source, Target *claimed)
{
	int wanted = pipeline->scope.target->parallel_copies;
	Error error;

	if (wanted < 2 || !pipeline->driver->share_claim)
		return NULL;

	CopyWorkers *workers = NEW(ctx, CopyWorkers);

	while (workers->count < wanted && add_worker(workers, pipeline, source, claimed, &error))
		;
	if (workers->count < wanted)
		log_warning("copying with fewer connections than parallel_copies asks for: %s",
					error.message);
	if (workers->count == 0)
		TALLOC_FREE(workers);
	return workers;
}

/* A driver remembers a table's layout until it runs a step or rolls back, and we run no steps. */
static bool
follow_shape(CopyWorker *worker, Error *error)
{
	const Mapping *mapping = worker->slice.mapping;
	SCOPED char *name = text_format(NULL, "%s.%s", mapping->table->schema, mapping->table->name);
	json_t *shape = table_save(mapping->table);
	const json_t *known = json_object_get(worker->shapes, name);

	document_set_integer(shape, "mapping", mapping->id);

	bool is_current =
		known ? json_equal(shape, known) : json_object_size(worker->shapes) < KNOWN_TABLES;

	if (!is_current)
		json_object_clear(worker->shapes);
	json_object_set_new_nocheck(worker->shapes, name, shape);
	return is_current || worker->pipeline->driver->rollback(worker->target, error);
}

static void *
write_slice(void *argument)
{
	CopyWorker *worker = argument;
	const Driver *driver = worker->pipeline->driver;
	Error *error = &worker->error;
	Error later;

	log_set_target(worker->pipeline->scope.target->name);
	writer_begin(worker->writer, NULL, NULL, 0);
	worker->ok = follow_shape(worker, error) && driver->begin(worker->target, false, error) &&
				 slice_write(&worker->slice, worker->writer, error) &&
				 writer_flush(worker->writer, error) && driver->commit(worker->target, error);
	writer_forget(worker->writer);
	if (worker->ok)
		failpoint("slice-written");
	else if (!driver->rollback(worker->target, &later) && error->kind == ERROR_REJECTED)
		*error = later;
	return NULL;
}

bool
copy_workers_write(CopyWorkers *workers, const Slice *slice, Error *error)
{
	int parts = slice->count / SLICE_ROWS + 1;
	int started = 0;
	Slice rest = *slice;
	bool ok = true;

	for (parts = parts < workers->count ? parts : workers->count; started < parts; started++)
	{
		CopyWorker *worker = workers->items[started];

		worker->slice = rest;
		worker->slice.count = rest.count / (parts - started);
		rest.count -= worker->slice.count;
		for (int i = 0; i < worker->slice.count; i++)
			row_lines_next(rest.rows, &rest.offset);
		if (!(ok = thread_start(&worker->thread, write_slice, worker, error)))
			break;
	}
	for (int i = 0; i < started; i++)
	{
		const CopyWorker *worker = workers->items[i];

		pthread_join(worker->thread, NULL);

		/* Any other error counts for more than a rejection. */
		if (!worker->ok && (ok || error->kind == ERROR_REJECTED))
			*error = worker->error;
		ok &= worker->ok;
	}
	return ok;
}
