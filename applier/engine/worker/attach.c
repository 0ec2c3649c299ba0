#include "engine/worker/attach.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/lapse.h"
#include "engine/apply/work.h"
#include "engine/buffer/route.h"
#include "engine/capture/capture.h"
#include "engine/hold/gap.h"
#include "engine/monitor/stats.h"
#include "engine/pipeline/location.h"
#include "engine/reconcile/catalog_diff.h"
#include "engine/reconcile/replay.h"
#include "engine/reconcile/scan.h"
#include "engine/state/continuity.h"
#include "engine/trial/trial.h"
#include "engine/worker/failure.h"
#include "engine/worker/limiter.h"
#include "engine/worker/move.h"

/* Preparing the source again may take at most a hundredth of the worker's time. */
#define ATTACH_MS 1000
#define ATTACH_FACTOR 100

#define STANDBY_MS 500

/* {"from"}: where the stream broke off, kept until the new slot shows where it goes on. */
#define KEY_GAP "gap"

static void
show_phase(Stats *stats, Phase phase)
{
	if (stats == NULL)
		return;
	stats_open(stats)->phase = phase;
	stats_close(stats);
}

/* The standby has not failed, however its earlier attempts ended. */
static bool
stand_by(Worker *worker, Error *error)
{
	const Pipeline *pipeline = worker->pipeline;
	Target *target = worker->session->target;
	bool claimed = false;

	for (bool is_first = true; target->driver->claim(target, &claimed, error); is_first = false)
	{
		if (claimed && !is_first)
			log_info("taking over");
		if (claimed)
			return true;
		worker->has_stood_by = true;
		if (is_first && !pipeline->is_companion)
			log_info("another process has this %s; waiting as its standby",
					 config_is_capture(pipeline->scope.config) ? "capture" : "target");
		limiter_note_recovery(pipeline->limiter);
		TALLOC_FREE(worker->failure);
		show_phase(pipeline->stats, PHASE_STANDBY);
		if (!clock_sleep(STANDBY_MS, error))
			break;
	}
	return false;
}

static bool
claim(Worker *worker, Error *error)
{
	/* After a cut connection, the holder may be our own, until the target notices. */
	ErrorKind if_taken = worker->has_claimed ? ERROR_TRANSIENT : ERROR_FAILED;

	if (worker->pipeline->scope.config->has_buffer && !worker->until_caught_up
			? !stand_by(worker, error)
			: !pipeline_claim_target(worker->session->target, if_taken, error))
		return false;
	worker->has_claimed = true;
	return limiter_note_claim(worker->pipeline->limiter, worker->session->source, error);
}

static void
adopt_source(Head *head, const SourceIdentity *identity)
{
	snprintf(head->system, sizeof(head->system), "%s", identity->system);
	head->database = identity->database;
	head->major_version = identity->major_version;
}

static bool
record_return(Pass *pass, Error *error)
{
	const char *from = position_print(pass, pass->state->head.position);
	json_t *entry = document_object(pass);

	document_set_text(entry, "event", "slot_given_up");
	document_set_text(entry, "what",
					  "the slot was given up while the target was not moving, so every table is "
					  "copied again");
	document_set_text(entry, "by", "max_retained_wal");
	document_set_text(entry, "lsn", from);
	return state_add_history(pass->state, entry, error) &&
		   state_write_new(pass->state->target, KEY_GAP, "", json_pack("{ss}", "from", from),
						   error);
}

/* A held table's gap is marked when it is released. */
static bool
mark_gaps(Pass *pass, void *argument, Error *error)
{
	Target *target = pass->state->target;
	const json_t *stored = state_read(pass, target, KEY_GAP, error);
	const char *from = document_text(json_object_get(stored, ""), "from");

	(void) argument;
	if (from == NULL)
		return stored != NULL;
	CATALOG_EACH(mapping, pass->state->catalog)
		if (mapping->state == MAPPING_ACTIVE &&
			!gap_mark(target, mapping, position_parse(from), "max_retained_wal", error))
			return false;
	return state_write(target, KEY_GAP, "", NULL, error);
}

