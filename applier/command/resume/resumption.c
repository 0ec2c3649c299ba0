#include "command/resume/resumption.h"

bool
resumption_covers(const Resumption *asked, const json_t *item)
{
	return (!asked->table || document_is(item, "table", asked->table)) &&
		   (!asked->column || document_is(item, "column", asked->column));
}

void
resumption_note(const Resuming *resuming, const char *event, const json_t *about, const char *what)
{
	json_t *entry = document_append(resuming->decision, "history", json_object());

	document_set_text(entry, "event", event);
	document_set_text(entry, "table", document_text(about, "table"));
	document_set_text(entry, "what", what);
	document_set_text(entry, "by", "resume");
	document_set_text(entry, "lsn", document_text(resuming->state->pause, "lsn"));
}
