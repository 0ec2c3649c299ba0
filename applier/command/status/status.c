#include "command/status/status.h"

#include "base/clock.h"
#include "command/status/shapes.h"
#include "engine/buffer/route.h"
#include "engine/monitor/progress.h"
#include "engine/pause/report.h"
#include "engine/pipeline/retention.h"
#include "engine/state/continuity.h"
#include "engine/state/cutover.h"
#include "engine/upkeep/upkeep.h"
#include "engine/worker/failure.h"
#include "engine/worker/failure_notice.h"
#include "strategy/held.h"
#include "strategy/rules/selection.h"

typedef struct Reporting
{
	const Pipeline *pipeline;
	StatusExtra extra;
	const State *state;
	json_t *report;
} Reporting;

static void
add_unreplicated(json_t *report, const char *table, const char *reason)
{
	document_append(
		report, "not_replicated",
		json_pack("{soso}", "table", document_string(table), "reason", document_string(reason)));
}

/* The progress of a copy from a single snapshot ends with its applier. */
static bool
is_being_copied(const Mapping *mapping, bool is_running)
{
	return mapping_awaits_copy(mapping) && mapping->progress &&
		   (is_running || mapping->copy == COPY_RUNNING);
}

/* The report's own "copy" is the one that has the longest to go. */
static void
note_copy(json_t *report, json_t *copy)
{
	const json_t *longest = json_object_get(report, "copy");

	if (copy && (!longest || document_integer(copy, "seconds_left") >
								 document_integer(longest, "seconds_left")))
		json_object_set(report, "copy", copy);
}

static json_t *
describe_table(const void *ctx, const Mapping *mapping, bool is_running, bool detailed)
{
	json_t *item = json_object();

	document_set_text(item, "table", mapping->source->qualified);
	document_set_text(item, "state",
					  mapping->state == MAPPING_HELD ? "held"
					  : mapping_awaits_copy(mapping) ? "copying"
													 : "streaming");
	if (mapping->table == NULL)
	{
		if (detailed)
			json_object_set_new(item, "columns", json_array());
		return item;
	}
	document_set_text(item, "target", table_label(ctx, mapping->table));
	if (is_being_copied(mapping, is_running))
		json_object_set_new(
			item, "copy",
			progress_describe_copy(mapping->source->qualified, &mapping->progress->figures));
	document_set_flag(item, "preserved_rows", mapping->preserved_rows);
	document_set_flag(item, "append_only", mapping->missed_updates);
	for (int i = 0; i < mapping->table->ncolumns; i++)
		if (mapping->table->columns[i].origin == ORIGIN_KEPT)
			document_append(item, "kept_columns", document_string(mapping->table->columns[i].name));
	for (int i = 0; i < mapping->source->ncolumns; i++)
		if (mapping->bindings[i].ignored)
			document_append(item, "ignored_columns",
							document_string(mapping->source->columns[i].name));
	if (detailed)
		status_add_columns(item, mapping);
	return item;
}

static void
add_tables(const void *ctx, const Reporting *reporting, bool is_running)
{
	static const char *const reasons[] = {
		[MAPPING_IGNORED] =
			"create_table ignored it; \"resync\" with its name starts replicating it",
		[MAPPING_WATCHED] = "it is gone from the source; a new table of that name will take over",
		[MAPPING_DESELECTED] = "no rule matches it any more; its target table was left as it was",
	};
	json_t *report = reporting->report;

	CATALOG_EACH(mapping, reporting->state->catalog)
	{
		if (mapping->state == MAPPING_DEPARTED)
			continue;
		if (!mapping_is_replicated(mapping))
			add_unreplicated(report, mapping->source->qualified, reasons[mapping->state]);
		else
		{
			json_t *item = describe_table(ctx, held_as_it_was(ctx, mapping), is_running,
										  reporting->extra == STATUS_SHAPES);

			note_copy(report, json_object_get(document_append(report, "tables", item), "copy"));
		}
		if (mapping_awaits_copy(mapping))
			document_append(report, "awaiting_copy", document_string(mapping->source->qualified));
	}
}

