#include "engine/reconcile/release.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"
#include "engine/hold/gap.h"
#include "engine/reconcile/replay.h"
#include "engine/reconcile/review.h"
#include "strategy/held.h"
#include "strategy/plan_hold.h"

/* The tables that one piece of work releases. */
typedef struct Batch
{
	Hold **holds;
	int count;
} Batch;

static bool
is_held(const State *state, const Hold *hold)
{
	const Mapping *mapping = catalog_get(state->catalog, hold->mapping_id);

	return mapping && mapping->state == MAPPING_HELD;
}

static bool
is_same_column(const TargetColumn *a, const TargetColumn *b)
{
	return b && text_equal(a->name, b->name) && !step_alters_column(a, b);
}

/* What was done by hand counts only where the source has not changed the table again since. */
static void
add_by_hand(Decision *decision, const ByHand *done, const Mapping *mapping)
{
	decision_add_by_hand(decision, done);

	ByHand *added = &decision->by_hand[decision->nby_hand - 1];
	const TargetTable *made = done->change.after;
	const TargetTable *wanted = mapping ? mapping->table : NULL;

	if (made == NULL || wanted == NULL)
		return;
	for (int i = 0; i < made->ncolumns; i++)
		if (!is_same_column(&made->columns[i], table_find(wanted, made->columns[i].id)))
			*APPEND(decision, added->mismatches, added->nmismatches) =
				(ColumnMismatch){made->columns[i].id, "It has changed again."};
	added->same_key &= table_same_key(made, wanted);
	if (!table_same_name(made, wanted, false))
		added->table_mismatch = "It has been renamed again.";
}

/* Passes on what is meant for the copy that follows: rows to skip, and what to preserve. */
static bool
bequeath(Pass *pass, const Hold *hold, uint32_t oid, const Decision *decision, Error *error)
{
	const Mapping *mapping = catalog_find(pass->state->catalog, oid);
	const char *subject =
		hold->copy ? hold->copy : text_format(pass, DECISION_OF_COPY "%" PRIu32, oid);
	Decision *heir = decision_extend(pass, subject, state_find_decision(pass->state, subject));

	if (mapping == NULL || mapping->state != MAPPING_ACTIVE || !decision_bequeath(heir, decision))
		return true;
	return state_write_new(pass->state->target, KEY_DECISION, subject, decision_save(heir), error);
}

static bool
add_history(Pass *pass, const Hold *hold, const Decision *decision, Error *error)
{
	const char *table = hold->pause->table;
	DecisionNote note = {"release", table,
						 text_format(pass, "Table \"%s\" is no longer held.", table)};
	json_t *entry = document_own(pass, decision_save_note(&note));

	if (decision == NULL)
		document_set_text(entry, "by", hold->pause->reason);
	return state_add_history(pass->state, entry, error);
}

static bool
remove_hold(Pass *pass, const Hold *hold, Error *error)
{
	const char *subject = hold->pause->subject;

	return state_write(pass->state->target, KEY_HOLD, text_of_number(hold->mapping_id).text, NULL,
					   error) &&
		   state_retire_decision(pass->state, subject, state_find_decision(pass->state, subject),
								 error);
}

/* It is all one call of the planner, so that a journal commits every table's steps or none. */
static bool
run_release(Pass *pass, void *argument, Error *error)
{
	const Batch *batch = argument;
	State *state = pass->state;
	Release *releases = NEW_ARRAY(pass, Release, batch->count);
	uint32_t *oids = NEW_ARRAY(pass, uint32_t, batch->count);
	Decision *by_hand = decision_new(pass);

	/* A journal may have committed them already. */
	if (!is_held(state, batch->holds[0]))
		return true;
	if (!pass_prepare(pass, error))
		return false;
	for (int i = 0; i < batch->count; i++)
	{
		const Hold *hold = batch->holds[i];
		const Mapping *mapping = catalog_get(state->catalog, hold->mapping_id);

		releases[i] = (Release){hold->mapping_id, state_find_decision(state, hold->pause->subject)};
		oids[i] = mapping->source->oid;

		/* The stored description lacks what a mask hides, and the mask may have been lifted. */
		if (held_lacks_values(mapping) && state->head.scan == SCAN_NONE)
			state->head.scan = SCAN_RULES;
		if (pause_rejected_mapping(hold->pause) && !review_adopt_types(pass, mapping->id, error))
			return false;
		if (!pass->planning &&
			!gap_mark(state->target, mapping, hold->from, hold->pause->reason, error))
			return false;
	}
	plan_release(pass->planner, releases, batch->count);
	for (int i = 0; i < batch->count; i++)
	{
		const Hold *hold = batch->holds[i];
		const Decision *decision = releases[i].decision;
		const ByHand *done = decision_by_hand(decision, hold->mapping_id);

		if (done)
			add_by_hand(by_hand, done, catalog_get(state->catalog, hold->mapping_id));
		if (!pass->planning &&
			!(remove_hold(pass, hold, error) && add_history(pass, hold, decision, error) &&
			  bequeath(pass, hold, oids[i], decision, error)))
			return false;
	}
	pass->planner->decision = by_hand->nby_hand > 0 ? by_hand : NULL;
	if (!pass->planning)
		failpoint("release");
	return work_run_steps(pass, error);
}

