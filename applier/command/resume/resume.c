#include "command/resume/resume.h"

#include "command/resume/by_hand.h"

static char *
list_options(const void *ctx, const Pending *pending)
{
	TextList names = {0};

	for (int i = 0; i < pending->noptions; i++)
		text_list_add(ctx, &names, option_name(pending->options[i].option));
	return text_list_join(ctx, &names, ", ");
}

/* Sets *used if the answer is to one of the pending changes. */
static bool
add_answer(const Resuming *resuming, Answer answer, bool *used, Error *error)
{
	const Resumption *asked = resuming->asked;
	const Pause *pause = resuming->state->pause;
	int64_t rejected = pause->rejection ? pause->rejection->mapping_id : 0;
	const Pending *refusing = NULL;
	bool accepted = false;

	for (int i = 0; i < pause->npending; i++)
		if (resumption_covers(asked, &pause->pending[i]))
		{
			accepted |= pending_offers(&pause->pending[i], answer.event, answer.option);
			if (pause->pending[i].topic.event == answer.event)
				refusing = &pause->pending[i];
		}
	if (refusing && !accepted)
	{
		error_format(error, ERROR_USAGE, "%s=%s is not offered here", event_name(answer.event),
					 option_name(answer.option));
		error_detail(error, "%s", refusing->what);
		return error_hint(error, "The options are: %s.", list_options(resuming->state, refusing));
	}
	*used |= accepted;

	/* After a rejection, an answer is for the table at fault unless it names another. */
	decision_add(resuming->decision,
				 (Topic){answer.event, asked->table, asked->column, asked->table ? 0 : rejected},
				 answer.option, rejected != 0);
	return true;
}

/*
 * Fails only if no answer fits a pending change and nothing was rejected. Extra answers are kept,
 * since one answer can raise a new question.
 */
static bool
add_answers(const Resuming *resuming, Error *error)
{
	const Pause *pause = resuming->state->pause;
	bool used = pause->rejection != NULL;
	TextList events = {0};

	for (int i = 0; i < resuming->asked->nanswers; i++)
		if (!add_answer(resuming, resuming->asked->answers[i], &used, error))
			return false;
	if (used || resuming->asked->nanswers == 0)
		return true;
	for (int i = 0; i < pause->npending; i++)
		if (!text_list_has(&events, event_name(pause->pending[i].topic.event)))
			text_list_add(resuming->state, &events, event_name(pause->pending[i].topic.event));
	error_format(error, ERROR_USAGE, "that answers none of the pending changes");
	return error_hint(
		error, "They are of these kinds: %s. \"driftline status\" names their tables and columns.",
		text_list_join(resuming->state, &events, ", "));
}

static bool
skip_row(const Resuming *resuming, Error *error)
{
	const Rejection *rejection = resuming->state->pause->rejection;
	Decision *decision = resuming->decision;

	if (rejection == NULL || rejection->row_token == NULL)
		return error_set(error, ERROR_USAGE,
						 "--skip-row does not apply: the pause is not about a rejected row");
	if (text_list_has(&decision->skips, rejection->row_token))
		return true;
	text_list_add(decision, &decision->skips, rejection->row_token);
	resumption_note(resuming, "skip_row", rejection->table,
					text_format(resuming->state, "Row %s of \"%s\" was skipped. %s", rejection->row,
								rejection->table, rejection->text.detail));
	return true;
}

static bool
check_up_to_date(const Resumption *asked, const State *state, Error *error)
{
	if (asked->serial && asked->serial != state->pause->serial)
	{
		error_format(error, ERROR_USAGE, "that pause has ended, and the target is in another");
		return error_hint(error, "Look at the new one before you answer.");
	}
	if ((asked->serial && state_is_released(state)) ||
		(asked->pending && asked->pending != pause_count_open(state->pause, state_decision(state))))
	{
		error_format(error, ERROR_USAGE, "someone else has answered in the meantime");
		return error_hint(error, "Their answer stands. Look at what is left before you answer.");
	}
	return true;
}

