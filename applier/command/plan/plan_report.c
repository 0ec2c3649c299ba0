#include "command/plan/plan_report.h"

#include "base/clock.h"
#include "command/plan/changes.h"
#include "engine/pause/approval.h"
#include "engine/pause/report.h"
#include "engine/write/table_writer.h"
#include "model/decision.h"

static bool
attach(PlanReport *plan_report, Error *error)
{
	Target *target = pipeline_open_target(plan_report, plan_report->dry_run->pipeline, error);
	json_t *spent = target ? state_fetch_documents(plan_report, target, KEY_APPROVAL, error) : NULL;

	json_object_update(plan_report->spent, spent);
	return spent && dry_run_attach(plan_report->dry_run, target, error);
}

/* The migration is taken to come once the target has caught up. */
static void
catch_up(PlanReport *plan_report, const ScratchRun *scratch_run)
{
	DryRun *dry_run = plan_report->dry_run;
	const Planner *planner = dry_run_align(dry_run, scratch_run->tables, true);

	for (int i = 0; i < planner->pending.count; i++)
		document_append(plan_report->report, "earlier",
						document_string(planner->pending.items[i].what));
	CATALOG_EACH(mapping, dry_run->catalog)
	{
		mapping->needs_copy = mapping->copy_unsure = false;
		mapping->npartitions = 0;
	}
	dry_run_commit(dry_run);
}

PlanReport *
plan_report_open(const void *ctx, const Pipeline *pipeline, const ScratchRun *scratch_run,
				 const json_t *approvals, const Resumption *answers)
{
	PlanReport *plan_report = NEW(ctx, PlanReport);
	Error error;

	*plan_report = (PlanReport){
		.report = document_own(plan_report, json_pack("{sb s[] s[] s[]}", "pauses", false,
													  "changes", "pending", "copies")),
		.spent = document_object(plan_report),
		.dry_run = dry_run_new(plan_report, pipeline),
		.approvals = approvals,
		.answers = answers,
	};
	if (!attach(plan_report, &error))
		document_set_text(plan_report->report, "unreachable",
						  error.detail[0] ? error.detail : error.message);
	catch_up(plan_report, scratch_run);
	return plan_report;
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
	plan_report_note(attempt, happening->record);
}

static Attempt *
plan_transaction(const PlanReport *plan_report, const ScratchRunTransaction *transaction,
				 const json_t *decision)
{
	Attempt *attempt = NEW(plan_report, Attempt);
	Planner *planner = talloc_steal(attempt, dry_run_planner(plan_report->dry_run));

	*attempt = (Attempt){plan_report->dry_run, planner, document_object(attempt)};
	planner->decision = decision;
	planner->previews = true;
	for (int i = 0; i < transaction->count; i++)
		plan_happening(attempt, &transaction->happenings[i]);
	plan_finish(planner);
	plan_report_note(attempt, NULL);

	/* A copy can raise a question of its own. Its steps are not the migration's. */
	CATALOG_EACH(mapping, planner->catalog)
		if (mapping_awaits_copy(mapping))
		{
			plan_load(planner, mapping);
			planner->steps.count = 0;
			plan_report_note(attempt, NULL);
		}
	return attempt;
}

/* Returns whether it has answered any. */
static bool
use_answers(const PlanReport *plan_report, const json_t *found, json_t *decision, json_t *proposals)
{
	const Resumption *asked = plan_report->answers;
	size_t before = json_array_size(proposals);

	DOCUMENT_EACH(pending, found, "pending")
		for (int i = asked->nanswers - 1; i >= 0 && !pause_report_answer(decision, pending); i--)
		{
			Answer answer = asked->answers[i];
			Topic topic = {answer.event, document_text(pending, "table"),
						   document_text(pending, "column")};

			if (!resumption_covers(asked, pending) ||
				!pause_report_offers(pending, answer.event, answer.option))
				continue;

			json_t *added = decision_add(decision, topic, answer.option, false);

			document_set_text(added, "by", "--with");
			document_set_text(added, "target", plan_report->dry_run->pipeline->scope.target->name);
			json_array_append(proposals, added);
		}
	return json_array_size(proposals) > before;
}

static bool
use_approvals(const PlanReport *plan_report, const json_t *found, json_t *decision)
{
	Approving approving = {plan_report->approvals, plan_report->spent,
						   plan_report->dry_run->pipeline->scope.target->name,
						   clock_format(plan_report, clock_now())};
	json_t *used = approval_answer(plan_report, approving, found, decision);

	json_object_update(plan_report->spent, used);
	return json_object_size(used) > 0;
}

static void
report_attempt(const PlanReport *plan_report, const Attempt *attempt, const char *path)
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
		json_array_extend(json_object_get(plan_report->report, lists[i]),
						  json_object_get(attempt->found, lists[i]));
	document_set_flag(plan_report->report, "pauses", attempt->npending > 0);
}

bool
plan_report_add(PlanReport *plan_report, const ScratchRun *scratch_run, const char *path,
				json_t *proposals, Error *error)
{
	DryRun *dry_run = plan_report->dry_run;

	for (int i = 0; i < scratch_run->count; i++)
	{
		json_t *decision = document_object(plan_report);
		Attempt *attempt = plan_transaction(plan_report, &scratch_run->transactions[i], decision);

		/* An answer can raise a new question. */
		while (use_approvals(plan_report, attempt->found, decision) ||
			   use_answers(plan_report, attempt->found, decision, proposals))
		{
			talloc_free(attempt);
			dry_run_rollback(dry_run);
			attempt = plan_transaction(plan_report, &scratch_run->transactions[i], decision);
		}
		report_attempt(plan_report, attempt, path);
		dry_run_commit(dry_run);
		talloc_free(attempt);
	}
	if (dry_run->look_failed)
		*error = dry_run->look_error;
	return !dry_run->look_failed;
}
