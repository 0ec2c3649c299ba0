/* What the modules that run in one target's thread share. */
#ifndef ENGINE_APPLY_SESSION_H
#define ENGINE_APPLY_SESSION_H

#include "base/clock.h"
#include "engine/pipeline/pipeline.h"
#include "engine/state/state.h"
#include "engine/write/writer.h"

/* The end of the source's WAL at some time. A target that gets there was complete at that time. */
typedef struct WalSample
{
	Position position;
	int64_t time;	 /* 0 once the target has got there */
	Position stored; /* the head's position at the last look, and since when */
	int64_t stored_ms;
} WalSample;

/* A stream this far behind has a backlog. */
#define BACKLOG_US 500000

static inline bool
session_is_behind(const Begin *transaction)
{
	return clock_now() - transaction->time > BACKLOG_US;
}

/* What is lost with a connection, and made again by the next attempt. */
typedef struct Session
{
	Target *target;
	Source *source; /* NULL under "apply" */
	State *state;
	Writer *writer;
	struct Receiver *receiver; /* NULL while the stream is closed */
	Position reached;		   /* the head's position, or a later one that is not stored yet */
	Position durable;		   /* the head's position at the last durable commit */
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

/* What outlasts a session. */
typedef struct Worker
{
	const Pipeline *pipeline;
	bool until_caught_up;
	bool accepts_gap; /* under "apply": go on although the input lacks rows */
	Position goal;	  /* with until_caught_up, where the source was at the start */
	Session *session;

	/* What earlier attempts have met. */
	bool has_reached_source;
	bool has_reached_target;
	bool lacks_target; /* the last session could not connect to the target */
	bool has_claimed;
	bool has_begun; /* the target has been seen to have state or a slot */
	bool made_progress;
	struct Failure *failure;

	/* When to copy. */
	int64_t next_copy;			 /* no copy before this time */
	int64_t next_throttled_copy; /* the same, for copies that keyless updates cause */
	int64_t copy_delay;
	int64_t last_gave_way; /* the mapping whose copy last gave way to DDL at the source */
	struct Rounds *rounds; /* under a read mode that polls */

	int64_t next_approvals; /* when a paused target next reads the approvals */

	/* What has been logged, so that it is not repeated. */
	int64_t announced_pause;
	int headroom_warnings;
	Error approvals_fault;
} Worker;

#endif
