#include "engine/copy/align.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "engine/apply/receiver.h"
#include "engine/monitor/stats.h"
#include "engine/reconcile/catalog_diff.h"
#include "engine/reconcile/scan.h"

bool
align_is_due(const Session *session)
{
	return session->catalog_diff_due || session->state->head.scan != SCAN_NONE;
}

static Outcome
align_with(Session *session, Snapshot *snapshot, Position position, Error *error)
{
	const Head *head = &session->state->head;
	Outcome outcome = OUTCOME_DONE;

	log_debug("took a snapshot at " POSITION_FORMAT, POSITION_PARTS(position));
	failpoint("snapshot-taken");
	if (head->scan >= SCAN_FIRST)
		session->reached = position;
	while (session->reached < position && outcome == OUTCOME_DONE)
	{
		/* This is a sign of life, since the stream may have nothing for us for a long time. */
		stats_note_wait(session->pipeline->stats, false);
		outcome = clock_check_stop(error) ? receiver_run(session, position, CLOCK_TICK_MS, error)
										  : OUTCOME_FAILED;
	}

	/* A stream is told of the mapped tables only as it opens. */
	if (outcome == OUTCOME_FAILED || !receiver_close(session, error))
		return OUTCOME_FAILED;
	if (outcome == OUTCOME_DONE)
		outcome = catalog_diff_run(session, snapshot, error);
	if (outcome == OUTCOME_DONE && head->scan != SCAN_NONE)
		outcome = scan_run(session, snapshot, error);
	return outcome;
}

Outcome
align_advance(Session *session, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;
	Position position;

	/* The stream catches up first, or the snapshot would be outdated by the time it got there. */
	if (session->state->head.scan < SCAN_FIRST)
	{
		if (session->awaited == 0 && !mode->stream.mark(session->source, &session->awaited, error))
			return OUTCOME_FAILED;
		if (session->reached < session->awaited)
			return receiver_run(session, 0, CLOCK_TICK_MS, error);
	}

	/* The snapshot waits for every transaction of the server, which may be the target's too. */
	tracker_make_way(session->tracker, session->state->catalog, NULL);
	stats_note_wait(session->pipeline->stats, true);

	Snapshot *snapshot = mode->snapshot.open(session->source, session, &position, error);

	stats_note_wait(session->pipeline->stats, false);

	Outcome outcome = snapshot ? align_with(session, snapshot, position, error) : OUTCOME_FAILED;

	talloc_free(snapshot);
	session->awaited = 0;
	return outcome;
}

bool
align_matches(Session *session, const Mapping *mapping, const Description *described)
{
	const SnapshotReader *reader = &session->pipeline->mode->snapshot;
	json_t *change =
		reader->compare ? reader->compare(mapping->source, described, "dropped") : NULL;
	NumberText id = text_of_number(mapping->id);

	if (change == NULL)
		return true;
	if (session->diffed == NULL)
		session->diffed = document_object(session);

	/* Some differences remain after a catalog diff, such as in labels that a mask hides. */
	json_object_del(json_object_get(json_object_get(change, "description"), "notes"), "snapshot");

	bool remains = described && json_equal(change, json_object_get(session->diffed, id.text));

	/* A capture will come to tell of any change, and the chunk has to wait for that. */
	remains &=
		session_compares(session) || json_array_size(json_object_get(change, "changes")) == 0;
	json_object_set_new(session->diffed, id.text, change);
	session->catalog_diff_due |= !remains && session_compares(session);
	return remains;
}
