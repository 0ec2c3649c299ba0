/* For a read mode with no stream: rounds of copies, each from one snapshot of the source. */
#include "engine/poll/poll.h"

#include <sys/param.h>

#include "base/clock.h"
#include "engine/copy/copy.h"
#include "engine/poll/increment.h"
#include "engine/reconcile/catalog_diff.h"
#include "engine/reconcile/scan.h"

/* Censuses, and the copies that they cause, take at most a tenth of the time between refreshes. */
#define CENSUS_FACTOR 9

#define LAST_RETRY_MS 10000

/* When a snapshot was taken. */
typedef struct Point
{
	Position position;
	int64_t time;
} Point;

typedef struct Rounds
{
	int64_t next;
	int64_t next_retry; /* after a table was locked or altered */
	int64_t retry_ms;
	int64_t next_refresh; /* of the tables that have no cursor */
	int64_t next_census;  /* of those that have one */

	/* When each kind of table was last complete. */
	Point refreshed;
	Point counted;
} Rounds;

typedef struct PollRound
{
	Session *session;
	Snapshot *snapshot;
	bool refreshes;
	bool takes_census;

	Increment **increments;
	int nincrements;
	bool has_cursorless;
	bool moved; /* a table was locked or altered, so that the round has to be repeated */
	bool recopies;
	int64_t census_ms;
} PollRound;

static bool
run_refresh(Pass *pass, void *id, Error *error)
{
	Mapping *mapping = catalog_get(pass->state->catalog, *(int64_t *) id);

	(void) error;
	planner_want_copy(pass->planner, mapping, true);
	TALLOC_FREE(mapping->cursor);
	return true;
}

static Outcome
poll_table(PollRound *round, int64_t id, Error *error)
{
	Session *session = round->session;
	const Mapping *mapping = catalog_get(session->state->catalog, id);
	Increment *increment = increment_new(round->snapshot, session, mapping, round->takes_census);
	int64_t started = clock_ms();

	if (increment == NULL)
	{
		round->has_cursorless = true;
		if ((round->refreshes || mapping->npartitions > 0) && !mapping_needs_copy(mapping) &&
			!work_store(session, run_refresh, &id, error))
			return OUTCOME_FAILED;
		return OUTCOME_DONE;
	}
	*APPEND(round->snapshot, round->increments, round->nincrements) = increment;

	Outcome outcome = increment_merge(increment, round->snapshot, &round->moved, error);

	if (outcome == OUTCOME_DONE && !increment_settle(increment, &round->recopies, error))
		return OUTCOME_FAILED;
	round->census_ms += clock_ms() - started;
	return outcome;
}

static Outcome
run_round(PollRound *round, Error *error)
{
	Session *session = round->session;
	Snapshot *snapshot = round->snapshot;
	const State *state = session->state;
	int64_t *ids = NULL;
	int count = 0;
	Outcome outcome = catalog_diff_run(session, snapshot, error);

	if (outcome == OUTCOME_DONE && state->head.scan != SCAN_NONE)
		outcome = scan_run(session, snapshot, error);
	CATALOG_EACH(mapping, state->catalog)
		if (mapping->state == MAPPING_ACTIVE)
			*APPEND(snapshot, ids, count) = mapping->id;
	for (int i = 0; i < count && outcome == OUTCOME_DONE; i++)
		outcome = poll_table(round, ids[i], error);

	int64_t started = clock_ms();

	if (outcome == OUTCOME_DONE)
		outcome = copy_load_tables(session, snapshot, &round->moved, error);
	round->census_ms += round->recopies ? clock_ms() - started : 0;
	for (int i = 0; i < round->nincrements && outcome == OUTCOME_DONE; i++)
		if (!increment_settle(round->increments[i], &round->recopies, error))
			return OUTCOME_FAILED;
	return outcome;
}

static void
schedule(Rounds *rounds, const PollRound *round, Point point)
{
	const Session *session = round->session;
	const Config *config = session->pipeline->scope.config;
	int64_t now = clock_ms();

	rounds->next = round->moved ? 0 : now + config->poll_interval * INT64_C(1000);
	rounds->retry_ms = round->moved ? MIN(2 * rounds->retry_ms + CLOCK_TICK_MS, LAST_RETRY_MS) : 0;
	rounds->next_retry = now + rounds->retry_ms;
	if (round->refreshes)
		rounds->next_refresh =
			session->until_caught_up ? INT64_MAX : now + config->refresh_interval * INT64_C(1000);
	if (round->refreshes || !round->has_cursorless)
		rounds->refreshed = point;
	if (round->takes_census)
		rounds->next_census = round->moved ? 0 : now + CENSUS_FACTOR * round->census_ms;
	if ((round->takes_census && !round->moved) || round->nincrements == 0)
		rounds->counted = point;
}

Outcome
poll_advance(Session *session, int wait_ms, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;
	Rounds *rounds = session->rounds ? session->rounds : (session->rounds = NEW(session, Rounds));
	int64_t started = clock_ms();
	PollRound round = {session, .refreshes = started >= rounds->next_refresh};
	Position position;
	SlotState before;

	if (started < rounds->next_retry || (started < rounds->next && !copy_is_wanted(session)))
		return clock_sleep(wait_ms, error) ? OUTCOME_DONE : OUTCOME_FAILED;
	if (!mode->setup.inspect_slot(session->source, &before, error))
		return OUTCOME_FAILED;
	round.takes_census = round.refreshes || started >= rounds->next_census;
	round.snapshot = mode->snapshot.open(session->source, session, &position, error);

	Outcome outcome = round.snapshot ? run_round(&round, error) : OUTCOME_FAILED;

	talloc_free(round.snapshot);
	session->mappings_changed = true;
	if (outcome != OUTCOME_DONE)
		return outcome;
	schedule(rounds, &round, (Point){position, before.time});
	if (round.moved || copy_is_wanted(session))
		return OUTCOME_DONE;

	/* The target is only as complete as its oldest table. */
	Point complete =
		rounds->refreshed.time < rounds->counted.time ? rounds->refreshed : rounds->counted;

	session->is_polled = session->until_caught_up;
	session->made_progress = true;
	session->state->head.position = session->reached = complete.position;
	session->state->head.complete_at = complete.time;
	return work_save_state(session, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}
