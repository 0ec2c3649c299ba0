#include "engine/monitor/stats.h"

#include <pthread.h>

#include "base/clock.h"

struct Stats
{
	pthread_mutex_t lock;
	Reading reading;
};

Stats *
stats_new(const void *ctx)
{
	Stats *stats = NEW(ctx, Stats);

	*stats = (Stats){PTHREAD_MUTEX_INITIALIZER, {.taken_ms = clock_ms()}};
	return stats;
}

Reading
stats_read(Stats *stats)
{
	pthread_mutex_lock(&stats->lock);

	Reading reading = stats->reading;

	pthread_mutex_unlock(&stats->lock);
	return reading;
}

Reading *
stats_open(Stats *stats)
{
	pthread_mutex_lock(&stats->lock);
	return &stats->reading;
}

void
stats_close(Stats *stats)
{
	stats->reading.taken_ms = clock_ms();
	pthread_mutex_unlock(&stats->lock);
}

void
stats_note_commit(Stats *stats, const Counts *counts)
{
	if (stats == NULL)
		return;

	Reading *reading = stats_open(stats);

	reading->counts.transactions += counts->transactions;
	reading->counts.inserts += counts->inserts;
	reading->counts.updates += counts->updates;
	reading->counts.deletes += counts->deletes;
	reading->counts.copied += counts->copied;
	reading->counts.schema_changes += counts->schema_changes;
	stats_close(stats);
}

void
stats_note_failure(Stats *stats, Phase phase, const Error *error)
{
	if (stats == NULL)
		return;

	Reading *reading = stats_open(stats);

	reading->phase = phase;
	reading->problem = *error;
	reading->retries += phase == PHASE_RETRYING;
	reading->copy_table[0] = '\0';
	stats_close(stats);
}

void
stats_note_tables(Stats *stats, const Catalog *catalog)
{
	if (stats == NULL)
		return;

	Reading *reading = stats_open(stats);

	reading->tables = reading->awaiting_copy = 0;
	CATALOG_EACH(mapping, catalog)
	{
		reading->tables += mapping_is_replicated(mapping);
		reading->awaiting_copy += mapping_awaits_copy(mapping);
	}
	stats_close(stats);
}

void
stats_note_schema(Stats *stats, int64_t problems)
{
	if (stats == NULL)
		return;
	stats_open(stats)->schema_problems = problems;
	stats_close(stats);
}

void
stats_note_wait(Stats *stats, bool waits_elsewhere)
{
	if (stats == NULL)
		return;
	stats_open(stats)->waits_elsewhere = waits_elsewhere;
	stats_close(stats);
}

void
stats_note_copy(Stats *stats, const char *table, const CopyFigures *figures)
{
	if (stats == NULL)
		return;

	Reading *reading = stats_open(stats);

	snprintf(reading->copy_table, sizeof(reading->copy_table), "%s", table ? table : "");
	reading->copy = figures ? *figures : (CopyFigures){0};
	stats_close(stats);
}

const char *
stats_phase_name(Phase phase)
{
	static const char *const names[ALL_PHASES] = {
		[PHASE_STARTING] = "starting",		 [PHASE_STANDBY] = "standby",
		[PHASE_COPYING] = "copying",		 [PHASE_STREAMING] = "streaming",
		[PHASE_WAITING] = "waiting",		 [PHASE_PAUSED] = "paused",
		[PHASE_RETRYING] = "retrying",		 [PHASE_FAILED] = "failed",
		[PHASE_UNREACHABLE] = "unreachable",
	};

	return names[phase];
}
