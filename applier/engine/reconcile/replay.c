#include "engine/reconcile/replay.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/lapse.h"
#include "engine/apply/receiver.h"
#include "engine/apply/work.h"
#include "strategy/held.h"

/* The other tables have gone on, so the names and types that it shares with them cannot go back. */
static bool
is_alone(const State *state, const Mapping *held, const json_t *earlier)
{
	const json_t *types = json_object_get(
		json_object_get(json_object_get(earlier, "source"), "description"), "types");
	SCOPED Held *missed = held_load(NULL, held);

	for (int i = 0; i < state->nholds; i++)
		if (hold_is_blocked(state->holds[i]))
			return false;
	return !missed->departure && !missed->is_restored && missed->ndonors == 0 &&
		   text_equal(missed->before->source->qualified, held->source->qualified) &&
		   (types == held->source->types || json_equal(types, held->source->types));
}

bool
replay_is_possible(Session *session, const Hold *hold, bool *is_possible, Error *error)
{
	const State *state = session->state;
	const Mapping *held = catalog_get(state->catalog, hold->mapping_id);
	const Decision *decision = state_find_decision(state, hold->pause->subject);
	Source *source = session->source;
	SlotState slot;

	*is_possible = hold->earlier && source->is_buffered && session->ledger && held &&
				   held->state == MAPPING_HELD && held->copy == COPY_NONE && !hold->journal &&
				   !state->bookmark && (!decision || decision->nby_hand == 0) &&
				   config_selects(session->pipeline->scope.config, held->source->qualified) &&
				   is_alone(state, held, hold->earlier);
	if (!*is_possible)
		return true;
	if (!source->mode->setup.inspect_slot(source, &slot, error))
		return false;
	*is_possible = slot.exists && slot.confirmed <= hold->from;
	return true;
}

static bool
add_history(Pass *pass, const Hold *hold, Error *error)
{
	const char *table = hold->pause->table;
	DecisionNote note = {
		"release", table,
		text_format(pass, "Table \"%s\" is no longer held, and replays what it has skipped.",
					table)};
	json_t *entry = document_own(pass, decision_save_note(&note));

	if (state_find_decision(pass->state, hold->pause->subject) == NULL)
		document_set_text(entry, "by", hold->pause->reason);
	return state_add_history(pass->state, entry, error);
}

static bool
rewind_table(Pass *pass, void *argument, Error *error)
{
	const Hold *hold = argument;
	State *state = pass->state;
	Head *head = &state->head;

	/* A journal may have committed it already. */
	if (head->replay.until)
		return true;

	Mapping *mapping = mapping_load(pass, hold->earlier, error);

	if (!mapping || !pass_prepare(pass, error) ||
		(!pass->planning && !(state_write(state->target, KEY_HOLD,
										  text_of_number(hold->mapping_id).text, NULL, error) &&
							  add_history(pass, hold, error))))
		return false;
	catalog_replace(state->catalog, mapping);
	head->replay = (Replay){head->position, mapping->id, mapping->source->oid};
	head->position = hold->from;

	/* A change of configuration passes a held table by. */
	plan_reconfigure(pass->planner, mapping);
	return work_run_steps(pass, error);
}

bool
replay_begin(Session *session, const Hold *hold, bool *has_begun, Error *error)
{
	State *state = session->state;
	Work work = {rewind_table, (void *) hold, "release", true, .activity = WORK_RELEASE};
	Obstacle obstacle = {0};
	bool ok = receiver_close(session, error) &&
			  work_try(session, &work, &obstacle, error) != OUTCOME_FAILED;

	talloc_free(obstacle.pause);
	*has_begun = state->head.replay.until != 0;
	if (!ok || !*has_begun)
		return ok;
	failpoint("replay-begun");
	log_info("%s is no longer held; replaying what it has skipped", hold->pause->table);
	session->reached = session->durable = state->head.position;
	return state_fetch_holds(state, error);
}

/* If the table has been held again, the answers are that hold's. */
static bool
end_replay(Pass *pass, void *argument, Error *error)
{
	State *state = pass->state;
	const Mapping *mapping = catalog_get(state->catalog, state->head.replay.mapping_id);
	const char *subject = hold_subject(pass, state->head.replay.mapping_id);

	(void) argument;
	state->head.replay = (Replay){0};
	state->holds_changed = true;
	return (mapping && mapping->state == MAPPING_HELD) ||
		   state_retire_decision(state, subject, state_find_decision(state, subject), error);
}

static bool
give_up_replay(Pass *pass, void *argument, Error *error)
{
	Head *head = &pass->state->head;
	Position from = head->position;

	head->position = head->replay.until;
	return lapse_make_up(pass, catalog_get(pass->state->catalog, head->replay.mapping_id), from,
						 "retention", error) &&
		   end_replay(pass, argument, error);
}

bool
replay_check(Session *session, const SlotState *slot, Error *error)
{
	const Head *head = &session->state->head;

	if (!slot->exists || slot->confirmed <= head->position || slot->confirmed > head->replay.until)
		return true;
	log_warning("the buffer no longer has what a table was to replay, so it is copied again");
	return work_store(session, give_up_replay, NULL, error) &&
		   state_fetch_holds(session->state, error);
}

Outcome
replay_advance(Session *session, Error *error)
{
	Position until = session->state->head.replay.until;

	if (session->reached < until)
		return receiver_run(session, until, CLOCK_TICK_MS, error);
	return receiver_close(session, error) && work_store(session, end_replay, NULL, error)
			   ? OUTCOME_DONE
			   : OUTCOME_FAILED;
}
