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

/*
 * Stores the answer for each change that it fits. A held table goes on changing, so its answers are
 * only for those. With --column or --force, that also corrects any earlier answer.
 */
static void
add_for_each(const Resuming *resuming, Answer answer)
{
	for (int i = 0; i < resuming->pause->npending; i++)
	{
		const Pending *pending = &resuming->pause->pending[i];
		Topic topic = {answer.event, pending->topic.table, pending->topic.column};

		if (resumption_covers(resuming->asked, pending) &&
			pending_offers(pending, answer.event, answer.option))
			decision_add(resuming->decision, topic, answer.option, false)->is_broad =
				!resuming->asked->column && !resuming->asked->force;
	}
}

/*
 * Overrules the strategy for the changes that the target has refused. It answers no others, since
 * such a hold does not list them.
 */
static void
add_for_refused(const Resuming *resuming, Answer answer)
{
	const Rejection *rejection = resuming->pause->rejection;
	const char *column = resuming->asked->column;

	for (int i = 0; i < rejection->nchanges; i++)
	{
		const RefusedChange *change = &rejection->changes[i];

		if (change->event == answer.event && (!column || text_equal(column, change->column)))
			decision_add(resuming->decision, (Topic){answer.event, change->table, change->column},
						 answer.option, true);
	}

	/* Preserved rows may be why a step was refused, though nothing has asked about them. */
	if (answer.event == EVENT_PRESERVED_DATA && rejection->row == NULL)
		decision_add(resuming->decision, (Topic){answer.event}, answer.option, true);
}

/* Those that fit nothing so far are for questions that the release may raise. */
static void
add_extras_to_hold(const Resuming *resuming)
{
	const Resumption *asked = resuming->asked;
	const Pause *pause = resuming->pause;

	for (const Answer *answer = asked->answers; answer < asked->answers + asked->nanswers; answer++)
	{
		bool is_used = false;

		for (int i = 0; i < pause->npending; i++)
			is_used |= pending_offers(&pause->pending[i], answer->event, answer->option);
		if (pause->rejection)
			add_for_refused(resuming, *answer);
		else if (!is_used)
			decision_add(resuming->decision, (Topic){answer->event, NULL, asked->column},
						 answer->option, false);
	}
}

/* An answer to a drop_table replaces an earlier command's rename_table=rename of that table. */
static void
withdraw_renames(const Resuming *resuming)
{
	const Decision *earlier = state_find_decision(resuming->state, resuming->pause->subject);
	bool is_narrow = resuming->asked->table || resuming->pause->table;

	for (int i = 0; i < resuming->pause->npending && is_narrow; i++)
	{
		const Pending *pending = &resuming->pause->pending[i];

		if (pending->renaming && resumption_covers(resuming->asked, pending) &&
			pending_answer(pending, earlier) == pending->renaming)
			decision_add(resuming->decision, (Topic){EVENT_RENAME_TABLE, pending->topic.table},
						 OPTION_AS_DROP, false);
	}
}

/* Sets *used if the answer is to one of the pending changes. */
static bool
add_answer(const Resuming *resuming, Answer answer, bool *used, Error *error)
{
	const Resumption *asked = resuming->asked;
	const Pause *pause = resuming->pause;
	int64_t rejected = pause->rejection ? pause->rejection->mapping_id : 0;
	const Pending *refusing = NULL;
	bool accepted = false;

	for (int i = 0; i < pause->npending; i++)
		if (resumption_covers(resuming->asked, &pause->pending[i]))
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
	if (accepted && answer.event == EVENT_DROP_TABLE)
		withdraw_renames(resuming);

	/* After a rejection, an answer is for the table at fault unless it names another. */
	if (!pause->table)
		decision_add(
			resuming->decision,
			(Topic){answer.event, asked->table, asked->column, asked->table ? 0 : rejected},
			answer.option, rejected != 0);
	if (pause->table || asked->column || asked->force)
		add_for_each(resuming, answer);
	return true;
}

/*
 * Fails only if no answer fits a pending change and nothing was rejected. Extra answers are kept,
 * since one answer can raise a new question.
 */