static bool
add_unmatched(void *argument, const Description *table, Error *error)
{
	const Reporting *reporting = argument;
	void *ctx = memory_context(NULL);

	(void) error;
	if (!catalog_find(reporting->state->catalog, table->oid) &&
		!selection_of(ctx, reporting->pipeline->scope, table).scope.rule)
		add_unreplicated(reporting->report, table->qualified, "no rule matches it");
	talloc_free(ctx);
	return true;
}

static void
add_lag(json_t *report, const Head *head, const SlotState *slot, bool polls)
{
	if (head->position == 0 || slot->head < head->position)
		return;
	document_set_integer(report, "lag_bytes", (int64_t) (slot->head - head->position));
	if (slot->head == head->position && !polls)
		progress_set_lag(report, 0);
	else if (progress_complete_at(head) > 0)
		progress_set_lag(report, slot->time - progress_complete_at(head));
}

static void
set_failed(json_t *report, const char *problem)
{
	document_set_text(report, "state", "failed");
	document_set_text(report, "problem", problem);
}

/*
 * Checks that no applier has run since we read the state. If one has, the slot may have moved, and
 * cannot be compared with that state.
 */
static bool
is_at_rest(const void *ctx, const State *state, bool *at_rest, Error *error)
{
	Target *target = state->target;
	Activity activity;
	const State *now = target->driver->activity(target, ctx, &activity, error)
						   ? state_fetch(ctx, target, false, error)
						   : NULL;

	*at_rest = now && !activity.claimed && text_equal(now->stored_head, state->stored_head);
	return now != NULL;
}

/*
 * With no applier on the target, reports any failure that is visible at the source. That replaces a
 * stored failure, which is older.
 */
static bool
add_problem(const void *ctx, const Reporting *reporting, Source *source, const SlotState *slot,
			Error *error)
{
	const char *notice;
	Break found;
	bool at_rest = false;

	if (!failure_notice_read(ctx, reporting->pipeline->scope, &notice, error) ||
		!continuity_inspect(reporting->state, source, slot, true, &found, error) ||
		(found != BREAK_NONE && !is_at_rest(ctx, reporting->state, &at_rest, error)))
		return false;
	if (notice)
		set_failed(reporting->report, notice);
	if (!at_rest || found == BREAK_GIVEN_UP ||
		continuity_require(reporting->pipeline, found, error))
		return true;

	const char *problem = text_format(ctx, "%s. %s", error->message, error->hint);

	/* A target that is fed by "apply" has not failed, although "run" cannot continue it. */
	if (found == BREAK_FED)
		document_set_text(reporting->report, "problem", problem);
	else
		set_failed(reporting->report, problem);
	return true;
}

static bool
add_source(const void *ctx, Reporting *reporting, Error *error)
{
	const ReadMode *mode = reporting->pipeline->mode;
	const Head *head = &reporting->state->head;
	Source *source = pipeline_open_source(ctx, reporting->pipeline, error);
	json_t *report = reporting->report;
	SlotState slot;

	if (source == NULL || !route_choose(source, reporting->pipeline, reporting->state, error) ||
		!source->mode->setup.inspect_slot(source, &slot, error))
		return false;
	if (slot.exists && !slot.lost)
		pause_report_add_wal(report, &slot);
	if (slot.is_buffer)
		document_set_text(report, "slot", reporting->pipeline->scope.config->capture->slot);
	add_lag(report, head, &slot, mode->capabilities.polls);
	retention_report(report, reporting->pipeline->scope.config, &slot);

	/* A running applier has checked this, and moves the slot on while we look. */
	if (!document_flag(report, "running") && !add_problem(ctx, reporting, source, &slot, error))
		return false;
	if (config_is_capture(reporting->pipeline->scope.config))
		return true;
	return mode->snapshot.describe(source, NULL, add_unmatched, reporting, error) &&
		   mode->setup.list_unsupported(source, json_object_get(report, "not_replicated"), error);
}

static const char *
state_name(const State *state, const json_t *report, const Activity *activity)
{
	if (json_object_get(report, "pause"))
		return "paused";
	if (!activity->claimed)
		return state->head.exists ? "stopped" : "new";
	if (activity->waiting)
		return "waiting";
	return !state->head.exists || state->head.scan >= SCAN_FIRST ||
				   json_array_size(json_object_get(report, "awaiting_copy")) > 0
			   ? "copying"
			   : "streaming";
}

