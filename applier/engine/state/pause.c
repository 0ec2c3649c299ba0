#include "engine/state/pause.h"

static ErrorText
load_text(const void *ctx, const json_t *saved)
{
	return (ErrorText){text_copy(ctx, document_text(saved, "message")),
					   text_copy(ctx, document_text(saved, "detail")),
					   text_copy(ctx, document_text(saved, "hint"))};
}

static bool
load_rejection(Pause *pause, const json_t *saved)
{
	const json_t *error = json_object_get(saved, "error");
	const json_t *full = json_object_get(saved, "error_with_values");
	bool is_in_journal = json_object_get(saved, "journal_mapping") != NULL;
	Rejection *rejection = pause->rejection = NEW(pause, Rejection);

	*rejection = (Rejection){
		.text = load_text(pause, error),
		.code = text_copy(pause, document_text(error, "code")),
		.mapping_id =
			document_integer(saved, is_in_journal ? "journal_mapping" : "rejected_mapping"),
		.table = text_copy(pause, document_text(error, "table")),
		.oid = (uint32_t) document_integer(saved, "rejected_oid"),
		.row = text_copy(pause, document_text(error, "row")),
		.row_token = text_copy(pause, document_text(saved, "rejected_row")),
		.full_text = load_text(pause, full),
		.values = text_copy(pause, document_text(full, "values")),
		.needs = document_texts(pause, error, "needs"),
		.has_preserved_rows = document_flag(error, "preserved_rows"),
		.is_in_journal = is_in_journal,
		.remaining_sql = document_texts(pause, error, "sql"),
	};
	DOCUMENT_EACH(item, error, "changes")
	{
		RefusedChange *change = APPEND(pause, rejection->changes, rejection->nchanges);

		change->what = text_copy(pause, document_text(item, "what"));
		change->table = text_copy(pause, document_text(item, "table"));
		change->column = text_copy(pause, document_text(item, "column"));
		if (!event_parse(document_text(item, "event"), &change->event) ||
			!option_parse(document_text(item, "option"), &change->option))
			return false;
	}
	return true;
}

Pause *
pause_load(const void *ctx, const json_t *saved)
{
	Pause *pause = NEW(ctx, Pause);

	*pause = (Pause){
		.serial = document_integer(saved, "serial"),
		.subject = text_copy(pause, document_text(saved, "subject")),
		.digest = text_copy(pause, document_text(saved, "digest")),
		.since = text_copy(pause, document_text(saved, "since")),
		.during = text_copy(pause, document_text(saved, "during")),
		.is_partial = document_flag(saved, "partial"),
		.is_notified = document_flag(saved, "notified"),
		.is_unholdable = document_flag(saved, "unholdable"),
		.table = text_copy(pause, document_text(saved, "table")),
		.reason = text_copy(pause, document_text(saved, "reason")),
		.committed = text_copy(pause, document_text(saved, "committed")),
		.position = position_parse(document_text(saved, "lsn")),
		.xid = document_integer(saved, "xid"),
	};

	bool ok = !json_object_get(saved, "error") || load_rejection(pause, saved);

	DOCUMENT_EACH(pending, saved, "pending")
		ok &= pending_load(pause, pending, APPEND(pause, pause->pending, pause->npending));
	DOCUMENT_EACH(change, saved, "expected")
		*APPEND(pause, pause->expected, pause->nexpected) = decision_load_change(pause, change);
	if (!ok)
		TALLOC_FREE(pause);
	return pause;
}

void
pause_save_text(json_t *object, const ErrorText *text)
{
	document_set_text(object, "message", text->message);
	document_set_text(object, "detail", text->detail);
	document_set_text(object, "hint", text->hint);
}

