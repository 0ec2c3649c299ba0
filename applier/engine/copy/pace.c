#include "engine/copy/pace.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"

/* The stream waits while a chunk is written, which should take about this long. */
#define CHUNK_MS 200

/* A table of no more rows is replaced in one transaction. */
#define FIRST_ROWS 20000

/* A commit has its own cost, so a slow target gets no fewer. A table that is often altered does. */
#define SLOW_ROWS 5000
#define FEWEST_ROWS 100

#define FIRST_DELAY_MS 10
#define LAST_DELAY_MS 2000
#define LAST_SINGLE_DELAY_MS 10000
#define FIRST_NOTICE_MS 2000
#define NOTICE_MS 60000

/* Looking up a key costs the source less than reading a row does. */
#define KEYS_PER_ROW 10

static int
limit_rows(const Job *job, int64_t rows, bool are_keys)
{
	const char *for_tests = getenv("DRIFTLINE_CHUNK_ROWS");
	int64_t rate = job->shared->session->pipeline->scope.target->copy_rate;

	if (rate > 0)
		rows = MIN(rows, rate * (are_keys ? KEYS_PER_ROW : 1) * CHUNK_MS / 1000);
	if (for_tests)
		rows = MIN(rows, strtol(for_tests, NULL, 10));
	return (int) MAX(1, MIN(rows, JOB_MAX_ROWS));
}

void
pace_start(Job *job)
{
	job->chunk_rows = limit_rows(job, FIRST_ROWS, false);
	job->reread_rows = JOB_MAX_ROWS;
}

void
pace_note_success(Job *job, const Task *task, int64_t took_ms)
{
	const Mapping *mapping = job_mapping(job);
	bool prunes =
		mapping && mapping->progress && mapping->progress->figures.step == COPY_STEP_PRUNE;
	bool reads_keys = task->kind == TASK_PRUNE || task->kind == TASK_LIST;
	const RowLines *read = task->kind == TASK_PRUNE ? &task->target_keys : &task->chunk->rows;
	int64_t rows = 2 * (int64_t) job->chunk_rows;

	job->delay_ms = job->next_notice = 0;
	if (task->kind == TASK_REREAD)
	{
		job->reread_rows = MIN(job->reread_rows + job->reread_rows / 4 + 1, JOB_MAX_ROWS);
		return;
	}
	if (task->kind == TASK_ROWS)
		job->rows_per_page = task->chunk->pages > 0 ? read->count / (double) task->chunk->pages : 0;
	if (reads_keys && !prunes)
		rows = MIN(rows, FIRST_ROWS);
	else if (read->count > 0)
	{
		/* A chunk that reaches its limit in bytes has to be cut off, which is slow. */
		rows = MIN(rows, MAX(read->count * (int64_t) CHUNK_MS / MAX(took_ms, 1), SLOW_ROWS));
		rows =
			MIN(rows, read->count * (int64_t) (CHUNK_BYTES * 3 / 4) / (int64_t) read->data.length);
	}
	job->chunk_rows = limit_rows(job, rows, prunes);
}

static void
explain(const Job *job, ChunkResult result)
{
	if (result == CHUNK_WAITS)
		log_info("the copy of %s waits for an open transaction that has written to it", job->name);
	else if (result == CHUNK_GAVE_WAY)
		log_info("the copy of %s gave way to a statement at the source, and will be tried again",
				 job->name);
	else
		log_info("%s is locked or has just changed; its copy will be tried again", job->name);
}

void
pace_note_failure(Job *job, const Task *task)
{
	ChunkResult result = task->chunk->result;
	bool loses_work =
		job->attempt->is_single && (job->attempt->has_begun || !task->chunk->visibility);
	int64_t now = clock_ms();

	/* A smaller chunk is more likely to fit between two changes. */
	if (result == CHUNK_READ && !job->attempt->is_single && job->chunk_rows > FEWEST_ROWS)
		job->chunk_rows = MAX(job->chunk_rows / 2, FEWEST_ROWS);
	else
		job->delay_ms = MIN(2 * job->delay_ms + FIRST_DELAY_MS,
							loses_work ? LAST_SINGLE_DELAY_MS : LAST_DELAY_MS);
	job->not_before = now + job->delay_ms;
	if (job->next_notice == 0)
		job->next_notice = now + FIRST_NOTICE_MS;
	if (!loses_work && now < job->next_notice)
		return;
	job->next_notice = now + NOTICE_MS;
	explain(job, result);
}

int64_t
pace_cost_ms(const Session *session, const Task *task)
{
	int64_t rate = session->pipeline->scope.target->copy_rate;
	const ChunkRequest *request = &task->chunk->request;

	if (rate == 0)
		return 0;
	return task->chunk->rows.count * INT64_C(1000) /
		   (request->keys_only ? KEYS_PER_ROW * rate : rate);
}
