#include "engine/worker/watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/copy/copy.h"
#include "engine/monitor/progress.h"

/* Without this, the first transaction after a quiet night would look hours late to "status". */
#define IDLE_SAVE_MS 10000

bool
watch_source(Session *session, const SlotState *slot, Error *error)
{
	const State *state = session->state;
	WalSample *wal_sample = &session->wal_sample;
	Stats *stats = session->pipeline->stats;

	if (stats)
	{
		stats_open(stats)->heard_ms = clock_ms();
		stats_close(stats);
	}

	/* A polled target needs no samples, since each round stores when the target was complete. */
	if (session->pipeline->mode->capabilities.polls)
		return true;
	if (wal_sample->time == 0)
	{
		wal_sample->position = slot->head;
		wal_sample->time = slot->time;
	}

	bool is_idle =
		wal_sample->stored_ms && wal_sample->stored == state->head.position && !state->pause;

	if (is_idle && clock_ms() - wal_sample->stored_ms < IDLE_SAVE_MS)
		return true;
	wal_sample->stored = state->head.position;
	wal_sample->stored_ms = clock_ms();
	return !is_idle || work_save_state(session, error);
}

static void
show_state(Reading *reading, const Session *session, Phase phase)
{
	const State *state = session->state;

	reading->phase = phase;
	reading->has_state = true;
	reading->reached = session->reached;
	reading->epoch = session->source->is_buffered ? state->head.epoch : 0;
	reading->complete_at = progress_complete_at(&state->head);
	reading->pending = state_count_open(state);
	reading->held = state->nholds;
	reading->pauses = state->head.pauses;
	reading->copies = state->head.copies;
	reading->history = state->head.history;
}

void
watch_worker(Session *session)
{
	WalSample *wal_sample = &session->wal_sample;
	Stats *stats = session->pipeline->stats;

	if (wal_sample->time && session->reached >= wal_sample->position)
	{
		session->state->head.complete_at = wal_sample->time;
		wal_sample->time = 0;
	}
	if (stats == NULL)
		return;

	bool copies = copy_is_wanted(session);

	show_state(stats_open(stats), session,
			   session->state->pause || session->state->nholds > 0 ? PHASE_PAUSED
			   : copies											   ? PHASE_COPYING
																   : PHASE_STREAMING);
	stats_close(stats);
}
