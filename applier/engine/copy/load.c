#include "engine/copy/load.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/row.h"
#include "engine/copy/detour.h"
#include "engine/copy/repair.h"

/* A smaller chunk is written before the copy workers have all begun. */
#define WORKERS_ROWS 2000

/* How much of the stream that a copy has held back is applied in one piece of work. */
#define REPLAY_BYTES OVERLAY_BYTES

typedef struct Load
{
	Task *task;
	Job *job;
	Attempt *attempt;
	Work work;
	bool is_doubtful; /* copy workers have written some of the rows */
	bool is_written;  /* another connection has all of them, so a second pass leaves them out */
	bool starts_again;

	/* Of the pass that is running. */
	Pass *pass;
	Mapping *mapping;
	bool is_atomic; /* all the table's chunks are one piece of work */
	uint64_t replayed;
	bool is_finished;
	bool has_spent_answer;
	int64_t rows;
} Load;

static bool
start_again(Load *load, Error *error)
{
	load->starts_again = true;
	return error_set(error, ERROR_TRANSIENT, "the copy has to start again");
}

/*
 * Applies the rows that the stream has skipped since the snapshot, or a first part of them. It ends
 * early if one of them makes the table due for another copy.
 */
static bool
replay(Load *load, Error *error)
{
	Pass *pass = load->pass;
	Spool *log = load->attempt->track->log;
	uint64_t end = load->replayed + REPLAY_BYTES;
	Value space[2 * RECORD_MAX_COLUMNS];

	while (load->replayed < spool_size(log) && load->replayed < end && load->mapping->progress)
	{
		Record record;
		Row row;
		Begin cause;

		if (!spool_read(log, &load->replayed, &record, error) ||
			!(record_is_row(record) ? record_row(record, &row, space, error)
									: record_begin(record, &cause, error)))
			return false;
		if (!record_is_row(record))
		{
			pass_set_cause(pass, &cause);
			continue;
		}

		/* Removals were not held back from a table with preserved rows. */
		row.use = load->mapping->progress->merges ? ROW_MERGE : ROW_APPLY;
		if (!row_apply(pass, load->mapping, &row, 0, error))
			return false;
	}
	pass_set_cause(pass, NULL);
	return true;
}

/* A table is emptied only if its readers cannot tell, or if there is no way to merge into it. */
static bool
choose_refill(Load *load, Refill *refill, Error *error)
{
	Pass *pass = load->pass;
	Mapping *mapping = load->mapping;
	Target *target = pass->state->target;
	bool polls = pass->session->pipeline->mode->capabilities.polls;
	bool fits = load->task->chunk->next.nleaves == 0;
	bool has_rows = false;
	TargetTable *found;

	if (load->attempt->is_whole && !fits && mapping->copy != COPY_HALF_DONE &&
		!target->driver->capabilities->is_log &&
		!target->driver->inspect(target, pass, mapping->table, &found, &has_rows, error))
		return false;
	detour_close(load->attempt);
	if (has_rows && !polls && !detour_open(load->task, pass, mapping, error))
		return false;
	*refill = plan_load(pass->planner, mapping,
						!has_rows || (load->attempt->is_single && !load->attempt->goes_aside));
	if (load->attempt->goes_aside && *refill == REFILL_MIRROR)
		*refill = REFILL_INSERT;
	else
		detour_close(load->attempt);

	/*
	 * With no stream, nothing waits while the old rows are replaced at once. With no key, rows that
	 * are added to preserved ones could not be taken out again after a crash.
	 */
	load->is_atomic =
		(polls && has_rows) || (mapping_has_old_rows(mapping) && mapping->table->nkey == 0);
	return work_run_steps(pass, error);
}

