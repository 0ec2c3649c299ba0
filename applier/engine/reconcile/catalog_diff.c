#include "engine/reconcile/catalog_diff.h"

#include "engine/apply/work.h"
#include "model/leaves.h"
#include "strategy/rules/selection.h"

typedef struct CatalogDiff
{
	Session *session;
	Description **tables;
	int count;
	json_t *listed; /* by OID: true for a table, or the table that has it as a partition */
	Pass *pass;		/* NULL to find out only whether anything has changed */
	bool any_change;
	Digest changes; /* of all the differences; computed only without a pass */
} CatalogDiff;

static bool
collect(void *argument, const Description *table, Error *error)
{
	CatalogDiff *diff = argument;

	(void) error;
	*APPEND(diff, diff->tables, diff->count) = description_copy(diff, table);
	description_list(table, diff->listed);
	return true;
}

/* Whatever has given the table a new file may have filled it too, as while it was UNLOGGED. */
static void
read_again(Pass *pass, Mapping *mapping)
{
	if (pass->session->pipeline->mode->capabilities.polls)
	{
		catalog_edit(pass->state->catalog, mapping);
		TALLOC_FREE(mapping->cursor_place);
	}
	else
		planner_want_copy(pass->planner, mapping, true);
}

static void
add_to_digest(CatalogDiff *diff, const json_t *document)
{
	void *ctx = memory_context(diff);
	json_t *copy = document_own(ctx, json_deep_copy(document));

	json_object_del(json_object_get(json_object_get(copy, "description"), "notes"), "snapshot");

	const char *text = document_print(ctx, copy);

	diff->changes = digest_keyed(diff->changes.hex, text, strlen(text));
	talloc_free(ctx);
}

static bool
plan_difference(CatalogDiff *diff, const Description *old, const Description *new,
				const char *cause, Error *error)
{
	json_t *document = diff->session->pipeline->mode->snapshot.compare(old, new, cause);
	TableRecord record = {TABLE_CHANGED, old ? old->oid : new->oid, new, document,
						  .is_inferred = true};

	diff->any_change |= document != NULL;
	if (document && diff->pass == NULL)
		add_to_digest(diff, document);
	if (document == NULL || diff->pass == NULL)
	{
		json_decref(document);
		return true;
	}
	document_own(diff->pass, document);

	Mapping *mapping = catalog_find(diff->pass->state->catalog, record.oid);
	bool is_active = mapping_is_replicated(mapping);

	if (is_active && record_doubts_rows(&record))
		planner_want_copy(diff->pass->planner, mapping, true);
	else if (is_active && document_flag(document, "refiled"))
		read_again(diff->pass, mapping);
	plan_record(diff->pass->planner, &record);
	return work_run_steps(diff->pass, error);
}

/* The mapped tables that have become partitions of the root or, for 0, that are gone. */
static bool
plan_departures(CatalogDiff *diff, uint32_t root, Error *error)
{
	const Catalog *catalog = diff->session->state->catalog;

	for (Mapping *mapping = catalog_next(catalog, NULL), *next; mapping; mapping = next)
	{
		NumberText oid = text_of_number(mapping->source->oid);

		next = catalog_next(catalog, mapping);
		if (mapping->source->oid && !document_flag(diff->listed, oid.text) &&
			document_integer(diff->listed, oid.text) == root &&
			!plan_difference(diff, mapping->source, NULL, root ? "attached" : "dropped", error))
			return false;
	}
	return true;
}

static bool
plan_table(CatalogDiff *diff, const Description *table, bool if_mapped, Error *error)
{
	const State *state = diff->session->state;
	const Mapping *mapping = catalog_find(state->catalog, table->oid);
	const json_t *leaves = leaves_of(table);

	if ((mapping != NULL) != if_mapped)
		return true;
	if (!json_object_get(leaves, text_of_number(table->oid).text) &&
		!plan_departures(diff, table->oid, error))
		return false;
	if (mapping && !mapping_is_replicated(mapping) &&
		text_equal(mapping->source->qualified, table->qualified))
		return true;

	/* What new rules select is for the scan that follows. */
	if (!mapping && (state->head.scan != SCAN_NONE ||
					 !config_selects(diff->session->pipeline->scope.config, table->qualified)))
		return true;
	return plan_difference(diff, mapping ? mapping->source : NULL, table, NULL, error);
}

/* In the order of a statement's records: those dropped, those altered, those created. */
static bool
run_catalog_diff(Pass *pass, void *argument, Error *error)
{
	CatalogDiff *diff = argument;

	diff->pass = pass;
	if ((pass && !pass_prepare(pass, error)) || !plan_departures(diff, 0, error))
		return false;
	for (int round = 0; round < 2; round++)
		for (int i = 0; i < diff->count; i++)
			if (!plan_table(diff, diff->tables[i], round == 0, error))
				return false;
	return true;
}

static CatalogDiff *
compare(Session *session, Snapshot *snapshot, Error *error)
{
	CatalogDiff *diff = NEW(session, CatalogDiff);

	*diff = (CatalogDiff){session, .listed = document_object(diff)};
	if (!session->pipeline->mode->snapshot.describe(session->source, snapshot, collect, diff,
													error) ||
		!run_catalog_diff(NULL, diff, error))
		TALLOC_FREE(diff);
	return diff;
}

Outcome
catalog_diff_run(Session *session, Snapshot *snapshot, Error *error)
{
	session->catalog_diff_due = false;
	if (!session_compares(session) || session->state->head.scan >= SCAN_FIRST)
		return OUTCOME_DONE;

	CatalogDiff *diff = compare(session, snapshot, error);
	Work work = {run_catalog_diff, diff, "catalog", true,
				 .activity = "comparison with the source's catalog"};

	if (diff == NULL)
		return OUTCOME_FAILED;

	Outcome outcome = diff->any_change ? work_do(session, &work, error) : OUTCOME_DONE;

	talloc_free(diff);
	return outcome;
}

bool
catalog_diff_look_ahead(Session *session, Error *error)
{
	const ReadMode *mode = session->pipeline->mode;

	if (!session_compares(session) || mode->capabilities.polls || session->catalog_diff_due ||
		session->state->pause)
		return true;

	CatalogDiff *diff = compare(session, NULL, error);

	if (diff == NULL)
		return false;

	/* Some differences remain after a catalog diff, such as in labels that a mask hides. */
	session->catalog_diff_due =
		diff->any_change && !text_equal(diff->changes.hex, session->state->differences.hex);
	session->state->differences = diff->changes;
	talloc_free(diff);
	return true;
}
