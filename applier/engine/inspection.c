#include "engine/inspection.h"

#include "engine/work.h"
#include "strategy/selection.h"

typedef struct Inspection
{
	Worker *worker;
	Description **tables;
	int count;
	json_t *listed; /* by OID: true for a table, or the table that has it as a partition */
	Pass *pass;		/* NULL to find out only whether anything has changed */
	bool any_change;
	Digest changes; /* of them all, without a pass */
} Inspection;

static bool
collect(void *argument, const Description *table, Error *error)
{
	Inspection *inspection = argument;
	const char *leaf;
	json_t *facts;

	(void) error;
	*APPEND(inspection, inspection->tables, inspection->count) =
		description_copy(inspection, table);
	json_object_foreach(json_object_get(table->notes, "leaves"), leaf, facts)
		document_set_integer(inspection->listed, leaf, table->oid);
	document_set_flag(inspection->listed, text_of_number(table->oid).text, true);
	return true;
}

/* Whatever has given the table a new file may have filled it too, as while it was UNLOGGED. */
static void
read_again(Pass *pass, Mapping *mapping)
{
	if (pass->worker->pipeline->mode->capabilities.polls)
	{
		catalog_edit(pass->state->catalog, mapping);
		TALLOC_FREE(mapping->cursor_place);
	}
	else
		planner_want_copy(pass->planner, mapping, true);
}

static void
add_to_digest(Inspection *inspection, const json_t *document)
{
	void *ctx = memory_context(inspection);
	json_t *copy = document_own(ctx, json_deep_copy(document));

	json_object_del(json_object_get(json_object_get(copy, "description"), "notes"), "snapshot");

	const char *text = document_print(ctx, copy);

	inspection->changes = digest_keyed(inspection->changes.hex, text, strlen(text));
	talloc_free(ctx);
}

static bool
plan_difference(Inspection *inspection, const Description *old, const Description *new,
				const char *cause, Error *error)
{
	json_t *document = inspection->worker->pipeline->mode->compare(old, new, cause);
	TableRecord record = {TABLE_CHANGED, old ? old->oid : new->oid, new, document,
						  .is_inferred = true};

	inspection->any_change |= document != NULL;
	if (document && inspection->pass == NULL)
		add_to_digest(inspection, document);
	if (document == NULL || inspection->pass == NULL)
	{
		json_decref(document);
		return true;
	}
	document_own(inspection->pass, document);

	Mapping *mapping = catalog_find(inspection->pass->state->catalog, record.oid);
	bool is_active = mapping && mapping->state == MAPPING_ACTIVE;

	/* Rows whose deletes went unseen could not take a new key, nor any rows a swap of labels. */
	if (is_active && (record_find_change(&record, "change_key", 0) ||
					  record_find_change(&record, "alter_type", 0)))
		planner_want_copy(inspection->pass->planner, mapping, true);
	else if (is_active && document_flag(document, "refiled"))
		read_again(inspection->pass, mapping);
	plan_record(inspection->pass->planner, &record);
	return pass_run_steps(inspection->pass, error);
}

/* The mapped tables that have become partitions of the root or, for 0, that are gone. */
static bool
plan_departures(Inspection *inspection, uint32_t root, Error *error)
{
	const Catalog *catalog = inspection->worker->session->state->catalog;

	for (Mapping *mapping = catalog_next(catalog, NULL), *next; mapping; mapping = next)
	{
		NumberText oid = text_of_number(mapping->source->oid);

		next = catalog_next(catalog, mapping);
		if (mapping->source->oid && !document_flag(inspection->listed, oid.text) &&
			document_integer(inspection->listed, oid.text) == root &&
			!plan_difference(inspection, mapping->source, NULL, root ? "attached" : "dropped",
							 error))
			return false;
	}
	return true;
}

static bool
plan_table(Inspection *inspection, const Description *table, bool if_mapped, Error *error)
{
	const State *state = inspection->worker->session->state;
	const Mapping *mapping = catalog_find(state->catalog, table->oid);
	const json_t *leaves = json_object_get(table->notes, "leaves");

	if ((mapping != NULL) != if_mapped)
		return true;
	if (!json_object_get(leaves, text_of_number(table->oid).text) &&
		!plan_departures(inspection, table->oid, error))
		return false;
	if (mapping && mapping->state != MAPPING_ACTIVE &&
		text_equal(mapping->source->qualified, table->qualified))
		return true;

	/* What new rules select is for the scan that follows. */
	if (!mapping &&
		(state->head.scan != SCAN_NONE ||
		 !selection_matches(inspection->worker->pipeline->scope.config, table->qualified)))
		return true;
	return plan_difference(inspection, mapping ? mapping->source : NULL, table, NULL, error);
}

/* In the order of a statement's records: those dropped, those altered, those created. */
static bool
run_inspection(Pass *pass, void *argument, Error *error)
{
	Inspection *inspection = argument;

	inspection->pass = pass;
	if ((pass && !pass_prepare(pass, error)) || !plan_departures(inspection, 0, error))
		return false;
	for (int round = 0; round < 2; round++)
		for (int i = 0; i < inspection->count; i++)
			if (!plan_table(inspection, inspection->tables[i], round == 0, error))
				return false;
	return true;
}

static Inspection *
compare(Worker *worker, Snapshot *snapshot, Error *error)
{
	Inspection *inspection = NEW(worker->session, Inspection);

	*inspection = (Inspection){worker, .listed = document_object(inspection)};
	if (!worker->pipeline->mode->describe(worker->session->source, snapshot, collect, inspection,
										  error) ||
		!run_inspection(NULL, inspection, error))
		TALLOC_FREE(inspection);
	return inspection;
}

bool
inspection_run(Worker *worker, Snapshot *snapshot, Error *error)
{
	Session *session = worker->session;

	session->inspection_due = false;
	if (worker->pipeline->mode->compare == NULL || session->state->head.scan >= SCAN_FIRST)
		return true;

	Inspection *inspection = compare(worker, snapshot, error);
	Work work = {run_inspection, inspection, "catalog", true,
				 .activity = "comparison with the source's catalog"};
	bool ok = inspection && (!inspection->any_change || work_do(worker, &work, error));

	talloc_free(inspection);
	return ok;
}

bool
inspection_look_ahead(Worker *worker, Error *error)
{
	Session *session = worker->session;
	const ReadMode *mode = worker->pipeline->mode;

	if (mode->compare == NULL || mode->capabilities.polls || session->inspection_due ||
		session->state->pause)
		return true;

	Inspection *inspection = compare(worker, NULL, error);

	if (inspection == NULL)
		return false;

	/* Some differences outlast an inspection, such as that of labels which a mask hides. */
	session->inspection_due = inspection->any_change &&
							  !text_equal(inspection->changes.hex, session->state->differences.hex);
	session->state->differences = inspection->changes;
	talloc_free(inspection);
	return true;
}
