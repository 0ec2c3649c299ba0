#include "engine/copy/copy.h"

#include <sys/param.h>

#include "base/failpoint.h"
#include "engine/apply/receiver.h"
#include "engine/copy/align.h"
#include "engine/copy/pace.h"
#include "engine/copy/task.h"
#include "engine/monitor/progress.h"

/* The worker cannot wait for the stream and for the reader at once, so it takes them in turn. */
#define TURN_MS 5

/* Until this long after a chunk begins, only the receiver's checkpoints wait for the target's disk.
 */
#define DEFER_MS 1000

/* With thousands of tables, looking for new jobs after every chunk would take too long. */
#define REFRESH_MS 50

/* Copies for keyless updates take at most a tenth of the time, and are this far apart. */
#define THROTTLE_FACTOR 9
#define THROTTLE_MS 10000

typedef struct Copier
{
	CopyShared shared;
	Job *jobs;	 /* by mapping, in the order of their turns */
	Job *keeper; /* the one that keeps a snapshot, or NULL */
	Task *reading;
	Task *ready;		/* read, and waiting for the stream to pass its snapshot */
	bool has_given_way; /* the last task's snapshot did */
	bool is_marked;		/* the source has been made to flush its WAL that far */

	int64_t read_at; /* when the last read began */
	int64_t next_read;
	int64_t next_refresh;
	int64_t next_throttled;
	json_t *copied; /* the mappings that have been copied from snapshots of this session */
} Copier;

/* The reader may still be filling in that task, so only its job is taken away. */
static void
forget_tasks(Copier *copier, const Job *job)
{
	if (copier->reading && copier->reading->job == job)
		copier->reading->job = NULL;
	if (copier->ready && copier->ready->job == job)
		copier->ready->job = NULL;
}

static void
end_attempt(Copier *copier, Job *job)
{
	bool is_reading =
		copier->keeper == job && copier->reading && copier->reading->reader == job->attempt->reader;

	forget_tasks(copier, job);
	if (copier->keeper == job)
		copier->keeper = NULL;

	/* This waits for the job's own reader, if it has one. */
	TALLOC_FREE(job->attempt);
	if (is_reading)
		TALLOC_FREE(copier->reading);
}

static void
drop_job(Copier *copier, Job *job)
{
	end_attempt(copier, job);
	HASH_DEL(copier->jobs, job);
	copier->shared.total -= !job->is_finished;
	talloc_free(job);
}

static int
copier_clear(Copier *copier)
{
	while (copier->jobs)
		drop_job(copier, copier->jobs);
	TALLOC_FREE(copier->shared.reader);
	TALLOC_FREE(copier->shared.workers);
	TALLOC_FREE(copier->reading);
	TALLOC_FREE(copier->ready);
	copier->shared = (CopyShared){copier, copier->shared.session};
	return 0;
}

static Copier *
get_copier(Session *session)
{
	if (session->copier)
		return session->copier;

	Copier *copier = session->copier = NEW(session, Copier);

	copier->shared = (CopyShared){copier, session};
	copier->copied = document_object(copier);
	session->tracker = tracker_new(copier);
	talloc_set_destructor(copier, copier_clear);
	return copier;
}

void
copy_suspend(Session *session)
{
	if (session->copier)
		copier_clear(session->copier);
	session->awaited = 0;
	session->mappings_changed = true;
	stats_note_copy(session->pipeline->stats, NULL, NULL);
}

/* Drops a job whose table is no longer to be copied, and restarts one whose copy is due anew. */
static bool
is_still_wanted(Copier *copier, Job *job)
{
	const Mapping *mapping = job->is_finished ? NULL : job_mapping(job);

	if (mapping == NULL)
		drop_job(copier, job);
	else if (job->attempt &&
			 (job->attempt->has_begun ? mapping->progress == NULL
									  : job->attempt->is_whole != mapping_needs_copy(mapping)))
		end_attempt(copier, job);
	return mapping != NULL;
}

/* Keyless updates may never end, so --until-caught-up waits for one copy of such a table. */
static bool
is_held_back(const Copier *copier, const Mapping *mapping)
{
	if (mapping->copy != COPY_THROTTLED)
		return false;
	if (copier->shared.session->until_caught_up)
		return document_flag(copier->copied, text_of_number(mapping->id).text);
	return clock_ms() < copier->next_throttled;
}

static void
add_job(Copier *copier, const Mapping *mapping)
{
	Job *job = NEW(copier, Job);

	*job = (Job){&copier->shared, mapping->id, .was_throttled = mapping->copy == COPY_THROTTLED};
	pace_start(job);
	HASH_ADD(hh, copier->jobs, mapping_id, sizeof(job->mapping_id), job);
	copier->shared.total++;

	/* The stream's rows are being merged into this table already, which has to be tracked. */
	if (mapping->copy == COPY_RUNNING)
		job_start_attempt(job, mapping);
}

