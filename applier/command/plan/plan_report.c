#include "command/plan/plan_report.h"

#include "base/clock.h"
#include "command/plan/changes.h"
#include "engine/pause/approval.h"
#include "engine/write/table_writer.h"

static bool
attach(PlanReport *plan, Error *error)
{
	Target *target = pipeline_open_target(plan, plan->dry_run->pipeline, error);
	json_t *spent = target ? state_fetch_documents(plan, target, KEY_APPROVAL, error) : NULL;

	json_object_update(plan->spent, spent);
	return spent && dry_run_attach(plan->dry_run, target, error);
}

/* Plans what the target has yet to apply, since we assume that the migration comes after that. */
static void
catch_up(PlanReport *plan, const ScratchRun *scratch_run)
{
	DryRun *dry_run = plan->dry_run;
	const Planner *planner = dry_run_align(dry_run, scratch_run->tables, true);

	for (int i = 0; i < planner->pending.count; i++)
		document_append(plan->report, "earlier", document_string(planner->pending.items[i].what));
	CATALOG_EACH(mapping, dry_run->catalog)
		mapping_end_copy(mapping);
	dry_run_commit(dry_run);
}

PlanReport *
plan_report_open(const void *ctx, const Pipeline *pipeline, const ScratchRun *scratch_run,
				 const json_t *approvals, const Resumption *answers)
{
	PlanReport *plan = NEW(ctx, PlanReport);
	Error error;

	*plan = (PlanReport){
		.report = document_own(
			plan, json_pack("{sb s[] s[] s[]}", "pauses", false, "changes", "pending", "copies")),
		.spent = document_object(plan),
		.dry_run = dry_run_new(plan, pipeline),
		.approvals = approvals,
		.answers = answers,
	};
	if (!attach(plan, &error))
		document_set_text(plan->report, "unreachable",
						  error.detail[0] ? error.detail : error.message);
	catch_up(plan, scratch_run);
	return plan;
}

static void
plan_change(Attempt *attempt, const ScratchChange *change)
{
	Planner *planner = attempt->planner;
	Mapping *mapping = change->row ? catalog_find(planner->catalog, change->row->oid) : NULL;

	if (change->record)
		plan_record(planner, change->record);
	else if (mapping && mapping->state == MAPPING_ACTIVE &&
			 !table_writer_identifies(mapping, change->row))
		plan_keyless(planner, mapping);
	else
		return;
	plan_report_note(attempt, change->record);
}

static Attempt *
plan_transaction(const PlanReport *plan, const ScratchRunTransaction *transaction,
				 const Decision *decision)
{
	Attempt *attempt = NEW(plan, Attempt);
	Planner *planner = talloc_steal(attempt, dry_run_planner(plan->dry_run));

	*attempt = (Attempt){plan->dry_run, planner, document_object(attempt)};
	planner->decision = decision;
	planner->previews = true;
	for (int i = 0; i < transaction->count; i++)
		plan_change(attempt, &transaction->changes[i]);
	plan_finish(planner);
	plan_report_note(attempt, NULL);

	/* A copy can raise a question of its own. Its steps are not the migration's. */
	CATALOG_EACH(mapping, planner->catalog)
		if (mapping_awaits_copy(mapping))
		{
			{
				plan_load(planner, mapping, true);
				mapping_end_copy(mapping);
			}
			planner->steps.count = 0;
			plan_report_note(attempt, NULL);
		}
	return attempt;
}

static json_t *
propose(const PlanReport *plan, Topic topic, Option option)
{
	json_t *approval =
		json_pack("{ssss}", "event", event_name(topic.event), "option", option_name(option));

	document_set_text(approval, "table", topic.table);
	document_set_text(approval, "column", topic.column);
	document_set_text(approval, "target", plan->dry_run->pipeline->scope.target->name);
	return approval;
}

/*
 * Returns whether --with has answered any pending change. Each answer is proposed as an approval.
 */
static bool
use_answers(const PlanReport *plan, const Attempt *attempt, Decision *decision, json_t *proposals)
{
	const Resumption *asked = plan->answers;
	int before = decision->nanswers;

	for (int p = 0; p < attempt->npending; p++)
	{
		const Pending *pending = &attempt->pending[p];

		for (int i = asked->nanswers - 1; i >= 0 && !pending_answer(pending, decision); i--)
		{
			Answer answer = asked->answers[i];
			Topic topic = {answer.event, pending->topic.table, pending->topic.column};

			if (!resumption_covers(asked, pending) ||
				!pending_offers(pending, answer.event, answer.option))
				continue;
			decision_add(decision, topic, answer.option, false)->by = "--with";
			json_array_append_new(proposals, propose(plan, topic, answer.option));
		}
	}
	return decision->nanswers > before;
}

static bool
use_approvals(const PlanReport *plan, const Attempt *attempt, Decision *decision)
{
	Approving approving = {plan->approvals, plan->spent,
						   plan->dry_run->pipeline->scope.target->name,
						   clock_format(plan, clock_now())};
	json_t *used = document_own(attempt, approval_answer(attempt, approving, attempt->pending,
														 attempt->npending, decision));

	/* An approval that may not be used adds to the hint. */
	DOCUMENT_EACH(change, attempt->found, "pending")
		document_set_text(change, "hint", attempt->pending[change_at].hint);
	json_object_update(plan->spent, used);
	return json_object_size(used) > 0;
}

/*
 * Removes a change's SQL. Planning assumed that the lost mask was accepted, so the SQL may show a
 * hidden default.
 */
static void
withhold_sql(json_t *change)
{
	json_array_clear(json_object_get(change, "sql"));
	DOCUMENT_EACH(option, change, "options")
		json_array_clear(json_object_get(option, "sql"));
	json_array_clear(json_object_get(json_object_get(change, "instead"), "sql"));
}

static void
report_attempt(const PlanReport *plan, const Attempt *attempt, const char *path)
{
	static const char *const lists[] = {"changes", "pending", "copies"};
	bool loses_mask = false;

	for (int i = 0; i < attempt->npending; i++)
		loses_mask |= attempt->pending[i].topic.event == EVENT_MASK_LOST;
	DOCUMENT_EACH(change, attempt->found, "changes")
	{
		document_set_text(change, "file", path);
		json_object_del(change, "mapping");
		json_object_del(change, "column_id");
		if (loses_mask)
			withhold_sql(change);
	}
	for (size_t i = 0; i < LENGTH_OF(lists); i++)
		json_array_extend(json_object_get(plan->report, lists[i]),
						  json_object_get(attempt->found, lists[i]));
	document_set_flag(plan->report, "pauses", attempt->npending > 0);
}

bool
plan_report_add(PlanReport *plan, const ScratchRun *scratch_run, const char *path,
				json_t *proposals, Error *error)
{
	DryRun *dry_run = plan->dry_run;

	for (int i = 0; i < scratch_run->count; i++)
	{
		Decision *decision = decision_new(plan);
		Attempt *attempt = plan_transaction(plan, &scratch_run->transactions[i], decision);

		/* An answer can raise a new question. */
		while (use_approvals(plan, attempt, decision) ||
			   use_answers(plan, attempt, decision, proposals))
		{
			talloc_free(attempt);
			dry_run_rollback(dry_run);
			attempt = plan_transaction(plan, &scratch_run->transactions[i], decision);
		}
		report_attempt(plan, attempt, path);
		dry_run_commit(dry_run);
		talloc_free(attempt);
	}
	if (dry_run->look_failed)
		*error = dry_run->look_error;
	return !dry_run->look_failed;
}
