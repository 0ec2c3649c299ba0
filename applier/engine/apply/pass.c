#include "engine/apply/pass.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/monitor/progress.h"

/* Commits that follow a durable one by less than this do not wait for the target's disk. */
#define DEFER_MS 200

static Occupant
look(void *argument, const TargetTable *name)
{
	Pass *pass = argument;
	Occupant occupant = {0};

	if (!pass->look_failed)
		pass->look_failed = !neighbors_look(pass, pass->state->target, &pass->neighbors, name,
											&occupant, &pass->look_error);
	return occupant;
}

/* A commit need not wait for the disk if it is in a hurry, since the receiver's checkpoints do. */
static bool
may_defer(const Session *session, const Work *work)
{
	return work->is_replayable && session->target->driver->capabilities->defers_commits &&
		   ((work->is_brief && session->receiver) || clock_ms() < session->defer_until ||
			(work->begin && session_is_behind(work->begin)));
}

Pass *
pass_new(Session *session, const Work *work, bool planning)
{
	Pass *pass = NEW(session, Pass);
	State *state = session->state;

	pass->session = session;
	pass->state = state;
	pass->work = work;
	pass->planning = planning;
	pass->committed_head = state->head;
	state->target->catalog = state->catalog;
	state->target->may_defer = may_defer(session, work);
	pass->counter = counter_new(pass);
	pass->planner = planner_new(pass, session->pipeline->scope, state->catalog);
	pass->planner->decision = state_find_decision(state, work->subject);
	pass->planner->look = look;
	pass->planner->look_argument = pass;
	pass->planner->scan_pending = state->head.scan != SCAN_NONE;
	pass->planner->lacks_source = session->source == NULL;
	pass->planner->accepts_older = session->accepts_gap;
	pass->planner->previews = planning;
	pass->planner->target_currency = state->target->currency;
	if (session->source)
		pass->planner->source_currency = session->source->currency;
	pass_set_cause(pass, NULL);
	return pass;
}

/*
 * Outside the stream, a change counts as made just before the next transaction. So does one that a
 * copy has held back, since the copy's own rows come before it.
 */
void
pass_set_cause(Pass *pass, const Begin *begin)
{
	const Head *head = &pass->state->head;
	Position position = head->replay.until ? head->replay.until : head->position;
	Stamp stamp = {position - (position > 0), progress_complete_at(head)};

	if (begin && begin->position >= head->position)
		stamp = (Stamp){begin->position, begin->time};
	pass->state->target->cause = begin ? *begin : (Begin){.position = position};
	pass->planner->stamp = stamp;
	writer_stamp(pass->session->writer, stamp);
}

bool
pass_prepare(Pass *pass, Error *error)
{
	Writer *writer = pass->session->writer;

	if (!pass->planning && !writer_flush(writer, error))
		return false;
	writer_forget(writer);
	return true;
}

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

static void
log_deselected(const Catalog *catalog)
{
	for (int i = 0; i < catalog_count_changes(catalog); i++)
	{
		CatalogChange change = catalog_change(catalog, i);

		if (change.before && change.before->state == MAPPING_ACTIVE && change.after &&
			change.after->state == MAPPING_DESELECTED)
			log_warning("no rule matches %s any more; its target table is left as it is",
						change.after->source->qualified);
	}
}

static bool
commit(Pass *pass, Error *error)
{
	Session *session = pass->session;
	State *state = pass->state;
	Rulings *decided = &pass->planner->decided;

	/* A planning pass changes nothing. */
	assert(!pass->planning);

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
	log_debug("committed %" PRId64 " source transactions and %" PRId64
			  " copied rows; the target is at " POSITION_FORMAT,
			  pass->counts.transactions, pass->counts.copied, POSITION_PARTS(state->head.position));
	TALLOC_FREE(pass->neighbors);
	if (!state->target->may_defer)
	{
		session->durable = state->head.position;
		session->defer_until = clock_ms() + DEFER_MS;
	}
	for (int i = 0; i < decided->count; i++)
		log_ruling(&decided->items[i]);
	log_deselected(state->catalog);
	pass->counts.schema_changes = decided->count;
	stats_note_commit(pass->session->pipeline->stats, &pass->counts);
	pass->counts = (Counts){0};
	decided->count = 0;
	state->target->is_full = false;
	session->mappings_changed |= catalog_count_changes(state->catalog) > 0;
	state_committed(state);
	pass->committed_head = state->head;
	return true;
}

/* The record of skipped rows commits with the rows around them. */
static bool
save_allowances(const Pass *pass, Error *error)
{
	const Decision *decision = pass->planner->decision;

	return decision == NULL || decision->nallowances == 0 ||
		   state_write_new(pass->state->target, KEY_DECISION, decision->subject,
						   decision_save(decision), error);
}

/* A copy can end without its last chunk, and no later copy may take its answers. */
static bool
has_outlived_copy(const Pass *pass, const Decision *decision)
{
	if (!text_starts_with(decision->subject, DECISION_OF_COPY) ||
		text_equal(decision->subject, pass->work->subject))
		return false;

	uint32_t oid = (uint32_t) strtoul(decision->subject + strlen(DECISION_OF_COPY), NULL, 10);
	const Mapping *mapping = catalog_find(pass->state->catalog, oid);

	return !mapping || !(mapping_awaits_copy(mapping) || mapping->state == MAPPING_HELD);
}

bool
pass_commit(Pass *pass, Error *error)
{
	State *state = pass->state;
	const Work *work = pass->work;
	const Decision *settled = work->continues ? NULL : pass->planner->decision;
	bool completes = state->bookmark && state->head.position > state->bookmark->transaction;

	assert(pass->planner->pending.count == 0);
	for (int i = 0; i < state->ndecisions; i++)
		if (has_outlived_copy(pass, state->decisions[i]) &&
			!state_retire_decision(state, state->decisions[i]->subject, state->decisions[i], error))
			return false;
	if (!(settled ? state_retire_decision(state, work->subject, settled, error)
				  : save_allowances(pass, error)) ||
		(completes && !state_write(state->target, KEY_BOOKMARK, "", NULL, error)) ||
		!commit(pass, error))
		return false;
	if (settled)
		state_remove_decision(state, work->subject);
	for (int i = state->ndecisions - 1; i >= 0; i--)
		if (has_outlived_copy(pass, state->decisions[i]))
			state_remove_decision(state, state->decisions[i]->subject);
	if (completes)
		TALLOC_FREE(state->bookmark);
	return true;
}

bool
pass_checkpoint(Pass *pass, Error *error)
{
	State *state = pass->state;
	Target *target = state->target;
	Bookmark *bookmark = counter_bookmark(pass, pass->counter, state->catalog);
	bool ok =
		(!bookmark || state_write_new(target, KEY_BOOKMARK, "", bookmark_save(bookmark), error)) &&
		state_write_new(target, KEY_JOURNAL, "",
						state->journal ? journal_save(state->journal) : NULL, error) &&
		save_allowances(pass, error) && commit(pass, error);

	if (ok && bookmark)
	{
		talloc_free(state->bookmark);
		state->bookmark = talloc_steal(state, bookmark);
	}
	return ok && target->driver->begin(target, false, error);
}

bool
pass_checkpoint_if_full(Pass *pass, Error *error)
{
	return !pass->state->target->is_full || pass_checkpoint(pass, error);
}
