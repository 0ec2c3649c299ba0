/* One target's applier, as the files of the engine share it. */
#ifndef ENGINE_WORKER_WORKER_H
#define ENGINE_WORKER_WORKER_H

#include "base/clock.h"
#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"
#include "engine/write/writer.h"

/*
 * How far the source had written at one time. A target that gets there was complete at that time.
 */
typedef struct WalSample
{
	Position position;
	int64_t time;	 /* 0 once it is passed */
	Position stored; /* the head's position, and since when it has been that */
	int64_t stored_ms;
} WalSample;

/* A stream this far behind has a backlog. */
#define BACKLOG_US 500000

static inline bool
worker_is_behind(const Begin *transaction)
{
	return clock_now() - transaction->time > BACKLOG_US;
}

/* All that is lost, and made again, when a connection is. */
typedef struct Session
{
	Target *target;
	Source *source; /* NULL under "apply" */
	State *state;
	Writer *writer;
	struct Receiver *receiver; /* NULL while the stream is closed */
	Position reached;		   /* as the head's position, but perhaps further and not yet stored */
	Position durable;		   /* the head's position, when a commit was last not deferred */
	int64_t defer_until;
	Position copy_goal;
	bool mappings_changed;
	bool copy_wanted;
	bool catalog_diff_due;
	bool is_reviewed; /* see engine/reconcile/review.h */
	bool has_stored_failure;
	int64_t next_periodic_checks;
	int64_t next_attach;
	WalSample wal_sample;
	uint32_t posted_oid; /* the table whose progress was last posted */
	int64_t next_progress_post;
} Session;

typedef struct Worker
{
	const Pipeline *pipeline;
	bool until_caught_up;
	Session *session;
	bool accepts_gap; /* under "apply": rows that the input lacks are done without */

	Position goal;
	bool has_reached_source;
	bool has_reached_target;
	bool lacks_target; /* the last session could not connect to it */
	bool has_claimed;
	bool has_begun; /* the target has been seen to have state or a slot */
	struct Failure *failure;
	bool made_progress;
	int64_t next_copy;			 /* no copy before this time */
	int64_t next_throttled_copy; /* nor one for keyless updates before this */
	int64_t copy_delay;
	struct Rounds *rounds; /* under a read mode that polls */
	int64_t gave_way;	   /* the mapping whose copy last did */
	int headroom_warnings;
	int64_t announced_pause;
	int64_t next_approvals; /* when a paused target looks for them again */
	char *approvals_fault;	/* the last that was logged */
} Worker;

/* Connects, claims the target, and checks that it and the slot belong together. */
MUST_CHECK bool attach_session(Worker *worker, Error *error);

/* Has the read mode prepare the source, unless it has done so lately. */
MUST_CHECK bool attach_source(Worker *worker, Error *error);

/* Waits a few seconds for the claim, and then fails with that kind of error. */
MUST_CHECK bool attach_claim(Target *target, ErrorKind if_taken, Error *error);

/* Checks that the slot and the triggers are usable, and warns as the WAL headroom runs out. */
MUST_CHECK bool attach_watch_headroom(Worker *worker, const SlotState *slot, Error *error);

/* Sets the next WAL sample, and keeps an idle target's head from growing old. */
MUST_CHECK bool watch_source(Worker *worker, const SlotState *slot, Error *error);

/* These two show those who watch where the worker is. */
void watch_worker(Worker *worker);
void watch_copy(Worker *worker, const char *table, const CopyProgress *progress);

/* Applies what the stream has for a moment, but no transaction that committed from limit on. */
MUST_CHECK bool receiver_run(Worker *worker, Position limit, Error *error);

/* Stores the position reached and confirms it; the second also closes the stream. */
MUST_CHECK bool receiver_checkpoint(Worker *worker, Error *error);
MUST_CHECK bool receiver_close(Worker *worker, Error *error);

/* Whether a copy or a scan is waiting; and does them, once the stream is near the source's head. */
bool copy_is_wanted(Worker *worker);
MUST_CHECK bool copy_advance(Worker *worker, Error *error);

/* Loads the tables that await a copy. The target must be level with the snapshot. */
MUST_CHECK bool copy_load_tables(Worker *worker, Snapshot *snapshot, Error *error);

/* Takes the place of the receiver and the copies, under a read mode that polls. */
MUST_CHECK bool poll_advance(Worker *worker, bool *finished, Error *error);

/* Finds the schema changes that the read mode's stream lacks, if it lacks any. */
MUST_CHECK bool catalog_diff_run(Worker *worker, Snapshot *snapshot, Error *error);

/* Maps the tables that the snapshot has and the target lacks. */
MUST_CHECK bool scan_run(Worker *worker, Snapshot *snapshot, Error *error);

/* Makes the mappings follow a changed configuration. */
MUST_CHECK bool scan_reconfigure(Worker *worker, Error *error);

/* Fails, with ERROR_USAGE, if two of the source's tables would have one target name. */
MUST_CHECK bool scan_check_names(Worker *worker, Error *error);

/* Takes up what "resync" has asked for. */
MUST_CHECK bool resync_take_requests(Worker *worker, Error *error);

/* Reports the pause if that is still to do, and ends it if "resume" or a new configuration has. */
MUST_CHECK bool pause_attend(Worker *worker, Error *error);

/* Ends the pause, so that the work is tried again. */
MUST_CHECK bool pause_end(Worker *worker, Error *error);

#endif
