/* The read mode poll: snapshots and the catalog, with no slot and no privilege but SELECT. */
#include "model/problem.h"
#include "source/modes.h"
#include "source/postgres/capture.h"
#include "source/postgres/outline.h"

#define OLDEST_VERSION 14

static Source *
poll_open(const void *ctx, const Config *config, const char *slot, Error *error)
{
	Server *server = outline_open(ctx, &poll_read_mode, config, slot, error);

	if (server == NULL)
		return NULL;

	/* A timeline's history is only to be had over a replication connection. */
	server->source.identity.timeline = 0;
	server->plugin = "";
	return &server->source;
}

static bool
poll_check(Source *source, Error *error)
{
	return source->identity.major_version >= OLDEST_VERSION ||
		   error_set(error, ERROR_FAILED, "the source must be PostgreSQL %d or later",
					 OLDEST_VERSION) ||
		   error_hint(error, "Upgrade it.");
}

static bool
poll_preflight(Source *source, json_t *problems, Error *error)
{
	problem_add(problems, SEVERITY_NOTE, "%s", pq_describe(source, ((Server *) source)->pq));
	problem_add(problems, SEVERITY_NOTE,
				"read mode poll copies a table with no cursor whole every %d seconds, and one "
				"with a cursor whenever rows have been deleted from it",
				((Server *) source)->config->refresh_interval);
	if (!poll_check(source, error))
		problem_add_error(problems, SEVERITY_ERROR, error);

	/* A round's snapshot takes two more sessions, for which a pool may have no room. */
	if (((Server *) source)->pq->is_pooled)
	{
		Snapshot *snapshot = snapshot_begin((Server *) source, source, NULL, error);

		if (snapshot == NULL)
			problem_add_error(problems, SEVERITY_ERROR, error);
		talloc_free(snapshot);
	}
	return true;
}

static bool
poll_preflight_table(Source *source, const Description *table, const char **identity_cure,
					 json_t *problems, Error *error)
{
	bool ok = server_preflight_table(source, table, identity_cure, problems, error);

	*identity_cure = NULL;
	return ok;
}

/* A slot of this name is one that another read mode has left. */
static bool
poll_inspect_slot(Source *source, SlotState *state, Error *error)
{
	if (!server_inspect_slot(source, state, error))
		return false;
	if (!state->exists || state->database != source->identity.database)
		*state = (SlotState){.head = state->head, .time = state->time};
	state->foreign = false;
	return true;
}

static bool
poll_mark(Source *source, Position *position, Error *error)
{
	SlotState state;

	if (!server_inspect_slot(source, &state, error))
		return false;
	*position = state.head;
	return true;
}

static bool
poll_drop_slot(Source *source, Error *error)
{
	SlotState state;

	return poll_inspect_slot(source, &state, error) &&
		   (state.exists ? server_drop_slot(source, error) : give_up_drop_marker(source, error));
}

static Snapshot *
poll_open_snapshot(Source *source, const void *ctx, Position *position, Error *error)
{
	return poll_mark(source, position, error) ? snapshot_begin((Server *) source, ctx, NULL, error)
											  : NULL;
}

static json_t *
poll_compare(const Description *old, const Description *new, const char *cause)
{
	json_t *record = outline_compare(old, new, cause);
	json_t *changes = json_object_get(record, "changes");

	/* A round cannot tell when a partition left, so the next census looks for its rows instead. */
	while (document_is(json_array_get(changes, 0), "event", "truncate"))
	{
		json_array_remove(changes, 0);
		document_set_flag(record, "refiled", true);
	}

	/* A new column may have been filled since, by an update that did not move the cursor. */
	DOCUMENT_EACH(change, record, "changes")
		if (document_is(change, "event", "add_column"))
			document_set_text(change, "values", "unknown");
	return record;
}

const ReadMode poll_read_mode = {
	.capabilities =
		{
			.name = "poll",
			.polls = true,
			.blind = {[EVENT_TRUNCATE] = "read mode poll cannot tell a TRUNCATE from deletes",
					  [EVENT_KEYLESS_UPDATE] = "read mode poll reads rows, and sees no updates"},
		},
	.plan_mode = &pgoutput_read_mode,
	SERVER_ENTRIES,
	.open = poll_open,
	.setup.check = poll_check,
	.setup.preflight = poll_preflight,
	.setup.preflight_table = poll_preflight_table,
	.setup.tear_down = capture_withdraw,
	.setup.inspect_slot = poll_inspect_slot,
	.setup.create_slot = poll_mark,
	.setup.drop_slot = poll_drop_slot,
	.stream.mark = poll_mark,
	.snapshot.describe = outline_describe,
	.snapshot.compare = poll_compare,
	.snapshot.open = poll_open_snapshot,
};
