#include "engine/reconcile/loss.h"

#include "engine/apply/work.h"
#include "model/loss.h"

/* The label is that of a target table, or is empty for all. */
static bool
check_loss(const void *ctx, const Catalog *catalog, const char *label, const json_t *note,
		   Error *error)
{
	CATALOG_EACH(mapping, catalog)
	{
		if (!mapping_is_replicated(mapping) || !mapping->table || mapping_needs_copy(mapping) ||
			(label[0] && !text_equal(label, table_label(ctx, mapping->table))))
			continue;
		error_format(error, ERROR_FAILED, "%s", document_text(note, "reason"));
		return error_hint(error, "Once the cause is cured, run \"driftline resync %s\".",
						  label[0] ? text_shell_word(ctx, mapping->source->qualified) : "--all");
	}
	return true;
}

static bool
remove_notes(Pass *pass, void *notes, Error *error)
{
	const char *label;
	json_t *note;

	json_object_foreach((json_t *) notes, label, note)
		if (!state_write(pass->state->target, KEY_LOSS, label, NULL, error))
			return false;
	return true;
}

bool
loss_attend(Session *session, Error *error)
{
	if (!session->target->driver->capabilities->notes_losses)
		return true;

	void *ctx = memory_context(session);
	json_t *notes = state_fetch_documents(ctx, session->target, KEY_LOSS, error);
	json_t *settled = document_object(ctx);
	const char *label;
	json_t *note;

	/* Each note is removed by itself, so that tables can be copied one "resync" at a time. */
	json_object_foreach(notes, label, note)
		if (check_loss(ctx, session->state->catalog, label, note, error))
			json_object_set(settled, label, note);

	bool ok =
		notes &&
		(json_object_size(settled) == 0 || work_store(session, remove_notes, settled, error)) &&
		json_object_size(settled) == json_object_size(notes);

	talloc_free(ctx);
	return ok;
}
