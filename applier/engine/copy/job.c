#include "engine/copy/job.h"

#include <sys/param.h>

/* Of the time that a copy with both takes. */
#define PRUNING_SHARE 0.4

Mapping *
job_mapping(const Job *job)
{
	Mapping *mapping = catalog_get(job->shared->session->state->catalog, job->mapping_id);

	return mapping && mapping_awaits_copy(mapping) ? mapping : NULL;
}

bool
job_needs_single(const Job *job, const Mapping *mapping)
{
	const Pipeline *pipeline = job->shared->session->pipeline;

	return pipeline->mode->capabilities.polls ||
		   !mapping_can_merge(mapping, pipeline->driver->capabilities);
}

void
job_start_attempt(Job *job, const Mapping *mapping)
{
	Session *session = job->shared->session;
	Attempt *attempt = job->attempt = NEW(job, Attempt);

	talloc_free((void *) job->name);
	job->name = text_copy(job, mapping->source->qualified);
	attempt->track = tracker_add(session->tracker, attempt, mapping);
	attempt->is_whole = mapping_needs_copy(mapping);
	attempt->has_begun = mapping->copy == COPY_RUNNING;
	attempt->doubtful_rows = attempt->has_begun ? JOB_MAX_ROWS : 0;
	attempt->counted_ms = job->started_ms = clock_ms();
}

Task *
job_new_task(Job *job, TaskKind kind)
{
	const Attempt *attempt = job->attempt;
	const Mapping *mapping = job_mapping(job);
	bool polls = job->shared->session->pipeline->mode->capabilities.polls;
	Task *task = NEW(NULL, Task);
	Chunk *chunk = NEW(task, Chunk);

	*task = (Task){
		.job = job,
		.kind = kind,
		.chunk = chunk,
		.reader = kind == TASK_END ? NULL : job_reader(job),
		.changes = attempt->track->changes,
		.losses = attempt->track->losses,
	};
	chunk->request = (ChunkRequest){
		.table = description_copy(chunk, mapping->source),
		.snapshot = !attempt->is_single			  ? SNAPSHOT_OWN
					: polls || attempt->has_begun ? SNAPSHOT_KEPT
												  : SNAPSHOT_KEEP,
		.may_read_again = mapping->table->nkey > 0,
		.max_rows = job->chunk_rows,
		.writers = xids_copy(chunk, attempt->writers),
		.finds_writers = !attempt->knows_writers,
	};
	return task;
}

ChunkReader *
job_reader(const Job *job)
{
	return job->attempt->reader ? job->attempt->reader : job->shared->reader;
}

void
job_read_from(Task *task, const ReadPlace *from)
{
	ReadPlace *place = from ? NEW(task->chunk, ReadPlace) : NULL;

	if (place)
		*place = read_place_copy(place, *from);
	task->chunk->request.from = place;
}

Work
job_work(const void *ctx, const Job *job, WorkFunction run, void *argument)
{
	const Description *table = job_mapping(job)->source;

	return (Work){run,
				  argument,
				  text_format(ctx, DECISION_OF_COPY "%" PRIu32, table->oid),
				  .continues = true,
				  .activity = text_format(ctx, "copy of \"%s\"", table->qualified),
				  .mapping_id = job->mapping_id};
}

void
job_measure(const Job *job, CopyProgress *progress, double loaded)
{
	CopyFigures *figures = &progress->figures;
	double done = loaded;

	if (figures->step == COPY_STEP_PRUNE)
		done = PRUNING_SHARE * (double) progress->keys /
			   (double) MAX(figures->estimate, progress->keys + 1);
	else if (progress->keys > 0)
		done = PRUNING_SHARE + (1 - PRUNING_SHARE) * loaded;

	/* The source's own estimate may be missing, or out of date. */
	if (loaded > 0 && figures->estimate < figures->rows)
		figures->estimate = (int64_t) ((double) figures->rows / loaded);
	figures->done = MAX(figures->done, (int64_t) (done * COPY_ALL_DONE));
	figures->elapsed_ms += clock_ms() - job->attempt->counted_ms;
	figures->number = job->shared->finished + 1;
	figures->total = job->shared->total;
}
