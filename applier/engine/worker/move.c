#include "engine/worker/move.h"

#include <sys/param.h>

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/receiver.h"
#include "engine/apply/work.h"
#include "engine/buffer/route.h"

#define TIDY_MS 30000

bool
move_await_capture(Session *session, Error *error)
{
	const Pipeline *pipeline = session->pipeline;
	Source *source = session->source;
	Position mark;

	if (!pipeline->scope.config->has_buffer || config_is_capture(pipeline->scope.config))
		return true;
	session->ledger =
		source->is_buffered ? route_ledger(source) : ledger_open(session, pipeline, NULL, error);
	if (session->ledger == NULL || source->is_buffered)
		return session->ledger && ledger_await(session->ledger, pipeline->scope.target, 0, error);

	/* Its own slot must not be dropped for a buffer that it cannot read, or that has ended. */
	return source->mode->stream.mark(source, &mark, error) &&
		   ledger_await(session->ledger, pipeline->scope.target, mark, error) &&
		   route_make_codec(session, source, session->ledger, error);
}

bool
move_inspect(Session *session, Break *found, Error *error)
{
	const Config *config = session->pipeline->scope.config;

	if (!session->source->is_buffered || config->has_buffer)
		return true;

	SCOPED void *ctx = memory_context(NULL);
	const json_t *left =
		state_fetch_documents(ctx, route_ledger(session->source)->target, KEY_LEFT, error);

	CATALOG_EACH(mapping, session->state->catalog)
		if (mapping_is_replicated(mapping) &&
			json_object_get(left, text_of_number(mapping->source->oid).text) &&
			config_selects(config, mapping->source->qualified))
			*found = BREAK_LEFT_OUT;
	return left != NULL;
}

static bool
drop_slot_of(Source *source, const ReadMode *mode, Error *error)
{
	return mode->setup.drop_slot(source, error) && mode->setup.tear_down(source, error);
}

/* The buffer has every change up to the capture's slot, and a copy of that slot all the rest. */
static bool
make_own_slot(Session *session, Error *error)
{
	const Ledger *ledger = route_ledger(session->source);
	const ReadMode *mode = session->pipeline->mode;
	const char *name = ledger->pipeline.scope.target->slot;
	SCOPED Source *source = pipeline_open_source(session, &ledger->pipeline, error);
	SlotState slot;

	if (!source || !mode->setup.inspect_slot(source, &slot, error))
		return false;
	if (!slot.exists || slot.lost || slot.foreign)
		return continuity_require(session->pipeline, BREAK_NO_SLOT, error) ||
			   error_detail(error, "It was to be a copy of the buffer's, \"%s\".", name);
	if (!mode->setup.copy_slot(session->source, name, error))
		return false;
	log_info("created replication slot \"%s\", since the file has no buffer any more",
			 session->pipeline->scope.target->slot);
	failpoint("move-slot-copied");
	return true;
}

bool
move_prepare(Session *session, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;
	Source *source = session->source;
	Head *head = &session->state->head;
	SlotState own;

	if (!source->is_buffered)
	{
		session->moves_at = session->ledger ? session->ledger->oldest : 0;
		return true;
	}
	if (!mode->setup.inspect_slot(source, &own, error))
		return false;

	/* A move in either direction has been cut short. */
	if (session->ledger)
		return !own.exists || own.foreign || drop_slot_of(source, mode, error);
	if (!own.exists &&
		!(make_own_slot(session, error) && mode->setup.inspect_slot(source, &own, error)))
		return false;
	session->moves_at = own.confirmed;

	/* It has read nothing yet, and will start from a snapshot. */
	if (head->scan >= SCAN_FIRST && head->position < own.confirmed)
		head->position = own.confirmed;
	return true;
}

bool
move_note_buffer(Pass *pass, int64_t epoch, Error *error)
{
	const Pipeline *pipeline = pass->session->pipeline;
	const char *url = pipeline->broker->strip_secrets(pass, pipeline->scope.config->capture->url);

	pass->state->head.epoch = epoch;
	return state_write_new(pass->state->target, KEY_BUFFER, "", json_pack("{ss}", "url", url),
						   error);
}

static bool
join(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	return move_note_buffer(pass, pass->session->ledger->head.epoch, error);
}

