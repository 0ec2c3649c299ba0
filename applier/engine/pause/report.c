#include "engine/pause/report.h"

#include "base/buffer.h"
#include "model/decision.h"

unsigned
pause_report_options(const json_t *pending)
{
	unsigned options = 0;
	Option option;

	DOCUMENT_EACH(choice, pending, "options")
		if (option_parse(document_text(choice, "option"), &option))
			options |= 1U << option;
	return options;
}

const json_t *
pause_report_answer(const json_t *decision, const json_t *pending)
{
	Event event;

	if (!event_parse(document_text(pending, "event"), &event))
		return NULL;

	Topic change = {event, document_text(pending, "table"), document_text(pending, "column"),
					document_integer(pending, "mapping")};
	const json_t *instead = json_object_get(pending, "instead");
	Topic rename = {EVENT_RENAME_TABLE, change.table, NULL, change.mapping_id};

	if (instead && decision_find(decision, rename, 1U << OPTION_RENAME, true))
		return instead;

	Option option = decision_find(decision, change, pause_report_options(pending), true);

	DOCUMENT_EACH(choice, pending, "options")
		if (document_is(choice, "option", option_name(option)))
			return choice;
	return NULL;
}

bool
pause_report_offers(const json_t *pending, Event event, Option option)
{
	const json_t *instead = json_object_get(pending, "instead");

	if (document_is(pending, "event", event_name(event)))
		return (pause_report_options(pending) & 1U << option) != 0;
	return document_is(instead, "event", event_name(event)) &&
		   document_is(instead, "option", option_name(option));
}

void
pause_report_withhold_sql(json_t *pending)
{
	DOCUMENT_EACH(choice, pending, "options")
		json_array_clear(json_object_get(choice, "sql"));
	json_array_clear(json_object_get(json_object_get(pending, "instead"), "sql"));
}

/* Planning went on as "follow" would, so it may have met what another answer does not lead to. */
static bool
may_be_moot(const json_t *decision, const json_t *pause, const json_t *pending)
{
	Event event;
	Event cause;

	DOCUMENT_EACH(other, pause, "pending")
	{
		const json_t *answer = pause_report_answer(decision, other);
		int64_t mapping_id = document_integer(pending, "mapping");

		if (answer && event_parse(document_text(other, "event"), &cause) &&
			event_parse(document_text(pending, "event"), &event) &&
			(mapping_id ? mapping_id == document_integer(other, "mapping")
						: document_is(other, "table", document_text(pending, "table"))) &&
			(event >= STRATEGY_EVENTS || cause == EVENT_CREATE_TABLE) &&
			!document_is(answer, "option", option_name(event_info(cause)->follow)))
			return true;
	}
	return false;
}

bool
pause_report_is_settled(const json_t *decision, const json_t *pause)
{
	DOCUMENT_EACH(pending, pause, "pending")
		if (!pause_report_answer(decision, pending) && !may_be_moot(decision, pause, pending))
			return false;
	return true;
}

static void
add_command(json_t *pause, const char *purpose, const char *command)
{
	document_append(pause, "commands",
					json_pack("{soso}", "purpose", document_string(purpose), "command",
							  document_string(command)));
}

/*
 * The options that every pending change of this kind offers; with careful, those that lose nothing.
 */
static unsigned
common_options(const json_t *report, Event event, bool careful)
{
	unsigned options = ~0U;
	Option option;

	DOCUMENT_EACH(pending, report, "pending")
		if (document_is(pending, "event", event_name(event)))
		{
			options &= pause_report_options(pending);
			DOCUMENT_EACH(choice, pending, "options")
				if (careful && document_text(choice, "discards") &&
					option_parse(document_text(choice, "option"), &option))
					options &= ~(1U << option);
		}
	return options;
}

/* Of these options, the one that best mirrors the source. */
static Option
suggest(Event event, unsigned options)
{
	Option best = event == EVENT_PRESERVED_DATA ? OPTION_DISCARD : event_info(event)->follow;

	if (options & 1U << best)
		return best;
	for (const EventOption *each = event_info(event)->options; each->option; each++)
		if (options & 1U << each->option)
			return each->option;
	return OPTION_UNSET;
}

static bool
is_pending(const json_t *report, Event event)
{
	return common_options(report, event, false) != ~0U;
}

/* Returns NULL if some change has no such option. */
static char *
settling_command(const void *ctx, const char *resume, const json_t *report, bool careful)
{
	Buffer command = buffer_make(ctx);

	buffer_add_text(&command, resume);
	for (Event event = 0; event < ALL_EVENTS; event++)
	{
		if (!is_pending(report, event))
			continue;

		Option option = suggest(event, common_options(report, event, careful));

		if (option == OPTION_UNSET)
			return NULL;
		buffer_format(&command, " --with %s=%s", event_name(event), option_name(option));
	}
	return buffer_text(&command);
}