static Work
release_work(Batch *batch)
{
	return (Work){run_release, batch, "release", true, .activity = WORK_RELEASE};
}

static bool
lists_same_changes(const Pause *old, const Pause *new)
{
	for (int i = 0; i < new->npending && old->npending == new->npending; i++)
		if (!text_equal(old->pending[i].what, new->pending[i].what))
			return false;
	return old->npending == new->npending;
}

typedef struct Rewriting
{
	Hold *hold;
	const Pause *pause; /* its new reasons, or NULL to keep those that it has */
	bool is_news;		/* the operator is told again, and earlier answers do not release it */
} Rewriting;

static bool
names_no_table(const GivenAnswer *answer)
{
	return answer->topic.table == NULL;
}

/* Such answers were for one attempt at a release, and would settle whatever the table meets next.
 */
static bool
drop_extra_answers(Pass *pass, const char *subject, Error *error)
{
	const Decision *rest =
		decision_without(pass, state_find_decision(pass->state, subject), names_no_table);

	return rest == NULL ||
		   state_write_new(pass->state->target, KEY_DECISION, subject, decision_save(rest), error);
}

static bool
rewrite(Pass *pass, void *argument, Error *error)
{
	const Rewriting *rewriting = argument;
	Hold hold = *rewriting->hold;
	Pause pause = *hold.pause;

	hold.pause = &pause;
	hold.revision = held_revision(catalog_get(pass->state->catalog, hold.mapping_id));
	if (rewriting->pause)
	{
		pause.pending = rewriting->pause->pending;
		pause.npending = rewriting->pause->npending;
		pause.rejection = rewriting->pause->rejection;
		pause.expected = rewriting->pause->expected;
		pause.nexpected = rewriting->pause->nexpected;
	}
	if (rewriting->is_news)
	{
		pause.serial = ++pass->state->head.pauses;
		pause.digest = pass->planner->scope.target->digest.hex;
		pause.is_notified = false;
	}
	pass->state->holds_changed = true;
	return state_write_hold(pass->state, &hold, error) &&
		   (!rewriting->is_news || drop_extra_answers(pass, pause.subject, error));
}

static const Pause *
find_part(const Obstacle *obstacle, const Hold *hold)
{
	for (int i = 0; i < obstacle->culprits.count; i++)
		if (obstacle->culprits.items[i].table.mapping_id == hold->mapping_id)
			return obstacle->culprits.items[i].hold->pause;
	return NULL;
}

bool
release_is_outdated(const State *state, const Hold *hold)
{
	/* What the target has rejected is found again only by trying. */
	return is_held(state, hold) && !hold->pause->rejection &&
		   hold->revision != held_revision(catalog_get(state->catalog, hold->mapping_id));
}

bool
release_review(Session *session, Hold *hold, Error *error)
{
	Work work = release_work(&(Batch){&hold, 1});
	Obstacle obstacle = {0};

	work.plan_only = true;
	if (work_try(session, &work, &obstacle, error) == OUTCOME_FAILED)
		return false;

	const Pause *pause = find_part(&obstacle, hold);
	bool is_told =
		hold->pause->is_notified || hold->pause->serial <= session->state->announced_hold;
	Rewriting rewriting = {hold, pause,
						   pause && is_told && !lists_same_changes(hold->pause, pause)};
	bool ok = work_store(session, rewrite, &rewriting, error);

	talloc_free(obstacle.pause);
	return ok;
}

/* Takes the tables at fault out of the batch, with new pauses. If it is not known which, all are.
 */
static bool
hold_again(Session *session, Batch *batch, const Obstacle *obstacle, Error *error)
{
	bool is_known = false;
	int left = 0;

	for (int i = 0; i < batch->count; i++)
		is_known |= find_part(obstacle, batch->holds[i]) != NULL;
	for (int i = 0; i < batch->count; i++)
	{
		Hold *hold = batch->holds[i];
		const Pause *pause = is_known ? find_part(obstacle, hold) : obstacle->pause;

		if (pause == NULL)
		{
			batch->holds[left++] = hold;
			continue;
		}

		/* One that merely goes on waiting is no news. */
		bool is_asked = state_releases(session->state, hold->pause) ||
						!text_equal(hold->pause->digest, obstacle->pause->digest);
		Rewriting rewriting = {hold, pause, is_asked || !lists_same_changes(hold->pause, pause)};

		if (!work_store(session, rewrite, &rewriting, error))
			return false;
	}
	batch->count = left;
	return true;
}