/* Records the intent to create the slot, so that one found after a crash is known to be ours. */
static bool
start_afresh(Pass *pass, void *found, Error *error)
{
	State *state = pass->state;
	const SourceIdentity *identity = &pass->session->source->identity;
	bool same_source = continuity_same_source(&state->head, identity);
	bool was_given_up = *(Break *) found == BREAK_GIVEN_UP;

	if (was_given_up && !record_return(pass, error))
		return false;
	CATALOG_EACH(mapping, state->catalog)
	{
		/* A held table may be released before the scan has noted what it missed. */
		if (mapping_is_replicated(mapping))
		{
			planner_want_copy(pass->planner, mapping, true);
			mapping->preserved_rows |= was_given_up && lapse_risks_rows(pass, mapping);
		}
		if (!same_source)
			planner_forget_oid(pass->planner, mapping);
	}
	for (int i = 0; i < state->ndecisions; i++)
		if (!state_write(state->target, KEY_DECISION, state->decisions[i]->subject, NULL, error))
			return false;
	if (!state->head.exists)
		state->head.digest = pass->planner->scope.target->digest;
	state->head.scan =
		state->head.exists && state->head.scan != SCAN_FIRST ? SCAN_RECOVERY : SCAN_FIRST;
	state->head.exists = state->head.creating_slot = true;
	state->head.replay = (Replay){0};
	state->head.given_up_epoch = was_given_up ? state->head.epoch : 0;
	state->head.position = state->head.commit_position = 0;
	state->head.commit_time = state->head.written_by = 0;
	adopt_source(&state->head, identity);
	snprintf(state->head.read_mode, sizeof(state->head.read_mode), "%s",
			 pass->session->pipeline->mode->capabilities.name);
	return continuity_note(state, identity, BREAK_NONE, error) &&
		   state_write(state->target, KEY_BOOKMARK, "", NULL, error) &&
		   state_write(state->target, KEY_PAUSE, "", NULL, error);
}

static bool
note_slot(Pass *pass, void *argument, Error *error)
{
	const Source *source = pass->session->source;

	if (config_is_capture(pass->session->pipeline->scope.config))
		pass->state->head.epoch = clock_now();
	else if (!source->is_buffered)
		pass->state->head.epoch = 0;
	else if (!move_note_buffer(pass, route_epoch(source), error))
		return false;
	return mark_gaps(pass, argument, error);
}

static bool
create_slot(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = session->source->mode;
	Head *head = &session->state->head;

	stats_note_wait(worker->pipeline->stats, true);

	/* Another read mode may have left things behind. */
	bool ok = mode->setup.drop_slot(session->source, error) &&
			  (mode->setup.script || !mode->setup.tear_down ||
			   mode->setup.tear_down(session->source, error)) &&
			  mode->setup.create_slot(session->source, &head->position, error);

	stats_note_wait(worker->pipeline->stats, false);
	if (!ok)
		return false;
	failpoint("slot-created");
	if (!mode->capabilities.polls && !session->source->is_buffered)
		log_info("created replication slot \"%s\"", worker->pipeline->scope.target->slot);
	head->creating_slot = false;
	return work_store(session, note_slot, NULL, error);
}

static bool
wants_fresh_start(Session *session, bool *wanted, Error *error)
{
	json_t *requests = state_fetch_documents(session, session->target, KEY_REQUEST, error);
	const char *key;
	json_t *request;

	*wanted = false;
	json_object_foreach(requests, key, request)
		*wanted |= document_flag(request, "all");
	return requests != NULL;
}

static bool
note_lineage(Pass *pass, void *found, Error *error)
{
	return continuity_note(pass->state, &pass->session->source->identity, *(Break *) found, error);
}