static bool
add_answers(const Resuming *resuming, Error *error)
{
	const Pause *pause = resuming->pause;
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

static void
allow(const Resuming *resuming, const char *row, int64_t count)
{
	const Pause *pause = resuming->pause;
	const Rejection *rejection = pause->rejection;
	Decision *decision = resuming->decision;

	/* A command that is repeated before the applier has acted takes the first one's place. */
	if (state_releases(resuming->state, pause) && decision->nallowances > 0 &&
		decision->allowances[decision->nallowances - 1].used == 0)
		decision->nallowances--;
	decision_allow(decision,
				   &(Allowance){rejection->oid, rejection->mapping_id, rejection->table, row, count,
								pause->committed && !pause->table
									? position_print(decision, pause->position)
									: NULL,
								rejection->text.detail});
}

static bool
skip_row(const Resuming *resuming, Error *error)
{
	const Rejection *rejection = resuming->pause->rejection;
	Decision *decision = resuming->decision;
	int64_t count = resuming->asked->skip_rows;

	if (rejection == NULL || rejection->row_token == NULL)
		return error_set(error, ERROR_USAGE,
						 "--skip-row%s does not apply: the pause is not about a rejected row",
						 count ? "s" : "");

	/* A held table's row comes from a copy, by which time it may fit. */
	if (count > 0 || resuming->pause->table)
	{
		allow(resuming, count > 0 ? NULL : rejection->row, count > 0 ? count : 1);
		return true;
	}
	if (text_list_has(&decision->skips, rejection->row_token))
		return true;
	text_list_add(decision, &decision->skips, rejection->row_token);
	resumption_note(resuming, "skip_row", rejection->table,
					text_format(resuming->state, "Row %s of \"%s\" was skipped. %s", rejection->row,
								rejection->table, rejection->text.detail));
	return true;
}

static bool
check_up_to_date(const Resuming *resuming, const Decision *earlier, Error *error)
{
	const Resumption *asked = resuming->asked;

	if ((asked->serial && state_releases(resuming->state, resuming->pause)) ||
		(asked->pending && asked->pending != pause_count_open(resuming->pause, earlier) &&
		 asked->pending != state_count_open(resuming->state)))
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
	for (int i = 0; i < resuming->pause->npending; i++)
	{
		const Pending *pending = &resuming->pause->pending[i];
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

/* Makes the decision, and does not store it. */
static bool
decide(Resuming *resuming, Error *error)
{
	const Resumption *asked = resuming->asked;
	const Pause *pause = resuming->pause;
	const Decision *earlier = state_find_decision(resuming->state, pause->subject);

	resuming->decision = decision_extend(resuming->state, pause->subject, earlier);
	if (!check_up_to_date(resuming, earlier, error) || !add_answers(resuming, error) ||
		!check_replacements(resuming, earlier, error) ||
		((asked->skip_row || asked->skip_rows) && !skip_row(resuming, error)) ||
		(asked->by_hand && !resume_by_hand(resuming, error)))
		return false;
	if (!asked->by_hand && asked->nanswers == 0 && !resume_notice_by_hand(resuming, error))
		return false;

	/* With no answers, the applier is to look again. */
	if ((asked->nanswers == 0 && !asked->table && !asked->column) ||
		pause_is_settled(pause, resuming->decision))
	{
		resuming->decision->releases = pause->serial;
		if (pause->table)
			add_extras_to_hold(resuming);
	}
	return true;
}

static void
add_result(json_t *result, const Resuming *resuming)
{
	const Pause *pause = resuming->pause;
	bool is_released = resuming->decision->releases == pause->serial;

	for (int i = 0; i < pause->npending; i++)
	{
		const Pending *pending = &pause->pending[i];
		const PendingOption *answer = pending_answer(pending, resuming->decision);
		json_t *item =
			document_append(result, answer ? "settled" : "remaining", pending_save(pending));

		if (answer)
			json_object_set_new(item, "answer", pending_save_option(pending, answer));
	}
	if (!is_released)
		json_object_del(result, "released");
}

/* The pause and the holds that --table, or else the serial, lets through. */
static Resuming *
list_candidates(const Resumption *asked, State *state, int *count, Error *error)
{
	Resuming *candidates = NULL;
	Resumption *of_hold = NEW(state, Resumption);
	TextList held = {0};

	/* All of a hold's changes are about its table, whatever name they give it. */
	*of_hold = *asked;
	of_hold->table = NULL;
	for (int i = 0; i < state->nholds; i++)
	{
		const Pause *pause = state->holds[i]->pause;

		text_list_add(state, &held, pause->table);
		if ((!asked->serial || asked->serial == pause->serial) &&
			(!asked->table || hold_is_of(state->holds[i], asked->table)))
			*APPEND(state, candidates, *count) = (Resuming){of_hold, state, pause};
	}
	if (state->pause && (!asked->serial || asked->serial == state->pause->serial) &&
		(!asked->table || *count == 0 || pause_is_about(state->pause, asked->table)))
		*APPEND(state, candidates, *count) = (Resuming){asked, state, state->pause};

	/* After a swap, the name that a hold has comes before a name in another's changes. */
	for (int i = 0; asked->table && i < *count; i++)
		if (text_list_has(&held, asked->table) && candidates[i].pause->table &&
			!text_equal(candidates[i].pause->table, asked->table))
			candidates[i--] = candidates[--*count];
	if (*count == 0 && asked->serial)
	{
		error_format(error, ERROR_USAGE, "that pause has ended, and the target is in another");
		error_format_part(error->hint, sizeof(error->hint),
						  "Look at the new one before you answer.");
	}
	else if (*count == 0)
	{
		error_format(error, ERROR_USAGE, "table \"%s\" is not held", asked->table);
		error_format_part(error->hint, sizeof(error->hint), "These are: %s.",
						  text_list_join(state, &held, ", "));
	}
	return *count > 0 ? candidates : NULL;
}

/* Returns 0 if the options do not suit it, 1 if they may, or 2 if they were meant for it. */
static int
suitability(Resuming *resuming, Error *error)
{
	const Resumption *asked = resuming->asked;

	if (!decide(resuming, error))
		return 0;
	return resuming->pause->rejection && asked->nanswers > 0 ? 1 : 2;
}

/* Tables are held for different reasons, so the options go to those that they suit best. */
static bool
answer_all(const Resumption *asked, State *state, json_t *result, Error *error)
{
	int count = 0;
	Resuming *candidates = list_candidates(asked, state, &count, error);
	int *suits = NEW_ARRAY(state, int, count);
	int best = 0;

	for (int i = 0; i < count; i++)
	{
		Error refusal;

		suits[i] = suitability(&candidates[i], &refusal);
		if (suits[i] == 0 && (i == 0 || refusal.kind != ERROR_USAGE))
			*error = refusal;
		if (suits[i] == 0 && refusal.kind != ERROR_USAGE && refusal.kind != ERROR_FAILED)
			return false;
		best = suits[i] > best ? suits[i] : best;
	}
	document_set_flag(result, "released", true);
	for (int i = 0; i < count && best > 0; i++)
	{
		const Resuming *each = &candidates[i];

		if (suits[i] < best)
			continue;
		add_result(result, each);
		if (!asked->dry_run && !state_write_new(state->target, KEY_DECISION, each->pause->subject,
												decision_save(each->decision), error))
			return false;
		state_put_decision(state, each->decision);
	}
	for (int i = 0; i < state->nholds; i++)
		if (!state_releases(state, state->holds[i]->pause))
			document_append(result, "held", document_string(state->holds[i]->pause->table));
	return best > 0;
}

static bool
is_stopped(const State *state)
{
	return state->pause || state->nholds > 0;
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
	State *state = target ? state_fetch(target, target, false, error) : NULL;
	json_t *result = document_object(ctx);
	Activity activity = {0};
	bool ok = state && driver->activity(target, target, &activity, error);

	/* Read twice, so as not to wait for the write lock of a target that is busy replicating. */
	if (ok && is_stopped(state))
		ok = driver->begin(target, resumption->dry_run, error) &&
			 (resumption->dry_run || lock_head(state, error)) &&
			 (state = state_load(target, target, false, error)) &&
			 (!is_stopped(state) || answer_all(resumption, state, result, error)) &&
			 driver->commit(target, error);
	document_set_flag(result, "paused", ok && is_stopped(state));
	document_set_flag(result, "running", activity.claimed);
	talloc_free(target);
	return ok ? result : NULL;
}