/* A table's refused steps become the journal again, and the answers those of the journal. */
static bool
restore_journal(Pass *pass, void *argument, Error *error)
{
	Hold hold = *(Hold *) argument;
	const Decision *decision = state_find_decision(pass->state, hold.pause->subject);
	Target *target = pass->state->target;
	const Journal *journal = hold.journal;
	Decision *release = decision_new(pass);

	hold.journal = NULL;
	release->releases = hold.pause->serial;
	pass->state->holds_changed = true;
	return state_write_new(target, KEY_JOURNAL, "", journal_save(journal), error) &&
		   state_write_new(target, KEY_DECISION, JOURNAL_SUBJECT,
						   decision ? decision_save(decision) : NULL, error) &&
		   state_write_new(target, KEY_DECISION, hold.pause->subject, decision_save(release),
						   error) &&
		   state_write_hold(pass->state, &hold, error);
}

/* If the target refuses them again, they go back to the hold. */
static bool
finish_journal(Session *session, Hold *hold, Error *error)
{
	State *state = session->state;

	if (!work_store(session, restore_journal, hold, error))
		return false;
	state->journal = talloc_steal(state, hold->journal);
	hold->journal = NULL;
	return state_fetch_decisions(state, error) &&
		   work_finish_journal(session, WORK_RELEASE, error) != OUTCOME_FAILED;
}

static bool
drop_orphan(Pass *pass, void *hold, Error *error)
{
	return remove_hold(pass, hold, error);
}

static bool
release_batch(Session *session, Batch *batch, Error *error)
{
	Work work = release_work(batch);

	while (batch->count > 0)
	{
		Obstacle obstacle = {0};
		Outcome outcome = work_try(session, &work, &obstacle, error);
		bool is_committed = outcome != OUTCOME_FAILED && !is_held(session->state, batch->holds[0]);
		bool ok = outcome != OUTCOME_FAILED &&
				  (is_committed || hold_again(session, batch, &obstacle, error));

		talloc_free(obstacle.pause);
		if (!ok)
			return false;
		if (is_committed)
			break;
	}
	for (int i = 0; i < batch->count; i++)
		log_info("%s is no longer held", batch->holds[i]->pause->table);

	/* A step that was refused after the release had committed is a matter like any other. */
	return session->state->journal == NULL ||
		   (state_fetch_holds(session->state, error) &&
			work_finish_journal(session, WORK_RELEASE, error) != OUTCOME_FAILED);
}

static bool
is_among(const Batch *batch, const Hold *hold)
{
	for (int i = 0; i < batch->count; i++)
		if (batch->holds[i] == hold)
			return true;
	return false;
}

/* The planning of an ordinary release shows whether the answers settle all that it has missed. */
static bool
try_replay(Session *session, Hold *hold, bool *has_begun, Error *error)
{
	Work work = release_work(&(Batch){&hold, 1});
	Obstacle obstacle = {0};
	bool is_possible;

	work.plan_only = true;
	if (!replay_is_possible(session, hold, &is_possible, error))
		return false;

	Outcome outcome = is_possible ? work_try(session, &work, &obstacle, error) : OUTCOME_PAUSED;

	talloc_free(obstacle.pause);
	return outcome == OUTCOME_DONE ? replay_begin(session, hold, has_begun, error)
								   : outcome == OUTCOME_PAUSED;
}

bool
release_run(Session *session, Hold *const *holds, int count, Error *error)
{
	State *state = session->state;

	state->holds_changed = true;
	for (int i = 0; i < count; i++)
		if (!is_held(state, holds[i]))
			return work_store(session, drop_orphan, holds[i], error);
		else if (holds[i]->journal)
			return finish_journal(session, holds[i], error);

	for (int i = 0; i < count; i++)
	{
		bool has_begun = false;
		bool ok = try_replay(session, holds[i], &has_begun, error);

		if (!ok || has_begun)
			return ok;
	}

	Batch *batch = NEW(session, Batch);

	for (int i = 0; i < count; i++)
		*APPEND(batch, batch->holds, batch->count) = holds[i];
	for (int i = 0; i < state->nholds; i++)
		if (hold_is_blocked(state->holds[i]) && is_held(state, state->holds[i]) &&
			!is_among(batch, state->holds[i]))
			*APPEND(batch, batch->holds, batch->count) = state->holds[i];

	bool ok = release_batch(session, batch, error);

	talloc_free(batch);
	return ok;
}