static bool
attach_slot(Worker *worker, const SlotState *slot, Error *error)
{
	Session *session = worker->session;
	State *state = session->state;
	bool fresh_start = !state->head.exists;
	Break found;

	if (!continuity_inspect(state, session->source, slot, true, &found, error) ||
		(found == BREAK_NONE && !move_inspect(session, &found, error)))
		return false;
	if (continuity_upgraded(&state->head, &session->source->identity, slot))
	{
		adopt_source(&state->head, &session->source->identity);
		state->head.position = MAX(state->head.position, slot->confirmed);
	}
	stats_note_wait(worker->pipeline->stats, true);

	bool ok = found != BREAK_NONE || continuity_replay(state, session->source, slot, &found, error);

	stats_note_wait(worker->pipeline->stats, false);
	if (!ok)
		return false;
	state->trigger_seal = slot->trigger_seal;
	state->head.xid_horizon = slot->xid_horizon;

	/* These breaks are remembered, since their evidence can vanish. */
	if (state->head.exists &&
		(found == BREAK_NONE || found == BREAK_SOURCE_OLDER || found == BREAK_UNWATCHED) &&
		!work_store(worker->session, note_lineage, &found, error))
		return false;
	worker->has_matched_slot |= !continuity_doubts_owner(found);
	limiter_note_doubt(worker->pipeline->limiter, !worker->has_matched_slot);
	if (found == BREAK_GIVEN_UP)
	{
		log_warning("the target is back, but its slot was given up at max_retained_wal; copying "
					"every table again");
		fresh_start = true;
	}
	else if (found != BREAK_NONE)
	{
		if (!wants_fresh_start(session, &fresh_start, error))
			return false;
		if (!fresh_start || found == BREAK_FOREIGN_SLOT)
			return continuity_require(worker->pipeline, found, error);
	}
	else if (slot->is_buffer && session->has_stored_failure && state->head.exists &&
			 !wants_fresh_start(session, &fresh_start, error))
		return false;
	if (fresh_start)
	{
		if (!work_store(worker->session, start_afresh, &found, error))
			return false;
		TALLOC_FREE(state->pause);
		TALLOC_FREE(state->bookmark);
		state->ndecisions = 0;
		worker->has_matched_slot = true;
		limiter_note_doubt(worker->pipeline->limiter, false);
	}
	if (!state->head.creating_slot)
		return true;
	state->head.complete_at = slot->time;
	return create_slot(worker, error);
}

bool
attach_source(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = session->source->mode;
	int64_t started = clock_ms();

	if (started < session->next_attach)
		return true;
	stats_note_wait(worker->pipeline->stats, true);

	bool ok = !mode->setup.attach || mode->setup.attach(session->source, error);

	stats_note_wait(worker->pipeline->stats, false);
	if (!ok || (!config_is_capture(worker->pipeline->scope.config) &&
				!catalog_diff_look_ahead(session, error)))
		return false;
	session->next_attach = started + ATTACH_MS + ATTACH_FACTOR * (clock_ms() - started);
	return true;
}

/* A source that was a primary and is now a standby is in a switchover, which is worth a retry. */
static bool
check_source(const Worker *worker, Error *error)
{
	Source *source = worker->session->source;

	if (source->mode->setup.check(source, error))
		return true;
	if (error->kind == ERROR_FAILED && worker->has_claimed && source->is_standby)
		error->kind = ERROR_TRANSIENT;
	return false;
}

/* A target whose former buffer is gone can still be copied again, as after a lost slot. */
static bool
inspect_route(Worker *worker, SlotState *slot, int64_t *clock_offset, Error *error)
{
	Session *session = worker->session;
	const Pipeline *pipeline = worker->pipeline;
	Source *source = session->source;
	bool abandons = false;

	if ((session->state->head.epoch && !pipeline->scope.config->has_buffer &&
		 !wants_fresh_start(session, &abandons, error)) ||
		(!abandons && !route_choose(source, pipeline, session->state, error)) ||
		!move_await_capture(session, error))
		return false;

	/* Our clock is read first, so that estimates of the source's time are never too early. */
	int64_t asked = clock_ms();

	if (!source->mode->setup.inspect_slot(source, slot, error))
		return false;
	slot->exists &= !abandons;
	*clock_offset = slot->time - asked * 1000;
	return true;
}

