/* The monitors' reports, in Prometheus's text format. */
#include "engine/monitor/stats.h"
#include "web/routes.h"

typedef struct Metric
{
	const char *name;  /* a counter's ends in _total */
	const char *help;  /* NULL for one more series of the metric above */
	const char *field; /* of the report; the series is left out while that has none */
	const char *label;
} Metric;

/* clang-format off */
static const Metric metrics[] = {
	{"healthy", "Whether the target is replicating.", "healthy"},
	{"paused", "Whether the target is paused.", "paused"},
	{"pending_changes", "Changes that await a decision.", "pending"},
	{"source_up", "Whether the source answers.", "source_up"},
	{"lag_seconds", "Time since the target last had every source transaction.", "lag_seconds"},
	{"lag_bytes", "WAL that the source has written past the target's position.", "lag_bytes"},
	{"wal_retained_bytes", "WAL that the source retains for the target.", "retained_bytes"},
	{"wal_headroom_bytes", "WAL that may follow before the slot is lost.", "headroom_bytes"},
	{"wal_limit_bytes", "WAL that may be retained while the target is not moving.", "max_retained_bytes"},
	{"slot_given_up", "Whether the slot has been given up at that limit.", "slot_given_up"},
	{"retention_seconds", "Time for which the buffer still has what the target lacks.", "retention_seconds"},
	{"tables", "Tables that are replicated.", "tables"},
	{"tables_awaiting_copy", "Tables that await a copy, or are being copied.", "awaiting_copy"},
	{"tables_held", "Tables that are held, while the others go on.", "held"},
	{"copy_rows", "Rows read so far of the table that is being copied.", "rows"},
	{"copy_estimated_rows", "The source's estimate of that table's rows.", "estimated_rows"},
	{"transactions_total", "Source transactions applied.", "transactions"},
	{"rows_total", "Rows changed or copied.", "inserts", "op=\"insert\""},
	{"rows_total", NULL, "updates", "op=\"update\""},
	{"rows_total", NULL, "deletes", "op=\"delete\""},
	{"rows_total", NULL, "copied_rows", "op=\"copy\""},
	{"schema_changes_total", "Changes that a strategy or an answer settled.", "schema_changes"},
	{"retries_total", "Failures that were retried, such as lost connections.", "retries"},
};

static const Metric capture_metrics[] = {
	{"capture_healthy", "Whether this process captures, or is ready to.", "healthy"},
	{"capture_active", "Whether it is the one that captures.", "active"},
	{"capture_lag_seconds", "Time since the buffer last had every source transaction.", "lag_seconds"},
	{"capture_lag_bytes", "WAL that the source has written past the buffer's position.", "lag_bytes"},
	{"capture_wal_retained_bytes", "WAL that the source retains for the capture.", "retained_bytes"},
	{"capture_transactions_total", "Source transactions captured.", "transactions"},
};
/* clang-format on */

static void
add_label(Buffer *out, const char *name, const char *value)
{
	buffer_format(out, "%s=\"", name);
	for (; *value; value++)
	{
		if (strchr("\\\"\n", *value))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, *value == '\n' ? 'n' : *value);
	}
	buffer_add_byte(out, '"');
}

static void
add_heading(Buffer *out, const char *name, const char *help)
{
	buffer_format(out, "# HELP driftline_%s %s\n# TYPE driftline_%s %s\n", name, help, name,
				  strstr(name, "_total") ? "counter" : "gauge");
}

static void
add_series(Buffer *out, const View *view, const char *name, const char *target, const char *label,
		   const char *value)
{
	buffer_format(out, "driftline_%s{", name);
	add_label(out, "pipeline", view->config->name);
	if (target)
	{
		buffer_add_byte(out, ',');
		add_label(out, "target", target);
	}
	buffer_format(out, "%s%s} %s\n", label ? "," : "", label ? label : "", value);
}

/* JSON null stands for no limit, and is printed as +Inf. */
static const char *
print_value(const void *ctx, const json_t *value)
{
	if (json_is_boolean(value))
		return json_is_true(value) ? "1" : "0";
	return json_is_null(value) ? "+Inf" : document_print(ctx, value);
}

static void
flatten(json_t *report)
{
	json_object_update(report, json_object_get(report, "wal"));
	json_object_update(report, json_object_get(report, "copy"));
	if (json_object_get(report, "has_slot") && !json_object_get(report, "slot_given_up"))
		json_object_set_new(report, "slot_given_up", json_false());
	if (json_object_get(report, "pending"))
		json_object_set_new(report, "paused", json_boolean(document_is(report, "state", "paused")));
}

static void
add_capture(const void *ctx, Buffer *out, const View *view, json_t *report)
{
	if (report == NULL)
		return;
	flatten(report);
	if (view->capture)
		json_object_set_new(report, "active",
							json_boolean(document_is(report, "state", "streaming")));
	for (const Metric *metric = capture_metrics;
		 metric < capture_metrics + LENGTH_OF(capture_metrics); metric++)
	{
		const json_t *value = json_object_get(report, metric->field);

		add_heading(out, metric->name, metric->help);
		if (value)
			add_series(out, view, metric->name, NULL, NULL, print_value(ctx, value));
	}
}

Response
metrics_serve(const View *view, Request *request)
{
	json_t *reports = api_reports(request, view);
	Buffer out = buffer_make(request);
	const char *target;
	json_t *report;

	add_heading(&out, "build_info", "The running release.");
	add_series(&out, view, "build_info", NULL, "version=\"" DRIFTLINE_VERSION "\"", "1");
	add_heading(&out, "state", "1 for the state that the target is in.");
	json_object_foreach(reports, target, report)
	{
		flatten(report);
		for (Phase phase = 0; phase < ALL_PHASES; phase++)
			add_series(&out, view, "state", target,
					   text_format(request, "state=\"%s\"", stats_phase_name(phase)),
					   document_is(report, "state", stats_phase_name(phase)) ? "1" : "0");
	}
	for (const Metric *metric = metrics; metric < metrics + LENGTH_OF(metrics); metric++)
	{
		if (metric->help)
			add_heading(&out, metric->name, metric->help);
		json_object_foreach(reports, target, report)
			if (json_object_get(report, metric->field))
				add_series(&out, view, metric->name, target, metric->label,
						   print_value(request, json_object_get(report, metric->field)));
	}
	add_capture(request, &out, view, api_capture_report(request, view, reports));
	return (Response){MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", buffer_text(&out)};
}