static bool
begin(Load *load, Error *error)
{
	const Chunk *chunk = load->task->chunk;
	Mapping *mapping = load->mapping;
	Refill refill;

	if (!pass_prepare(load->pass, error) ||
		(load->attempt->is_whole && !repair_table(load->pass, mapping, error)) ||
		!choose_refill(load, &refill, error))
		return false;
	catalog_edit(load->pass->state->catalog, mapping);
	talloc_free(mapping->progress);

	CopyProgress *progress = mapping->progress = NEW(mapping, CopyProgress);

	*progress = (CopyProgress){
		.figures.step = refill == REFILL_MIRROR ? COPY_STEP_PRUNE : COPY_STEP_LOAD,
		.figures.estimate = chunk->estimate,
		.place = read_place_copy(progress, chunk->request.from ? *chunk->request.from : chunk->all),
		.horizon = load->attempt->is_single ? 0 : chunk->horizon,
		.is_fresh = load->attempt->is_whole && refill == REFILL_INSERT &&
					!mapping_keeps_past(mapping) && !load->attempt->goes_aside,
		.merges = refill != REFILL_INSERT,
	};
	if (progress->figures.estimate == 0)
		progress->figures.estimate =
			chunk->rows.count * (chunk->pages + chunk->pages_left + 1) / (chunk->pages + 1);
	mapping->npartitions = 0;

	/* After a crash, the stream's rows that a single snapshot has held back are lost. */
	if (load->attempt->is_single)
	{
		mapping->copy = progress->is_fresh ? COPY_HALF_DONE : COPY_DUE;
		mapping->copy_unsure |= !progress->is_fresh && !load->is_atomic;
		return true;
	}
	mapping->copy = COPY_RUNNING;
	mapping->copy_unsure = mapping->keys_moved = false;

	bool ok = replay(load, error);

	mapping->streams_on = false;
	return ok;
}

static CopyWorkers *
find_workers(const Load *load, int rows)
{
	CopyShared *shared = load->job->shared;
	const Session *session = shared->session;

	/* The first work holds locks at the target, for which they would wait for ever. */
	if (load->task->kind == TASK_FIRST || rows < WORKERS_ROWS || load->is_doubtful)
		return NULL;
	if (!shared->has_tried_workers)
		shared->workers =
			copy_workers_open(shared->ctx, session->pipeline, session->source, session->target);
	shared->has_tried_workers = true;
	return shared->workers;
}

static Refill
refill_of(const Load *load)
{
	const Mapping *mapping = load->mapping;

	if (load->task->kind == TASK_REREAD || load->task->kind == TASK_SWEEP)
		return REFILL_MIRROR;
	if (mapping->preserved_rows)
		return REFILL_MERGE;
	return mapping->progress->merges || load->task->chunk->has_restarted || load->is_doubtful ||
				   load->attempt->doubtful_rows > 0
			   ? REFILL_MIRROR
			   : REFILL_INSERT;
}

/* Only the applier's own connection can find the row that is rejected, and pause for it. */
static bool
write_rows(Load *load, const Chunk *chunk, Error *error)
{
	CopyShared *shared = load->job->shared;
	Slice slice = {load->mapping,	  load->task->overlay,		 refill_of(load), &chunk->rows, 0,
				   chunk->rows.count, load->pass->planner->stamp};

	if (load->is_written)
		return true;
	if (load->attempt->goes_aside)
		return load->is_written = detour_write(load->job, &slice, chunk->next.nleaves == 0,
											   &load->starts_again, error) &&
								  (!load->starts_again || start_again(load, error));

	CopyWorkers *workers = find_workers(load, chunk->rows.count);

	if (workers && copy_workers_write(workers, &slice, error))
		return load->is_written = true;
	if (workers && error->kind != ERROR_REJECTED)
		return false;
	if (workers && load->attempt->is_single)
	{
		TALLOC_FREE(shared->workers);
		return start_again(load, error);
	}
	load->is_doubtful |= workers != NULL;
	slice.refill = refill_of(load);
	return slice_write(&slice, shared->session->writer, error);
}

static bool
load_chunk(Load *load, const Chunk *chunk, Error *error)
{
	CopyProgress *progress = load->mapping->progress;
	TaskKind kind = load->task->kind;

	if (!write_rows(load, chunk, error))
		return false;
	load->pass->counts.copied += chunk->rows.count;
	if (kind == TASK_REREAD)
		return true;
	copy_progress_move(progress, chunk->next);
	progress->merges |= chunk->has_restarted;
	progress->figures.step = kind == TASK_SWEEP ? COPY_STEP_SWEEP : COPY_STEP_LOAD;
	if (kind != TASK_SWEEP)
	{
		progress->figures.rows += chunk->rows.count;
		progress->pages += chunk->pages;
	}
	return true;
}

