/* What the applier has in memory of one table's copy, and of a chunk that is on its way. */
#ifndef ENGINE_COPY_JOB_H
#define ENGINE_COPY_JOB_H

#include "engine/apply/work.h"
#include "engine/copy/copy_workers.h"
#include "engine/copy/reader.h"

/* No chunk has more rows. */
#define JOB_MAX_ROWS 100000

/* What all the jobs of a target share. */
typedef struct CopyShared
{
	const void *ctx;
	Session *session;
	ChunkReader *reader; /* for every read but those under a snapshot that a job keeps */
	CopyWorkers *workers;
	bool has_tried_workers;
	int finished; /* jobs, since there last were none */
	int total;
} CopyShared;

typedef enum TaskKind
{
	TASK_FIRST, /* the first rows, whose work decides how the table is copied */
	TASK_ROWS,
	TASK_SWEEP,
	TASK_REREAD,
	TASK_LIST,	/* the source's keys, where the target's cannot be looked up there */
	TASK_PRUNE, /* some of the target's keys */
	TASK_END,	/* reads nothing */
} TaskKind;

/* What a job forgets when its copy starts again. It is a talloc context. */
typedef struct Attempt
{
	Track *track;
	bool is_whole;		/* the whole table was due, and not only partitions */
	bool has_begun;		/* its first work has committed */
	bool has_own_start; /* and did so in this session */

	/* The stream's rows cannot be merged into it, so it keeps one snapshot and holds them back. */
	bool is_single;
	ChunkReader *reader; /* that keeps it, or NULL */
	int64_t changes;	 /* the track's, when that snapshot was asked for */
	bool goes_aside;	 /* and its rows go to the track's Aside, or else to this: */
	struct Delta *delta;
	uint64_t replayed; /* how much of the track's log has been applied since the last row */

	/* These transactions may have passed in the stream before the track began. */
	Xids writers;
	bool knows_writers;

	/* Copy workers may have written this many more rows than the stored progress says. */
	int64_t doubtful_rows;

	ReadPlace *listed; /* how far the track's set of present keys has got; NULL at its start */
	TaskKind last_kind;
	int64_t counted_ms; /* when the elapsed time was last stored */
} Attempt;

typedef struct Job
{
	CopyShared *shared;
	int64_t mapping_id;
	const char *name;
	Attempt *attempt; /* NULL until it is the job's turn */
	bool is_finished;
	bool was_throttled;
	bool needs_keeping; /* its first chunk has shown that it has to keep its snapshot */
	bool avoids_aside;	/* an Aside cannot pause for a rejected row, and a Delta may give up */
	int64_t started_ms;

	int chunk_rows;
	int reread_rows;
	double rows_per_page; /* in its last chunk; 0 if that does not tell */
	int64_t not_before;
	int64_t delay_ms;
	int64_t next_notice; /* when to say again why it makes no progress */
	UT_hash_handle hh;
} Job;

/* It is a talloc context. */
typedef struct Task
{
	Job *job; /* NULL once that has been dropped or has started again */
	TaskKind kind;
	Chunk *chunk;
	ChunkReader *reader; /* NULL for a task that reads nothing */
	int64_t changes;	 /* these two are the track's, when it was made */
	int64_t losses;
	bool is_urgent;
	RowLines target_keys;
	char *pruned; /* the driver's place after its keys; NULL at the end */
	Overlay *overlay;
} Task;

/* NULL if the table is no longer to be copied. */
Mapping *job_mapping(const Job *job);

void job_start_attempt(Job *job, const Mapping *mapping);

/* Whether the table, as it now is, has to be copied from a single snapshot. */
bool job_needs_single(const Job *job, const Mapping *mapping);

/* A task whose chunk has the table and the snapshot of its request filled in. */
Task *job_new_task(Job *job, TaskKind kind);

ChunkReader *job_reader(const Job *job);

/* Has the task read on from that place or, for NULL, from the table's start. */
void job_read_from(Task *task, const ReadPlace *from);

/* The work of one of its tasks, which is not its last. Its texts belong to ctx. */
Work job_work(const void *ctx, const Job *job, WorkFunction run, void *argument);

/* Brings the figures up to date. The share of the pages that has been loaded is from 0 to 1. */
void job_measure(const Job *job, CopyProgress *progress, double loaded);

#endif
