#include "engine/buffer/ledger.h"

#include <sys/param.h>

#include "base/clock.h"
#include "engine/monitor/stats.h"

#define EXPIRY_MS 5000
#define AWAIT_POLL_MS 20

/* A capture that is started together with its appliers has this long to show itself. */
#define AWAIT_MS 6000

/* Reading this many frames costs about as much as one more look at the buffer. */
#define NEAR_OFFSETS 32

Pipeline
ledger_pipeline(const void *ctx, const Pipeline *pipeline, const char *url)
{
	TargetConfig *capture = NEW(ctx, TargetConfig);

	*capture = *pipeline->scope.config->capture;
	capture->url = url ? url : capture->url;
	return (Pipeline){{capture->config, capture},
					  pipeline->mode,
					  &pipeline->broker->driver,
					  pipeline->broker,
					  pipeline->stats};
}

Ledger *
ledger_open(const void *ctx, const Pipeline *pipeline, const char *url, Error *error)
{
	Ledger *ledger = NEW(ctx, Ledger);

	ledger->pipeline = ledger_pipeline(ledger, pipeline, url);
	ledger->target = pipeline_open_target(ledger, &ledger->pipeline, error);
	if (ledger->target && ledger_read(ledger, error))
		return ledger;
	talloc_free(ledger);
	error_format_outer(error, "could not read the buffer");
	return NULL;
}

/* Zeroes the frame if the range has none. A message that is no frame counts as an old one. */
static bool
peek(Ledger *ledger, Extent range, Frame *frame, BrokerMessage *message, Error *error)
{
	SCOPED void *ctx = memory_context(ledger);

	if (!ledger->pipeline.broker->peek(ledger->target, ctx, range, message, error))
		return false;
	if (message->key.data == NULL || !frame_parse_key(message->key, frame))
		*frame = (Frame){.epoch = message->key.data ? -1 : 0};
	return true;
}

static bool
read_start(Ledger *ledger, Error *error)
{
	const Broker *broker = ledger->pipeline.broker;
	BrokerMessage message;

	if (!broker->measure(ledger->target, &ledger->extent, error))
		return false;
	if (ledger->first.epoch == 0 || ledger->first_offset != ledger->extent.first)
	{
		if (!peek(ledger, ledger->extent, &ledger->first, &message, error))
			return false;
		ledger->first_offset = ledger->extent.first;
		ledger->first_time = message.time;
	}
	if (clock_ms() < ledger->next_expiry || ledger->extent.end == 0)
		return true;
	ledger->next_expiry = clock_ms() + EXPIRY_MS;
	return broker->read_expiry(ledger->target, &ledger->expiry, error);
}

/* The start of the first transaction that the buffer has whole, or a position just before it. */
static Position
find_oldest(const Ledger *ledger)
{
	const Frame *first = &ledger->first;

	if (first->epoch == 0)
		return ledger->head.commit_position + 1;
	if (first->epoch != ledger->head.epoch)
		return 0;
	return first->piece > 1 && !ledger_voids(ledger, first) ? first->leads : first->follows;
}

/* What a limit on the size leaves is known only once it has begun to remove messages. */
static int64_t
find_window(const Ledger *ledger)
{
	int64_t age = ledger->next_expiry ? ledger->expiry.age : -1;
	int64_t kept = MAX(clock_now() - ledger->first_time, 0);

	if (!ledger->expiry.limits_size || ledger->extent.first == 0 || ledger->first.epoch == 0)
		return age;
	return age < 0 ? kept : MIN(age, kept);
}

