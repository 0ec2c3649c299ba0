#include "engine/reconcile/scan.h"

#include <ctype.h>

#include "engine/apply/work.h"
#include "strategy/held.h"
#include "strategy/plan_hold.h"
#include "strategy/rules/selection.h"

/* A target may not be able to create thousands of tables in one transaction. */
#define TABLES_PER_COMMIT 50

typedef struct Listing
{
	Session *session;
	Description **known; /* tables that have a mapping */
	int nknown;
	Description **new;
	int nnew;
	json_t *seen; /* the ids of those mappings */

	/* The part that one piece of work covers. */
	bool with_known;
	int from;
	int to;
} Listing;

static const Mapping *
find_mapping(Catalog *catalog, const Description *table, bool by_name)
{
	const Mapping *found = catalog_find(catalog, table->oid);

	if (found == NULL && by_name)
		CATALOG_EACH_SIDELINED(mapping, catalog)
			if (held_goes_by_name(mapping, table->qualified))
				return mapping;
	return found;
}

static bool
list_table(void *argument, const Description *table, Error *error)
{
	Listing *listing = argument;
	const State *state = listing->session->state;
	const Mapping *mapping = find_mapping(state->catalog, table, state->head.scan == SCAN_RECOVERY);
	void *ctx = memory_context(listing);

	(void) error;
	if (mapping)
	{
		document_set_flag(listing->seen, text_of_number(mapping->id).text, true);

		/* Even if the stream has kept it up to date, it lacks what a mask used to hide. */
		*APPEND(listing, listing->known, listing->nknown) = description_copy(listing, table);
	}
	else if (selection_of(ctx, listing->session->pipeline->scope, table).scope.rule)
		*APPEND(listing, listing->new, listing->nnew) = description_copy(listing, table);
	talloc_free(ctx);
	return true;
}

static int64_t *
list_ids(const void *ctx, const Catalog *catalog, int *count)
{
	int64_t *ids = NULL;

	*count = 0;
	CATALOG_EACH(mapping, catalog)
		*APPEND(ctx, ids, *count) = mapping->id;
	return ids;
}

static bool
plan_known(Pass *pass, const Listing *listing, Error *error)
{
	int count;
	const int64_t *ids = list_ids(pass, pass->state->catalog, &count);

	for (int i = 0; i < count && pass->state->head.scan >= SCAN_FIRST; i++)
	{
		Mapping *mapping = catalog_get(pass->state->catalog, ids[i]);

		/* Whatever the lost stream had of a held table counts as skipped. */
		if (mapping->state == MAPPING_HELD)
			plan_skip_row(pass->planner, mapping, &(Row){RECORD_DELETE, .old = &(Value){0}});
		if (mapping->state == MAPPING_WATCHED ||
			document_flag(listing->seen, text_of_number(ids[i]).text))
			continue;
		plan_missing(pass->planner, mapping);
		if (!work_run_steps(pass, error))
			return false;
	}
	for (int i = 0; i < listing->nknown; i++)
	{
		plan_found(pass->planner, listing->known[i], true);
		if (!work_run_steps(pass, error))
			return false;
	}
	return true;
}

static bool
run_scan(Pass *pass, void *argument, Error *error)
{
	const Listing *listing = argument;

	if (!pass_prepare(pass, error) || (listing->with_known && !plan_known(pass, listing, error)))
		return false;
	for (int i = listing->from; i < listing->to; i++)
	{
		plan_found(pass->planner, listing->new[i], pass->state->head.scan == SCAN_RECOVERY);
		if (!work_run_steps(pass, error))
			return false;
	}
	if (listing->to == listing->nnew)
		pass->state->head.scan = SCAN_NONE;
	return true;
}

Outcome
scan_run(Session *session, Snapshot *snapshot, Error *error)
{
	Listing *listing = NEW(session, Listing);
	Work work = {run_scan, listing, "scan", .plan_only = true,
				 .activity = "search for tables to copy"};

	*listing = (Listing){session, .seen = document_object(listing), .with_known = true};

	bool ok = session->pipeline->mode->snapshot.describe(session->source, snapshot, list_table,
														 listing, error);

	/* All of it is planned first, so that one pause lists everything. */
	listing->to = listing->nnew;

	Outcome outcome = ok ? work_do(session, &work, error) : OUTCOME_FAILED;

	work.plan_only = false;
	work.plan_first = session->pipeline->scope.target->holds_tables || session->state->overdue;
	for (; outcome == OUTCOME_DONE && session->state->head.scan != SCAN_NONE;
		 listing->from = listing->to, listing->with_known = false)
	{
		work.continues = listing->nnew - listing->from > TABLES_PER_COMMIT;
		listing->to = work.continues ? listing->from + TABLES_PER_COMMIT : listing->nnew;
		outcome = work_do(session, &work, error);
	}
	talloc_free(listing);
	return outcome;
}

static bool
run_reconfigure(Pass *pass, void *argument, Error *error)
{
	Head *head = &pass->state->head;
	int count;
	const int64_t *ids = list_ids(pass, pass->state->catalog, &count);

	(void) argument;
	if (!pass_prepare(pass, error))
		return false;
	for (int i = 0; i < count; i++)
	{
		Mapping *mapping = catalog_get(pass->state->catalog, ids[i]);

		if (mapping == NULL)
			continue;
		plan_reconfigure(pass->planner, mapping);
		if (!work_run_steps(pass, error))
			return false;
	}
	head->digest = pass->planner->scope.target->digest;
	head->scan = head->scan == SCAN_NONE ? SCAN_RULES : head->scan;
	return true;
}

Outcome
scan_reconfigure(Session *session, Error *error)
{
	Work work = {run_reconfigure, NULL, "configuration", true,
				 .activity = "change of configuration"};

	return work_do(session, &work, error);
}

typedef struct NameCheck
{
	Scope scope;
	json_t *holders; /* source tables, by target name */
	json_t *merged;	 /* those of the names that are shared under merge_by */
} NameCheck;

static bool
check_name(void *argument, const Description *table, Error *error)
{
	const NameCheck *check = argument;
	void *ctx = memory_context(NULL);
	Selection selection = selection_of(ctx, check->scope, table);
	bool ok = true;

	if (selection.scope.rule && !selection.conflict)
	{
		const TargetTable *name = selection.name;
		char *key = text_format(ctx, "%s\n%s", name->schema ? name->schema : "", name->name);

		for (char *at = key; *at && check->scope.target->capabilities->names_ignore_case; at++)
			*at = (char) tolower((unsigned char) *at);

		bool is_merged = selection.scope.rule->merge_by != NULL;

		if (document_text(check->holders, key) && !(is_merged && document_flag(check->merged, key)))
		{
			error_format(
				error, ERROR_USAGE, "%s:%d: tables \"%s\" and \"%s\" have one target name, \"%s\"",
				check->scope.config->path, selection.scope.rule->line,
				document_text(check->holders, key), table->qualified, table_label(ctx, name));
			ok = error_hint(
				error,
				"Give one of them a rule with a target_table, leave one out, or give both a merge_by.");
		}
		document_set_text(check->holders, key, table->qualified);
		document_set_flag(check->merged, key, is_merged);
	}
	talloc_free(ctx);
	return ok;
}

bool
scan_check_names(Session *session, Error *error)
{
	NameCheck check = {session->pipeline->scope, json_object(), json_object()};
	bool ok = session->pipeline->mode->snapshot.describe(session->source, NULL, check_name, &check,
														 error);

	json_decref(check.holders);
	json_decref(check.merged);
	return ok;
}
