/* What becomes of work that cannot commit: the tables at fault are held, or the target pauses. */
#include <assert.h>

#include "base/failpoint.h"
#include "engine/apply/work.h"
#include "strategy/plan_hold.h"

/* Work, and the tables that it is to hold first. They commit together. */
typedef struct Holding
{
	const Work *work;
	Culprits culprits;
	Work whole; /* that does both */
} Holding;

static bool
store_pause(Pass *pass, void *argument, Error *error)
{
	Pause *pause = argument;

	pause->serial = ++pass->state->head.pauses;
	failpoint("pause");
	return state_write_new(pass->state->target, KEY_PAUSE, "", pause_save(pause), error);
}

static Outcome
begin_pause(Session *session, const Work *work, Pause *pause, Error *error)
{
	State *state = session->state;

	if (work->begin)
		state->head.complete_at = work->begin->time;
	if (!work_store(session, store_pause, pause, error))
		return OUTCOME_FAILED;
	state->pause = pause;
	return OUTCOME_PAUSED;
}

static bool
is_held(const State *state, const Culprit *culprit)
{
	const Mapping *mapping = plan_hold_find(state->catalog, culprit->table);

	return mapping && mapping->state == MAPPING_HELD;
}

static bool
run_holding(Pass *pass, void *argument, Error *error)
{
	Holding *holding = argument;
	const Work *work = holding->work;

	for (int i = 0; i < holding->culprits.count; i++)
	{
		const Culprit *culprit = &holding->culprits.items[i];

		/* A checkpoint of an earlier attempt may have committed the hold. */
		if (!is_held(pass->state, culprit) &&
			!(pass_prepare(pass, error) &&
			  culprit_hold(pass->state, pass->planner, culprit, pass->planning, error)))
			return false;
	}
	if (work->run && !work->run(pass, work->argument, error))
		return false;

	/* A copy finds out only now whether this is its last chunk. */
	holding->whole.continues = work->continues;
	return true;
}

/* Holds a table by itself. If the hold has the journal's steps, the journal ends. */
static bool
store_hold(Pass *pass, void *argument, Error *error)
{
	const Culprit *culprit = argument;
	Target *target = pass->state->target;

	return pass_prepare(pass, error) &&
		   culprit_hold(pass->state, pass->planner, culprit, false, error) &&
		   (!culprit->hold->journal ||
			(state_write(target, KEY_JOURNAL, "", NULL, error) &&
			 state_write(target, KEY_DECISION, JOURNAL_SUBJECT, NULL, error)));
}

/* Why the tables at fault are to be held, or NULL if the target is to pause. */
static const char *
reason_to_hold(const Session *session, const Holding *holding, const Obstacle *obstacle)
{
	const State *state = session->state;
	bool must = true;

	/* Without a source, no table could be copied at its release. */
	if (obstacle->culprits.count == 0 || session->source == NULL)
		return NULL;
	for (int i = 0; i < obstacle->culprits.count; i++)
		must &= culprit_must_be_held(state, &obstacle->culprits.items[i]);
	if (session->pipeline->scope.target->holds_tables)
		return HOLD_FOR_SCOPE;
	return must || holding->culprits.count > 0 ||
				   text_equal(state->overdue, obstacle->pause->subject)
			   ? HOLD_FOR_WAL
			   : NULL;
}

/* Whether holding the tables could change anything, as it cannot if they are held already. */
static bool
can_hold(const State *state, const Holding *holding, const Obstacle *obstacle)
{
	for (int i = 0; i < obstacle->culprits.count; i++)
	{
		const Culprit *culprit = &obstacle->culprits.items[i];
		bool is_new = !is_held(state, culprit);

		for (int h = 0; h < holding->culprits.count; h++)
			is_new &= !culprit_is_same(&holding->culprits.items[h], culprit->table);
		if (is_new || culprit->hold->journal)
			return true;
	}
	return false;
}

/* Returns OUTCOME_PAUSED if the work is still to be done, now without those tables. */
static Outcome
hold(Session *session, Holding *holding, const Obstacle *obstacle, const char *reason, Error *error)
{
	State *state = session->state;
	const Work *work = holding->work;
	Culprit *first = &obstacle->culprits.items[0];

	for (int i = 0; i < obstacle->culprits.count; i++)
		obstacle->culprits.items[i].hold->pause->reason = reason;

	/* The work that it was planned for will come to them one by one. */
	if (work->plan_only && !first->hold->journal)
		return OUTCOME_DONE;
	if (!first->hold->journal && !work->mapping_id)
	{
		for (int i = 0; i < obstacle->culprits.count; i++)
			*APPEND(holding, holding->culprits.items, holding->culprits.count) =
				obstacle->culprits.items[i];
		return OUTCOME_PAUSED;
	}

	bool is_own = work->mapping_id && first->table.mapping_id == work->mapping_id;

	first->hold->copy = is_own ? work->subject : NULL;
	if (!work_store(session, store_hold, first, error))
		return OUTCOME_FAILED;
	if (first->hold->journal)
	{
		TALLOC_FREE(state->journal);
		state_remove_decision(state, JOURNAL_SUBJECT);
	}
	return is_own ? OUTCOME_DONE : OUTCOME_PAUSED;
}

static int
count_answers(const State *state, const Pause *pause)
{
	const Decision *decision = state_find_decision(state, pause->subject);

	return decision ? decision->nanswers : 0;
}

static Outcome
do_or_hold(Session *session, Holding *holding, Error *error)
{
	Work *work = &holding->whole;
	Obstacle obstacle;
	Outcome outcome;

	*work = *holding->work;
	work->run = run_holding;
	work->argument = holding;
	while ((outcome = work_try(session, work, &obstacle, error)) == OUTCOME_PAUSED)
	{
		Pause *pause = talloc_steal(holding, obstacle.pause);
		int answers = count_answers(session->state, pause);
		bool is_settled;

		if (!work_use_approvals(session, pause, &is_settled, error))
			return OUTCOME_FAILED;

		const char *reason = reason_to_hold(session, holding, &obstacle);

		/* An approval that settles only some of the changes is to go with the hold. */
		if (is_settled || (reason && count_answers(session->state, pause) > answers))
			continue;
		pause->is_unholdable = !can_hold(session->state, holding, &obstacle);
		if (reason == NULL || pause->is_unholdable)
			return begin_pause(session, work, talloc_steal(session->state, pause), error);
		if ((outcome = hold(session, holding, &obstacle, reason, error)) != OUTCOME_PAUSED)
			break;
		work->plan_first = true;
	}
	return outcome;
}

Outcome
work_do(Session *session, const Work *work, Error *error)
{
	State *state = session->state;

	assert(work->activity == NULL || state->pause == NULL);

	Holding *holding = NEW(session, Holding);

	holding->work = work;

	Outcome outcome = do_or_hold(session, holding, error);

	talloc_free(holding);
	if (state->overdue && outcome == OUTCOME_DONE && text_equal(state->overdue, work->subject) &&
		!work->plan_only && (!work->continues || (work->mapping_id && state->holds_changed)))
		TALLOC_FREE(state->overdue);
	return outcome;
}

Outcome
work_finish_journal(Session *session, const char *activity, Error *error)
{
	return work_do(session, &(Work){.activity = activity}, error);
}
