#include "engine/worker/limiter.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/os/thread.h"
#include "engine/monitor/stats.h"
#include "engine/pipeline/retention.h"
#include "engine/state/state.h"

#define LOOK_MS 1000
#define LOOK_AFTER_ERROR_MS 10000

/* A lost connection or a short lock during a backlog is not worth a copy of everything. */
#define PATIENCE_MS 10000

/* The target is asked about a worker that has been silent for this long. */
#define SILENCE_MS 3000

/* It has this long to let us in and answer. An error that comes sooner than the next is an answer.
 */
#define PROBE_MS 20000
#define REFUSAL_MS 5000

struct Limiter
{
	const Pipeline *pipeline;
	Stop stop;
	pthread_t thread;
	bool has_thread;

	/* The worker writes these. */
	_Atomic int64_t user;  /* the last of its sessions at the source that has had the target */
	atomic_bool has_claim; /* and that one has not ended */
	atomic_int failures;   /* since it last replicated */
	atomic_bool is_in_doubt;
	atomic_bool is_at_impasse;
};

/* What the thread remembers from one look to the next. */
typedef struct Vigil
{
	Source *source;
	Position reached;
	int64_t applied;
	int failures;

	/* Since when the target has been in each kind of trouble, with the source up; or 0. */
	int64_t failing_since;
	int64_t stuck_since;
} Vigil;

static bool
is_past_limit(const Limiter *limiter, const SlotState *slot)
{
	int64_t limit = retention_limit(limiter->pipeline->scope.config, slot);

	/* One that the server has invalidated must stay, since it is the evidence of that. */
	return limit >= 0 && slot->exists && !slot->foreign && (!slot->lost || slot->unwatched) &&
		   slot->retained > limit && !limiter->is_in_doubt;
}

static void
announce(const Pipeline *pipeline, const SlotState *slot, const char *cause)
{
	void *ctx = memory_context(NULL);
	const Config *config = pipeline->scope.config;
	bool has_failed = stats_read(pipeline->stats).phase == PHASE_FAILED;
	json_t *report = pipeline_start_report(
		ctx, pipeline, stats_phase_name(has_failed ? PHASE_FAILED : PHASE_RETRYING));
	Error notice;
	bool told;

	error_format(&notice, ERROR_FAILED, "gave up replication slot \"%s\", because %s",
				 pipeline->scope.target->slot, cause);
	error_format_part(notice.detail, sizeof(notice.detail),
					  "It retained %s of WAL, and max_retained_wal allows %s.",
					  text_bytes(ctx, (double) slot->retained),
					  text_bytes(ctx, (double) retention_limit(config, slot)));
	error_format_part(notice.hint, sizeof(notice.hint),
					  "When the target returns, \"driftline run\" copies every table again.");
	log_error_as_warning(&notice);
	document_set_text(report, "since", clock_format(ctx, clock_now()));
	document_set_flag(report, "slot_given_up", true);
	json_object_set_new(report, "error", document_error(&notice));
	if (config->on_pause && !pipeline_call_hook(pipeline, report, &told, &notice))
		log_warning("stopped before on_pause had been told of the slot");
	talloc_free(ctx);
}

/* Returns false if the slot is still there. */
static bool
give_up(const Limiter *limiter, Source *source, const SlotState *slot, int64_t user,
		const char *cause)
{
	bool done = false;
	Error error;

	if (!source->mode->setup.give_up_slot(source, user, &done, &error) &&
		error.kind != ERROR_STOPPED)
		log_error_as_warning(&error);
	if (done)
		announce(limiter->pipeline, slot, cause);
	return done;
}

/*
 * A worker is also silent during a long statement, which is no fault, so only the target can tell.
 * Returns why it is stuck, or NULL. A worker with no claim may be waiting to read the state.
 */
static const char *
probe_target(const Limiter *limiter)
{
	const Pipeline *pipeline = limiter->pipeline;
	int64_t heard_ms = stats_read(pipeline->stats).taken_ms;
	int64_t asked_ms = clock_ms();
	const Stop deadline = {&limiter->stop, asked_ms + PROBE_MS};
	Activity activity = {0};
	Error error;

	clock_obey(&deadline);

	Target *target = pipeline_open_target(NULL, pipeline, &error);
	bool answers = target && target->driver->activity(target, target, &activity, &error) &&
				   (activity.claimed || state_fetch(target, target, false, &error));

	talloc_free(target);
	clock_obey(&limiter->stop);
	if (stats_read(pipeline->stats).taken_ms != heard_ms || !clock_check_stop(&error))
		return NULL;
	if (answers)
		return activity.waiting ? "the target is waiting for a lock" : NULL;

	/* A server that refuses us is alive, and may well be working for the worker. */
	return clock_ms() - asked_ms >= REFUSAL_MS ? "the target does not answer" : NULL;
}

static bool
has_moved(Vigil *vigil, const Reading *reading)
{
	int64_t applied = reading->counts.transactions + reading->counts.copied;
	bool moved = reading->reached > vigil->reached || applied > vigil->applied;

	vigil->reached = moved ? reading->reached : vigil->reached;
	vigil->applied = applied;
	return moved;
}

static bool
has_lasted(int64_t since)
{
	return since && clock_ms() - since >= PATIENCE_MS;
}

