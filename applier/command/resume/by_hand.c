#include "command/resume/by_hand.h"

#include "engine/write/by_hand.h"

#define INSUFFICIENT_PRIVILEGE "42501"

static const ByHand *
inspect_mapping(const Resuming *resuming, int64_t mapping_id, Error *error)
{
	const Pause *pause = resuming->pause;

	for (int i = 0; i < pause->nexpected; i++)
		if (pause->expected[i].mapping_id == mapping_id)
			return by_hand_inspect(resuming->state, resuming->state->target, &pause->expected[i],
								   error);
	error_format(error, ERROR_USAGE,
				 "--by-hand does not apply: the pause is not about a change to a table");
	return NULL;
}

static bool
accept_by_hand(const Resuming *resuming, const char *table, const ByHand *done, const char *missing,
			   Error *error)
{
	if (missing)
	{
		error_format(error, ERROR_FAILED, "the target of \"%s\" is not yet as the change requires",
					 table);
		error_detail(error, "%s", missing);
		return error_hint(error, "\"driftline status\" shows what the change would run.");
	}
	if (decision_by_hand(resuming->decision, done->change.mapping_id) == NULL)
		resumption_note(
			resuming, "by_hand", table,
			text_format(resuming->state, "The target of \"%s\" was changed by hand.", table));
	decision_add_by_hand(resuming->decision, done);
	return true;
}

/* Whether another table had the mapping's new name when the target paused. */
static bool
is_blocked(const Pause *pause, int64_t mapping_id)
{
	for (int i = 0; i < pause->npending; i++)
	{
		Topic other = pause->pending[i].topic;

		if (other.event == EVENT_IN_THE_WAY && !other.column && other.mapping_id == mapping_id)
			return true;
	}
	return false;
}

static bool
settle_by_hand(const Resuming *resuming, const Pending *pending, Error *error)
{
	Topic change = pending->topic;
	const ByHand *done = inspect_mapping(resuming, change.mapping_id, error);

	if (done == NULL)
		return false;

	const char *missing =
		pending->column_id ? by_hand_missing(done, pending->column_id) : done->table_mismatch;

	if (!missing && done->old_name_in_use && is_blocked(resuming->pause, change.mapping_id))
		missing = "It has not been renamed: a different table has the new name.";
	if (change.event == EVENT_TRUNCATE && !missing && done->has_rows &&
		text_starts_with(pending->what, "Table"))
		missing = "It still has rows.";
	decision_add(resuming->decision, (Topic){change.event, change.table, change.column},
				 event_info(change.event)->follow, false);
	return accept_by_hand(resuming, change.table, done, missing, error);
}

bool
resume_by_hand(const Resuming *resuming, Error *error)
{
	const Pause *pause = resuming->pause;

	/* The other events need no answer here, since the applier looks at their causes again. */
	for (int i = 0; i < pause->npending; i++)
	{
		const Pending *pending = &pause->pending[i];

		if (pending->topic.event < EVENT_KEYLESS_UPDATE &&
			resumption_covers(resuming->asked, pending) &&
			!pending_answer(pending, resuming->decision) &&
			!settle_by_hand(resuming, pending, error))
			return false;
	}
	if (pause->rejection == NULL || pause->rejection->row)
		return true;

	const ByHand *done = inspect_mapping(resuming, pause_rejected_mapping(pause), error);

	return done &&
		   accept_by_hand(resuming, pause->rejection->table, done,
						  done->table_mismatch ? done->table_mismatch : by_hand_missing(done, 0),
						  error);
}

bool
resume_notice_by_hand(const Resuming *resuming, Error *error)
{
	const Pause *pause = resuming->pause;
	const Rejection *rejection = pause->rejection;

	if (!rejection || rejection->needs.count == 0 || rejection->remaining_sql.count > 0)
		return true;

	const ByHand *done = inspect_mapping(resuming, pause_rejected_mapping(pause), error);

	if (done == NULL)
		return false;

	/*
	 * Unless a privilege was missing, a column of the right name proves nothing. It may be someone
	 * else's, and the very reason for the refusal.
	 */
	if (!by_hand_is_evident(done, text_equal(rejection->code, INSUFFICIENT_PRIVILEGE)))
		return true;
	return accept_by_hand(resuming, rejection->table, done, NULL, error);
}
