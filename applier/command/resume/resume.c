#include "command/resume/resume.h"

#include "command/resume/by_hand.h"
#include "engine/pause/report.h"
#include "model/decision.h"

static char *
list_options(const void *ctx, const json_t *pending)
{
	TextList names = {0};

	DOCUMENT_EACH(choice, pending, "options")
		text_list_add(ctx, &names, document_text(choice, "option"));
	return text_list_join(ctx, &names, ", ");
}

/* Sets *used if the answer is to one of the pending changes. */
static bool
add_answer(const Resuming *resuming, Answer answer, bool *used, Error *error)
{
	const Resumption *asked = resuming->asked;
	const json_t *pause = resuming->state->pause;
	int64_t rejected = document_integer(
		pause, json_object_get(pause, "journal_mapping") ? "journal_mapping" : "rejected_mapping");
	const json_t *refusing = NULL;
	bool accepted = false;

	DOCUMENT_EACH(pending, pause, "pending")
		if (resumption_covers(asked, pending))
		{
			accepted |= pause_report_offers(pending, answer.event, answer.option);
			if (document_is(pending, "event", event_name(answer.event)))
				refusing = pending;
		}
	if (refusing && !accepted)
	{
		error_format(error, ERROR_USAGE, "%s=%s is not offered here", event_name(answer.event),
					 option_name(answer.option));
		error_format_part(error->detail, sizeof(error->detail), "%s",
						  document_text(refusing, "what"));
		return error_hint(error, "The options are: %s.", list_options(resuming->state, refusing));
	}
	*used |= accepted;

	/* After a rejection, an answer is for the table at fault unless it names another. */
	decision_add(resuming->decision,
				 (Topic){answer.event, asked->table, asked->column, asked->table ? 0 : rejected},
				 answer.option, rejected != 0);
	return true;
}

/* An answer to no pending change may be to one that another answer raises, or to a rejected one. */
static bool
add_answers(const Resuming *resuming, Error *error)
{
	bool used = json_object_get(resuming->state->pause, "error") != NULL;
	TextList events = {0};

	for (int i = 0; i < resuming->asked->nanswers; i++)
		if (!add_answer(resuming, resuming->asked->answers[i], &used, error))
			return false;
	if (used || resuming->asked->nanswers == 0)
		return true;
	DOCUMENT_EACH(pending, resuming->state->pause, "pending")
		if (!text_list_has(&events, document_text(pending, "event")))
			text_list_add(resuming->state, &events, document_text(pending, "event"));
	error_format(error, ERROR_USAGE, "that answers none of the pending changes");
	return error_hint(
		error, "They are of these kinds: %s. \"driftline status\" names their tables and columns.",
		text_list_join(resuming->state, &events, ", "));
}

static bool
skip_row(const Resuming *resuming, Error *error)
{
	const json_t *rejection = json_object_get(resuming->state->pause, "error");
	const char *token = document_text(resuming->state->pause, "rejected_row");

	if (token == NULL)
		return error_set(error, ERROR_USAGE,
						 "--skip-row does not apply: the pause is not about a rejected row");
	if (json_object_get(resuming->decision, "skips") == NULL)
		json_object_set_new(resuming->decision, "skips", json_object());
	if (document_flag(json_object_get(resuming->decision, "skips"), token))
		return true;
	document_set_flag(json_object_get(resuming->decision, "skips"), token, true);
	resumption_note(resuming, "skip_row", rejection,
					text_format(resuming->state, "Row %s of \"%s\" was skipped. %s",
								document_text(rejection, "row"), document_text(rejection, "table"),
								document_text(rejection, "detail")));
	return true;
}

static bool
check_up_to_date(const Resumption *asked, const State *state, Error *error)
{
	int64_t pending = 0;

	if (asked->serial && asked->serial != document_integer(state->pause, "serial"))
	{
		error_format(error, ERROR_USAGE, "that pause has ended, and the target is in another");
		return error_hint(error, "Look at the new one before you answer.");
	}
	DOCUMENT_EACH(stored, state->pause, "pending")
		pending += pause_report_answer(state_decision(state), stored) == NULL;
	if ((asked->serial && state_is_released(state)) ||
		(asked->pending && asked->pending != pending))
	{
		error_format(error, ERROR_USAGE, "someone else has answered in the meantime");
		return error_hint(error, "Their answer stands. Look at what is left before you answer.");
	}
	return true;
}

/* The earlier answer may be another operator's, whose data must not go on an outdated report. */
static bool
check_replacements(const Resuming *resuming, const json_t *earlier, Error *error)
{
	DOCUMENT_EACH(pending, resuming->state->pause, "pending")
	{
		const json_t *old = pause_report_answer(earlier, pending);
		const json_t *new = pause_report_answer(resuming->decision, pending);

		if (old == NULL || old == new || !document_text(new, "discards") || resuming->asked->force)
			continue;
		error_format(error, ERROR_USAGE, "that change already has the answer %s=%s",
					 document_text(pending, "event"), document_text(old, "option"));
		error_format_part(error->detail, sizeof(error->detail), "%s",
						  document_text(pending, "what"));
		return error_hint(error, "To replace it with %s, which discards %s, add --force.",
						  document_text(new, "option"), document_text(new, "discards"));
	}
	return true;
}

static bool
decide(Resuming *resuming, json_t *result, Error *error)
{
	const Resumption *asked = resuming->asked;
	const State *state = resuming->state;
	const json_t *earlier = state_decision(state);

	resuming->decision = document_own(state, earlier ? json_deep_copy(earlier) : json_object());
	if (!check_up_to_date(asked, state, error) || !add_answers(resuming, error) ||
		!check_replacements(resuming, earlier, error) ||
		(asked->skip_row && !skip_row(resuming, error)) ||
		(asked->by_hand && !resume_by_hand(resuming, error)))
		return false;
	if (!asked->by_hand && asked->nanswers == 0 && !resume_notice_by_hand(resuming, error))
		return false;
	DOCUMENT_EACH(stored, state->pause, "pending")
	{
		const json_t *answer = pause_report_answer(resuming->decision, stored);
		json_t *pending =
			document_append(result, answer ? "settled" : "remaining", json_copy(stored));

		json_object_set_new(pending, "answer", json_deep_copy(answer));
	}

	/* With no answers, the applier is to look again. */
	bool released = (asked->nanswers == 0 && !asked->table && !asked->column) ||
					pause_report_is_settled(resuming->decision, state->pause);

	document_set_flag(result, "released", released);
	if (released)
		document_set_integer(resuming->decision, "releases",
							 document_integer(state->pause, "serial"));
	return asked->dry_run ||
		   state_write(state->target, KEY_DECISION, document_text(state->pause, "subject"),
					   resuming->decision, error);
}

/* Writes the head as it is, so that a second "resume" waits, and then sees our answers. */
static bool
take_turn(const State *state, Error *error)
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
			 (resumption->dry_run || take_turn(resuming.state, error)) &&
			 (resuming.state = state_load(target, target, false, error)) &&
			 (!resuming.state->pause || decide(&resuming, result, error)) &&
			 driver->commit(target, error);
	document_set_flag(result, "paused", ok && resuming.state->pause);
	document_set_flag(result, "running", activity.claimed);
	talloc_free(target);
	return ok ? result : NULL;
}
