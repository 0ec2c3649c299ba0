#include "web/monitor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/os/thread.h"
#include "engine/buffer/route.h"
#include "engine/monitor/progress.h"
#include "engine/monitor/stats.h"
#include "engine/pause/report.h"
#include "engine/pipeline/retention.h"

#define SAMPLE_MS 1000
#define SAMPLES 3600

/* A smaller lag is measured directly, by timing how long the worker takes to catch up. */
#define TIMED_LAG_MS 250
#define TIMING_STEP_MS 2

/* After this long a silent worker may be waiting for a lock, and a reading of the slot is stale. */
#define SILENCE_MS 3000

/* A server that takes longer to answer counts as unreachable, though its connections are open. */
#define UNANSWERED_MS 5000

typedef struct Sample
{
	int64_t time_ms;
	int64_t lag;  /* in microseconds; negative if unknown */
	int64_t rows; /* applied and copied so far */
} Sample;

/* The result of the last probe of the source. */
typedef struct SourceProbe
{
	int64_t taken_ms; /* 0 until it has answered */
	SlotState slot;
	int64_t lag;
	int64_t complete_at;
} SourceProbe;

/* The result of probing the target, which happens only while the worker is silent. */
typedef struct TargetProbe
{
	int64_t asked_ms; /* of the first question that is still unanswered, or 0 */
	char waiting_for[256];
} TargetProbe;

typedef struct Findings
{
	SourceProbe source;
	TargetProbe target;
} Findings;

/* Either server may never answer, so each has a thread, and the samples have a third. */
#define THREADS 3

struct Monitor
{
	const Pipeline *pipeline;
	int64_t started_ms;
	pthread_t threads[THREADS];
	int nthreads;
	pthread_mutex_t turn;

	pthread_mutex_t lock; /* for what follows */
	Findings findings;
	Sample samples[SAMPLES];
	int64_t nsamples;
};

static Findings
read_findings(Monitor *monitor)
{
	pthread_mutex_lock(&monitor->lock);

	Findings findings = monitor->findings;

	pthread_mutex_unlock(&monitor->lock);
	return findings;
}

static bool
is_fresh(int64_t taken_ms)
{
	return taken_ms > 0 && clock_ms() - taken_ms < SILENCE_MS;
}

/* In microseconds; negative if unknown. */
static int64_t
time_since_complete(const SourceProbe *probe, const Reading *reading)
{
	int64_t complete_at =
		probe->complete_at > reading->complete_at ? probe->complete_at : reading->complete_at;
	int64_t now =
		probe->taken_ms ? probe->slot.time + 1000 * (clock_ms() - probe->taken_ms) : clock_now();

	return complete_at == 0 ? -1 : now > complete_at ? now - complete_at : 0;
}

/*
 * Returns when the source last answered the monitor or the worker. The worker counts too, since the
 * source may have no room for the monitor's connection.
 */
static int64_t
last_heard(const SourceProbe *probe, const Reading *reading)
{
	return probe->taken_ms > reading->heard_ms ? probe->taken_ms : reading->heard_ms;
}

static bool
is_source_up(const SourceProbe *probe, const Reading *reading)
{
	int64_t heard_ms = last_heard(probe, reading);

	return heard_ms > 0 && clock_ms() - heard_ms < UNANSWERED_MS;
}

/* While the source does not answer, only a paused target is known to be behind. */
static int64_t
current_lag(const SourceProbe *probe, const Reading *reading)
{
	if (is_fresh(probe->taken_ms))
		return probe->lag;
	return is_source_up(probe, reading) || reading->phase == PHASE_PAUSED
			   ? time_since_complete(probe, reading)
			   : -1;
}

static bool
probe_source(const Monitor *monitor, Source *source, SourceProbe *probe, Error *error)
{
	Stats *stats = monitor->pipeline->stats;

	/* When polling, reaching a position does not prove that the target has every row. */
	bool polls = source->mode->capabilities.polls;

	if (!source->mode->setup.inspect_slot(source, &probe->slot, error))
		return false;
	probe->taken_ms = clock_ms();
	for (int64_t waited = 0;; waited = clock_ms() - probe->taken_ms)
	{
		Reading reading = stats_read(stats);

		if (!polls && reading.reached >= probe->slot.head)
		{
			probe->complete_at = probe->slot.time;
			probe->lag = 1000 * waited;
			return true;
		}
		if (polls || waited > TIMED_LAG_MS || reading.phase != PHASE_STREAMING)
		{
			probe->lag = time_since_complete(probe, &reading);
			return true;
		}
		if (!clock_sleep(TIMING_STEP_MS, error))
			return false;
	}
}

static bool
is_silent(const Reading *reading)
{
	return reading->phase < PHASE_WAITING && !is_fresh(reading->taken_ms);
}

static bool
await_next(int64_t started)
{
	Error stopped;

	return clock_sleep(started + SAMPLE_MS - clock_ms(), &stopped);
}

