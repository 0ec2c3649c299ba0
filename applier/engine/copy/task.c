#include "engine/copy/task.h"

#include "base/log.h"
#include "engine/copy/align.h"
#include "engine/copy/aside.h"
#include "engine/copy/load.h"
#include "engine/copy/prune.h"

static const char *const kind_names[] = {
	[TASK_FIRST] = "first",	  [TASK_ROWS] = "load", [TASK_SWEEP] = "sweep",
	[TASK_REREAD] = "reread", [TASK_LIST] = "list", [TASK_PRUNE] = "prune",
	[TASK_END] = "end"};

static Task *
make_first(Job *job, const Mapping *mapping)
{
	job->attempt->is_single = job_needs_single(job, mapping);

	Task *task = job_new_task(job, TASK_FIRST);

	job->attempt->changes = task->changes;
	if (!job->attempt->is_whole)
		job_read_from(task, &(ReadPlace){mapping->partitions, mapping->npartitions});
	return task;
}

bool
task_is_urgent(const Job *job)
{
	return job->attempt && job->attempt->track->rereads->bytes > TRACK_REREAD_BYTES / 8;
}

static Task *
make_reread(Job *job)
{
	Task *task = job_new_task(job, TASK_REREAD);
	RowLines *keys = NEW(task, RowLines);

	keys->data = buffer_make(keys);
	task->is_urgent = task_is_urgent(job);
	for (const KeyEntry *entry = job->attempt->track->rereads->first;
		 entry && keys->count < job->reread_rows &&
		 (task->is_urgent || keys->count < job->chunk_rows);
		 entry = entry->hh.next)
		row_lines_add(keys, (RowLine){entry->key});
	task->chunk->request.keys = keys;
	return task;
}

static Task *
make_rows(Job *job, const CopyProgress *progress, bool sweeps, const ReadPlace *from)
{
	Task *task = job_new_task(job, sweeps ? TASK_SWEEP : TASK_ROWS);

	job_read_from(task, from);
	task->chunk->request.horizon = sweeps || !progress->merges ? progress->horizon : 0;
	task->chunk->request.only_young = sweeps;

	/* Reading a row takes about half as long as writing it. */
	if (!sweeps && job->shared->workers && job->rows_per_page > 0)
	{
		task->chunk->request.readers =
			(job->shared->session->pipeline->scope.target->parallel_copies + 1) / 2;
		task->chunk->request.rows_per_page = job->rows_per_page;
	}
	return task;
}

Outcome
task_next(Job *job, const Task *previous, Task **task, Error *error)
{
	const Attempt *attempt = job->attempt;
	const Mapping *mapping = job_mapping(job);
	const CopyProgress *progress = mapping->progress;

	*task = NULL;
	if (previous && (!attempt->has_begun || previous->chunk->result != CHUNK_READ ||
					 previous->changes != attempt->track->changes))
		return OUTCOME_DONE;
	if (!attempt->has_begun)
	{
		*task = make_first(job, mapping);
		return OUTCOME_DONE;
	}
	if (attempt->track->aside && !aside_is_ready(attempt->track->aside, mapping))
		return OUTCOME_DONE;

	bool follows = previous && (previous->kind == TASK_ROWS || previous->kind == TASK_SWEEP);
	bool sweeps =
		follows ? previous->kind == TASK_SWEEP : progress->figures.step == COPY_STEP_SWEEP;
	bool prunes = progress->figures.step == COPY_STEP_PRUNE;
	const ReadPlace *place = follows ? &previous->chunk->next : &progress->place;

	/* As a rule, rows that are read again take turns with the others, so that neither is starved.
	 */
	if (task_is_urgent(job))
		*task = previous && previous->kind == TASK_REREAD ? NULL : make_reread(job);
	else if (attempt->track->rereads->first &&
			 (attempt->last_kind != TASK_REREAD || (!previous && !prunes && place->nleaves == 0)))
		*task = make_reread(job);
	else if (prunes)
		return prune_next_task(job, previous, task, error);
	else if (place->nleaves > 0)
		*task = make_rows(job, progress, sweeps, place);
	else if (previous == NULL && track_needs_sweep(attempt->track))
		*task = make_rows(job, progress, true, NULL);
	else if (previous == NULL)
		*task = job_new_task(job, TASK_END);
	return OUTCOME_DONE;
}

static bool
is_described_alike(const Description *a, const Description *b)
{
	json_t *first = description_save(a);
	json_t *second = description_save(b);
	bool is_alike = json_equal(first, second);

	json_decref(first);
	json_decref(second);
	return is_alike;
}

/* Whether the table has changed, other than by rows, between the snapshot and the mapping. */
static bool
has_changed(const Task *task, const Mapping *mapping)
{
	const Attempt *attempt = task->job->attempt;
	const Track *track = attempt->track;

	return track->changes != (attempt->is_single ? attempt->changes : task->changes) ||
		   (track->has_unseen_change && task->kind != TASK_END) ||
		   !is_described_alike(task->chunk->request.table, mapping->source);
}

/* Takes from a chunk that could not be read what the next request has to do otherwise. */
static bool
learn(const Task *task, Error *error)
{
	Job *job = task->job;
	Track *track = job->attempt->track;
	ChunkResult result = task->chunk->result;

	if (result == CHUNK_TOO_LARGE && task->kind == TASK_REREAD)
		job->reread_rows = task->chunk->rows.count;
	else if (result == CHUNK_TOO_LARGE)
		job->chunk_rows = task->chunk->rows.count;
	else if (result == CHUNK_BAD_KEYS && task->kind == TASK_PRUNE)
		return prune_list_keys(job, error);
	else if (result == CHUNK_BAD_KEYS)
		track_lose_rereads(track);
	return true;
}

Outcome
task_run(Task *task, TaskEnd *end, Error *error)
{
	Job *job = task->job;
	const Attempt *attempt = job->attempt;
	const Mapping *mapping = job_mapping(job);
	bool starts_again = false;

	*end = attempt->is_single ? TASK_RESTART : TASK_VOID;
	if (has_changed(task, mapping) ||
		(task->chunk->visibility &&
		 !align_matches(job->shared->session, mapping, task->chunk->described)))
		return OUTCOME_DONE;
	if (task->chunk->result != CHUNK_READ)
		return learn(task, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	if (!attempt->is_single && task->kind != TASK_END)
	{
		if (spool_size(attempt->track->log) > OVERLAY_BYTES)
			return OUTCOME_DONE;
		if (!(task->overlay = overlay_build(task, mapping, attempt->track, error)))
			return OUTCOME_FAILED;
	}
	log_debug("joining a chunk of %s (%s) with %" PRIu64 " bytes of the stream", job->name,
			  kind_names[task->kind], spool_size(attempt->track->log));

	Outcome outcome = task->kind == TASK_LIST || task->kind == TASK_PRUNE
						  ? prune_run(task, error)
						  : load_run(task, &starts_again, error);

	*end = starts_again ? TASK_RESTART : TASK_DONE;
	return outcome;
}