bool
attach_session(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const Pipeline *pipeline = worker->pipeline;
	bool is_first = !worker->has_claimed;
	bool is_capture = config_is_capture(pipeline->scope.config);
	int64_t clock_offset;
	SlotState slot;

	if (!(session->source = pipeline_open_source(session, pipeline, error)) ||
		!check_source(worker, error) ||
		!(session->target = pipeline_open_target(session, pipeline, error)) ||
		!place_require_own(pipeline, session->source, session->target, error) ||
		!(session->state = state_fetch(session, session->target, false, error)))
		return false;

	if (pipeline->is_companion && !session->state->head.exists)
		return error_set(error, ERROR_STOPPED, "the capture has never run");

	/* Before the claim, which is the first thing to touch the target. */
	if (is_first && !state_follows(&session->state->head, pipeline->scope.target) &&
		!(is_capture ? capture_require_free(pipeline, session->target, error)
					 : scan_check_names(session, error)))
		return false;
	TALLOC_FREE(session->state);
	session->writer =
		writer_new(session, pipeline->scope, session->target, session->source->unchecked_text);
	if (!claim(worker, error) ||
		!(session->state = state_fetch(session, session->target, true, error)) ||
		(!session->state->head.exists && !trial_admit(pipeline, error)))
		return false;
	if (!failure_load(worker, error) || !inspect_route(worker, &slot, &clock_offset, error) ||
		!failure_check_dropped(worker, &slot, error) || !replay_check(session, &slot, error) ||
		!attach_slot(worker, &slot, error) || !move_prepare(session, error))
		return false;
	session->state->clock_offset = clock_offset;
	session->catalog_diff_due = session_compares(session);
	if (!attach_source(worker, error))
		return false;
	if (is_first && slot.limit < 0 && !slot.is_buffer)
		log_warning("the source's max_slot_wal_keep_size is unlimited, so WAL can fill its disk "
					"while %s",
					pipeline->scope.config->max_retained_wal < 0
						? "a target is paused, unreachable or stopped"
						: "\"driftline run\" is stopped");
	session->reached = session->state->head.position;
	session->mappings_changed = true;
	log_debug("started a session; the target is at " POSITION_FORMAT,
			  POSITION_PARTS(session->reached));
	return true;
}

bool
attach_watch_headroom(Worker *worker, const SlotState *slot, Error *error)
{
	State *state = worker->session->state;
	int halvings = 0;

	if (worker->pipeline->mode->capabilities.polls)
		return true;
	if (slot->is_buffer &&
		(!slot->exists || slot->is_unserved || slot->confirmed > state->head.position))
		return error_set(error, ERROR_TRANSIENT, "the buffer no longer serves this target");
	if (!slot->exists || slot->lost)
		return error_set(error, ERROR_TRANSIENT, "the replication slot is no longer usable");
	if (slot->trigger_seal != state->trigger_seal)
		return error_set(error, ERROR_TRANSIENT,
						 "driftline's event triggers at the source have been altered");
	limiter_note_impasse(worker->pipeline->limiter, state->pause && state->pause->is_unholdable);
	state->head.xid_horizon = slot->xid_horizon;
	state->clock_offset = MAX(state->clock_offset, slot->time - clock_ms() * 1000);
	for (int64_t mark = slot->limit / 2; mark > 0 && slot->headroom < mark && halvings < 5;
		 mark /= 2)
		halvings++;
	if (halvings > worker->headroom_warnings)
	{
		char *retained = text_bytes(worker, (double) slot->retained);

		log_warning(
			"the source retains %s of WAL for this target, and will give up the slot after %s more",
			retained, text_bytes(retained, slot->headroom > 0 ? (double) slot->headroom : 0));
		talloc_free(retained);
	}
	worker->headroom_warnings = halvings;
	return true;
}
