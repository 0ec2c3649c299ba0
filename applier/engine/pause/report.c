#include "engine/pause/report.h"

#include "base/buffer.h"
#include "engine/pipeline/hint.h"

/* The pending changes that have no answer yet. */
typedef struct OpenChanges
{
	const Pending **items;
	int count;
} OpenChanges;

static void
add_command(json_t *pause, const char *purpose, const char *command)
{
	document_append(pause, "commands",
					json_pack("{soso}", "purpose", document_string(purpose), "command",
							  document_string(command)));
}

/* The options that every open change of this kind offers; if careful, those that lose nothing. */
static unsigned
common_options(const OpenChanges *open, Event event, bool careful)
{
	unsigned common = ~0U;

	for (int i = 0; i < open->count; i++)
	{
		const Pending *pending = open->items[i];
		unsigned options = 0;

		for (int o = 0; o < pending->noptions; o++)
			if (!careful || !pending->options[o].discards)
				options |= 1U << pending->options[o].option;
		if (pending->topic.event == event)
			common &= options;
	}
	return common;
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
is_pending(const OpenChanges *open, Event event)
{
	return common_options(open, event, false) != ~0U;
}

/* Returns NULL if some change has no such option. */
static char *
settling_command(const void *ctx, const char *resume, const OpenChanges *open, bool careful)
{
	Buffer command = buffer_make(ctx);

	buffer_add_text(&command, resume);
	for (Event event = 0; event < ALL_EVENTS; event++)
	{
		if (!is_pending(open, event))
			continue;

		Option option = suggest(event, common_options(open, event, careful));

		if (option == OPTION_UNSET)
			return NULL;
		buffer_format(&command, " --with %s=%s", event_name(event), option_name(option));
	}
	return buffer_text(&command);
}

static void
add_deciding_commands(const void *ctx, json_t *pause, const char *resume, const OpenChanges *open)
{
	const char *careful = settling_command(ctx, resume, open, true);
	const char *mirror = settling_command(ctx, resume, open, false);
	const char *caution =
		is_pending(open, EVENT_MASK_LOST) ? ", if no unmasked column holds the hidden values" : "";
	bool alters = false;
	bool renames = false;

	for (int i = 0; i < open->count; i++)
		renames |= open->items[i]->renaming != NULL;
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
		alters |= is_pending(open, event);
	if (mirror && alters && !is_pending(open, EVENT_MASK_LOST))
		add_command(pause, "go on, having changed the target yourself",
					text_format(ctx, "%s --by-hand", resume));
}

/* The answers that leave the table as it is; NULL if those are already in force. */
static char *
ignoring_answers(const void *ctx, const Rejection *rejection)
{
	TextList answers = {0};

	for (int i = 0; i < rejection->nchanges; i++)
	{
		Event event = rejection->changes[i].event;

		if (event >= STRATEGY_EVENTS || rejection->changes[i].option == event_info(event)->ignore)
			continue;

		const char *answer = text_format(ctx, "--with %s=%s", event_name(event),
										 option_name(event_info(event)->ignore));

		if (!text_list_has(&answers, answer))
			text_list_add(ctx, &answers, answer);
	}
	return answers.count ? text_list_join(ctx, &answers, " ") : NULL;
}

static void
add_rejection_commands(const void *ctx, json_t *pause, const Pipeline *pipeline, const char *resume,
					   const Pause *stored)
{
	const Rejection *rejection = stored->rejection;
	const char *ignoring = ignoring_answers(ctx, rejection);
	bool alters = rejection->needs.count > 0 || rejection->remaining_sql.count > 0;

	add_command(pause, "try again, once the cause is cured", resume);
	if (alters)
		add_command(pause, "go on, having changed the target yourself",
					text_format(ctx, "%s --by-hand", resume));
	if (ignoring)
		add_command(pause, "go on without these changes",
					text_format(ctx, "%s %s", resume, ignoring));
	if (alters && rejection->has_preserved_rows)
		add_command(pause, "DISCARD the rows that only the target has, if they are the cause",
					text_format(ctx, "%s --with preserved_data=discard", resume));
	if (rejection->row)
	{
		add_command(pause, "skip this one row", text_format(ctx, "%s --skip-row", resume));
		add_command(pause, "skip every row of the table that is rejected this time",
					text_format(ctx, "%s --skip-rows all", resume));
	}
	if (rejection->row && rejection->table && stored->committed && !stored->table)
		add_command(pause, "copy the table again",
					text_format(ctx, "%s %s", hint_command(ctx, pipeline, "resync"),
								text_shell_word(ctx, rejection->table)));
}

static void
add_changes(const void *ctx, json_t *report, const Pause *pause, const Decision *decision,
			OpenChanges *open)
{
	for (int i = 0; i < pause->npending; i++)
	{
		const Pending *pending = &pause->pending[i];
		const PendingOption *answer = pending_answer(pending, decision);
		json_t *item =
			document_append(report, answer ? "answered" : "pending", pending_save(pending));

		json_object_del(item, "mapping");
		json_object_del(item, "column_id");
		document_set_integer(item, "number", i + 1);
		document_set_flag(item, "held", pause->table != NULL);
		if (answer)
			document_set_text(item, "answer", option_name(answer->option));
		else
			*APPEND(ctx, open->items, open->count) = pending;
	}
}

static void
start_report(json_t *report)
{
	json_object_set_new(report, "pending", json_array());
	json_object_set_new(report, "answered", json_array());
}

static void
add_pause(json_t *report, const Pipeline *pipeline, const State *state, const Pause *stored)
{
	static const char *const shown[] = {"serial",	 "since",	"during", "lsn",   "xid",
										"committed", "partial", "error",  "table", "reason"};
	void *ctx = memory_context(NULL);
	const json_t *saved = document_own(ctx, pause_save(stored));
	const char *resume = hint_command(ctx, pipeline, "resume");
	json_t *pause = json_object();
	OpenChanges open = {0};

	if (stored->table)
		resume = text_format(ctx, "%s --table %s", resume, text_shell_word(ctx, stored->table));
	add_changes(ctx, report, stored, state_find_decision(state, stored->subject), &open);
	for (size_t i = 0; i < LENGTH_OF(shown); i++)
		json_object_set(pause, shown[i], json_object_get(saved, shown[i]));
	json_object_set_new(pause, "commands", json_array());
	if (stored->rejection)
		add_rejection_commands(ctx, pause, pipeline, resume, stored);
	else
		add_deciding_commands(ctx, pause, resume, &open);
	json_object_set_new(report, "pause", pause);
	talloc_free(ctx);
}

/* A program that knows nothing of holds finds the changes and a pause in the usual places. */
static void
add_hold(json_t *report, const Pipeline *pipeline, const State *state, const Pause *pause)
{
	const json_t *shown = json_object_get(report, "pause");
	json_t *hold = document_append(report, "held", json_object());

	document_set_text(hold, "table", pause->table);
	document_set_text(hold, "reason", pause->reason);
	start_report(hold);
	add_pause(hold, pipeline, state, pause);
	json_array_extend(json_object_get(report, "pending"), json_object_get(hold, "pending"));
	json_array_extend(json_object_get(report, "answered"), json_object_get(hold, "answered"));
	if (shown == NULL || document_text(shown, "table"))
		json_object_set(report, "pause", json_object_get(hold, "pause"));
}

void
pause_report_add_one(json_t *report, const Pipeline *pipeline, const State *state,
					 const Pause *pause)
{
	start_report(report);
	if (pause->table)
		add_hold(report, pipeline, state, pause);
	else
		add_pause(report, pipeline, state, pause);
}

void
pause_report_add(json_t *report, const Pipeline *pipeline, const State *state)
{
	start_report(report);
	json_object_set_new(report, "held", json_array());
	if (state_is_paused(state))
		add_pause(report, pipeline, state, state->pause);
	for (int i = 0; i < state->nholds; i++)
		if (!state_releases(state, state->holds[i]->pause))
			add_hold(report, pipeline, state, state->holds[i]->pause);
}

static void
show_values(json_t *shown, const Pause *pause)
{
	json_t *error = json_object_get(shown, "error");

	if (error == NULL || document_integer(shown, "serial") != pause->serial)
		return;
	pause_save_text(error, &pause->rejection->full_text);
	document_set_text(error, "values", pause->rejection->values);
}

void
pause_report_show_values(json_t *report, const State *state)
{
	if (state->pause)
		show_values(json_object_get(report, "pause"), state->pause);
	DOCUMENT_EACH(hold, report, "held")
		for (int i = 0; i < state->nholds; i++)
			show_values(json_object_get(hold, "pause"), state->holds[i]->pause);
}

void
pause_report_add_wal(json_t *report, const SlotState *slot)
{
	if (slot->is_buffer)
		return;

	json_t *wal = json_object();

	document_set_integer(wal, "retained_bytes", slot->retained);
	json_object_set_new(wal, "headroom_bytes",
						slot->limit < 0 ? json_null() : json_integer(slot->headroom));
	json_object_set_new(report, "wal", wal);
}
