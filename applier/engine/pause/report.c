#include "engine/pause/report.h"

#include "base/buffer.h"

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
		add_command(pause, "skip this one row", text_format(ctx, "%s --skip-row", resume));
	if (rejection->row && rejection->table && stored->committed)
		add_command(pause, "copy the table again",
					text_format(ctx, "%s %s", pipeline_command(ctx, pipeline, "resync"),
								text_shell_word(ctx, rejection->table)));
}

void
pause_report_add(json_t *report, const Pipeline *pipeline, const State *state)
{
	static const char *const shown[] = {"serial", "since",	   "during",  "lsn",
										"xid",	  "committed", "partial", "error"};

	json_object_set_new(report, "pending", json_array());
	if (!state_is_paused(state))
		return;

	void *ctx = memory_context(NULL);
	const json_t *saved = document_own(ctx, pause_save(state->pause));
	const char *resume = pipeline_command(ctx, pipeline, "resume");
	json_t *pause = json_object();
	OpenChanges open = {0};

	for (int i = 0; i < state->pause->npending; i++)
		if (!pending_answer(&state->pause->pending[i], state_decision(state)))
			*APPEND(ctx, open.items, open.count) = &state->pause->pending[i];
	for (int i = 0; i < open.count; i++)
	{
		json_t *pending = document_append(report, "pending", pending_save(open.items[i]));

		json_object_del(pending, "mapping");
		json_object_del(pending, "column_id");
	}
	for (size_t i = 0; i < LENGTH_OF(shown); i++)
		json_object_set(pause, shown[i], json_object_get(saved, shown[i]));
	json_object_set_new(pause, "commands", json_array());
	if (state->pause->rejection)
		add_rejection_commands(ctx, pause, pipeline, resume, state->pause);
	else
		add_deciding_commands(ctx, pause, resume, &open);
	json_object_set_new(report, "pause", pause);
	talloc_free(ctx);
}

void
pause_report_show_values(json_t *report, const State *state)
{
	json_t *error = json_object_get(json_object_get(report, "pause"), "error");

	if (error == NULL)
		return;
	pause_save_text(error, &state->pause->rejection->full_text);
	document_set_text(error, "values", state->pause->rejection->values);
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
