#include "engine/worker/limiter.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/thread.h"
#include "engine/monitor/stats.h"
#include "engine/pipeline/retention.h"
#include "engine/state/state.h"

#define LOOK_MS 1000
#define LOOK_WITHIN_LIMIT_MS 3000
#define LOOK_AFTER_ERROR_MS 10000

/* A lost connection or a short lock during a backlog is not worth a copy of everything. */
#define PATIENCE_MS 10000

/* The target is asked about a worker that has been silent for this long. */
#define SILENCE_MS 3000

/* It has this long to answer. An error that comes within REFUSAL_MS counts as an answer. */
#define PROBE_MS 20000
#define REFUSAL_MS 5000

/* The least silence that counts as a wait for a lock, on a target that cannot report one. */
#define BLIND_MS 20000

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
	int64_t next_look;

	/* The worker's last sign of life before a silence, and the end of the WAL soon after it. */
	int64_t heard_ms;
	Position heard_at;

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

/*
 * A target that has no locks of ours cannot report waits either. There, a statement counts as stuck
 * once the source has written all that the limit allows during it.
 */
static bool
has_overstayed(const Pipeline *pipeline, const Vigil *vigil, const SlotState *slot)
{
	return pipeline->driver->activity == target_activity_at_source &&
		   clock_ms() - vigil->heard_ms >= BLIND_MS &&
		   (int64_t) (slot->head - vigil->heard_at) > retention_limit(pipeline->scope.config, slot);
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

static void
note_failures(const Limiter *limiter, Vigil *vigil, const Reading *reading)
{
	int failures = limiter->failures;

	if (has_moved(vigil, reading) || failures == 0)
		vigil->failing_since = 0;
	if (failures > 0 && failures != vigil->failures && vigil->failing_since == 0)
		vigil->failing_since = clock_ms();
	vigil->failures = failures;
}

static bool
is_silent(const Reading *reading)
{
	return clock_ms() - reading->taken_ms >= SILENCE_MS;
}

/* For a slot past the limit. Returns false if the source will not give it up. */
static bool
judge(const Limiter *limiter, Vigil *vigil, const Reading *reading, const SlotState *slot)
{
	int64_t now = clock_ms();
	int64_t user = limiter->user;
	const char *stuck = NULL;

	/* An attempt that has got as far as the claim may yet succeed. */
	if (has_lasted(vigil->failing_since) && !limiter->has_claim)
		return give_up(limiter, vigil->source, slot, user,
					   reading->phase == PHASE_FAILED ? "the target has failed"
													  : "attempts on the target keep failing");
	if (limiter->is_at_impasse)
		stuck = "the target's pause cannot be narrowed to some tables";
	else if (is_silent(reading))
		stuck = !reading->waits_elsewhere && has_overstayed(limiter->pipeline, vigil, slot)
					? "a statement at the target does not end"
					: probe_target(limiter);
	vigil->stuck_since = !stuck ? 0 : vigil->stuck_since ? vigil->stuck_since : now;
	return !has_lasted(vigil->stuck_since) || give_up(limiter, vigil->source, slot, user, stuck);
}

/* The worker may need every connection that a pool allows, so ours is kept only past the limit. */
static void
rest(Vigil *vigil, int64_t ms)
{
	vigil->stuck_since = 0;
	vigil->next_look = clock_ms() + ms;
	TALLOC_FREE(vigil->source);
}

/* Returns false if the source cannot be asked, or will not give up the slot. */
static bool
look(const Limiter *limiter, Vigil *vigil)
{
	const Pipeline *pipeline = limiter->pipeline;
	const Reading reading = stats_read(pipeline->stats);
	SlotState slot;
	Error ignored; /* the worker meets and reports the same */

	note_failures(limiter, vigil, &reading);
	if (!vigil->failing_since && !is_silent(&reading) && !limiter->is_at_impasse)
	{
		rest(vigil, 0);
		return true;
	}
	if (!(vigil->source || (vigil->source = pipeline_open_source(NULL, pipeline, &ignored))) ||
		!pipeline->mode->setup.inspect_slot(vigil->source, &slot, &ignored))
		return false;
	if (vigil->heard_ms != reading.taken_ms)
	{
		vigil->heard_ms = reading.taken_ms;
		vigil->heard_at = slot.head;
	}
	if (is_past_limit(limiter, &slot))
		return judge(limiter, vigil, &reading, &slot);
	rest(vigil, LOOK_WITHIN_LIMIT_MS);
	return true;
}

static void *
keep_vigil(void *argument)
{
	Limiter *limiter = argument;
	Vigil vigil = {0};
	Error stopped;

	clock_obey(&limiter->stop);
	log_set_target(limiter->pipeline->scope.target->name);
	while (clock_sleep(MAX(LOOK_MS, vigil.next_look - clock_ms()), &stopped))
	{
		if (look(limiter, &vigil))
			continue;

		/* What fails while the source is down is not the target's fault. */
		vigil.failing_since = 0;
		rest(&vigil, LOOK_AFTER_ERROR_MS);
	}
	talloc_free(vigil.source);
	return NULL;
}

static int
limiter_stop(Limiter *limiter)
{
	clock_stop(&limiter->stop);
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

	/* A signal or a reload that has ended the worker is no verdict on its target. */
	Source *source = has_limit(limiter) && limiter->failures > 0 && clock_check_stop(&ignored)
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
