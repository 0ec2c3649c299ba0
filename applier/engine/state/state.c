#include "engine/state/state.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "engine/state/mappings.h"

#define HISTORY_LENGTH 1000

static const char *const scan_names[] = {[SCAN_NONE] = NULL,
										 [SCAN_RULES] = "rules",
										 [SCAN_FIRST] = "first",
										 [SCAN_RECOVERY] = "recovery"};

typedef struct Reading
{
	json_t *documents;
	size_t prefix_length;
} Reading;

static bool
add_document(void *argument, const char *key, const char *value, Error *error)
{
	const Reading *reading = argument;

	return json_object_set_new(reading->documents, key + reading->prefix_length,
							   json_loads(value, 0, NULL)) == 0 ||
		   target_fail_damaged(key, error);
}

json_t *
state_read(const void *ctx, Target *target, const char *prefix, Error *error)
{
	Reading reading = {document_object(ctx), strlen(prefix)};

	return target->driver->read_state(target, prefix, add_document, &reading, error)
			   ? reading.documents
			   : NULL;
}

bool
state_write(Target *target, const char *prefix, const char *name, const json_t *document,
			Error *error)
{
	char *key = text_format(target, "%s%s", prefix, name);
	bool ok = target->driver->write_state(target, key,
										  document ? document_print(key, document) : NULL, error);

	talloc_free(key);
	return ok;
}

bool
state_write_new(Target *target, const char *prefix, const char *name, json_t *document,
				Error *error)
{
	bool ok = state_write(target, prefix, name, document, error);

	json_decref(document);
	return ok;
}

static bool
load_head(Head *head, const json_t *saved, Error *error)
{
	const json_t *source = json_object_get(saved, "source");
	const json_t *replay = json_object_get(saved, "replay");

	if (document_integer(saved, "version") > STATE_VERSION)
	{
		error_format(error, ERROR_FAILED,
					 "the target's state has format version %" PRId64
					 ", and this driftline knows only %d",
					 document_integer(saved, "version"), STATE_VERSION);
		return error_hint(error, "Use the later release of driftline that wrote it.");
	}
	if (!document_text(source, "system") || !document_text(saved, "digest"))
		return target_fail_damaged(KEY_HEAD, error);
	*head = (Head){
		.exists = true,
		.creating_slot = document_flag(saved, "creating_slot"),
		.position = position_parse(document_text(saved, "position")),
		.commit_time = document_integer(saved, "commit_time"),
		.commit_position = position_parse(document_text(saved, "commit_position")),
		.written_by = document_integer(saved, "written_by"),
		.complete_at = document_integer(saved, "complete_at"),
		.xid_horizon = document_integer(saved, "xid_horizon"),
		.replay = {position_parse(document_text(replay, "until")),
				   document_integer(replay, "mapping"), (uint32_t) document_integer(replay, "oid")},
		.epoch = document_integer(saved, "epoch"),
		.given_up_epoch = document_integer(saved, "given_up_epoch"),
		.database = document_integer(source, "database"),
		.major_version = document_integer(source, "major_version"),
		.copies = document_integer(saved, "copies"),
		.pauses = document_integer(saved, "pauses"),
		.history = document_integer(saved, "history"),
	};
	snprintf(head->system, sizeof(head->system), "%s", document_text(source, "system"));
	if (document_text(saved, "read_mode"))
		snprintf(head->read_mode, sizeof(head->read_mode), "%s", document_text(saved, "read_mode"));
	snprintf(head->digest.hex, sizeof(head->digest.hex), "%s", document_text(saved, "digest"));
	for (size_t i = 0; i < LENGTH_OF(scan_names); i++)
		if (document_is(saved, "scan", scan_names[i]))
			head->scan = (Scan) i;
	return true;
}

static json_t *
save_head(const void *ctx, const Head *head)
{
	json_t *saved = document_own(
		ctx,
		json_pack("{si ss sI s{ss sI sI} ss sI sI sI}", "version", STATE_VERSION, "position",
				  position_print(ctx, head->position), "commit_time",
				  (json_int_t) head->commit_time, "source", "system", head->system, "database",
				  (json_int_t) head->database, "major_version", (json_int_t) head->major_version,
				  "digest", head->digest.hex, "copies", (json_int_t) head->copies, "pauses",
				  (json_int_t) head->pauses, "history", (json_int_t) head->history));

	if (head->written_by)
	{
		document_set_text(saved, "commit_position", position_print(ctx, head->commit_position));
		document_set_integer(saved, "written_by", head->written_by);
	}
	document_set_integer(saved, "complete_at", head->complete_at);
	if (head->xid_horizon)
		document_set_integer(saved, "xid_horizon", head->xid_horizon);
	if (head->replay.until)
		json_object_set_new(saved, "replay",
							json_pack("{sssIsI}", "until", position_print(ctx, head->replay.until),
									  "mapping", (json_int_t) head->replay.mapping_id, "oid",
									  (json_int_t) head->replay.oid));
	if (head->epoch)
		document_set_integer(saved, "epoch", head->epoch);
	if (head->given_up_epoch)
		document_set_integer(saved, "given_up_epoch", head->given_up_epoch);
	document_set_text(saved, "read_mode", head->read_mode[0] ? head->read_mode : NULL);
	document_set_flag(saved, "creating_slot", head->creating_slot);
	document_set_text(saved, "scan", scan_names[head->scan]);
	return saved;
}

