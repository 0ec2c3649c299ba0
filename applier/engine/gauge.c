#include "engine/gauge.h"

#include <pthread.h>

#include "base/clock.h"

struct Gauge
{
	pthread_mutex_t lock;
	Reading reading;
};

Gauge *
gauge_new(const void *ctx)
{
	Gauge *gauge = NEW(ctx, Gauge);

	*gauge = (Gauge){PTHREAD_MUTEX_INITIALIZER, {.taken_ms = clock_ms()}};
	return gauge;
}

Reading
gauge_read(Gauge *gauge)
{
	pthread_mutex_lock(&gauge->lock);

	Reading reading = gauge->reading;

	pthread_mutex_unlock(&gauge->lock);
	return reading;
}

Reading *
gauge_open(Gauge *gauge)
{
	pthread_mutex_lock(&gauge->lock);
	return &gauge->reading;
}

void
gauge_close(Gauge *gauge)
{
	gauge->reading.taken_ms = clock_ms();
	pthread_mutex_unlock(&gauge->lock);
}

void
gauge_note_commit(Gauge *gauge, const Counts *counts)
{
	if (gauge == NULL)
		return;

	Reading *reading = gauge_open(gauge);

	reading->counts.transactions += counts->transactions;
	reading->counts.inserts += counts->inserts;
	reading->counts.updates += counts->updates;
	reading->counts.deletes += counts->deletes;
	reading->counts.copied += counts->copied;
	reading->counts.schema_changes += counts->schema_changes;
	if (counts->copied)
		reading->copy.oid = 0;
	gauge_close(gauge);
}

void
gauge_note_failure(Gauge *gauge, Phase phase, const Error *error)
{
	if (gauge == NULL)
		return;

	Reading *reading = gauge_open(gauge);

	reading->phase = phase;
	reading->problem = *error;
	reading->retries += phase == PHASE_RETRYING;
	reading->copy.oid = 0;
	gauge_close(gauge);
}

const char *
gauge_phase_name(Phase phase)
{
	static const char *const names[ALL_PHASES] = {
		[PHASE_STARTING] = "starting",	 [PHASE_COPYING] = "copying",
		[PHASE_STREAMING] = "streaming", [PHASE_WAITING] = "waiting",
		[PHASE_PAUSED] = "paused",		 [PHASE_RETRYING] = "retrying",
		[PHASE_FAILED] = "failed",		 [PHASE_UNREACHABLE] = "unreachable",
	};

	return names[phase];
}
