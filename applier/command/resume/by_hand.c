#include "command/resume/by_hand.h"

#include "engine/pause/report.h"
#include "engine/write/by_hand.h"
#include "model/decision.h"

#define INSUFFICIENT_PRIVILEGE "42501"

static json_t *
inspect_mapping(const Resuming *resuming, int64_t mapping_id, Error *error)
{
	DOCUMENT_EACH(expected, resuming->state->pause, "expected")
		if (document_integer(expected, "mapping") == mapping_id)
			return by_hand_inspect(resuming->state, resuming->state->target, expected, error);
	error_format(error, ERROR_USAGE,
				 "--by-hand does not apply: the pause is not about a change to a table");
	return NULL;
}

static bool
accept_by_hand(const Resuming *resuming, const json_t *about, json_t *done, const char *missing,
			   Error *error)
{
	if (missing)
	{
		error_format(error, ERROR_FAILED, "the target of \"%s\" is not yet as the change requires",
					 document_text(about, "table"));
		error_format_part(error->detail, sizeof(error->detail), "%s", missing);
		return error_hint(error, "\"driftline status\" shows what the change would run.");
	}
	if (decision_by_hand(resuming->decision, document_integer(done, "mapping")) == NULL)
		resumption_note(resuming, "by_hand", about,
						text_format(resuming->state, "The target of \"%s\" was changed by hand.",
									document_text(about, "table")));
	if (!json_equal(decision_by_hand(resuming->decision, document_integer(done, "mapping")), done))
		document_append(resuming->decision, "by_hand", json_incref(done));
	return true;
}

/* Whether another table had the new name when the target paused. */
static bool
is_blocked(const Resuming *resuming, const json_t *pending)
{
	DOCUMENT_EACH(other, resuming->state->pause, "pending")
		if (document_is(other, "event", event_name(EVENT_IN_THE_WAY)) &&
			!document_text(other, "column") &&
			document_integer(other, "mapping") == document_integer(pending, "mapping"))
			return true;
	return false;
}

static bool
settle_by_hand(const Resuming *resuming, const json_t *pending, Event event, Error *error)
{
	json_t *done = inspect_mapping(resuming, document_integer(pending, "mapping"), error);
	int column_id = (int) document_integer(pending, "column_id");

	if (done == NULL)
		return false;

	const char *missing =
		column_id ? by_hand_missing(done, column_id) : by_hand_missing_table(done);

	if (!missing && document_flag(done, "old_name_in_use") && is_blocked(resuming, pending))
		missing = "It has not been renamed: the table with the new name is another.";
	if (event == EVENT_TRUNCATE && !missing && document_flag(done, "has_rows") &&
		text_starts_with(document_text(pending, "what"), "Table"))
		missing = "It still has rows.";
	decision_add(resuming->decision,
				 (Topic){event, document_text(pending, "table"), document_text(pending, "column")},
				 event_info(event)->follow, false);
	return accept_by_hand(resuming, pending, done, missing, error);
}

bool
resume_by_hand(const Resuming *resuming, Error *error)
{
	const json_t *pause = resuming->state->pause;
	const json_t *rejection = json_object_get(pause, "error");
	Event event;

	/* What stands in the way of other changes is looked at again in any case. */
	DOCUMENT_EACH(pending, pause, "pending")
		if (event_parse(document_text(pending, "event"), &event) && event < EVENT_KEYLESS_UPDATE &&
			resumption_covers(resuming->asked, pending) &&
			!pause_report_answer(resuming->decision, pending) &&
			!settle_by_hand(resuming, pending, event, error))
			return false;
	if (rejection == NULL || document_text(rejection, "row"))
		return true;

	json_t *done = inspect_mapping(resuming, document_integer(pause, "rejected_mapping"), error);

	return done && accept_by_hand(resuming, rejection, done,
								  by_hand_missing_table(done) ? by_hand_missing_table(done)
															  : by_hand_missing(done, 0),
								  error);
}

bool
resume_notice_by_hand(const Resuming *resuming, Error *error)
{
	const json_t *pause = resuming->state->pause;
	const json_t *rejection = json_object_get(pause, "error");

	if (!json_object_get(rejection, "needs") || json_object_get(rejection, "sql"))
		return true;

	json_t *done = inspect_mapping(resuming, document_integer(pause, "rejected_mapping"), error);

	if (done == NULL)
		return false;

	/* Otherwise a new column may have been refused because someone else's has its name. */
	if (!by_hand_is_evident(resuming->state, done,
							document_is(rejection, "code", INSUFFICIENT_PRIVILEGE)))
		return true;
	return accept_by_hand(resuming, rejection, done, NULL, error);
}
