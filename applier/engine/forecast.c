#include "engine/forecast.h"

#include "base/clock.h"
#include "engine/approval.h"
#include "engine/forecast_changes.h"
#include "engine/pause_report.h"
#include "engine/resume.h"
#include "engine/table_writer.h"
#include "model/decision.h"

static bool
attach(Forecast *forecast, Error *error)
{
	Target *target = pipeline_open_target(forecast, forecast->rehearsal->pipeline, error);
	json_t *spent = target ? state_fetch_documents(forecast, target, KEY_APPROVAL, error) : NULL;

	json_object_update(forecast->spent, spent);
	return spent && rehearsal_attach(forecast->rehearsal, target, error);
}

/* The migration is taken to come once the target has caught up. */
static void
catch_up(Forecast *forecast, const Trial *trial)
{
	Rehearsal *rehearsal = forecast->rehearsal;
	const Planner *planner = rehearsal_align(rehearsal, trial->tables, true);

	for (int i = 0; i < planner->pending.count; i++)
		document_append(forecast->report, "earlier",
						document_string(planner->pending.items[i].what));
	CATALOG_EACH(mapping, rehearsal->catalog)
	{
		mapping->needs_copy = mapping->copy_unsure = false;
		mapping->npartitions = 0;
	}
	rehearsal_commit(rehearsal);
}

Forecast *
forecast_open(const void *ctx, const Pipeline *pipeline, const Trial *trial,
			  const json_t *approvals, const Resumption *answers)
{
	Forecast *forecast = NEW(ctx, Forecast);
	Error error;

	*forecast = (Forecast){
		.report = document_own(forecast, json_pack("{sb s[] s[] s[]}", "pauses", false, "changes",
												   "pending", "copies")),
		.spent = document_object(forecast),
		.rehearsal = rehearsal_new(forecast, pipeline),
		.approvals = approvals,
		.answers = answers,
	};
	if (!attach(forecast, &error))
		document_set_text(forecast->report, "unreachable",
						  error.detail[0] ? error.detail : error.message);
	catch_up(forecast, trial);
	return forecast;
}

static void
plan_happening(Attempt *attempt, const Happening *happening)
{
	Planner *planner = attempt->planner;
	Mapping *mapping = happening->row ? catalog_find(planner->catalog, happening->row->oid) : NULL;

	if (happening->record)
		plan_record(planner, happening->record);
	else if (mapping && mapping->state == MAPPING_ACTIVE &&
			 !table_writer_identifies(mapping, happening->row))
		plan_keyless(planner, mapping);
	else
		return;
	forecast_note(attempt, happening->record);
}

static Attempt *
plan_transaction(const Forecast *forecast, const TrialTransaction *transaction,
				 const json_t *decision)
{
	Attempt *attempt = NEW(forecast, Attempt);
	Planner *planner = talloc_steal(attempt, rehearsal_planner(forecast->rehearsal));

	*attempt = (Attempt){forecast->rehearsal, planner, document_object(attempt)};
	planner->decision = decision;
	planner->previews = true;
	for (int i = 0; i < transaction->count; i++)
		plan_happening(attempt, &transaction->happenings[i]);
	plan_finish(planner);
	forecast_note(attempt, NULL);

	/* A copy can raise a question of its own. Its steps are not the migration's. */
	CATALOG_EACH(mapping, planner->catalog)
		if (mapping_awaits_copy(mapping))
		{
			plan_load(planner, mapping);
			planner->steps.count = 0;
			forecast_note(attempt, NULL);
		}
	return attempt;
}

/* Returns whether it has answered any. */
static bool
use_answers(const Forecast *forecast, const json_t *found, json_t *decision, json_t *proposals)
{
	const Resumption *asked = forecast->answers;
	size_t before = json_array_size(proposals);

	DOCUMENT_EACH(pending, found, "pending")
		for (int i = asked->nanswers - 1; i >= 0 && !pause_report_answer(decision, pending); i--)
		{
			Answer answer = asked->answers[i];
			Topic topic = {answer.event, document_text(pending, "table"),
						   document_text(pending, "column")};

			if (!resume_covers(asked, pending) ||
				!pause_report_offers(pending, answer.event, answer.option))
				continue;

			json_t *added = decision_add(decision, topic, answer.option, false);

			document_set_text(added, "by", "--with");
			document_set_text(added, "target", forecast->rehearsal->pipeline->scope.target->name);
			json_array_append(proposals, added);
		}
	return json_array_size(proposals) > before;
}

static bool
use_approvals(const Forecast *forecast, const json_t *found, json_t *decision)
{
	Approving approving = {forecast->approvals, forecast->spent,
						   forecast->rehearsal->pipeline->scope.target->name,
						   clock_format(forecast, clock_now())};
	json_t *used = approval_answer(forecast, approving, found, decision);

	json_object_update(forecast->spent, used);
	return json_object_size(used) > 0;
}

static void
report_attempt(const Forecast *forecast, const Attempt *attempt, const char *path)
{
	static const char *const lists[] = {"changes", "pending", "copies"};
	bool is_bare = false;

	DOCUMENT_EACH(pending, attempt->found, "pending")
		is_bare |= document_is(pending, "event", event_name(EVENT_MASK_LOST));
	DOCUMENT_EACH(change, attempt->found, "changes")
	{
		document_set_text(change, "file", path);
		json_object_del(change, "mapping");
		json_object_del(change, "column_id");

		/* Planning went on as if the mask were given up, so a hidden default may be in the SQL. */
		if (is_bare)
		{
			json_array_clear(json_object_get(change, "sql"));
			pause_report_withhold_sql(change);
		}
	}
	for (size_t i = 0; i < LENGTH_OF(lists); i++)
		json_array_extend(json_object_get(forecast->report, lists[i]),
						  json_object_get(attempt->found, lists[i]));
	document_set_flag(forecast->report, "pauses", attempt->npending > 0);
}

bool
forecast_add(Forecast *forecast, const Trial *trial, const char *path, json_t *proposals,
			 Error *error)
{
	Rehearsal *rehearsal = forecast->rehearsal;

	for (int i = 0; i < trial->count; i++)
	{
		json_t *decision = document_object(forecast);
		Attempt *attempt = plan_transaction(forecast, &trial->transactions[i], decision);

		/* An answer can raise a new question. */
		while (use_approvals(forecast, attempt->found, decision) ||
			   use_answers(forecast, attempt->found, decision, proposals))
		{
			talloc_free(attempt);
			rehearsal_rollback(rehearsal);
			attempt = plan_transaction(forecast, &trial->transactions[i], decision);
		}
		report_attempt(forecast, attempt, path);
		rehearsal_commit(rehearsal);
		talloc_free(attempt);
	}
	if (rehearsal->look_failed)
		*error = rehearsal->look_error;
	return !rehearsal->look_failed;
}