static void
save_rejection(json_t *saved, const Pause *pause)
{
	const Rejection *rejection = pause->rejection;
	json_t *full = json_object();
	json_t *error = json_object();

	pause_save_text(full, &rejection->full_text);
	document_set_text(full, "values", rejection->values);
	pause_save_text(error, &rejection->text);
	document_set_text(error, "table", rejection->table);
	document_set_text(error, "row", rejection->row);
	document_set_text(error, "code", rejection->code);
	for (int i = 0; i < rejection->nchanges; i++)
	{
		json_t *change = document_append(error, "changes", json_object());

		document_set_text(change, "event", event_name(rejection->changes[i].event));
		document_set_text(change, "option", option_name(rejection->changes[i].option));
		document_set_text(change, "what", rejection->changes[i].what);
		document_set_text(change, "table", rejection->changes[i].table);
		document_set_text(change, "column", rejection->changes[i].column);
	}
	document_set_texts(error, "needs", &rejection->needs);
	document_set_flag(error, "preserved_rows", rejection->has_preserved_rows);
	document_set_texts(error, "sql", &rejection->remaining_sql);

	json_object_set_new(saved, "error_with_values", full);
	json_object_set_new(saved, "error", error);
	document_set_integer(saved, "rejected_mapping", pause_rejected_mapping(pause));
	document_set_integer(saved, "rejected_oid", rejection->oid);
	document_set_text(saved, "rejected_row", rejection->row_token);
	if (rejection->is_in_journal)
		document_set_integer(saved, "journal_mapping", rejection->mapping_id);
}

json_t *
pause_save(const Pause *pause)
{
	json_t *saved = json_object();

	document_set_text(saved, "subject", pause->subject);
	document_set_text(saved, "digest", pause->digest);
	document_set_text(saved, "since", pause->since);
	document_set_text(saved, "during", pause->during);
	if (pause->committed)
	{
		char *lsn = position_print(NULL, pause->position);

		document_set_text(saved, "lsn", lsn);
		document_set_integer(saved, "xid", pause->xid);
		document_set_text(saved, "committed", pause->committed);
		talloc_free(lsn);
	}
	for (int i = 0; i < pause->npending; i++)
		document_append(saved, "pending", pending_save(&pause->pending[i]));
	if (pause->rejection)
		save_rejection(saved, pause);
	for (int i = 0; i < pause->nexpected; i++)
		document_append(saved, "expected", decision_save_change(&pause->expected[i]));
	document_set_flag(saved, "partial", pause->is_partial);
	document_set_integer(saved, "serial", pause->serial);
	document_set_flag(saved, "notified", pause->is_notified);
	document_set_flag(saved, "unholdable", pause->is_unholdable);
	document_set_text(saved, "table", pause->table);
	document_set_text(saved, "reason", pause->reason);
	return saved;
}

int64_t
pause_rejected_mapping(const Pause *pause)
{
	return pause->rejection && !pause->rejection->is_in_journal ? pause->rejection->mapping_id : 0;
}

bool
pause_is_about(const Pause *pause, const char *table)
{
	for (int i = 0; i < pause->npending; i++)
		if (text_equal(pause->pending[i].topic.table, table))
			return true;
	return pause->rejection && text_equal(pause->rejection->table, table);
}

int
pause_count_open(const Pause *pause, const Decision *decision)
{
	int count = 0;

	for (int i = 0; i < pause->npending; i++)
		count += pending_answer(&pause->pending[i], decision) == NULL;
	return count;
}

/* Planning went on as "follow" would, so a change may arise only under that answer to another. */
static bool
may_be_moot(const Pause *pause, const Decision *decision, Topic change)
{
	for (int i = 0; i < pause->npending; i++)
	{
		const PendingOption *answer = pending_answer(&pause->pending[i], decision);
		Topic cause = pause->pending[i].topic;
		bool same_table = change.mapping_id ? change.mapping_id == cause.mapping_id
											: text_equal(change.table, cause.table);

		if (answer && same_table && answer->option != event_info(cause.event)->follow &&
			(change.event >= STRATEGY_EVENTS || cause.event == EVENT_CREATE_TABLE))
			return true;
	}
	return false;
}

bool
pause_is_settled(const Pause *pause, const Decision *decision)
{
	for (int i = 0; i < pause->npending; i++)
		if (!pending_answer(&pause->pending[i], decision) &&
			!pending_awaits_release(&pause->pending[i]) &&
			!may_be_moot(pause, decision, pause->pending[i].topic))
			return false;
	return true;
}