/* The state comes first, so that the messages which it tells of are in the extent. */
bool
ledger_read(Ledger *ledger, Error *error)
{
	Target *target = ledger->target;
	void *reading = memory_context(ledger);
	const State *state = target->driver->begin(target, true, error)
							 ? state_load(reading, target, false, error)
							 : NULL;
	const json_t *capture = state ? state_read(reading, target, KEY_CAPTURE, error) : NULL;
	const json_t *partials = capture ? state_read(reading, target, KEY_PARTIAL, error) : NULL;

	if (!partials || !target->driver->commit(target, error) || !read_start(ledger, error))
	{
		talloc_free(reading);
		return false;
	}
	talloc_free(ledger->reading);
	ledger->reading = reading;
	ledger->head = state->head;
	ledger->capture = json_object_get(capture, "");
	ledger->partials = partials;
	ledger->oldest =
		MAX(find_oldest(ledger), position_parse(document_text(ledger->capture, "start")));
	ledger->window = find_window(ledger);
	ledger->read_ms = clock_ms();
	return true;
}

static bool
is_starting(const Head *head)
{
	return !head->exists || head->creating_slot || head->scan >= SCAN_FIRST;
}

bool
ledger_serves(const Ledger *ledger, const TargetConfig *target)
{
	return !is_starting(&ledger->head) && document_is(json_object_get(ledger->capture, "serves"),
													  target->slot, target->demand.hex);
}

bool
ledger_require_capture(Ledger *ledger, Error *error)
{
	Activity activity;

	if (!ledger->target->driver->activity(ledger->target, ledger, &activity, error))
		return false;
	return activity.claimed || error_set(error, ERROR_TRANSIENT, "no capture is running") ||
		   error_hint(error,
					  "Start \"driftline run --capture\", or \"driftline run\" with no --target.");
}

bool
ledger_await(Ledger *ledger, const TargetConfig *target, Position mark, Error *error)
{
	Position first = ledger->head.position;
	int64_t end = clock_ms() + AWAIT_MS;

	while (!ledger_serves(ledger, target) || (ledger->head.position == first && first < mark))
	{
		bool is_late = clock_ms() > end;

		if (is_late && !ledger_require_capture(ledger, error))
			return false;

		/* Its scan waits for the source's open transactions. */
		if (is_late && !ledger_serves(ledger, target) && !is_starting(&ledger->head) &&
			ledger->head.scan == SCAN_NONE)
			return error_set(error, ERROR_TRANSIENT,
							 "the capture does not have this target's tables and masks") ||
				   error_hint(error, "Give the capture the same file, and reload it with SIGHUP.");
		stats_note_wait(ledger->pipeline.stats, true);

		bool ok = clock_sleep(is_late ? CLOCK_TICK_MS : AWAIT_POLL_MS, error) &&
				  ledger_read(ledger, error);

		stats_note_wait(ledger->pipeline.stats, false);
		if (!ok)
			return false;
	}
	return true;
}

/* The position from which the frame's session has left a transaction unfinished, or 0. */
static Position
find_void(const Ledger *ledger, const Frame *frame)
{
	if (frame->piece == 0 || frame->session >= document_integer(ledger->capture, "session"))
		return 0;

	Position from = position_parse(document_text(
		json_object_get(ledger->partials, text_of_number(frame->session).text), "from"));

	return frame->until > from ? from : 0;
}

bool
ledger_voids(const Ledger *ledger, const Frame *frame)
{
	return find_void(ledger, frame) != 0;
}

static bool
is_before(const Ledger *ledger, const Frame *frame, Position from)
{
	Position voided = find_void(ledger, frame);

	return frame->epoch != 0 &&
		   (frame->epoch != ledger->head.epoch || (voided ? voided : frame->until) <= from);
}

/* Most readers are near the end, so the search starts there, and takes ever longer steps back. */
bool
ledger_seek(Ledger *ledger, Position from, int64_t *offset, Error *error)
{
	Extent range = ledger->extent;

	for (int64_t step = NEAR_OFFSETS; range.end - range.first > NEAR_OFFSETS;)
	{
		int64_t middle = MAX(range.first + (range.end - range.first) / 2, range.end - step);
		BrokerMessage message;
		Frame frame;

		if (!peek(ledger, (Extent){middle, range.end}, &frame, &message, error))
			return false;
		if (is_before(ledger, &frame, from))
			range.first = message.offset + 1;
		else
			range.end = middle;
		step = MIN(step * 16, ledger->extent.end);
	}
	*offset = range.first;
	return true;
}