/* The capture has watched the source's history and triggers, and the target takes over from it. */
static bool
leave(Pass *pass, void *argument, Error *error)
{
	Ledger *ledger = argument;
	Head *head = &pass->state->head;
	const json_t *lineage = state_fetch_documents(pass, ledger->target, KEY_LINEAGE, error);

	head->xid_horizon = ledger->head.xid_horizon;

	/* The last transaction may be one of the capture's own, which the slot does not have. */
	head->commit_position = head->epoch = 0;

	/* The capture's last rules may have left out tables that are new. */
	head->scan = MAX(head->scan, SCAN_RULES);
	return lineage &&
		   state_write(pass->state->target, KEY_LINEAGE, "", json_object_get(lineage, ""), error);
}

static bool
has_slot(const Session *session, const char *name, bool *exists, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;
	SCOPED Source *source = mode->open(NULL, session->pipeline->scope.config, name, error);
	SlotState slot;

	if (!source || !mode->setup.inspect_slot(source, &slot, error))
		return false;
	*exists = slot.exists;
	return true;
}

/* Its request lets a later capture start afresh. Sets *is_gone unless the slot is still needed. */
static bool
retire_capture(Session *session, const char *url, bool *is_gone, Error *error)
{
	const Pipeline *pipeline = session->pipeline;
	const Config *config = pipeline->scope.config;
	SCOPED Ledger *ledger = ledger_open(NULL, pipeline, config->capture->url ? NULL : url, error);
	Activity activity;

	if (!ledger || !ledger->target->driver->activity(ledger->target, ledger, &activity, error))
		return false;
	*is_gone = !activity.claimed;
	for (const TargetConfig *each = config->targets; each < config->targets + config->ntargets;
		 each++)
		if (*is_gone && json_object_get(json_object_get(ledger->capture, "serves"), each->slot) &&
			!has_slot(session, each->slot, is_gone, error))
			return false;
	if (!*is_gone)
		return true;

	Target *target = ledger->target;
	SCOPED Source *source = pipeline_open_source(session, &ledger->pipeline, error);

	return source && target->driver->begin(target, false, error) &&
		   state_write_new(target, KEY_REQUEST, "retired", json_pack("{sb}", "all", true), error) &&
		   target->driver->commit(target, error) && drop_slot_of(source, source->mode, error);
}

static bool
forget_buffer(Pass *pass, void *argument, Error *error)
{
	(void) argument;
	return state_write(pass->state->target, KEY_BUFFER, "", NULL, error);
}

bool
move_tidy(Session *session, Error *error)
{
	const Config *config = session->pipeline->scope.config;
	bool is_first = session->next_tidy == 0;

	if (config->has_buffer || session->source->is_buffered || clock_ms() < session->next_tidy)
		return true;
	session->next_tidy = INT64_MAX;

	SCOPED void *ctx = memory_context(NULL);
	const json_t *stored = state_fetch_documents(ctx, session->target, KEY_BUFFER, error);
	const char *url = document_text(json_object_get(stored, ""), "url");
	bool exists = false;
	bool is_gone = false;
	Error failure;

	if (url == NULL || !has_slot(session, config->capture->slot, &exists, error))
		return stored && url == NULL;

	/* The target no longer needs the buffer, and must not fail with it. */
	if (exists && !retire_capture(session, url, &is_gone, &failure) && is_first)
		log_error_as_warning(&failure);
	if (!exists || is_gone)
		return work_store(session, forget_buffer, NULL, error);
	if (is_first)
		log_info(
			"the capture's replication slot \"%s\" keeps WAL until the capture has stopped, and "
			"every target has moved",
			config->capture->slot);
	session->next_tidy = clock_ms() + TIDY_MS;
	return true;
}

bool
move_finish(Session *session, Error *error)
{
	Source *source = session->source;

	if (!receiver_close(session, error))
		return false;
	session->has_moved = true;
	if (source->is_buffered)
	{
		if (!work_store(session, leave, route_ledger(source), error))
			return false;
		log_info("moved from the buffer to a slot of its own");
		return true;
	}

	/* Retention may have gone past the position meanwhile. */
	if (!ledger_read(session->ledger, error))
		return false;
	if (session->state->head.position < session->ledger->oldest)
		return true;
	if (!work_store(session, join, NULL, error))
		return false;
	failpoint("move-joined");
	log_info("moved to the buffer; dropping replication slot \"%s\"",
			 session->pipeline->scope.target->slot);
	return true;
}
