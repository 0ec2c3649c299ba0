/* The routes that answer in JSON. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "command/resume/resume.h"
#include "command/status/status.h"
#include "web/routes.h"

/* A status request opens connections to the source, so only this many may run at once. */
#define MOST_STATUSES 8

json_t *
api_reports(const void *ctx, const View *view)
{
	json_t *reports = document_object(ctx);

	for (int i = 0; i < view->count; i++)
		json_object_set(reports, monitor_pipeline(view->monitors[i])->scope.target->name,
						monitor_report(ctx, view->monitors[i]));
	return reports;
}

json_t *
api_capture_report(const void *ctx, const View *view, json_t *reports)
{
	const char *name;
	json_t *report;

	if (view->capture)
		return monitor_report(ctx, view->capture);
	json_object_foreach(reports, name, report)
		if (json_object_get(report, "capture"))
			return json_object_get(report, "capture");
	return NULL;
}

Response
api_health(const View *view, Request *request)
{
	json_t *reports = api_reports(request, view);
	json_t *targets = document_object(request);
	const json_t *capture = view->capture ? monitor_report(request, view->capture) : NULL;
	bool healthy = !capture || document_flag(capture, "healthy");
	const char *name;
	json_t *report;

	json_object_foreach(reports, name, report)
	{
		healthy &= document_flag(report, "healthy");
		json_object_set_new(targets, name,
							json_pack("{ss}", "state", document_text(report, "state")));
	}

	json_t *health =
		document_own(request, json_pack("{sbsO}", "healthy", healthy, "targets", targets));

	if (capture)
		json_object_set_new(health, "capture",
							json_pack("{ss}", "state", document_text(capture, "state")));
	return http_json(request, healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, health);
}

Response
api_live(const View *view, Request *request)
{
	(void) view;
	return http_json(request, MHD_HTTP_OK, document_own(request, json_pack("{sb}", "live", true)));
}

/* Adds what only the overview has, and returns the report. */
static json_t *
add_course(const void *ctx, Monitor *monitor, int64_t after, json_t *report)
{
	document_set_text(report, "driver",
					  monitor_pipeline(monitor)->scope.target->capabilities->name);
	json_object_set(report, "samples", monitor_samples(ctx, monitor, after));
	return report;
}

Response
api_overview(const View *view, Request *request)
{
	const char *after = http_parameter(request, "after");
	char *end = NULL;
	int64_t time = after ? strtoll(after, &end, 10) : INT64_MAX;

	if (after && (end == after || *end))
		return http_refuse(request, MHD_HTTP_BAD_REQUEST,
						   "\"after\" must be milliseconds since 1970");

	json_t *overview = document_object(request);
	json_t *reports = api_reports(request, view);

	for (int i = 0; i < view->count; i++)
		add_course(
			request, view->monitors[i], time,
			json_object_get(reports, monitor_pipeline(view->monitors[i])->scope.target->name));
	if (view->capture)
		json_object_set(
			overview, "capture",
			add_course(request, view->capture, time, monitor_report(request, view->capture)));
	document_set_text(overview, "pipeline", view->config->name);
	document_set_text(overview, "version", DRIFTLINE_VERSION);
	document_set_integer(overview, "started", view->started);
	document_set_integer(overview, "loaded", view->loaded);
	if (view->refusal)
		json_object_set_new(overview, "reload_error", document_error(view->refusal));
	document_set_integer(overview, "time", clock_now() / 1000);
	json_object_set(overview, "targets", reports);
	return http_json(request, MHD_HTTP_OK, overview);
}

/* With only one target, no name is needed. */
static Monitor *
find_monitor(const View *view, const Request *request, const char *name, Error *error)
{
	TextList names = {0};

	for (int i = 0; i < view->count; i++)
	{
		const char *each = monitor_pipeline(view->monitors[i])->scope.target->name;

		if (name ? text_equal(name, each) : view->count == 1)
			return view->monitors[i];
		text_list_add(request, &names, each);
	}
	error_format(error, ERROR_USAGE, "\"target\" must be one of: %s",
				 text_list_join(request, &names, ", "));
	return NULL;
}

