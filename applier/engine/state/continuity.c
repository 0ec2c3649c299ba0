#include "engine/state/continuity.h"

#include "engine/pipeline/hint.h"

typedef struct Rereading
{
	const Head *head;
	const SlotState *slot;
	bool has_last;	 /* the last transaction that the target applied */
	bool has_others; /* that committed after the target had passed their place */
} Rereading;

static const char *const problems[] = {
	[BREAK_FOREIGN_SLOT] = "its replication slot belongs to a different source database",
	[BREAK_NO_STATE] = ("the source has its replication slot, but the target has no state: it was "
						"emptied or replaced, or another pipeline has this name"),
	[BREAK_OTHER_SOURCE] =
		"the source is a different database from the one that it was copied from",
	[BREAK_OTHER_MODE] = "its read mode has been changed",
	[BREAK_UNWATCHED] = ("driftline's event triggers or publications at the source have been "
						 "dropped or disabled, so changes may have been missed"),
	[BREAK_NO_SLOT] = "its replication slot is lost: the source no longer has it",
	[BREAK_NO_WAL] = "its replication slot is lost: the source has removed WAL that it needs",
	[BREAK_TARGET_OLDER] =
		"the target is older than its replication slot, as after a restore from a backup",
	[BREAK_SOURCE_OLDER] =
		("the source is older than the target, as after a failover or a restore from a "
		 "backup or a disk snapshot"),
	[BREAK_OTHER_BUFFER] = "the buffer is not the one that fed it, or its capture has begun anew",
	[BREAK_OVERTAKEN] = ("the buffer no longer has the changes that it needs, as when the topic's "
						 "retention has overtaken it"),
	[BREAK_LEFT_OUT] = "the capture of its former buffer last ran without one of its tables",
	[BREAK_GIVEN_UP] = "its replication slot was given up at max_retained_wal",
};

bool
continuity_same_source(const Head *head, const SourceIdentity *identity)
{
	return text_equal(head->system, identity->system) && head->database == identity->database;
}

bool
continuity_upgraded(const Head *head, const SourceIdentity *identity, const SlotState *slot)
{
	return head->exists && identity->major_version > head->major_version &&
		   head->database == identity->database && slot->exists && !slot->foreign && !slot->lost &&
		   (slot->is_buffer ? slot->confirmed <= head->position
							: slot->confirmed >= head->position);
}

static Break
find_break(const Head *head, const Source *source, const SlotState *slot)
{
	const SourceIdentity *identity = &source->identity;

	if (head->exists && continuity_same_source(head, identity) &&
		(!slot->exists || slot->database == identity->database) &&
		!text_equal(head->read_mode[0] ? head->read_mode : "driftline",
					source->mode->capabilities.name))
		return BREAK_OTHER_MODE;

	/* After a dump and restore within one cluster, our slot is still with the old database. */
	if (slot->foreign &&
		!(head->exists && text_equal(head->system, identity->system) &&
		  slot->database == head->database && slot->database != identity->database))
		return BREAK_FOREIGN_SLOT;
	if (!head->exists)
		return slot->exists || slot->given_up ? BREAK_NO_STATE : BREAK_NONE;
	if (!continuity_same_source(head, identity))
		return text_equal(head->system, STATE_NO_SOURCE) ? BREAK_FED : BREAK_OTHER_SOURCE;
	if (head->creating_slot || source->mode->capabilities.polls)
		return BREAK_NONE;
	if (!slot->exists && !slot->given_up)
		return slot->is_buffer ? BREAK_OTHER_BUFFER : BREAK_NO_SLOT;
	if (slot->lost)
		return slot->unwatched ? BREAK_UNWATCHED : BREAK_NO_WAL;
	if (slot->confirmed <= head->position)
		return BREAK_NONE;
	return slot->is_buffer ? BREAK_OVERTAKEN : BREAK_TARGET_OLDER;
}

