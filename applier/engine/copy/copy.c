#include "engine/copy/copy.h"

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/receiver.h"
#include "engine/copy/load.h"
#include "engine/reconcile/catalog_diff.h"
#include "engine/reconcile/scan.h"

#define MAX_RETRY_MS 10000

/* Copies for keyless updates take at most a tenth of the time, and are this far apart. */
#define THROTTLE_FACTOR 9
#define THROTTLE_MS 10000

bool
copy_is_wanted(Session *session)
{
	if (session->mappings_changed)
	{
		bool throttling = !session->until_caught_up && clock_ms() < session->next_throttled_copy;

		session->mappings_changed = session->copy_wanted = false;
		CATALOG_EACH(mapping, session->state->catalog)
			session->copy_wanted |=
				mapping_awaits_copy(mapping) && !(throttling && mapping->copy == COPY_THROTTLED);
	}
	return session->copy_wanted || session->catalog_diff_due ||
		   session->state->head.scan != SCAN_NONE;
}

static Outcome
run_round(Round *round, Error *error)
{
	Session *session = round->session;
	const State *state = session->state;
	int64_t *ids = NULL;
	Outcome outcome = OUTCOME_DONE;

	/* A table that keeps giving way goes last, so that it does not hold up the rest. */
	for (int last = 0; last < 2; last++)
		CATALOG_EACH(mapping, state->catalog)
			if (mapping_awaits_copy(mapping) && (mapping->id == session->last_gave_way) == last)
				*APPEND(round, ids, round->total) = mapping->id;

	Load **unfinished = NEW_ARRAY(round, Load *, round->total);

	for (int i = 0; i < round->total && outcome == OUTCOME_DONE && !round->gave_way; i++)
	{
		if (catalog_get(state->catalog, ids[i])->copy == COPY_THROTTLED)
			session->next_throttled_copy = INT64_MAX;
		outcome = load_start(round, ids[i], &unfinished[i], error);
	}
	for (int i = 0; i < round->total && outcome == OUTCOME_DONE; i++)
		if (unfinished[i])
			outcome = load_finish(unfinished[i], error);
	return outcome;
}

Outcome
copy_load_tables(Session *session, Snapshot *snapshot, Error *error)
{
	int64_t started = clock_ms();
	Round *round = NEW(session, Round);

	*round = (Round){session, snapshot};

	Outcome outcome = run_round(round, error);
	bool moved = round->any_moved;

	talloc_free(round);
	if (outcome == OUTCOME_FAILED)
		return OUTCOME_FAILED;

	int64_t now = clock_ms();
	int64_t rest = THROTTLE_FACTOR * (now - started);

	if (session->next_throttled_copy == INT64_MAX)
		session->next_throttled_copy = now + (rest > THROTTLE_MS ? rest : THROTTLE_MS);
	session->copy_delay = moved ? session->copy_delay * 2 + CLOCK_TICK_MS : 0;
	session->copy_delay = session->copy_delay < MAX_RETRY_MS ? session->copy_delay : MAX_RETRY_MS;
	session->next_copy = now + session->copy_delay;
	return outcome;
}

static Outcome
copy_at(Session *session, Snapshot *snapshot, Position position, Error *error)
{
	const Head *head = &session->state->head;
	Outcome outcome = OUTCOME_DONE;

	log_debug("took a snapshot at " POSITION_FORMAT, POSITION_PARTS(position));
	failpoint("snapshot-taken");
	if (head->scan >= SCAN_FIRST)
		session->reached = position;
	while (session->reached < position && outcome == OUTCOME_DONE)
		outcome = clock_check_stop(error) ? receiver_run(session, position, error) : OUTCOME_FAILED;

	/* What the stream has sent beyond the snapshot was not kept, so it has to be opened again. */
	if (outcome == OUTCOME_FAILED || !receiver_close(session, error))
		return OUTCOME_FAILED;
	if (outcome == OUTCOME_DONE)
		outcome = catalog_diff_run(session, snapshot, error);
	if (outcome == OUTCOME_DONE && head->scan != SCAN_NONE)
		outcome = scan_run(session, snapshot, error);
	return outcome == OUTCOME_DONE ? copy_load_tables(session, snapshot, error) : outcome;
}

Outcome
copy_advance(Session *session, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;
	Position position;

	/* The stream catches up first, or the snapshot would be outdated by the time it got there. */
	if (session->state->head.scan < SCAN_FIRST)
	{
		if (clock_ms() < session->next_copy)
			return receiver_run(session, 0, error);
		if (session->copy_goal == 0 &&
			!mode->stream.mark(session->source, &session->copy_goal, error))
			return OUTCOME_FAILED;
		if (session->reached < session->copy_goal)
			return receiver_run(session, 0, error);
	}

	Snapshot *snapshot = mode->snapshot.open(session->source, session, &position, error);
	Outcome outcome = snapshot ? copy_at(session, snapshot, position, error) : OUTCOME_FAILED;

	talloc_free(snapshot);
	if (session->next_throttled_copy == INT64_MAX)
		session->next_throttled_copy = 0;
	session->copy_goal = 0;
	session->mappings_changed = true;
	return outcome;
}
