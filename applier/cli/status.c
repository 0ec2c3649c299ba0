#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "cli/command.h"
#include "command/status/status.h"
#include "config/registry.h"
#include "engine/monitor/progress.h"
#include "engine/pause/print.h"
#include "engine/pipeline/retention.h"

/* Longer lists are for --json. */
#define SHOWN_ITEMS 15

static size_t
count(const json_t *report, const char *key)
{
	return json_array_size(json_object_get(report, key));
}

static void
print_fact(const char *name, const char *value)
{
	if (value)
		command_print("  %-14s%s", name, value);
}

static char *
describe_seconds(const void *ctx, double seconds)
{
	int minutes = (int) (seconds / 60);

	if (minutes < 2)
		return text_format(ctx, "%.1f seconds", seconds);
	return text_format(ctx, "%.0f seconds (%d h %02d min)", seconds, minutes / 60, minutes % 60);
}

static char *
describe_lag(const void *ctx, const json_t *report)
{
	const json_t *lag = json_object_get(report, "lag_seconds");
	char *bytes = text_bytes(ctx, (double) document_integer(report, "lag_bytes"));

	if (lag == NULL)
		return text_format(ctx, "%s of WAL", bytes);
	return text_format(ctx, "%s, %s of WAL", describe_seconds(ctx, json_number_value(lag)), bytes);
}

static const char *
describe_retention(const void *ctx, const json_t *seconds)
{
	if (seconds == NULL || json_is_null(seconds))
		return seconds ? "the buffer keeps every change" : NULL;
	return text_format(ctx, "the buffer covers it for %s more",
					   describe_seconds(ctx, json_number_value(seconds)));
}

static void
print_wal(const void *ctx, const json_t *wal, int64_t limit)
{
	int64_t headroom = document_integer(wal, "headroom_bytes");

	print_fact("WAL retained", text_bytes(ctx, (double) document_integer(wal, "retained_bytes")));
	if (limit > 0)
		print_fact("WAL limit", text_format(ctx, "%s, while \"run\" is running (max_retained_wal)",
											text_bytes(ctx, (double) limit)));
	print_fact("headroom",
			   json_is_null(json_object_get(wal, "headroom_bytes"))
				   ? "unlimited, until the source's disk is full (max_slot_wal_keep_size is -1)"
				   : text_format(ctx, "%s, before the source gives up the slot",
								 text_bytes(ctx, headroom > 0 ? (double) headroom : 0)));
}

static const char *
describe_cutover(const json_t *report)
{
	if (document_is(report, "cutover", "done"))
		return "done; the application has this target";
	if (document_is(report, "cutover", "standby"))
		return "this is the way back from one that is not done";
	if (document_is(report, "cutover", "fenced"))
		return "the source refuses writes, until \"cutover\" is finished or aborted";
	return document_text(report, "cutover") ? "begun; the source takes writes" : NULL;
}

static void
print_facts(const void *ctx, const json_t *report)
{
	const json_t *wal = json_object_get(report, "wal");
	TextList awaiting = document_texts(ctx, report, "awaiting_copy");
	bool lacks_source = document_text(report, "source_error") != NULL;
	int more = awaiting.count - SHOWN_ITEMS;

	print_fact("problem", document_text(report, "problem"));
	print_fact("failed since", document_text(report, "failed_since"));
	print_fact("schema", document_text(report, "schema_problem"));
	print_fact("cut-over", describe_cutover(report));
	print_fact("slot", document_flag(report, "slot_given_up") ? RETENTION_GIVEN_UP : NULL);
	print_fact("waiting for", document_text(report, "waiting_for"));
	print_fact("position", document_text(report, "position"));
	print_fact("last commit", document_text(report, "last_commit"));
	if (json_object_get(report, "lag_bytes"))
		print_fact("lag", describe_lag(ctx, report));
	else if (lacks_source)
		print_fact("lag", "unknown");
	print_fact("retention", describe_retention(ctx, json_object_get(report, "retention_seconds")));
	if (wal)
		print_wal(ctx, wal, document_integer(report, "max_retained_bytes"));
	else if (lacks_source)
		print_fact("WAL retained", "unknown");
	if (json_object_get(report, "copy"))
		print_fact("copying", progress_print_copy(ctx, json_object_get(report, "copy")));
	print_fact("replaying", document_text(report, "replaying"));
	print_fact("source", document_text(report, "source_error"));
	if (json_object_get(report, "tables"))
		print_fact("tables",
				   text_format(ctx, "%zu, copied %" PRId64 " times in all", count(report, "tables"),
							   document_integer(report, "copies")));
	awaiting.count -= more > 0 ? more : 0;
	if (awaiting.count > 0)
		print_fact("awaiting copy",
				   text_format(ctx, "%s%s", text_list_join(ctx, &awaiting, ", "),
							   more > 0 ? text_format(ctx, " and %d more", more) : ""));
}