/* A source that has lost WAL soon writes other WAL in its place, so its position proves little. */
static bool
has_forked(const Head *head, const json_t *lineage, Source *source, bool *forked, Error *error)
{
	int64_t timeline = document_integer(lineage, "timeline");
	Position shared = head->position;
	bool ok = timeline == 0 || source->identity.timeline == 0 ||
			  timeline == source->identity.timeline ||
			  source->mode->setup.find_fork(source, timeline, &shared, error);

	*forked = document_flag(lineage, "forked") || shared < head->position;
	return ok;
}

static bool
is_seal_broken(const json_t *lineage, int64_t seal)
{
	return seal && document_integer(lineage, "triggers") &&
		   document_integer(lineage, "triggers") != seal;
}

bool
continuity_inspect(const State *state, Source *source, const SlotState *slot, bool at_rest,
				   Break *found, Error *error)
{
	const Head *head = &state->head;
	bool forked = false;
	bool unwatched = false;

	*found = BREAK_NONE;
	if (continuity_upgraded(head, &source->identity, slot))
		return true;
	*found = find_break(head, source, slot);
	if (*found != BREAK_NONE || !head->exists || head->creating_slot)
		return true;

	/* A standby that has restarted accepts connections before it is back where it was. */
	if (at_rest && source->is_standby && slot->head < head->position)
		return error_set(
			error, ERROR_TRANSIENT,
			"the source is a standby that has not yet replayed all that the target has");

	void *ctx = memory_context(NULL);
	const json_t *stored = state_fetch_documents(ctx, state->target, KEY_LINEAGE, error);
	const json_t *lineage = json_object_get(stored, "");
	bool ok = stored && has_forked(head, lineage, source, &forked, error) &&
			  (!is_seal_broken(lineage, slot->trigger_seal) ||
			   source->mode->setup.needed_triggers(source, head->xid_horizon, &unwatched, error));

	if (forked || (at_rest && slot->head < head->position))
		*found = BREAK_SOURCE_OLDER;
	else if (unwatched || document_flag(lineage, "unwatched"))
		*found = BREAK_UNWATCHED;
	else if (slot->given_up) /* This comes last, so that giving up hides no other break. */
		*found = BREAK_GIVEN_UP;
	talloc_free(ctx);
	return ok;
}

/*
 * Whether a commit is later than the time at which the target passed its position. The clock of a
 * primary or publisher may be ahead of the source's, so there a late time alone is no evidence.
 * Putting files back takes a restart, and the commit must then lie between that and the present.
 */
static bool
is_too_late(const Head *head, const SlotState *slot, int64_t time)
{
	if (slot->has_foreign_times)
		return head->written_by < slot->started_at && slot->started_at < time && time <= slot->time;
	return time > head->written_by;
}

static void
note_commit(void *argument, Begin transaction)
{
	Rereading *rereading = argument;
	const Head *head = rereading->head;

	rereading->has_last |=
		transaction.position == head->commit_position && transaction.time == head->commit_time;
	rereading->has_others |= transaction.position > head->commit_position &&
							 is_too_late(head, rereading->slot, transaction.time);
}

/* A healthy source has two reasons to leave out the last transaction that was applied. */
static bool
look_again(Source *source, Rereading *rereading, Error *error)
{
	Position last = rereading->head->commit_position;
	SlotState slot;

	/* It was applied under rules that selected other tables. */
	if (!source->mode->stream.list_commits(source, last, last + 1, true, note_commit, rereading,
										   error) ||
		!source->mode->setup.inspect_slot(source, &slot, error))
		return false;

	/* Or our previous walsender took in a last confirmation after we had inspected the slot. */
	rereading->has_last |= last < slot.confirmed;
	return true;
}

