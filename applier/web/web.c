#include "web/web.h"

#include "base/clock.h"
#include "web/routes.h"

typedef struct Route
{
	const char *method;
	const char *path;
	Response (*serve)(const Web *web, Request *request);
	bool is_open; /* it needs no token, and so names no table and quotes no error */
} Route;

static const Route routes[] = {
	{"GET", "/metrics", metrics_serve, true},	   {"GET", "/health", api_health, true},
	{"GET", "/healthz", api_health, true},		   {"GET", "/health/live", api_live, true},
	{"GET", "/api/v1/overview", api_overview},	   {"GET", "/api/v1/status", api_status},
	{"GET", "/api/v1/strategies", api_strategies}, {"POST", "/api/v1/resume", api_resume},
};

static bool
has_method(const Request *request, const char *method)
{
	return text_equal(text_equal(request->method, "HEAD") ? "GET" : request->method, method);
}

static Response
wrong_method(const Request *request, const char *method)
{
	Response response =
		http_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", method);

	response.allow = text_equal(method, "GET") ? "GET, HEAD" : method;
	return response;
}

static Response
refuse_plain_http(const Request *request)
{
	Error error;

	access_explain_plain_http(&error);
	return http_fail(request, MHD_HTTP_FORBIDDEN, &error);
}

static Response
serve_route(const Web *web, Request *request, const Route *route)
{
	if (!route->is_open && !access_has_console(web->access))
		return refuse_plain_http(request);
	if (!route->is_open && !access_has_token(web->access, request))
		return http_refuse(request, MHD_HTTP_UNAUTHORIZED, "the token is missing or wrong");
	return has_method(request, route->method) ? route->serve(web, request)
											  : wrong_method(request, route->method);
}

/*
 * The console's files hold no data, so anyone may fetch them. Without the token, the page is served
 * with status 401 and asks for it.
 */
static Response
serve_page(const Web *web, const Request *request)
{
	Response response = page_find(request->path);

	if (response.body == NULL)
		return http_refuse(request, MHD_HTTP_NOT_FOUND,
						   "there is no such route; try /, /metrics or /health");
	if (!access_has_console(web->access))
		return refuse_plain_http(request);
	if (text_starts_with(response.type, "text/html") && !access_has_token(web->access, request))
		response.status = MHD_HTTP_UNAUTHORIZED;
	return has_method(request, "GET") ? response : wrong_method(request, "GET");
}

/* An alert may link to the console. */
static bool
follows_link(const Request *request)
{
	return has_method(request, "GET") && text_equal(request->path, "/") &&
		   text_equal(http_header(request, "Sec-Fetch-Dest"), "document");
}

static Response
dispatch(void *argument, Request *request)
{
	const Web *web = argument;

	if (access_is_rebound(web->access, request))
		return http_refuse(request, MHD_HTTP_FORBIDDEN,
						   "on loopback, the Host header must be localhost or an IP address");
	if (access_is_cross_site(request) && !follows_link(request))
		return http_refuse(request, MHD_HTTP_FORBIDDEN, "cross-site requests are refused");
	for (size_t i = 0; i < LENGTH_OF(routes); i++)
		if (text_equal(request->path, routes[i].path))
			return serve_route(web, request, &routes[i]);
	return serve_page(web, request);
}

/* The handlers end before the monitors that they read. */
static int
web_stop(Web *web)
{
	clock_request_stop();
	TALLOC_FREE(web->http);
	return 0;
}

Web *
web_start(const void *ctx, Pipeline *pipelines, int count, const json_t *strategies, Error *error)
{
	const Config *config = pipelines[0].scope.config;
	const Listen *listen = config->listen;
	Web *web = NEW(ctx, Web);

	*web = (Web){config,
				 pipelines,
				 NEW_ARRAY(web, Monitor *, count),
				 count,
				 document_print(web, strategies),
				 clock_now() / 1000,
				 NEW_ARRAY(web, pthread_mutex_t, count)};
	for (int i = 0; i < count; i++)
		pthread_mutex_init(&web->turns[i], NULL);
	talloc_set_destructor(web, web_stop);

	bool ok = (web->http = http_listen(web, listen->host, listen->port, error)) &&
			  (!listen->certificate ||
			   http_use_tls(web->http, listen->certificate, listen->key, error)) &&
			  (web->access = access_new(web, listen, web->http, error));

	for (int i = 0; ok && i < count; i++)
		ok = (web->monitors[i] = monitor_start(web, &pipelines[i], error)) != NULL;
	if (!ok || !http_serve(web->http, dispatch, web, error))
		TALLOC_FREE(web);
	return web;
}