static void
add_deciding_commands(const void *ctx, json_t *pause, const char *resume, const json_t *report)
{
	const char *careful = settling_command(ctx, resume, report, true);
	const char *mirror = settling_command(ctx, resume, report, false);
	const char *caution = is_pending(report, EVENT_MASK_LOST)
							  ? ", if no value that should be hidden is left bare"
							  : "";
	bool alters = false;
	bool renames = false;

	DOCUMENT_EACH(pending, report, "pending")
		renames |= json_object_get(pending, "instead") != NULL;
	if (renames)
		add_command(pause, "rename at the target what was renamed at the source",
					text_format(ctx, "%s --with rename_table=rename", resume));
	if (careful)
		add_command(pause, text_format(ctx, "go on and discard nothing%s", caution), careful);
	if (mirror && !text_equal(mirror, careful))
		add_command(
			pause,
			text_format(ctx, "follow the source, and lose what is marked DISCARDS%s", caution),
			mirror);
	for (Event event = 0; event < EVENT_KEYLESS_UPDATE; event++)
		alters |= is_pending(report, event);
	if (mirror && alters && !is_pending(report, EVENT_MASK_LOST))
		add_command(pause, "go on, having changed the target yourself",
					text_format(ctx, "%s --by-hand", resume));
}

/* The answers that leave a table as it is; NULL if they would be nothing new. */
static char *
ignoring_answers(const void *ctx, const json_t *rejection)
{
	TextList answers = {0};
	Event event;

	DOCUMENT_EACH(change, rejection, "changes")
		if (event_parse(document_text(change, "event"), &event) && event < STRATEGY_EVENTS &&
			!document_is(change, "option", option_name(event_info(event)->ignore)))
		{
			const char *answer = text_format(ctx, "--with %s=%s", event_name(event),
											 option_name(event_info(event)->ignore));

			if (!text_list_has(&answers, answer))
				text_list_add(ctx, &answers, answer);
		}
	return answers.count ? text_list_join(ctx, &answers, " ") : NULL;
}

static void
add_rejection_commands(const void *ctx, json_t *pause, const Pipeline *pipeline, const char *resume)
{
	const json_t *rejection = json_object_get(pause, "error");
	const char *table = document_text(rejection, "table");
	const char *ignoring = ignoring_answers(ctx, rejection);
	bool alters = json_object_get(rejection, "needs") || json_object_get(rejection, "sql");

	add_command(pause, "try again, once the cause is cured", resume);
	if (alters)
		add_command(pause, "go on, having changed the target yourself",
					text_format(ctx, "%s --by-hand", resume));
	if (ignoring)
		add_command(pause, "go on without these changes",
					text_format(ctx, "%s %s", resume, ignoring));
	if (alters && document_flag(rejection, "preserved_rows"))
		add_command(pause, "DISCARD the rows that only the target has, if they are the cause",
					text_format(ctx, "%s --with preserved_data=discard", resume));
	if (document_text(rejection, "row"))
		add_command(pause, "skip this one row", text_format(ctx, "%s --skip-row", resume));
	if (document_text(rejection, "row") && table && document_text(pause, "lsn"))
		add_command(pause, "copy the table again",
					text_format(ctx, "%s %s", pipeline_command(ctx, pipeline, "resync"),
								text_shell_word(ctx, table)));
}

void
pause_report_add(json_t *report, const Pipeline *pipeline, const State *state)
{
	static const char *const shown[] = {"serial", "since",	   "during",  "lsn",
										"xid",	  "committed", "partial", "error"};
	void *ctx = memory_context(NULL);
	json_t *pause = document_object(ctx);

	json_object_set_new(report, "pending", json_array());
	if (state_is_paused(state))
	{
		DOCUMENT_EACH(stored, state->pause, "pending")
			if (!pause_report_answer(state_decision(state), stored))
			{
				json_t *pending = document_append(report, "pending", json_copy(stored));

				json_object_del(pending, "mapping");
				json_object_del(pending, "column_id");
			}
		for (size_t i = 0; i < LENGTH_OF(shown); i++)
			json_object_set(pause, shown[i], json_object_get(state->pause, shown[i]));

		const char *resume = pipeline_command(ctx, pipeline, "resume");

		json_object_set_new(pause, "commands", json_array());
		if (json_object_get(pause, "error"))
			add_rejection_commands(ctx, pause, pipeline, resume);
		else
			add_deciding_commands(ctx, pause, resume, report);
		json_object_set(report, "pause", pause);
	}
	talloc_free(ctx);
}

void
pause_report_show_values(json_t *report, const State *state)
{
	json_object_update(json_object_get(json_object_get(report, "pause"), "error"),
					   json_object_get(state->pause, "error_with_values"));
}

void
pause_report_add_wal(json_t *report, const SlotState *slot)
{
	json_t *wal = json_object();

	document_set_integer(wal, "retained_bytes", slot->retained);
	json_object_set_new(wal, "headroom_bytes",
						slot->limit < 0 ? json_null() : json_integer(slot->headroom));
	json_object_set_new(report, "wal", wal);
}
