/* One attempt at replicating to a target: its connections, and the state read through them. */
#ifndef ENGINE_APPLY_SESSION_H
#define ENGINE_APPLY_SESSION_H

#include "base/clock.h"
#include "engine/apply/side.h"
#include "engine/apply/tracker.h"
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
	const Pipeline *pipeline;
	bool until_caught_up;
	bool accepts_gap; /* under "apply": go on although the input lacks rows */

	Target *target;
	Source *source; /* NULL under "apply" */
	State *state;
	Writer *writer;
	struct Receiver *receiver; /* NULL while the stream is closed */
	Position reached;		   /* the head's position, or a later one that is not stored yet */
	Position durable;		   /* the head's position at the last durable commit */
	int64_t defer_until;
	Position awaited; /* if not 0, a copy or a scan waits for the stream to get there */
	bool mappings_changed;
	bool catalog_diff_due;
	bool is_reviewed; /* see engine/reconcile/review.h */
	bool has_stored_failure;
	bool has_moved; /* to the buffer or from it, so that another session has to follow */
	int64_t next_periodic_checks;
	int64_t next_attach;
	WalSample wal_sample;
	bool made_progress;
	Error approvals_fault; /* the last that was logged */

	struct Copier *copier; /* these two are NULL under "apply" */
	Tracker *tracker;
	json_t *diffed; /* by mapping: the difference that last made a copy ask for a catalog diff */
	struct Rounds *rounds; /* under a read mode that polls */
	bool is_polled;		   /* with until_caught_up, a round has made the target level */

	struct Upkeep *upkeep; /* these two are NULL under "apply" */
	Side *side;
	bool upkeep_due;	 /* the target's tables have changed */
	bool wants_position; /* the upkeep waits for the stream */

	struct Capture *capture; /* for the capture's own session, once it has begun */
	struct Ledger *ledger;	 /* for a target's, if the file has a buffer */
	Position moves_at;		 /* if not 0, where the target moves to the buffer, or from it */
	int64_t next_tidy;
} Session;

/* Whether it has to find schema changes in the catalog, which a capture does for its targets. */
static inline bool
session_compares(const Session *session)
{
	return session->source && session->source->mode->snapshot.compare &&
		   !session->source->is_buffered;
}

#endif
