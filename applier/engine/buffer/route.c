#include "engine/buffer/route.h"

#include <sys/param.h>

#include "base/clock.h"
#include "engine/buffer/follower.h"
#include "engine/monitor/progress.h"

/* A paused target inspects its slot several times a second. */
#define FRESH_MS 500

#define NEW_KEY_MS 4000

typedef struct Route
{
	ReadMode mode; /* the source points at this */
	const ReadMode *direct;
	const Pipeline *pipeline;
	Ledger *ledger;
	int64_t epoch;
	Position head;
	Codec *codec; /* NULL until a stream has been opened */
} Route;

static Route *
route_of(const Source *source)
{
	return (Route *) source->mode;
}

static bool
route_inspect_slot(Source *source, SlotState *state, Error *error)
{
	Route *route = route_of(source);
	Ledger *ledger = route->ledger;

	if (!route->direct->setup.inspect_slot(source, state, error) ||
		(clock_ms() - ledger->read_ms > FRESH_MS && !ledger_read(ledger, error)))
		return false;

	bool exists = route->epoch && route->epoch == ledger->head.epoch;

	route->head = state->head;
	*state = (SlotState){
		.exists = exists,
		.given_up = route->epoch && route->epoch == ledger->head.given_up_epoch,
		.database = source->identity.database,
		.confirmed = exists ? ledger->oldest : 0,
		.head = state->head,
		.limit = -1,
		.time = state->time,
		.started_at = state->started_at,
		.is_buffer = true,
		.is_unserved = route->pipeline->scope.config->has_buffer &&
					   !ledger_serves(ledger, route->pipeline->scope.target),
		.captured = ledger->head.position,
		.captured_at = progress_complete_at(&ledger->head),
		.window = ledger->window,
	};
	return true;
}

/* The target starts from a snapshot of its own, which is later than the capture's start. */
static bool
route_create_slot(Source *source, Position *start, Error *error)
{
	Route *route = route_of(source);

	if (!route->direct->stream.mark(source, start, error) ||
		!ledger_await(route->ledger, route->pipeline->scope.target, *start, error))
		return false;
	route->epoch = route->ledger->head.epoch;
	*start = MAX(*start, route->ledger->head.position);
	return true;
}

Codec *
route_make_codec(const void *ctx, Source *source, Ledger *ledger, Error *error)
{
	const Pipeline *capture = &ledger->pipeline;
	Codec *codec =
		codec_new(ctx, pipeline_root_key(capture, source), capture->scope.config->buffer_secret);

	/* A capture that starts together with us may be about to take the new key. */
	for (int64_t end = clock_ms() + (capture->scope.config->has_buffer ? NEW_KEY_MS : 0);
		 !document_is(ledger->capture, "codec", codec_name(codec)) && clock_ms() < end;)
		if (!clock_sleep(CLOCK_TICK_MS, error) || !ledger_read(ledger, error))
			return NULL;
	if (document_is(ledger->capture, "codec", codec_name(codec)))
		return codec;
	talloc_free(codec);
	error_format(error, ERROR_FAILED, "the buffer's capture has another source or another secret");
	error_format_part(error->hint, sizeof(error->hint),
					  "Give this file the capture's source, and its secret under \"%s\".",
					  capture->scope.config->has_buffer ? "buffer" : "former_buffer");
	return NULL;
}

/* Reading moves nothing, so a scratch stream is like any other. */
static Stream *
route_open_stream(Source *source, const void *ctx, bool scratch, Error *error)
{
	Route *route = route_of(source);

	(void) scratch;
	if (!route->codec && !(route->codec = route_make_codec(route, source, route->ledger, error)))
		return NULL;
	return follower_open(ctx, route->ledger, route->codec, route->pipeline->scope.config,
						 route->epoch, &route->head);
}

/* The buffer keeps its messages whatever a target has read. */
static bool
confirm_nothing(Stream *stream, Position durable, bool ask_position, Error *error)
{
	(void) stream;
	(void) durable;
	(void) ask_position;
	(void) error;
	return true;
}

static bool
advance_nothing(Source *source, Position durable, Error *error)
{
	(void) source;
	return confirm_nothing(NULL, durable, false, error);
}

bool
route_open(Source *source, const Pipeline *pipeline, const char *url, int64_t epoch, Error *error)
{
	Route *route = NEW(source, Route);

	*route = (Route){*source->mode, source->mode, pipeline, .epoch = epoch};
	if (pipeline->broker == NULL)
		return error_set(
			error, ERROR_FAILED,
			"the target is fed by a buffer, and this driftline was built without Kafka");
	if (!(route->ledger = ledger_open(route, pipeline, url, error)))
		return false;
	route->mode.setup.attach = NULL;
	route->mode.setup.inspect_slot = route_inspect_slot;
	route->mode.setup.create_slot = route_create_slot;
	route->mode.stream = (StreamReader){
		.mark = route->direct->stream.mark,
		.open = route_open_stream,
		.start = follower_start,
		.read = follower_read,
		.confirm = confirm_nothing,
		.advance_slot = advance_nothing,
	};
	source->mode = &route->mode;
	source->is_buffered = true;
	return true;
}

static bool
open_former(Source *source, const Pipeline *pipeline, const State *state, Error *error)
{
	const json_t *stored = state_fetch_documents(source, state->target, KEY_BUFFER, error);
	const char *url = document_text(json_object_get(stored, ""), "url");

	if (stored == NULL)
		return false;
	return route_open(source, pipeline, pipeline->scope.config->capture->url ? NULL : url,
					  state->head.epoch, error) ||
		   error_hint(error, "The target has yet to read the last changes from its former buffer. "
							 "If that needs a login, give its URL as \"former_buffer\". If it is "
							 "gone, copy everything again with \"driftline resync --all\".");
}

bool
route_choose(Source *source, const Pipeline *pipeline, const State *state, Error *error)
{
	const Config *config = pipeline->scope.config;
	const Head *head = &state->head;
	SlotState own;

	if (config_is_capture(config))
		return true;
	if (head->exists && !head->creating_slot)
		return head->epoch == 0 ||
			   (config->has_buffer ? route_open(source, pipeline, NULL, head->epoch, error)
								   : open_former(source, pipeline, state, error));
	if (!config->has_buffer)
		return true;

	/* A slot of its own, with no state, is a break that the buffer must not hide. */
	return source->mode->setup.inspect_slot(source, &own, error) &&
		   ((!head->exists && (own.exists || own.given_up)) ||
			route_open(source, pipeline, NULL, 0, error));
}

Ledger *
route_ledger(const Source *source)
{
	return route_of(source)->ledger;
}

int64_t
route_epoch(const Source *source)
{
	return route_of(source)->epoch;
}