static bool
add_schema(const void *ctx, Target *target, json_t *report, Error *error)
{
	const json_t *documents = state_fetch_documents(ctx, target, KEY_SCHEMA, error);
	const json_t *schema = json_object_get(documents, "");
	CutoverState cutover;

	if (!documents || !cutover_state_fetch(ctx, target, &cutover, error))
		return false;
	document_set_text(report, "cutover", cutover_step_name(cutover.step));
	if (cutover.step == CUTOVER_DONE)
		return true;
	DOCUMENT_EACH(object, schema, "objects")
		document_append(report, "left_out", json_incref(object));
	document_set_text(report, "schema_problem", document_text(schema, "problem"));
	return true;
}

static bool
add_target(const void *ctx, Reporting *reporting, Error *error)
{
	Target *target = pipeline_open_target(ctx, reporting->pipeline, error);
	const State *state = reporting->state = target ? state_fetch(ctx, target, true, error) : NULL;
	json_t *history = state ? state_fetch_documents(ctx, target, KEY_HISTORY, error) : NULL;
	const json_t *failure = history ? failure_fetch(ctx, target, error) : NULL;
	json_t *report = reporting->report;
	const Mapping *replayed;
	Activity activity;
	const char *key;
	json_t *entry;

	if (failure == NULL || !target->driver->activity(target, ctx, &activity, error) ||
		(target->schema != SCHEMA_TABLES && !add_schema(ctx, target, report, error)))
		return false;
	pause_report_add(report, reporting->pipeline, state);
	add_tables(ctx, reporting, activity.claimed);
	if (reporting->extra == STATUS_VALUES)
		pause_report_show_values(report, state);
	if (reporting->extra == STATUS_SHAPES)
		status_add_changed_tables(report, state);
	json_object_foreach(history, key, entry)
		document_append(report, "history", json_incref(entry));
	document_set_text(report, "state", state_name(state, report, &activity));
	if (!activity.claimed && document_text(json_object_get(failure, "error"), "message"))
	{
		set_failed(report, failure_print(ctx, json_object_get(failure, "error")));
		document_set_text(report, "failed_since", document_text(failure, "since"));
	}
	if (document_is(report, "cutover", cutover_step_name(CUTOVER_DONE)))
	{
		document_set_text(report, "state", "moved");
		json_object_del(report, "problem");
		json_object_del(report, "failed_since");
	}
	json_object_set_new(report, "running", json_boolean(activity.claimed));
	document_set_text(report, "waiting_for", activity.waiting);
	if (state->head.replay.until &&
		(replayed = catalog_get(state->catalog, state->head.replay.mapping_id)))
		document_set_text(report, "replaying", replayed->source->qualified);
	document_set_integer(report, "copies", state->head.copies);
	document_set_text(report, "position",
					  state->head.position ? position_print(ctx, state->head.position) : NULL);
	document_set_text(report, "last_commit",
					  state->head.commit_time ? clock_format(ctx, state->head.commit_time) : NULL);
	return true;
}

json_t *
status_read(const void *ctx, const Pipeline *pipeline, StatusExtra extra, Error *error)
{
	static const char *const of_tables[] = {
		"tables", "awaiting_copy", "not_replicated", "left_out", "copies", "pending", "held"};
	void *connections = memory_context(ctx);
	Reporting reporting = {
		.pipeline = pipeline,
		.extra = extra,
		.report =
			document_own(ctx, json_pack("{ss ss s[] s[] s[] s[] s[]}", "state", "", "slot",
										pipeline->scope.target->slot, "tables", "awaiting_copy",
										"not_replicated", "left_out", "history")),
	};
	bool ok = add_target(connections, &reporting, error);

	if (ok && !document_is(reporting.report, "state", "moved") &&
		!add_source(connections, &reporting, error))
		document_set_text(reporting.report, "source_error",
						  text_format(connections, "%s%s%s", error->message,
									  error->detail[0] ? ": " : "", error->detail));
	for (size_t i = 0; config_is_capture(pipeline->scope.config) && i < LENGTH_OF(of_tables); i++)
		json_object_del(reporting.report, of_tables[i]);
	talloc_free(connections);
	return ok ? reporting.report : NULL;
}