/* If the buffer does not answer, the source's own figures are still of use. */
static Source *
open_source(const Pipeline *pipeline, int64_t epoch, Error *error)
{
	Source *source = pipeline_open_source(NULL, pipeline, error);

	if (source && epoch && pipeline->scope.config->has_buffer &&
		!route_open(source, pipeline, NULL, epoch, error))
		log_debug("the monitor could not read the buffer");
	return source;
}

/* Errors are not reported here, since the worker meets and reports the same ones. */
static void *
watch_source(void *argument)
{
	Monitor *monitor = argument;
	Source *source = NULL;
	SourceProbe probe = {0};
	int64_t started;
	Error error;

	do
	{
		int64_t epoch = stats_read(monitor->pipeline->stats).epoch;

		started = clock_ms();
		if (source && epoch != (source->is_buffered ? route_epoch(source) : 0))
			TALLOC_FREE(source);
		if ((source || (source = open_source(monitor->pipeline, epoch, &error))) &&
			!probe_source(monitor, source, &probe, &error))
			TALLOC_FREE(source);
		pthread_mutex_lock(&monitor->lock);
		monitor->findings.source = probe;
		pthread_mutex_unlock(&monitor->lock);
	} while (await_next(started));
	talloc_free(source);
	return NULL;
}

static void
set_target_probe(Monitor *monitor, int64_t asked_ms, const char *waiting_for)
{
	TargetProbe *probe = &monitor->findings.target;

	pthread_mutex_lock(&monitor->lock);
	probe->asked_ms = asked_ms;
	snprintf(probe->waiting_for, sizeof(probe->waiting_for), "%s", waiting_for ? waiting_for : "");
	pthread_mutex_unlock(&monitor->lock);
}

static void
probe_target(Monitor *monitor, Target **target)
{
	const Pipeline *pipeline = monitor->pipeline;
	const TargetProbe earlier = read_findings(monitor).target;
	int64_t asked_ms = earlier.asked_ms ? earlier.asked_ms : clock_ms();
	void *ctx = memory_context(NULL);
	Activity activity = {0};
	Error error;

	set_target_probe(monitor, asked_ms, earlier.waiting_for);

	bool ok = (*target || (*target = pipeline_open_target(NULL, pipeline, &error))) &&
			  pipeline->driver->activity(*target, ctx, &activity, &error);

	/* A server that refuses us is reachable. */
	set_target_probe(monitor, !ok && error.kind == ERROR_TRANSIENT ? asked_ms : 0,
					 activity.waiting);
	if (!ok)
		TALLOC_FREE(*target);
	talloc_free(ctx);
}

/* The connection is kept for as long as the worker is silent. */
static void *
watch_target(void *argument)
{
	Monitor *monitor = argument;
	Target *target = NULL;
	int64_t started;

	do
	{
		const Reading reading = stats_read(monitor->pipeline->stats);

		started = clock_ms();
		if (is_silent(&reading))
			probe_target(monitor, &target);
		else
		{
			TALLOC_FREE(target);
			set_target_probe(monitor, 0, NULL);
		}
	} while (await_next(started));
	talloc_free(target);
	return NULL;
}

static int64_t
count_rows(const Reading *reading)
{
	const Counts *counts = &reading->counts;

	return counts->inserts + counts->updates + counts->deletes + counts->copied;
}

static void *
take_samples(void *argument)
{
	Monitor *monitor = argument;
	int64_t started;

	do
	{
		const Reading reading = stats_read(monitor->pipeline->stats);

		started = clock_ms();
		pthread_mutex_lock(&monitor->lock);
		monitor->samples[monitor->nsamples++ % SAMPLES] =
			(Sample){clock_now() / 1000, current_lag(&monitor->findings.source, &reading),
					 count_rows(&reading)};
		pthread_mutex_unlock(&monitor->lock);
	} while (await_next(started));
	return NULL;
}

Monitor *
monitor_new(const void *ctx, const Pipeline *pipeline, const Monitor *earlier)
{
	Monitor *monitor = NEW(ctx, Monitor);

	monitor->pipeline = pipeline;
	monitor->started_ms = clock_ms();
	pthread_mutex_init(&monitor->turn, NULL);
	pthread_mutex_init(&monitor->lock, NULL);
	if (earlier)
	{
		memcpy(monitor->samples, earlier->samples, sizeof(monitor->samples));
		monitor->nsamples = earlier->nsamples;
	}
	return monitor;
}

bool
monitor_start(Monitor *monitor, Error *error)
{
	static void *(*const loops[THREADS])(void *) = {watch_source, watch_target, take_samples};

	for (int i = 0; i < THREADS; i++, monitor->nthreads++)
		if (!thread_start(&monitor->threads[i], loops[i], monitor, error))
			return false;
	return true;
}

void
monitor_join(Monitor *monitor)
{
	while (monitor->nthreads > 0)
		pthread_join(monitor->threads[--monitor->nthreads], NULL);
}

const Pipeline *
monitor_pipeline(const Monitor *monitor)
{
	return monitor->pipeline;
}

pthread_mutex_t *
monitor_turn(Monitor *monitor)
{
	return &monitor->turn;
}