static void
refresh_jobs(Copier *copier)
{
	Session *session = copier->shared.session;
	Job *job;
	Job *next;

	session->mappings_changed = false;
	copier->next_refresh = clock_ms() + REFRESH_MS;
	HASH_ITER(hh, copier->jobs, job, next)
		is_still_wanted(copier, job);
	CATALOG_EACH(mapping, session->state->catalog)
	{
		if (!mapping_awaits_copy(mapping) || is_held_back(copier, mapping))
			continue;
		HASH_FIND(hh, copier->jobs, &mapping->id, sizeof(mapping->id), job);
		if (job == NULL)
			add_job(copier, mapping);
	}
	if (copier->jobs == NULL && copier->shared.reader)
	{
		copy_suspend(session);
		session->mappings_changed = false;
	}
	stats_note_tables(session->pipeline->stats, session->state->catalog);
}

bool
copy_is_wanted(Session *session)
{
	Copier *copier = get_copier(session);

	if (session->mappings_changed && (!copier->jobs || clock_ms() >= copier->next_refresh))
		refresh_jobs(copier);
	return copier->jobs || align_is_due(session);
}

static bool
start_task(Copier *copier, Task *task, Error *error)
{
	Job *job = task->job;

	HASH_DEL(copier->jobs, job);
	HASH_ADD(hh, copier->jobs, mapping_id, sizeof(job->mapping_id), job);
	job->attempt->last_kind = task->kind;
	copier->reading = task;
	copier->read_at = clock_ms();
	return !task->reader || chunk_reader_start(task->reader, task->chunk, error);
}