/* Sets *document to NULL if there is none under that very key. */
static bool
read_one(const void *ctx, Target *target, const char *key, const json_t **document, Error *error)
{
	const json_t *documents = state_read(ctx, target, key, error);

	*document = json_object_get(documents, "");
	if (json_object_size(*document) == 0)
		*document = NULL;
	return documents != NULL;
}

static bool
load_decisions(State *state, json_t *documents)
{
	const char *subject;
	json_t *saved;

	while (documents && state->ndecisions > 0)
		talloc_free(state->decisions[--state->ndecisions]);
	json_object_foreach(documents, subject, saved)
		state_put_decision(state, decision_load(state, subject, saved));
	return documents != NULL;
}

static int
compare_holds(const void *a, const void *b)
{
	int64_t difference = (*(Hold *const *) a)->pause->serial - (*(Hold *const *) b)->pause->serial;

	return (difference > 0) - (difference < 0);
}

static bool
load_holds(State *state, json_t *documents, Error *error)
{
	const char *id;
	json_t *saved;

	if (documents == NULL)
		return false;
	while (state->nholds > 0)
		talloc_free(state->holds[--state->nholds]);
	json_object_foreach(documents, id, saved)
	{
		Hold *hold = hold_load(state, saved);

		if (hold == NULL)
			return target_fail_damaged(text_format(state, KEY_HOLD "%s", id), error);
		*APPEND(state, state->holds, state->nholds) = hold;
	}
	if (state->nholds > 1)
		qsort(state->holds, (size_t) state->nholds, sizeof(Hold *), compare_holds);
	state->holds_changed = false;
	return true;
}

static bool
load_parts(const void *ctx, State *state, bool with_mappings, Error *error)
{
	Target *target = state->target;
	const json_t *head;
	const json_t *pause;
	const json_t *journal;
	const json_t *bookmark;

	if (!read_one(ctx, target, KEY_HEAD, &head, error) ||
		(head && !load_head(&state->head, head, error)) ||
		!read_one(ctx, target, KEY_PAUSE, &pause, error) ||
		!read_one(ctx, target, KEY_JOURNAL, &journal, error) ||
		!read_one(ctx, target, KEY_BOOKMARK, &bookmark, error) ||
		!load_decisions(state, state_read(ctx, target, KEY_DECISION, error)) ||
		!load_holds(state, state_read(ctx, target, KEY_HOLD, error), error) ||
		(with_mappings && !mappings_read(target, state->catalog, error)))
		return false;
	if (pause && !(state->pause = pause_load(state, pause)))
		return target_fail_damaged(KEY_PAUSE, error);
	state->stored_head = head ? document_print(state, head) : NULL;
	state->journal = journal ? journal_load(state, journal) : NULL;
	state->bookmark = bookmark ? bookmark_load(state, bookmark) : NULL;
	catalog_commit(state->catalog);
	return true;
}

State *
state_load(const void *ctx, Target *target, bool with_mappings, Error *error)
{
	State *state = NEW(ctx, State);
	void *documents = memory_context(NULL);

	state->target = target;
	state->catalog = catalog_new(state);
	if (!load_parts(documents, state, with_mappings, error))
		TALLOC_FREE(state);
	talloc_free(documents);
	return state;
}

/* Checks that the old head is still there, in case the target has been restored from a backup. */
static bool
write_head(State *state, Error *error)
{
	const Driver *driver = state->target->driver;
	void *ctx = memory_context(state);
	bool found = true;

	if (state->clock_offset)
		state->head.written_by = MAX(MAX(state->head.written_by, state->head.commit_time),
									 (clock_ms() + 1) * 1000 + state->clock_offset);
	talloc_free(state->written_head);
	state->written_head = document_print(state, save_head(ctx, &state->head));
	talloc_free(ctx);
	if (!state->stored_head || !driver->replace_state)
		return driver->write_state(state->target, KEY_HEAD, state->written_head, error);
	return driver->replace_state(state->target, KEY_HEAD, state->stored_head, state->written_head,
								 &found, error) &&
		   (found || error_set(error, ERROR_TRANSIENT,
							   "something else has changed driftline's state in the target"));
}

bool
state_save(State *state, Error *error)
{
	return write_head(state, error) && mappings_write(state->target, state->catalog, error);
}

void
state_committed(State *state)
{
	assert(state->written_head != NULL);
	talloc_free(state->stored_head);
	state->stored_head = state->written_head;
	state->written_head = NULL;
	catalog_commit(state->catalog);
}

