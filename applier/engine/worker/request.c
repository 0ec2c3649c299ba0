#include "engine/worker/request.h"

#include "engine/apply/work.h"
#include "engine/worker/paused.h"

bool
request_covers(const json_t *request, const Mapping *mapping)
{
	DOCUMENT_EACH(table, request, "tables")
		if (text_equal(json_string_value(table), mapping->source->qualified))
			return true;

	/* An ignored table has to be named. */
	return json_object_get(request, "tables") == NULL && mapping_is_replicated(mapping);
}

/* A held table is tried again, as after a plain "resume". */
static bool
release(Pass *pass, const Hold *hold, Error *error)
{
	const char *subject = hold->pause->subject;
	Decision *decision = decision_extend(pass, subject, state_find_decision(pass->state, subject));

	decision->releases = hold->pause->serial;
	pass->state->holds_changed = true;
	return state_write_new(pass->state->target, KEY_DECISION, subject, decision_save(decision),
						   error);
}

static bool
run_requests(Pass *pass, void *requests, Error *error)
{
	State *state = pass->state;
	const char *key;
	json_t *request;

	if (!pass_prepare(pass, error))
		return false;
	json_object_foreach((json_t *) requests, key, request)
	{
		for (Mapping *mapping = catalog_next(state->catalog, NULL), *next; mapping; mapping = next)
		{
			next = catalog_next(state->catalog, mapping);
			if (!request_covers(request, mapping))
				continue;

			const Hold *hold = state_find_hold(state, mapping->id);

			if (hold && !release(pass, hold, error))
				return false;
			if (mapping->state == MAPPING_ACTIVE || hold)
				planner_want_copy(pass->planner, mapping, true);
			else if (mapping->state == MAPPING_IGNORED)
			{
				catalog_remove(state->catalog, mapping);
				state->head.scan = state->head.scan == SCAN_NONE ? SCAN_RULES : state->head.scan;
			}
		}
		if (!state_write(state->target, KEY_REQUEST, key, NULL, error))
			return false;
	}
	return true;
}

bool
request_take_all(Worker *worker, Error *error)
{
	Session *session = worker->session;
	void *ctx = memory_context(session);
	json_t *requests = state_fetch_documents(ctx, session->target, KEY_REQUEST, error);

	/* The rows of a table that awaits a copy are skipped, which may cure what paused the target. */
	bool ok = requests && (json_object_size(requests) == 0 ||
						   (state_fetch_holds(session->state, error) &&
							(!session->state->pause || paused_end(worker, error)) &&
							work_store(worker->session, run_requests, requests, error)));

	talloc_free(ctx);
	return ok;
}