/* The slot is put back with the other files, so only what follows its position can differ. */
bool
continuity_replay(const State *state, Source *source, const SlotState *slot, Break *found,
				  Error *error)
{
	const Head *head = &state->head;
	Rereading rereading = {
		head, slot, .has_last = head->commit_position < slot->confirmed || !head->commit_time};

	if (!source->mode->stream.list_commits || !head->written_by || head->creating_slot ||
		slot->confirmed >= head->position)
		return true;
	if (!source->mode->stream.list_commits(source, slot->confirmed, head->position, false,
										   note_commit, &rereading, error))
		return false;

	if (!rereading.has_last && !look_again(source, &rereading, error))
		return false;
	if (!rereading.has_last || rereading.has_others)
		*found = BREAK_SOURCE_OLDER;
	return true;
}

bool
continuity_require(const Pipeline *pipeline, Break found, Error *error)
{
	const char *name = pipeline->scope.target->slot;

	if (found == BREAK_NONE)
		return true;

	void *ctx = memory_context(NULL);
	const char *resync = hint_command(ctx, pipeline, "resync");

	if (found == BREAK_FED)
	{
		error_format(
			error, ERROR_FAILED,
			"only \"driftline apply\" can feed this target, which has no replication slot");
		error_format_part(error->hint, sizeof(error->hint),
						  "To hand it over to \"run\", copy everything with \"%s --all\".", resync);
		talloc_free(ctx);
		return false;
	}
	if (config_is_capture(pipeline->scope.config))
		error_format(error, ERROR_FAILED, "cannot go on capturing: %s",
					 text_replace(ctx, problems[found], "the target", "the buffer"));
	else
		error_format(error, ERROR_FAILED, "cannot go on replicating to this target: %s",
					 problems[found]);
	if (found != BREAK_OTHER_BUFFER && found != BREAK_OVERTAKEN && found != BREAK_LEFT_OUT)
		error_format_part(error->detail, sizeof(error->detail), "The slot's name is \"%s\".", name);
	if (found == BREAK_GIVEN_UP)
		error_format_part(error->hint, sizeof(error->hint),
						  "\"%s\" copies every table again by itself.",
						  hint_command(ctx, pipeline, "run"));
	else if (found == BREAK_LEFT_OUT)
		error_format_part(
			error->hint, sizeof(error->hint),
			"Put \"buffer\" back, and let the target catch up before you take it out.");
	else if (found == BREAK_FOREIGN_SLOT)
		error_format_part(
			error->hint, sizeof(error->hint),
			"Check the source's URL, or give the pipeline another name. If the slot is of no "
			"more use, run SELECT pg_drop_replication_slot('%s'), and then \"%s --all\".",
			name, resync);
	else
		error_format_part(error->hint, sizeof(error->hint),
						  "If both URLs are right, copy everything again with \"%s --all\".",
						  resync);
	talloc_free(ctx);
	return false;
}

bool
continuity_doubts_owner(Break found)
{
	return found == BREAK_FOREIGN_SLOT || found == BREAK_NO_STATE || found == BREAK_FED ||
		   found == BREAK_OTHER_SOURCE || found == BREAK_TARGET_OLDER;
}

bool
continuity_note(State *state, const SourceIdentity *identity, Break found, Error *error)
{
	void *ctx = memory_context(NULL);
	const json_t *stored = state_read(ctx, state->target, KEY_LINEAGE, error);
	json_t *lineage = document_object(ctx);

	/* While the triggers were out of action, a table may have left an extension unnoticed. */
	if (is_seal_broken(json_object_get(stored, ""), state->trigger_seal) &&
		state->head.scan == SCAN_NONE)
		state->head.scan = SCAN_RULES;
	document_set_integer(lineage, "timeline", identity->timeline);
	document_set_flag(lineage, "forked", found == BREAK_SOURCE_OLDER);
	document_set_flag(lineage, "unwatched", found == BREAK_UNWATCHED);
	if (state->trigger_seal)
		document_set_integer(lineage, "triggers", state->trigger_seal);

	bool ok = stored && state_write(state->target, KEY_LINEAGE, "", lineage, error);

	talloc_free(ctx);
	return ok;
}
