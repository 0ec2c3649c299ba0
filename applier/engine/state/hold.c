#include "engine/state/hold.h"

Hold *
hold_load(const void *ctx, const json_t *saved)
{
	Hold *hold = NEW(ctx, Hold);
	const json_t *journal = json_object_get(saved, "journal");
	json_t *earlier = json_object_get(saved, "earlier");

	*hold = (Hold){
		.mapping_id = document_integer(saved, "mapping"),
		.pause = pause_load(hold, json_object_get(saved, "pause")),
		.from = position_parse(document_text(saved, "from")),
		.revision = document_integer(saved, "revision"),
		.copy = text_copy(hold, document_text(saved, "copy")),
		.earlier = earlier ? document_own(hold, json_incref(earlier)) : NULL,
		.journal = journal ? journal_load(hold, journal) : NULL,
	};
	if (!hold->pause || !hold->pause->table || !hold->pause->subject)
		TALLOC_FREE(hold);
	return hold;
}

json_t *
hold_save(const Hold *hold)
{
	char *from = position_print(NULL, hold->from);
	json_t *saved = json_pack("{soss}", "pause", pause_save(hold->pause), "from", from);

	talloc_free(from);
	document_set_integer(saved, "mapping", hold->mapping_id);
	document_set_integer(saved, "revision", hold->revision);
	document_set_text(saved, "copy", hold->copy);
	if (hold->earlier)
		json_object_set(saved, "earlier", hold->earlier);
	if (hold->journal)
		json_object_set_new(saved, "journal", journal_save(hold->journal));
	return saved;
}

char *
hold_subject(const void *ctx, int64_t mapping_id)
{
	return text_format(ctx, "hold of %" PRId64, mapping_id);
}

bool
hold_is_of(const Hold *hold, const char *table)
{
	return text_equal(hold->pause->table, table) || pause_is_about(hold->pause, table);
}

bool
hold_is_blocked(const Hold *hold)
{
	for (int i = 0; i < hold->pause->npending; i++)
		if (pending_awaits_release(&hold->pause->pending[i]))
			return true;
	return false;
}