bool
state_add_history(State *state, json_t *entry, Error *error)
{
	void *ctx = memory_context(state);
	int64_t serial = ++state->head.history;

	document_set_text(entry, "time", clock_format(ctx, clock_now()));

	bool ok = state_write(state->target, KEY_HISTORY, text_format(ctx, "%012" PRId64, serial),
						  entry, error) &&
			  (serial <= HISTORY_LENGTH ||
			   state_write(state->target, KEY_HISTORY,
						   text_format(ctx, "%012" PRId64, serial - HISTORY_LENGTH), NULL, error));

	talloc_free(ctx);
	return ok;
}

bool
state_retire_decision(State *state, const char *subject, const Decision *decision, Error *error)
{
	void *ctx = memory_context(state);
	bool ok = state_write(state->target, KEY_DECISION, subject, NULL, error);

	for (int i = 0; ok && decision && i < decision->nnotes; i++)
		ok = state_add_history(state, document_own(ctx, decision_save_note(&decision->notes[i])),
							   error);
	for (int i = 0; ok && decision && i < decision->nallowances; i++)
		ok = decision->allowances[i].used == 0 ||
			 state_add_history(
				 state, document_own(ctx, decision_save_skipped(&decision->allowances[i])), error);
	talloc_free(ctx);
	return ok;
}

bool
state_write_hold(State *state, const Hold *hold, Error *error)
{
	return state_write_new(state->target, KEY_HOLD, text_of_number(hold->mapping_id).text,
						   hold_save(hold), error);
}

State *
state_fetch(const void *ctx, Target *target, bool with_mappings, Error *error)
{
	State *state = target->driver->begin(target, true, error)
					   ? state_load(ctx, target, with_mappings, error)
					   : NULL;

	return state && target->driver->commit(target, error) ? state : NULL;
}

json_t *
state_fetch_documents(const void *ctx, Target *target, const char *prefix, Error *error)
{
	json_t *documents =
		target->driver->begin(target, true, error) ? state_read(ctx, target, prefix, error) : NULL;

	return documents && target->driver->commit(target, error) ? documents : NULL;
}

bool
state_fetch_decisions(State *state, Error *error)
{
	void *ctx = memory_context(state);
	bool ok = load_decisions(state, state_fetch_documents(ctx, state->target, KEY_DECISION, error));

	talloc_free(ctx);
	return ok;
}

bool
state_fetch_holds(State *state, Error *error)
{
	void *ctx = memory_context(state);
	bool ok = load_holds(state, state_fetch_documents(ctx, state->target, KEY_HOLD, error), error);

	talloc_free(ctx);
	return ok && state_fetch_decisions(state, error);
}

Hold *
state_find_hold(const State *state, int64_t mapping_id)
{
	for (int i = 0; i < state->nholds; i++)
		if (state->holds[i]->mapping_id == mapping_id)
			return state->holds[i];
	return NULL;
}

const Decision *
state_find_decision(const State *state, const char *subject)
{
	for (int i = 0; i < state->ndecisions; i++)
		if (text_equal(state->decisions[i]->subject, subject))
			return state->decisions[i];
	return NULL;
}

void
state_put_decision(State *state, Decision *decision)
{
	state_remove_decision(state, decision->subject);
	*APPEND(state, state->decisions, state->ndecisions) = talloc_steal(state, decision);
}

void
state_remove_decision(State *state, const char *subject)
{
	for (int i = 0; i < state->ndecisions; i++)
		if (text_equal(state->decisions[i]->subject, subject))
		{
			talloc_free(state->decisions[i]);
			state->decisions[i] = state->decisions[--state->ndecisions];
			return;
		}
}

const Decision *
state_decision(const State *state)
{
	return state->pause ? state_find_decision(state, state->pause->subject) : NULL;
}

bool
state_releases(const State *state, const Pause *pause)
{
	const Decision *decision = state_find_decision(state, pause->subject);

	return decision && decision->releases == pause->serial;
}

bool
state_is_released(const State *state)
{
	return state->pause && state_releases(state, state->pause);
}

bool
state_is_paused(const State *state)
{
	return state->pause && !state_is_released(state);
}

int
state_count_held(const State *state)
{
	int count = 0;

	for (int i = 0; i < state->nholds; i++)
		count += !state_releases(state, state->holds[i]->pause);
	return count;
}

int
state_count_open(const State *state)
{
	int count = state->pause ? pause_count_open(state->pause, state_decision(state)) : 0;

	for (int i = 0; i < state->nholds; i++)
	{
		const Pause *pause = state->holds[i]->pause;

		count += pause_count_open(pause, state_find_decision(state, pause->subject));
	}
	return count;
}

bool
state_follows(const Head *head, const TargetConfig *target)
{
	return text_equal(head->digest.hex, target->digest.hex);
}