Response
api_status(const View *view, Request *request)
{
	Error error;
	const Monitor *monitor = find_monitor(view, request, http_parameter(request, "target"), &error);

	if (monitor == NULL)
		return http_fail(request, MHD_HTTP_NOT_FOUND, &error);

	static atomic_int under_way;
	bool has_room = ++under_way <= MOST_STATUSES;
	const json_t *report =
		has_room ? status_read(request, monitor_pipeline(monitor), STATUS_SHAPES, &error) : NULL;

	--under_way;
	if (!has_room)
		return http_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
						   "the limit of %d status requests at a time is reached; try again",
						   MOST_STATUSES);
	return report ? http_json(request, MHD_HTTP_OK, report)
				  : http_fail(request, MHD_HTTP_BAD_GATEWAY, &error);
}

Response
api_strategies(const View *view, Request *request)
{
	/* The response outlives the request's hold on the view. */
	return (Response){MHD_HTTP_OK, "application/json", text_copy(request, view->strategies)};
}

static bool
read_answers(const Request *request, json_t *with, Resumption *resumption, Error *error)
{
	const char *event;
	json_t *option;

	if (with && !json_is_object(with))
		return error_set(error, ERROR_USAGE, "\"with\" must map events to options");
	json_object_foreach(with, event, option)
		if (!answer_parse(request, event, json_is_string(option) ? json_string_value(option) : "",
						  APPEND(request, resumption->answers, resumption->nanswers), error))
			return false;
	return true;
}

/* Unknown fields are errors, since a misspelt "dry_run" or "column" would decide too much. */
static bool
read_resumption(Request *request, const char **target, Resumption *resumption, Error *error)
{
	json_error_t problem;
	json_t *body =
		document_own(request, json_loadb(buffer_text(&request->body), request->body.length,
										 JSON_REJECT_DUPLICATES, &problem));
	json_t *with = NULL;
	json_int_t serial = 0;
	json_int_t pending = 0;
	int force = false;
	int by_hand = false;
	int skip_row = false;
	int dry_run = false;

	if (body == NULL ||
		json_unpack_ex(body, &problem, JSON_STRICT, "{s?s s?I s?o s?s s?s s?b s?b s?b s?b s?I}",
					   "target", target, "serial", &serial, "with", &with, "table",
					   &resumption->table, "column", &resumption->column, "by_hand", &by_hand,
					   "skip_row", &skip_row, "dry_run", &dry_run, "force", &force, "pending",
					   &pending) != 0)
	{
		error_format(error, ERROR_USAGE, "malformed request: %s", problem.text);
		return error_hint(
			error, "For example: {\"target\": \"reports\", \"with\": {\"drop_column\": \"keep\"}}");
	}
	resumption->serial = serial;
	resumption->pending = pending;
	resumption->force = force;
	resumption->by_hand = by_hand;
	resumption->skip_row = skip_row;
	resumption->dry_run = dry_run;
	return read_answers(request, with, resumption, error);
}

Response
api_resume(const View *view, Request *request)
{
	Resumption resumption = {0};
	const char *name = NULL;
	Error error;

	if (!read_resumption(request, &name, &resumption, &error))
		return http_fail(request, MHD_HTTP_BAD_REQUEST, &error);

	Monitor *monitor = find_monitor(view, request, name, &error);

	if (monitor == NULL)
		return http_fail(request, MHD_HTTP_NOT_FOUND, &error);

	const Pipeline *pipeline = monitor_pipeline(monitor);
	pthread_mutex_t *turn = monitor_turn(monitor);

	pthread_mutex_lock(turn);

	const json_t *result = resume_run(request, pipeline, &resumption, &error);

	pthread_mutex_unlock(turn);
	if (result == NULL)
		return http_fail(
			request, error.kind == ERROR_USAGE ? MHD_HTTP_CONFLICT : MHD_HTTP_BAD_GATEWAY, &error);
	if (!document_flag(result, "paused"))
		return http_refuse(request, MHD_HTTP_CONFLICT, "the target is not paused");
	log_set_target(pipeline->scope.target->name);
	if (!resumption.dry_run)
		log_info("the pause was answered through the console");
	log_set_target(NULL);
	return http_json(request, MHD_HTTP_OK,
					 document_own(request, json_pack("{sb sI}", "released",
													 document_flag(result, "released"), "remaining",
													 (json_int_t) json_array_size(
														 json_object_get(result, "remaining")))));
}