/* Returns false if the source cannot be asked, or will not give up the slot. */
static bool
look(const Limiter *limiter, Vigil *vigil)
{
	const Pipeline *pipeline = limiter->pipeline;
	const Reading reading = stats_read(pipeline->stats);
	int64_t now = clock_ms();
	int64_t user = limiter->user;
	int failures = limiter->failures;
	bool is_silent = now - reading.taken_ms >= SILENCE_MS;
	const char *stuck = NULL;
	SlotState slot;
	Error ignored; /* the worker meets and reports the same */

	if (has_moved(vigil, &reading) || failures == 0)
		vigil->failing_since = 0;
	if (failures > 0 && failures != vigil->failures && vigil->failing_since == 0)
		vigil->failing_since = now;
	vigil->failures = failures;
	if (!vigil->failing_since && !is_silent && !limiter->is_at_impasse)
	{
		vigil->stuck_since = 0;
		TALLOC_FREE(vigil->source);
		return true;
	}
	if (!(vigil->source || (vigil->source = pipeline_open_source(NULL, pipeline, &ignored))) ||
		!pipeline->mode->setup.inspect_slot(vigil->source, &slot, &ignored))
		return false;
	if (is_past_limit(limiter, &slot))
	{
		/* An attempt that has got as far as the claim may yet succeed. */
		if (has_lasted(vigil->failing_since) && !limiter->has_claim)
			return give_up(limiter, vigil->source, &slot, user,
						   reading.phase == PHASE_FAILED ? "the target has failed"
														 : "attempts on the target keep failing");
		stuck = limiter->is_at_impasse ? "the target's pause cannot be narrowed to some tables"
				: is_silent			   ? probe_target(limiter)
									   : NULL;
	}
	vigil->stuck_since = !stuck ? 0 : vigil->stuck_since ? vigil->stuck_since : now;
	return !has_lasted(vigil->stuck_since) || give_up(limiter, vigil->source, &slot, user, stuck);
}

static void *
keep_vigil(void *argument)
{
	Limiter *limiter = argument;
	Vigil vigil = {0};
	Error stopped;

	clock_obey(&limiter->stop);
	log_set_target(limiter->pipeline->scope.target->name);
	for (bool ok = true; clock_sleep(ok ? LOOK_MS : LOOK_AFTER_ERROR_MS, &stopped);)
	{
		if ((ok = look(limiter, &vigil)))
			continue;

		/* What fails while the source is down is not the target's fault. */
		vigil.failing_since = vigil.stuck_since = 0;
		TALLOC_FREE(vigil.source);
	}
	talloc_free(vigil.source);
	return NULL;
}

static int
limiter_stop(Limiter *limiter)
{
	limiter->stop.is_requested = true;
	if (limiter->has_thread)
		pthread_join(limiter->thread, NULL);
	limiter->has_thread = false;
	return 0;
}

static bool
has_limit(const Limiter *limiter)
{
	return limiter->pipeline->mode->setup.give_up_slot &&
		   limiter->pipeline->scope.config->max_retained_wal >= 0;
}

Limiter *
limiter_start(const void *ctx, const Pipeline *pipeline, Error *error)
{
	Limiter *limiter = NEW(ctx, Limiter);

	limiter->pipeline = pipeline;
	limiter->stop.outer = clock_obeyed();
	talloc_set_destructor(limiter, limiter_stop);
	if (has_limit(limiter) &&
		!(limiter->has_thread = thread_start(&limiter->thread, keep_vigil, limiter, error)))
		TALLOC_FREE(limiter);
	return limiter;
}

void
limiter_finish(Limiter *limiter)
{
	Error ignored;
	SlotState slot;

	limiter_stop(limiter);

	Source *source = has_limit(limiter) && limiter->failures > 0
						 ? pipeline_open_source(limiter, limiter->pipeline, &ignored)
						 : NULL;

	if (source && source->mode->setup.inspect_slot(source, &slot, &ignored) &&
		is_past_limit(limiter, &slot))
		give_up(limiter, source, &slot, limiter->user, "the target has failed");
	talloc_free(source);
}

static int
note_release(Limiter **limiter)
{
	(*limiter)->has_claim = false;
	(*limiter)->is_at_impasse = false;
	return 0;
}

bool
limiter_note_claim(Limiter *limiter, Source *source, Error *error)
{
	int64_t user = 0;

	if (source->mode->setup.use_slot && !source->mode->setup.use_slot(source, &user, error))
		return false;
	if (limiter)
	{
		Limiter **until_closed = NEW(source, Limiter *);

		*until_closed = limiter;
		talloc_set_destructor(until_closed, note_release);
		limiter->has_claim = true;
		limiter->user = user;
	}
	return true;
}

void
limiter_note_doubt(Limiter *limiter, bool is_in_doubt)
{
	if (limiter)
		limiter->is_in_doubt = is_in_doubt;
}

void
limiter_note_impasse(Limiter *limiter, bool is_at_impasse)
{
	if (limiter)
		limiter->is_at_impasse = is_at_impasse;
}

void
limiter_note_failure(Limiter *limiter)
{
	if (limiter)
		limiter->failures++;
}

void
limiter_note_recovery(Limiter *limiter)
{
	if (limiter)
		limiter->failures = 0;
}