/*
 * Another operator may have given an earlier answer. Only --force replaces it with one that
 * discards data.
 */
static bool
check_replacements(const Resuming *resuming, const Decision *earlier, Error *error)
{
	for (int i = 0; i < resuming->state->pause->npending; i++)
	{
		const Pending *pending = &resuming->state->pause->pending[i];
		const PendingOption *old = pending_answer(pending, earlier);
		const PendingOption *new = pending_answer(pending, resuming->decision);

		if (old == NULL || old == new || new == NULL || !new->discards || resuming->asked->force)
			continue;
		error_format(error, ERROR_USAGE, "that change already has the answer %s=%s",
					 event_name(pending->topic.event), option_name(old->option));
		error_detail(error, "%s", pending->what);
		return error_hint(error, "To replace it with %s, which discards %s, add --force.",
						  option_name(new->option), new->discards);
	}
	return true;
}

static bool
decide(Resuming *resuming, json_t *result, Error *error)
{
	const Resumption *asked = resuming->asked;
	const State *state = resuming->state;
	const Decision *earlier = state_decision(state);

	resuming->decision = decision_extend(state, state->pause->subject, earlier);
	if (!check_up_to_date(asked, state, error) || !add_answers(resuming, error) ||
		!check_replacements(resuming, earlier, error) ||
		(asked->skip_row && !skip_row(resuming, error)) ||
		(asked->by_hand && !resume_by_hand(resuming, error)))
		return false;
	if (!asked->by_hand && asked->nanswers == 0 && !resume_notice_by_hand(resuming, error))
		return false;
	for (int i = 0; i < state->pause->npending; i++)
	{
		const Pending *pending = &state->pause->pending[i];
		const PendingOption *answer = pending_answer(pending, resuming->decision);
		json_t *item =
			document_append(result, answer ? "settled" : "remaining", pending_save(pending));

		if (answer)
			json_object_set_new(item, "answer", pending_save_option(pending, answer));
	}

	/* With no answers, the applier is to look again. */
	bool released = (asked->nanswers == 0 && !asked->table && !asked->column) ||
					pause_is_settled(state->pause, resuming->decision);

	document_set_flag(result, "released", released);
	if (released)
		resuming->decision->releases = state->pause->serial;
	return asked->dry_run || state_write_new(state->target, KEY_DECISION, state->pause->subject,
											 decision_save(resuming->decision), error);
}

/* Locks the head by rewriting it, so that a second "resume" waits and then sees our answers. */
static bool
lock_head(const State *state, Error *error)
{
	Target *target = state->target;
	const char *head = state->stored_head;
	bool found;

	return !head || !target->driver->replace_state ||
		   target->driver->replace_state(target, KEY_HEAD, head, head, &found, error);
}

json_t *
resume_run(const void *ctx, const Pipeline *pipeline, const Resumption *resumption, Error *error)
{
	const Driver *driver = pipeline->driver;
	Target *target = pipeline_open_target(ctx, pipeline, error);
	Resuming resuming = {resumption, target ? state_fetch(target, target, false, error) : NULL};
	json_t *result = document_object(ctx);
	Activity activity = {0};
	bool ok = resuming.state && driver->activity(target, target, &activity, error);

	/* Read twice, so as not to wait for the write lock of a target that is busy replicating. */
	if (ok && resuming.state->pause)
		ok = driver->begin(target, resumption->dry_run, error) &&
			 (resumption->dry_run || lock_head(resuming.state, error)) &&
			 (resuming.state = state_load(target, target, false, error)) &&
			 (!resuming.state->pause || decide(&resuming, result, error)) &&
			 driver->commit(target, error);
	document_set_flag(result, "paused", ok && resuming.state->pause);
	document_set_flag(result, "running", activity.claimed);
	talloc_free(target);
	return ok ? result : NULL;
}
