#include "web/web.h"

#include "base/clock.h"
#include "web/access.h"
#include "web/routes.h"

typedef struct Shown
{
	View *view;
	atomic_int readers;
	struct Shown *earlier;
} Shown;

struct Web
{
	Http *http;
	Access *access;
	int64_t started;
	pthread_mutex_t lock; /* for taking the newest view, and counting its reader */
	Shown *shown;
};

typedef struct Route
{
	const char *method;
	const char *path;
	Response (*serve)(const View *view, Request *request);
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
serve_route(Web *web, Request *request, const Route *route)
{
	if (!route->is_open && !access_has_console(web->access))
		return refuse_plain_http(request);
	if (!route->is_open && !access_has_token(web->access, request))
		return http_refuse(request, MHD_HTTP_UNAUTHORIZED, "the token is missing or wrong");
	if (!has_method(request, route->method))
		return wrong_method(request, route->method);
	pthread_mutex_lock(&web->lock);

	Shown *shown = web->shown;

	shown->readers++;
	pthread_mutex_unlock(&web->lock);

	Response response = route->serve(shown->view, request);

	shown->readers--;
	return response;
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
	Web *web = argument;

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

void
web_show(Web *web, View *view)
{
	Shown *shown = NEW(web, Shown);

	view->started = web->started;
	*shown = (Shown){talloc_steal(shown, view), .earlier = web->shown};
	pthread_mutex_lock(&web->lock);
	web->shown = shown;
	pthread_mutex_unlock(&web->lock);
	while (shown->earlier)
	{
		Shown *earlier = shown->earlier;

		if (earlier->readers > 0)
			shown = earlier;
		else
		{
			shown->earlier = earlier->earlier;
			talloc_free(earlier);
		}
	}
}

/* The handlers end before the views that they read. */
static int
web_stop(Web *web)
{
	TALLOC_FREE(web->http);
	return 0;
}

Web *
web_start(const void *ctx, const Listen *listen, View *view, Error *error)
{
	Web *web = NEW(ctx, Web);

	*web = (Web){.started = clock_now() / 1000, .lock = PTHREAD_MUTEX_INITIALIZER};
	web_show(web, view);
	talloc_set_destructor(web, web_stop);

	bool ok = (web->http = http_listen(web, listen->host, listen->port, error)) &&
			  (!listen->certificate ||
			   http_use_tls(web->http, listen->certificate, listen->key, error)) &&
			  (web->access = access_new(web, listen, web->http, error));

	if (!ok || !http_serve(web->http, dispatch, web, error))
		TALLOC_FREE(web);
	return web;
}
