/* The handlers of the routes, which docs/http.md describes. */
#ifndef WEB_ROUTES_H
#define WEB_ROUTES_H

#include <pthread.h>

#include "web/access.h"
#include "web/monitor.h"

/* Nothing here changes while requests are served. */
typedef struct Web
{
	const Config *config;
	const Pipeline *pipelines;
	Monitor **monitors;
	int count;
	const char *strategies;
	int64_t started;		/* in milliseconds since 1970 */
	pthread_mutex_t *turns; /* one per target, since some cannot lock their state */
	Http *http;
	Access *access;
} Web;

/* Each monitor's report, by the name of its target. */
json_t *api_reports(const void *ctx, const Web *web);

Response api_health(const Web *web, Request *request);
Response api_live(const Web *web, Request *request);
Response api_overview(const Web *web, Request *request);
Response api_status(const Web *web, Request *request);
Response api_strategies(const Web *web, Request *request);
Response api_resume(const Web *web, Request *request);
Response metrics_serve(const Web *web, Request *request);

/* The console's file at that path; its body is NULL if there is none. */
Response page_find(const char *path);

#endif
