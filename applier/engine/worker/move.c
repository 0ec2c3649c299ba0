#include "engine/worker/move.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/receiver.h"
#include "engine/apply/work.h"
#include "engine/buffer/route.h"
#include "engine/state/continuity.h"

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

	/* A slot of its own is not to be dropped for a buffer that it cannot read, or that has ended.
	 */
	return source->mode->stream.mark(source, &mark, error) &&
		   ledger_await(session->ledger, pipeline->scope.target, mark, error) &&
		   route_make_codec(session, source, session->ledger, error);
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
	const char *url =
		epoch ? pipeline->broker->strip_secrets(pass, pipeline->scope.config->capture->url) : NULL;

	pass->state->head.epoch = epoch;
	return state_write_new(pass->state->target, KEY_BUFFER, "",
						   url ? json_pack("{ss}", "url", url) : NULL, error);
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
	head->commit_position = 0;
	return lineage &&
		   state_write(pass->state->target, KEY_LINEAGE, "", json_object_get(lineage, ""), error) &&
		   move_note_buffer(pass, 0, error);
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

/* The last target to get a slot drops the capture's. Its request lets a later capture start afresh.
 */
static bool
retire_capture(Session *session, Ledger *ledger, Error *error)
{
	Target *target = ledger->target;
	const char *name;
	json_t *demand;
	bool is_ready = true;

	json_object_foreach(json_object_get(ledger->capture, "serves"), name, demand)
		if (is_ready && !has_slot(session, name, &is_ready, error))
			return false;

	Activity activity;

	if (!target->driver->activity(target, ledger, &activity, error))
		return false;
	if (!is_ready || activity.claimed)
		return true;

	SCOPED Source *source = pipeline_open_source(session, &ledger->pipeline, error);

	return source && target->driver->begin(target, false, error) &&
		   state_write_new(target, KEY_REQUEST, "retired", json_pack("{sb}", "all", true), error) &&
		   target->driver->commit(target, error) && drop_slot_of(source, source->mode, error);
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
		Ledger *ledger = route_ledger(source);

		if (!retire_capture(session, ledger, error) || !work_store(session, leave, ledger, error))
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