/* Each chunk is read while the one before it is written. */
static bool
load_all_chunks(Load *load, Error *error)
{
	ChunkReader *reader = job_reader(load->job);
	Chunk *first = load->task->chunk;
	bool ok = true;

	for (Chunk *chunk = first, *next; chunk; chunk = next)
	{
		Error later;

		next = ok && chunk->next.nleaves > 0 ? NEW(NULL, Chunk) : NULL;
		if (next)
		{
			next->request = (ChunkRequest){first->request.table, SNAPSHOT_KEPT,
										   .from = &chunk->next, .max_rows = JOB_MAX_ROWS};
			if (!(ok = chunk_reader_start(reader, next, error)))
				TALLOC_FREE(next);
		}
		ok = ok && load_chunk(load, chunk, error) && pass_checkpoint_if_full(load->pass, error);
		if (next && !chunk_reader_take(reader, ok ? error : &later))
			ok = false;
		if (ok && next && next->result != CHUNK_READ)
		{
			first->result = next->result;
			ok = start_again(load, error);
		}
		if (chunk != first)
			talloc_free(chunk);

		/* A checkpoint has made the mapping unchanged again. */
		catalog_edit(load->pass->state->catalog, load->mapping);
	}
	return ok;
}

/* The table takes the rows that were held back just as if it were no longer being copied. */
static bool
catch_up(Load *load, bool *is_complete, Error *error)
{
	Mapping *mapping = load->mapping;
	CopyState state = mapping->copy;
	bool was_unsure = mapping->copy_unsure;

	mapping->copy = COPY_NONE;
	mapping->copy_unsure = false;
	if (!pass_prepare(load->pass, error) || !replay(load, error))
		return false;
	*is_complete = !mapping->progress || load->replayed == spool_size(load->attempt->track->log);
	if (!*is_complete)
	{
		mapping->copy = state;
		mapping->copy_unsure = was_unsure;
	}
	return true;
}

static void
finish(Load *load)
{
	Mapping *mapping = load->mapping;
	bool is_outdated = mapping->progress && mapping->progress->is_outdated;
	bool is_unsure = mapping->copy_unsure;

	/* A polled table may be copied every minute, and the target then sees to it by itself. */
	mapping->needs_analysis |= load->rows > 0 && load->pass->state->target->driver->analyze &&
							   (!load->pass->session->pipeline->mode->capabilities.polls ||
								(mapping->progress && mapping->progress->is_fresh));
	if (mapping->progress)
		mapping_end_copy(mapping);
	if (is_outdated)
	{
		mapping->copy = COPY_THROTTLED;
		mapping->copy_unsure = is_unsure;
	}
	load->pass->state->head.copies++;
	load->is_finished = true;
	load->work.continues = false;
	failpoint("table-loaded");
}

/* Stores the progress, or ends the copy. */
static bool
conclude(Load *load, Error *error)
{
	const Task *task = load->task;
	const Track *track = load->attempt->track;
	CopyProgress *progress = load->mapping->progress;
	bool is_complete = progress->figures.step != COPY_STEP_PRUNE && progress->place.nleaves == 0;
	bool has_loaded = progress->pages > 0 && (task->kind == TASK_FIRST || task->kind == TASK_ROWS);
	bool sweeps_all =
		task->kind == TASK_SWEEP && !task->chunk->request.from && task->losses == track->losses;

	progress->needs_sweep = track->rereads->first || (track_needs_sweep(track) && !sweeps_all);
	job_measure(load->job, progress,
				has_loaded ? (double) progress->pages /
								 (double) (progress->pages + task->chunk->pages_left)
						   : 0);
	load->rows = progress->figures.rows;
	is_complete &= !progress->needs_sweep && (!load->attempt->goes_aside || task->kind == TASK_END);
	if (is_complete && load->attempt->is_single && !catch_up(load, &is_complete, error))
		return false;

	/* The last rows are written as the mapping now is. */
	if (is_complete && !writer_send(load->pass->session->writer, error))
		return false;
	if (is_complete)
		finish(load);
	return true;
}

static bool
is_discard(const GivenAnswer *answer)
{
	return answer->option == OPTION_DISCARD;
}