static void
add_state(json_t *report, const Reading *reading)
{
	document_set_integer(report, "tables", reading->tables);
	document_set_integer(report, "awaiting_copy", reading->awaiting_copy);
	document_set_integer(report, "held", reading->held);
	document_set_integer(report, "pending", reading->pending);
	document_set_integer(report, "schema_problems", reading->schema_problems);
	document_set_integer(report, "pauses", reading->pauses);
	document_set_integer(report, "copies", reading->copies);
	document_set_integer(report, "history", reading->history);
}

static void
add_counts(json_t *report, const Reading *reading)
{
	const Counts *counts = &reading->counts;

	document_set_integer(report, "retries", reading->retries);
	document_set_integer(report, "transactions", counts->transactions);
	document_set_integer(report, "inserts", counts->inserts);
	document_set_integer(report, "updates", counts->updates);
	document_set_integer(report, "deletes", counts->deletes);
	document_set_integer(report, "copied_rows", counts->copied);
	document_set_integer(report, "schema_changes", counts->schema_changes);
}

static void
add_slot(json_t *report, const SlotState *slot, Position reached)
{
	/* The worker knows no position until it has reached the target. */
	if (reached > 0)
		document_set_integer(report, "lag_bytes",
							 slot->head > reached ? (int64_t) (slot->head - reached) : 0);
	if (slot->is_buffer && slot->captured)
	{
		json_t *capture = json_object();
		bool is_level = slot->captured >= slot->head;

		document_set_integer(capture, "lag_bytes",
							 is_level ? 0 : (int64_t) (slot->head - slot->captured));
		progress_set_lag(capture, is_level ? 0 : slot->time - slot->captured_at);
		json_object_set_new(report, "capture", capture);
	}
	json_object_set_new(report, "has_slot", json_boolean(slot->exists && !slot->lost));
	if (slot->exists && !slot->lost)
		pause_report_add_wal(report, slot);
}

/*
 * Returns "source" or "target" if that server has stopped answering, or else NULL. A worker that is
 * waiting on a frozen server cannot report that itself.
 */
static const char *
find_unreachable(const Monitor *monitor, const Findings *findings, const Reading *reading)
{
	int64_t asked_ms = findings->target.asked_ms;

	if (reading->phase >= PHASE_WAITING)
		return NULL;
	if (!is_source_up(&findings->source, reading) &&
		clock_ms() - monitor->started_ms >= UNANSWERED_MS)
		return "source";
	return is_silent(reading) && asked_ms && clock_ms() - asked_ms >= UNANSWERED_MS ? "target"
																					: NULL;
}

json_t *
monitor_report(const void *ctx, Monitor *monitor)
{
	const Findings findings = read_findings(monitor);
	const SourceProbe *probe = &findings.source;
	const char *waiting_for = findings.target.waiting_for;
	Reading reading = stats_read(monitor->pipeline->stats);
	const char *unreachable = find_unreachable(monitor, &findings, &reading);
	Phase phase = unreachable							  ? PHASE_UNREACHABLE
				  : waiting_for[0] && is_silent(&reading) ? PHASE_WAITING
														  : reading.phase;
	int64_t lag = current_lag(probe, &reading);
	json_t *report = document_object(ctx);

	document_set_text(report, "state", stats_phase_name(phase));
	json_object_set_new(report, "healthy", json_boolean(phase < PHASE_WAITING));
	json_object_set_new(report, "source_up", json_boolean(is_source_up(probe, &reading)));
	document_set_text(report, "waiting_for", phase == PHASE_WAITING ? waiting_for : NULL);
	if (unreachable)
		error_format(&reading.problem, ERROR_TRANSIENT, "the %s does not answer", unreachable);
	if (unreachable || phase >= PHASE_RETRYING)
		json_object_set_new(report, "error", document_error(&reading.problem));
	if (lag >= 0)
		progress_set_lag(report, lag);
	if (is_fresh(probe->taken_ms))
	{
		add_slot(report, &probe->slot, reading.reached);
		retention_report(report, monitor->pipeline->scope.config, &probe->slot);
	}
	if (reading.copy_table[0])
		json_object_set_new(report, "copy",
							progress_describe_copy(reading.copy_table, &reading.copy));
	if (reading.has_state && !config_is_capture(monitor->pipeline->scope.config))
		add_state(report, &reading);
	add_counts(report, &reading);
	return report;
}

json_t *
monitor_samples(const void *ctx, Monitor *monitor, int64_t after)
{
	json_t *samples = document_array(ctx);

	pthread_mutex_lock(&monitor->lock);
	for (int64_t i = monitor->nsamples > SAMPLES ? monitor->nsamples - SAMPLES : 0;
		 i < monitor->nsamples; i++)
	{
		const Sample *sample = &monitor->samples[i % SAMPLES];

		if (sample->time_ms <= after)
			continue;

		json_t *item = json_pack("{sIsI}", "time", (json_int_t) sample->time_ms, "rows",
								 (json_int_t) sample->rows);

		if (sample->lag >= 0)
			progress_set_lag(item, sample->lag);
		json_array_append_new(samples, item);
	}
	pthread_mutex_unlock(&monitor->lock);
	return samples;
}
