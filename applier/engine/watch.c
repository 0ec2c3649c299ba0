/*
 * What the worker does so that it can be watched: by "status", on a terminal, and through a gauge.
 */
#include "base/clock.h"
#include "base/log.h"
#include "engine/pause_report.h"
#include "engine/status.h"
#include "engine/work.h"

#define POST_PROGRESS_MS 1000

/* Without this, the first transaction after a quiet night would look hours late to "status". */
#define IDLE_SAVE_MS 10000

bool
watch_source(Worker *worker, const SlotState *slot, Error *error)
{
	Session *session = worker->session;
	const State *state = session->state;
	Landmark *landmark = &session->landmark;
	Gauge *gauge = worker->pipeline->gauge;

	if (gauge)
	{
		gauge_open(gauge)->heard_ms = clock_ms();
		gauge_close(gauge);
	}

	/* Only a round shows when a polled target was complete, and it stores that. */
	if (worker->pipeline->mode->capabilities.polls)
		return true;
	if (landmark->time == 0)
	{
		landmark->position = slot->head;
		landmark->time = slot->time;
	}

	bool is_idle = landmark->stored_ms && landmark->stored == state->head.position && !state->pause;

	if (is_idle && clock_ms() - landmark->stored_ms < IDLE_SAVE_MS)
		return true;
	landmark->stored = state->head.position;
	landmark->stored_ms = clock_ms();
	return !is_idle || work_save_state(worker, error);
}

static void
count_tables(Reading *reading, const Catalog *catalog)
{
	reading->tables = reading->awaiting_copy = 0;
	CATALOG_EACH(mapping, catalog)
	{
		reading->tables += mapping->state == MAPPING_ACTIVE;
		reading->awaiting_copy += mapping_awaits_copy(mapping);
	}
}

static void
show_state(Reading *reading, Worker *worker)
{
	const Session *session = worker->session;
	const State *state = session->state;

	/* Before copy_is_wanted, which clears the flag. */
	if (session->mappings_changed)
		count_tables(reading, state->catalog);
	reading->phase = state->pause			  ? PHASE_PAUSED
					 : copy_is_wanted(worker) ? PHASE_COPYING
											  : PHASE_STREAMING;
	reading->has_state = true;
	reading->reached = session->reached;
	reading->complete_at = status_complete_at(&state->head);
	reading->pending = 0;
	DOCUMENT_EACH(pending, state->pause, "pending")
		reading->pending += pause_report_answer(state_decision(state), pending) == NULL;
	reading->pauses = state->head.pauses;
	reading->copies = state->head.copies;
	reading->history = state->head.history;
	reading->copy.oid = 0;
}

void
watch_worker(Worker *worker)
{
	Session *session = worker->session;
	Landmark *landmark = &session->landmark;
	Gauge *gauge = worker->pipeline->gauge;

	if (landmark->time && session->reached >= landmark->position)
	{
		session->state->head.complete_at = landmark->time;
		landmark->time = 0;
	}
	if (gauge == NULL)
		return;
	show_state(gauge_open(gauge), worker);
	gauge_close(gauge);
}

void
watch_copy(Worker *worker, const char *table, const CopyProgress *progress)
{
	Session *session = worker->session;
	Gauge *gauge = worker->pipeline->gauge;
	json_t *copy = status_describe_copy(table, progress);
	char *words = status_print_copy(NULL, copy);
	Error ignored;

	log_progress("copying %s", words);
	talloc_free(words);
	json_decref(copy);

	/* The connection is idle during a copy. If it has failed, its next real use says so. */
	if (progress->oid != session->posted_oid || clock_ms() >= session->next_progress_post)
	{
		session->posted_oid = progress->oid;
		session->next_progress_post = clock_ms() + POST_PROGRESS_MS;
		worker->pipeline->mode->post_progress(session->source, progress, &ignored);
	}
	if (gauge == NULL)
		return;

	Reading *reading = gauge_open(gauge);

	reading->copy = *progress;
	snprintf(reading->copy_table, sizeof(reading->copy_table), "%s", table);
	reading->copies = session->state->head.copies;
	if (progress->number == 1)
		count_tables(reading, session->state->catalog);
	reading->awaiting_copy = progress->total - progress->number + 1;
	gauge_close(gauge);
}