/* The copy may start again after other rows have been preserved, which the answer was not about. */
static bool
spend_discard(Load *load, Error *error)
{
	Pass *pass = load->pass;
	const Decision *rest = decision_without(pass, pass->planner->decision, is_discard);

	if (rest == NULL)
		return true;
	load->has_spent_answer = true;
	pass->planner->decision = rest;
	return state_write_new(pass->state->target, KEY_DECISION, rest->subject, decision_save(rest),
						   error);
}

static bool
run_load(Pass *pass, void *argument, Error *error)
{
	Load *load = argument;
	const Task *task = load->task;

	load->pass = pass;
	load->mapping = catalog_get(pass->state->catalog, load->job->mapping_id);
	load->replayed = load->attempt->replayed;
	load->is_finished = false;
	load->work.continues = true;
	catalog_edit(pass->state->catalog, load->mapping);
	if (task->kind == TASK_FIRST && !begin(load, error))
		return false;

	CopyProgress *progress = load->mapping->progress;

	/* The first rows are read again if something else has to be done before them. */
	bool writes = task->kind == TASK_FIRST
					  ? progress->figures.step != COPY_STEP_PRUNE && !load->attempt->goes_aside
					  : task->kind != TASK_END;

	/* Planning has only the rows that were held back to ask about. */
	if (pass->planning)
		return !load->attempt->is_single || catch_up(load, &(bool){0}, error);
	if (task->kind == TASK_END && load->attempt->goes_aside &&
		!detour_end(load->job, pass, load->mapping, &load->starts_again, error))
		return false;
	if (load->starts_again)
		return start_again(load, error);
	if (writes &&
		!(load->is_atomic ? load_all_chunks(load, error) : load_chunk(load, task->chunk, error)))
		return false;
	return conclude(load, error) &&
		   (task->kind != TASK_FIRST || load->is_finished || spend_discard(load, error));
}

static void
forget_rereads(const Task *task, KeyMap *rereads)
{
	const RowLines *keys = task->chunk->request.keys;

	for (size_t offset = 0; offset < keys->data.length;)
	{
		Value key = row_lines_next(keys, &offset).text;
		KeyEntry *entry = key_map_find(rereads, key);

		if (entry && !overlay_leaves_open(task->overlay, key))
			key_map_remove(rereads, entry);
	}
}

/* Brings what is in memory in line with the work that has committed. */
static void
note_commit(const Load *load)
{
	const Task *task = load->task;
	Attempt *attempt = load->attempt;

	attempt->has_own_start |= task->kind == TASK_FIRST;
	attempt->has_begun = true;
	attempt->replayed = attempt->is_single ? load->replayed : 0;
	if (task->kind == TASK_END)
		detour_close(attempt);
	if (task->kind == TASK_REREAD)
		forget_rereads(task, attempt->track->rereads);
	if (task->kind == TASK_SWEEP && !task->chunk->request.from)
		attempt->track->swept_losses = task->losses;
	for (size_t offset = 0; task->kind == TASK_ROWS && attempt->doubtful_rows > 0 &&
							offset < task->chunk->rows.data.length;)
		attempt->doubtful_rows -= !row_lines_next(&task->chunk->rows, &offset).is_young;
	if (load->is_finished)
		log_info("copied %s: %" PRId64 " rows", load->job->name, load->rows);
	load->job->is_finished = load->is_finished;
}

Outcome
load_run(Task *task, bool *starts_again, Error *error)
{
	Load load = {task, task->job, task->job->attempt};

	load.work = job_work(task, task->job, run_load, &load);
	load.work.is_replayable = task->kind == TASK_ROWS && task->chunk->next.nleaves > 0;

	Outcome outcome = work_do(task->job->shared->session, &load.work, error);
	const Mapping *mapping =
		catalog_get(task->job->shared->session->state->catalog, task->job->mapping_id);

	if ((*starts_again = load.starts_again))
		return OUTCOME_DONE;
	if (outcome == OUTCOME_DONE && load.has_spent_answer &&
		!state_fetch_decisions(task->job->shared->session->state, error))
		return OUTCOME_FAILED;
	if (outcome == OUTCOME_DONE && mapping && mapping->state == MAPPING_ACTIVE)
		note_commit(&load);
	return outcome;
}
