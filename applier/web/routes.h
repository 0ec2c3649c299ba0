/* The handlers of the routes, which docs/http.md describes. */
#ifndef WEB_ROUTES_H
#define WEB_ROUTES_H

#include "web/http.h"
#include "web/view.h"

/* Each monitor's report, by the name of its target. */
json_t *api_reports(const void *ctx, const View *view);

/* The capture's, or else what a target's knows of its lag; NULL without a buffer. */
json_t *api_capture_report(const void *ctx, const View *view, json_t *reports);

Response api_health(const View *view, Request *request);
Response api_live(const View *view, Request *request);
Response api_overview(const View *view, Request *request);
Response api_status(const View *view, Request *request);
Response api_strategies(const View *view, Request *request);
Response api_resume(const View *view, Request *request);
Response metrics_serve(const View *view, Request *request);

/* The console's file at that path; its body is NULL if there is none. */
Response page_find(const char *path);

#endif