static void
print_reasons(const json_t *report, const char *title, const char *list, const char *subject)
{
	if (count(report, list) > 0)
		printf("\n  %s:\n", title);
	DOCUMENT_EACH(item, report, list)
		if (item_at < SHOWN_ITEMS)
			command_print("    %s: %s", document_text(item, subject),
						  document_text(item, "reason"));
	if (count(report, list) > SHOWN_ITEMS)
		command_print("    and %zu more, which --json lists", count(report, list) - SHOWN_ITEMS);
}

static void
print_lists(const void *ctx, const json_t *report)
{
	print_reasons(report, "Not replicated", "not_replicated", "table");
	print_reasons(report, "Left out of the schema", "left_out", "object");
	if (count(report, "history") > 0)
		puts(count(report, "history") > SHOWN_ITEMS ? "\n  History (--json has more):"
													: "\n  History:");
	DOCUMENT_EACH(item, report, "history")
		if (item_at + SHOWN_ITEMS >= count(report, "history"))
			command_print("    %s %s (%s%s, by %s)", document_text(item, "time"),
						  document_text(item, "what"), document_text(item, "event"),
						  document_text(item, "option")
							  ? text_format(ctx, ": %s", document_text(item, "option"))
							  : "",
						  document_text(item, "by"));
}

static void
print_report(const void *ctx, const char *name, const json_t *report)
{
	bool is_running = document_flag(report, "running");
	const char *but = "";

	if (is_running && document_text(report, "source_error"))
		but = ", but the source does not answer";
	else if (!is_running && document_is(report, "state", "paused"))
		but = ", and no applier is running";
	command_print("%s: %s%s%s", name, document_text(report, "state"),
				  document_text(json_object_get(report, "pause"), "table")
					  ? text_format(ctx, " for %zu held table%s", count(report, "held"),
									count(report, "held") == 1 ? "" : "s")
					  : "",
				  but);
	print_facts(ctx, report);
	print_lists(ctx, report);
	if (json_object_get(report, "pause"))
		printf("\n%s", pause_print(ctx, report));
}

/* Prints the report unless it is for JSON, and makes *status worse if there is cause. */
static json_t *
report_on(const void *ctx, const Arguments *arguments, const TargetConfig *target,
		  ExitStatus *status)
{
	Pipeline pipeline = registry_pipeline(target);
	Error error;
	json_t *report =
		status_read(ctx, &pipeline, arguments->show_values ? STATUS_VALUES : STATUS_PLAIN, &error);

	log_set_target(target->name);
	if (report == NULL)
	{
		*status = command_worse(*status, command_fail(&error));
		report = document_own(ctx, json_pack("{sss[]}", "state", "unreachable", "pending"));
		document_set_text(report, "error", error.message);
		retention_ask_source(report, &pipeline);
		if (document_flag(report, "slot_given_up") && !arguments->json)
			command_print("%s: unreachable, and its slot was " RETENTION_GIVEN_UP, target->name);
	}
	else if (!arguments->json)
	{
		bool is_first = target == (arguments->config->has_buffer ? arguments->config->capture
																 : arguments->targets);

		printf("%s", is_first ? "" : "\n");
		print_report(ctx, target->name, report);
	}
	if (document_is(report, "state", "paused"))
		*status = command_worse(*status, EXIT_PAUSED);
	if (document_is(report, "state", "failed"))
		*status = command_worse(*status, EXIT_FAILED);
	return report;
}

ExitStatus
command_status(const void *ctx, const Arguments *arguments)
{
	json_t *all = document_own(ctx, json_pack("{s{}}", "targets"));
	ExitStatus status = EXIT_DONE;

	if (arguments->config->has_buffer)
		json_object_set(all, "capture",
						report_on(ctx, arguments, arguments->config->capture, &status));
	for (int i = 0; i < arguments->ntargets; i++)
		json_object_set(json_object_get(all, "targets"), arguments->targets[i].name,
						report_on(ctx, arguments, &arguments->targets[i], &status));
	if (arguments->json)
		command_print_json(all);
	return status;
}
