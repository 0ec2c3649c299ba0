/* Commits a pass: at its end, or part of the way, where the target needs that. */
#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/work.h"

/* Commits that follow a durable one by less than this do not wait for the target's disk. */
#define DEFER_MS 200

static bool
record_ruling(const Pass *pass, const Ruling *ruling, Error *error)
{
	void *ctx = memory_context(pass);
	json_t *entry = document_object(ctx);

	document_set_text(entry, "event", event_name(ruling->event));
	document_set_text(entry, "table", ruling->table);
	document_set_text(entry, "column", ruling->column);
	document_set_text(entry, "what", ruling->what);
	document_set_text(entry, "option", option_name(ruling->option));
	document_set_text(entry, "by", ruling->origin);
	if (pass->work->begin)
		document_set_text(entry, "lsn", position_print(ctx, pass->work->begin->position));

	bool ok = state_add_history(pass->state, entry, error);

	talloc_free(ctx);
	return ok;
}

static void
log_ruling(const Ruling *ruling)
{
	if (ruling->event == EVENT_KEYLESS_UPDATE)
		log_warning("%s (keyless_update: %s) %s", ruling->what, option_name(ruling->option),
					ruling->hint);
	else
		log_info("%s (%s: %s)", ruling->what, event_name(ruling->event),
				 option_name(ruling->option));
}

static bool
commit(Pass *pass, Error *error)
{
	Session *session = pass->worker->session;
	State *state = pass->state;
	Rulings *decided = &pass->planner->decided;

	/* The last rows and the state share a round trip. */
	if (!writer_send(session->writer, error))
		return false;
	for (int i = 0; i < decided->count; i++)
		if (!record_ruling(pass, &decided->items[i], error))
			return false;
	if (!state_save(state, error) || !writer_flush(session->writer, error))
		return false;
	failpoint("before-commit");
	if (!state->target->driver->commit(state->target, error))
		return false;
	failpoint("after-commit");
	TALLOC_FREE(pass->neighbors);
	if (!state->target->may_defer)
	{
		session->durable = state->head.position;
		session->defer_until = clock_ms() + DEFER_MS;
	}
	for (int i = 0; i < decided->count; i++)
		log_ruling(&decided->items[i]);
	pass->counts.schema_changes = decided->count;
	stats_note_commit(pass->worker->pipeline->stats, &pass->counts);
	pass->counts = (Counts){0};
	decided->count = 0;
	state->target->is_full = false;
	session->mappings_changed |= catalog_count_changes(state->catalog) > 0;
	state_committed(state);
	pass->committed_head = state->head;
	return true;
}

bool
pass_commit(Pass *pass, Error *error)
{
	State *state = pass->state;
	const Work *work = pass->work;
	bool settled = pass->planner->decision && !work->continues;
	bool completes = json_object_size(state->bookmark) > 0 &&
					 state->head.position > position_parse(document_text(state->bookmark, "lsn"));

	DOCUMENT_EACH(entry, settled ? pass->planner->decision : NULL, "history")
		if (!state_add_history(state, entry, error))
			return false;
	if ((settled && !state_write(state->target, KEY_DECISION, work->subject, NULL, error)) ||
		(completes && !state_write(state->target, KEY_BOOKMARK, "", NULL, error)) ||
		!commit(pass, error))
		return false;
	if (settled)
		json_object_del(state->decisions, work->subject);
	if (completes)
		json_object_clear(state->bookmark);
	return true;
}

bool
pass_checkpoint(Pass *pass, Error *error)
{
	State *state = pass->state;
	Target *target = state->target;
	json_t *bookmark = bookmark_save(pass->bookmark, state->catalog);
	const json_t *journal = json_object_size(state->journal) > 0 ? state->journal : NULL;
	Mapping *loading = catalog_get(state->catalog, pass->loading);

	/* Half a copy is no copy. */
	if (loading)
		loading->needs_copy = true;

	bool ok = (!bookmark || state_write(target, KEY_BOOKMARK, "", bookmark, error)) &&
			  state_write(target, KEY_JOURNAL, "", journal, error) && commit(pass, error);

	if (ok && bookmark)
	{
		json_object_clear(state->bookmark);
		json_object_update(state->bookmark, bookmark);
	}
	json_decref(bookmark);
	if (ok && loading)
	{
		catalog_edit(state->catalog, loading);
		loading->needs_copy = false;
	}
	return ok && target->driver->begin(target, false, error);
}

bool
pass_checkpoint_if_full(Pass *pass, Error *error)
{
	return !pass->state->target->is_full || pass_checkpoint(pass, error);
}
