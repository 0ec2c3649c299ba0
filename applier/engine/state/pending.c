#include "engine/state/pending.h"

#include "strategy/planner.h"

static bool
load_option(const void *ctx, const json_t *saved, PendingOption *option)
{
	option->effect = text_copy(ctx, document_text(saved, "effect"));
	option->sql = document_texts(ctx, saved, "sql");
	option->discards = text_copy(ctx, document_text(saved, "discards"));
	return option_parse(document_text(saved, "option"), &option->option);
}

bool
pending_load(const void *ctx, const json_t *saved, Pending *pending)
{
	const json_t *instead = json_object_get(saved, "instead");

	*pending = (Pending){
		.topic.table = text_copy(ctx, document_text(saved, "table")),
		.topic.column = text_copy(ctx, document_text(saved, "column")),
		.topic.mapping_id = document_integer(saved, "mapping"),
		.column_id = (int) document_integer(saved, "column_id"),
		.what = text_copy(ctx, document_text(saved, "what")),
		.paused_by = text_copy(ctx, document_text(saved, "paused_by")),
		.hint = text_copy(ctx, document_text(saved, "hint")),
		.renaming = instead ? NEW(ctx, PendingOption) : NULL,
	};
	DOCUMENT_EACH(option, saved, "options")
		if (!load_option(ctx, option, APPEND(ctx, pending->options, pending->noptions)))
			return false;
	return event_parse(document_text(saved, "event"), &pending->topic.event) &&
		   (!instead || load_option(ctx, instead, pending->renaming));
}

json_t *
pending_save_option(const Pending *pending, const PendingOption *option)
{
	json_t *saved = json_pack("{sss[]}", "option", option_name(option->option), "sql");

	document_set_text(saved, "effect", option->effect);
	document_set_texts(saved, "sql", &option->sql);
	document_set_text(saved, "discards", option->discards);
	if (option == pending->renaming)
		document_set_text(saved, "event", event_name(EVENT_RENAME_TABLE));
	return saved;
}

json_t *
pending_save(const Pending *pending)
{
	json_t *saved = json_object();

	document_set_text(saved, "event", event_name(pending->topic.event));
	document_set_text(saved, "table", pending->topic.table);
	document_set_text(saved, "column", pending->topic.column);
	document_set_text(saved, "what", pending->what);
	document_set_text(saved, "paused_by", pending->paused_by);
	document_set_text(saved, "hint", pending->hint);
	document_set_integer(saved, "mapping", pending->topic.mapping_id);
	document_set_integer(saved, "column_id", pending->column_id);
	json_object_set_new(saved, "options", json_array());
	for (int i = 0; i < pending->noptions; i++)
		document_append(saved, "options", pending_save_option(pending, &pending->options[i]));
	if (pending->renaming)
		json_object_set_new(saved, "instead", pending_save_option(pending, pending->renaming));
	return saved;
}

const PendingOption *
pending_find_option(const Pending *pending, Option option)
{
	for (int i = 0; i < pending->noptions; i++)
		if (pending->options[i].option == option)
			return &pending->options[i];
	return NULL;
}

bool
pending_awaits_release(const Pending *pending)
{
	return text_equal(pending->paused_by, PLAN_HELD_TABLE);
}

bool
pending_offers(const Pending *pending, Event event, Option option)
{
	if (event == pending->topic.event)
		return pending_find_option(pending, option) != NULL;
	return pending->renaming && event == EVENT_RENAME_TABLE && option == pending->renaming->option;
}

const PendingOption *
pending_answer(const Pending *pending, const Decision *decision)
{
	Topic rename = {EVENT_RENAME_TABLE, pending->topic.table, NULL, pending->topic.mapping_id};
	unsigned options = 0;

	if (pending->renaming &&
		decision_find(decision, rename, 1U << OPTION_RENAME | 1U << OPTION_AS_DROP, true) ==
			OPTION_RENAME)
		return pending->renaming;
	for (int i = 0; i < pending->noptions; i++)
		options |= 1U << pending->options[i].option;
	return pending_find_option(pending, decision_find(decision, pending->topic, options, true));
}