/* Starts the next task of the first job that has one. */
static Outcome
read_next(Copier *copier, Error *error)
{
	int64_t now = clock_ms();
	Job *job;
	Job *next;

	if (copier->reading)
		return OUTCOME_DONE;
	HASH_ITER(hh, copier->jobs, job, next)
	{
		if ((copier->keeper && job != copier->keeper && job->needs_keeping) ||
			now < job->not_before || (now < copier->next_read && !task_is_urgent(job)) ||
			!is_still_wanted(copier, job))
			continue;
		if (job->attempt == NULL)
			job_start_attempt(job, job_mapping(job));

		const Task *previous = copier->ready && copier->ready->job == job ? copier->ready : NULL;
		Task *task;
		Outcome outcome = task_next(job, previous, &task, error);

		if (outcome != OUTCOME_DONE)
			return outcome;
		if (task)
			return start_task(copier, task, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	}
	return OUTCOME_DONE;
}

/* Notes what the chunk's snapshot has shown. From here on, the tracks log only what it lacks. */
static bool
note_snapshot(Copier *copier, const Task *task, Error *error)
{
	Chunk *chunk = task->chunk;
	Attempt *attempt = task->job ? task->job->attempt : NULL;

	if (!tracker_advance(copier->shared.session->tracker, chunk->visibility, error))
		return false;
	if (attempt == NULL)
		return true;
	attempt->knows_writers |= chunk->request.finds_writers;
	talloc_free(attempt->writers.items);
	attempt->writers =
		chunk->result == CHUNK_WAITS ? xids_copy(attempt, chunk->request.writers) : (Xids){0};
	if (attempt->is_single)
		attempt->track->kept = visibility_copy(attempt->track, chunk->visibility);
	return true;
}

static void
open_reader(Copier *copier, Snapshot *given)
{
	const Session *session = copier->shared.session;

	copier->shared.reader =
		chunk_reader_new(copier, session->source, session->pipeline->scope.target->name, given);
}

/*
 * A job that keeps its snapshot takes the reader with it. Such a snapshot holds up vacuum at the
 * source, so only one job at a time may, and another has to start again after it.
 */
static void
hand_over_reader(Copier *copier, Task *task)
{
	Job *job = task->job;

	if (job)
		job->needs_keeping = true;
	if (job && copier->keeper == NULL)
	{
		copier->keeper = job;
		job->attempt->reader = talloc_steal(job->attempt, task->reader);
	}
	else
		talloc_free(task->reader);
	if (job && copier->keeper != job)
		end_attempt(copier, job);
	open_reader(copier, NULL);
}

/* Makes the task that is being read the ready one, if it can. */
static bool
collect(Copier *copier, int wait_ms, Error *error)
{
	Task *task = copier->reading;

	if (copier->ready || !task || (task->reader && !chunk_reader_poll(task->reader, wait_ms)))
		return true;
	copier->ready = task;
	copier->reading = NULL;
	copier->is_marked = false;
	if (task->reader && !chunk_reader_take(task->reader, error))
		return false;
	if (!task->is_urgent)
		copier->next_read = copier->read_at + pace_cost_ms(copier->shared.session, task);
	failpoint("chunk-read");
	if (task->chunk->visibility == NULL)
		return true;
	if (task->chunk->is_kept || task->chunk->result == CHUNK_GAVE_WAY)
		hand_over_reader(copier, task);
	return note_snapshot(copier, task, error);
}

static void
note_success(Copier *copier, Job *job)
{
	Session *session = copier->shared.session;
	const Mapping *mapping = job_mapping(job);
	int64_t now = job->attempt->counted_ms = clock_ms();

	session->made_progress = true;
	if (!job->is_finished)
	{
		if (mapping && mapping->progress)
			progress_publish(session->pipeline->stats, job->name, &mapping->progress->figures);
		return;
	}
	copier->shared.finished++;
	stats_note_copy(session->pipeline->stats, NULL, NULL);
	if (job->attempt->has_own_start)
		document_set_flag(copier->copied, text_of_number(job->mapping_id).text, true);
	if (job->was_throttled || (mapping && mapping->copy == COPY_THROTTLED))
		copier->next_throttled = now + MAX(THROTTLE_FACTOR * (now - job->started_ms), THROTTLE_MS);
	drop_job(copier, job);
}

/* Runs the ready task. Sets *failed to its job if that could not go on. */
static Outcome
run_ready(Copier *copier, Job **failed, Error *error)
{
	Task *task = copier->ready;
	Job *job = task->job && is_still_wanted(copier, task->job) ? task->job : NULL;
	int64_t started = clock_ms();
	TaskEnd end = TASK_DONE;
	Outcome outcome = job ? task_run(task, &end, error) : OUTCOME_DONE;

	*failed = NULL;
	if (job && outcome == OUTCOME_DONE && end == TASK_DONE)
	{
		failpoint("chunk-written");
		pace_note_success(job, task, clock_ms() - started);
		note_success(copier, job);
	}
	else if (job && outcome == OUTCOME_DONE)
	{
		pace_note_failure(job, task);
		forget_tasks(copier, *failed = job);
		if (end == TASK_RESTART && (job->attempt->has_begun || task->chunk->result != CHUNK_WAITS))
			end_attempt(copier, job);
		else
			TALLOC_FREE(job->attempt->track->kept);
	}
	copier->has_given_way = task->chunk->result == CHUNK_GAVE_WAY;
	TALLOC_FREE(copier->ready);
	return outcome;
}

/* An idle source sends its stream no further than it has flushed. */
static bool
await_stream(Copier *copier, Error *error)
{
	Session *session = copier->shared.session;

	if (copier->is_marked)
		return true;
	copier->is_marked = true;
	return session->pipeline->mode->stream.mark(session->source, &session->awaited, error);
}

Outcome
copy_advance(Session *session, Error *error)
{
	Copier *copier = get_copier(session);
	Job *failed;

	if (align_is_due(session))
		return align_advance(session, error);
	if (copier->shared.reader == NULL)
		open_reader(copier, NULL);
	if (!collect(copier, TURN_MS, error))
		return OUTCOME_FAILED;

	Outcome outcome = read_next(copier, error);
	bool is_idle = copier->ready ? copier->is_marked : !copier->reading;

	if (outcome == OUTCOME_DONE)
		outcome = receiver_run(session, 0, is_idle ? TURN_MS : 0, error);
	if (outcome != OUTCOME_DONE || !copier->ready || align_is_due(session))
		return outcome;
	if (session->reached < copier->ready->chunk->position)
		return await_stream(copier, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	session->awaited = 0;
	session->defer_until = clock_ms() + DEFER_MS;
	return run_ready(copier, &failed, error);
}

/* A first task may read on by itself, and so must have the reader to itself. */
static Outcome
advance_without_stream(Copier *copier, bool *moved, Error *error)
{
	Job *failed;

	if (!collect(copier, CLOCK_TICK_MS, error) ||
		(!copier->reading && !copier->ready && !clock_sleep(copier->next_read - clock_ms(), error)))
		return OUTCOME_FAILED;

	Outcome outcome = copier->ready && copier->ready->kind == TASK_FIRST ? OUTCOME_DONE
																		 : read_next(copier, error);

	if (outcome != OUTCOME_DONE || copier->ready == NULL)
		return outcome;

	outcome = run_ready(copier, &failed, error);
	*moved |= failed != NULL;
	if (failed)
		drop_job(copier, failed);

	/* The snapshot is then of no use to any table. */
	while (copier->has_given_way && copier->jobs)
		drop_job(copier, copier->jobs);
	return outcome;
}

Outcome
copy_load_tables(Session *session, Snapshot *snapshot, bool *moved, Error *error)
{
	Copier *copier = get_copier(session);
	Outcome outcome = OUTCOME_DONE;

	refresh_jobs(copier);
	open_reader(copier, snapshot);
	while (outcome == OUTCOME_DONE && copier->jobs)
		outcome = advance_without_stream(copier, moved, error);
	copy_suspend(session);
	return outcome;
}
