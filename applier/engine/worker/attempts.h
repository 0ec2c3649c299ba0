/* What a target's worker remembers from one session to the next. */
#ifndef ENGINE_WORKER_ATTEMPTS_H
#define ENGINE_WORKER_ATTEMPTS_H

#include "engine/apply/session.h"

typedef struct Worker
{
	const Pipeline *pipeline;
	bool until_caught_up;
	Position goal;	  /* with until_caught_up, where the source was at the start */
	Session *session; /* NULL between two */

	/* What earlier sessions have met. */
	bool has_reached_source;
	bool has_reached_target;
	bool lacks_target; /* the last session could not connect to the target */
	bool has_claimed;
	bool has_stood_by;
	bool has_begun;		   /* the target has been seen to have state or a slot */
	bool has_matched_slot; /* the target's state has shown that the slot is its own */
	struct Failure *failure;

	int64_t abandoned_cutover; /* the id of one that is no longer waited for */
	int64_t next_approvals;	   /* when a paused target next reads the approvals */

	/* What has been logged, so that it is not repeated. */
	int64_t announced_pause;
	int headroom_warnings;
} Worker;

#endif
