#include "engine/copy/copy.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "engine/apply/receiver.h"
#include "engine/copy/load.h"
#include "engine/reconcile/catalog_diff.h"
#include "engine/reconcile/scan.h"

#define MAX_RETRY_MS 10000

/* Copies for keyless updates take at most a tenth of the time, and are this far apart. */
#define THROTTLE_FACTOR 9
#define THROTTLE_MS 10000

bool
copy_is_wanted(Worker *worker)
{
	Session *session = worker->session;

	if (session->mappings_changed)
	{
		bool throttling = !worker->until_caught_up && clock_ms() < worker->next_throttled_copy;

		session->mappings_changed = session->copy_wanted = false;
		CATALOG_EACH(mapping, session->state->catalog)
			session->copy_wanted |=
				mapping_awaits_copy(mapping) && !(throttling && mapping->copy_throttled);
	}
	return session->copy_wanted || session->catalog_diff_due ||
		   session->state->head.scan != SCAN_NONE;
}

static bool
run_round(Round *round, Error *error)
{
	Worker *worker = round->worker;
	const State *state = worker->session->state;
	int64_t *ids = NULL;

	/* A table that keeps giving way goes last, so that it does not hold up the rest. */
	for (int last = 0; last < 2; last++)
		CATALOG_EACH(mapping, state->catalog)
			if (mapping_awaits_copy(mapping) && (mapping->id == worker->gave_way) == last)
				*APPEND(round, ids, round->total) = mapping->id;

	Load **unfinished = NEW_ARRAY(round, Load *, round->total);

	for (int i = 0; i < round->total && !state->pause && !round->gave_way; i++)
	{
		if (catalog_get(state->catalog, ids[i])->copy_throttled)
			worker->next_throttled_copy = INT64_MAX;
		if (!load_start(round, ids[i], &unfinished[i], error))
			return false;
	}
	for (int i = 0; i < round->total && !state->pause; i++)
		if (unfinished[i] && !load_finish(unfinished[i], error))
			return false;
	return true;
}

bool
copy_load_tables(Worker *worker, Snapshot *snapshot, Error *error)
{
	int64_t started = clock_ms();
	Round *round = NEW(worker->session, Round);

	*round = (Round){worker, snapshot};

	bool ok = run_round(round, error);
	bool moved = round->any_moved;

	talloc_free(round);
	if (!ok)
		return false;

	int64_t now = clock_ms();
	int64_t rest = THROTTLE_FACTOR * (now - started);

	if (worker->next_throttled_copy == INT64_MAX)
		worker->next_throttled_copy = now + (rest > THROTTLE_MS ? rest : THROTTLE_MS);
	worker->copy_delay = moved ? worker->copy_delay * 2 + CLOCK_TICK_MS : 0;
	worker->copy_delay = worker->copy_delay < MAX_RETRY_MS ? worker->copy_delay : MAX_RETRY_MS;
	worker->next_copy = now + worker->copy_delay;
	return true;
}

static bool
copy_at(Worker *worker, Snapshot *snapshot, Position position, Error *error)
{
	Session *session = worker->session;
	const State *state = session->state;

	failpoint("snapshot-taken");
	if (state->head.scan >= SCAN_FIRST)
		session->reached = position;
	while (session->reached < position && !state->pause)
		if (!clock_check_stop(error) || !receiver_run(worker, position, error))
			return false;

	/* What the stream has sent beyond the snapshot was not kept. */
	if (!receiver_close(worker, error) ||
		(!state->pause && !catalog_diff_run(worker, snapshot, error)))
		return false;
	if (!state->pause && state->head.scan != SCAN_NONE && !scan_run(worker, snapshot, error))
		return false;
	return state->pause || copy_load_tables(worker, snapshot, error);
}

bool
copy_advance(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = worker->pipeline->mode;
	Position position;

	/*
	 * A snapshot taken far ahead of the stream would be old, and often useless, when it got there.
	 */
	if (session->state->head.scan < SCAN_FIRST)
	{
		if (clock_ms() < worker->next_copy)
			return receiver_run(worker, 0, error);
		if (session->copy_goal == 0 &&
			!mode->stream.mark(session->source, &session->copy_goal, error))
			return false;
		if (session->reached < session->copy_goal)
			return receiver_run(worker, 0, error);
	}

	Snapshot *snapshot = mode->snapshot.open(session->source, session, &position, error);
	bool ok = snapshot && copy_at(worker, snapshot, position, error);

	talloc_free(snapshot);
	if (worker->next_throttled_copy == INT64_MAX)
		worker->next_throttled_copy = 0;
	session->copy_goal = 0;
	session->mappings_changed = true;
	return ok;
}
