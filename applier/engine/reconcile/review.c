#include "engine/reconcile/review.h"

#include "engine/apply/work.h"
#include "model/value/money.h"
#include "strategy/plan_review.h"

typedef struct Review
{
	Neighbors *neighbors;
	json_t *strays; /* by OID: the mappings of pg_repack's tables */
} Review;

static const char *
find_sharer(const Review *review, const Mapping *mapping)
{
	return mapping->state == MAPPING_ACTIVE ? neighbors_owner(review->neighbors, mapping->table)
											: NULL;
}

static bool
has_money(const Mapping *mapping)
{
	return mapping->state == MAPPING_ACTIVE && money_is_used(mapping->source);
}

static bool
is_stray(const Review *review, const Mapping *mapping)
{
	return document_flag(review->strays, text_of_number(mapping->source->oid).text);
}

static bool
run_review(Pass *pass, void *review, Error *error)
{
	const Catalog *catalog = pass->state->catalog;

	if (!pass_prepare(pass, error))
		return false;
	for (Mapping *mapping = catalog_next(catalog, NULL), *next; mapping; mapping = next)
	{
		const char *sharer = find_sharer(review, mapping);

		next = catalog_next(catalog, mapping);
		if (sharer)
			plan_shared(pass->planner, mapping, sharer);
		else if (is_stray(review, mapping))
			plan_drop_stray(pass->planner, mapping);
		else if (has_money(mapping))
			plan_reconfigure(pass->planner, mapping);
		else
			continue;
		if (!work_run_steps(pass, error))
			return false;
	}
	return true;
}

static bool
remove_stray(void *strays, const Description *table, Error *error)
{
	(void) error;
	json_object_del(strays, text_of_number(table->oid).text);
	return true;
}

/* A user's table that merely has such a name is no stray. The source describes only those. */
static bool
find_strays(const Session *session, const Review *review, Error *error)
{
	Source *source = session->source;

	CATALOG_EACH(mapping, session->state->catalog)
		if (source && plan_is_stray(mapping))
			document_set_flag(review->strays, text_of_number(mapping->source->oid).text, true);
	return json_object_size(review->strays) == 0 ||
		   session->pipeline->mode->snapshot.describe(source, NULL, remove_stray, review->strays,
													  error);
}

static Outcome
run(Session *session, Review *review, Error *error)
{
	Target *target = session->target;
	Work work = {run_review, review, "review", true, .activity = "review of the tables"};

	if (!target->driver->begin(target, true, error) ||
		!(review->neighbors = neighbors_read(review, target, error)) ||
		!target->driver->commit(target, error) || !find_strays(session, review, error))
		return OUTCOME_FAILED;
	CATALOG_EACH(mapping, session->state->catalog)
		if (find_sharer(review, mapping) || is_stray(review, mapping) || has_money(mapping))
			return work_do(session, &work, error);
	return OUTCOME_DONE;
}

Outcome
review_run(Session *session, Error *error)
{
	Review *review = NEW(session, Review);

	review->strays = document_object(review);

	Outcome outcome = run(session, review, error);

	session->is_reviewed = outcome == OUTCOME_DONE;
	talloc_free(review);
	return outcome;
}

bool
review_adopt_types(Pass *pass, int64_t mapping_id, Error *error)
{
	Target *target = pass->state->target;
	const Capabilities *can = target->driver->capabilities;
	Mapping *mapping = catalog_get(pass->state->catalog, mapping_id);
	TargetTable *actual = NULL;
	bool has_rows;

	if (mapping && mapping->table &&
		!target->driver->inspect(target, pass, mapping->table, &actual, &has_rows, error))
		return false;
	for (int i = 0; actual && i < actual->ncolumns; i++)
	{
		const TargetColumn *found = &actual->columns[i];
		TargetColumn *column = table_find_name(mapping->table, found->name, can->names_ignore_case);

		if (column == NULL)
			continue;

		Type have = can->parse_type(found->type);
		Type expect = can->parse_type(column->type);

		if (type_equal(&have, &expect))
			continue;
		catalog_edit(pass->state->catalog, mapping);
		column->type = text_copy(mapping->table, found->type);
		column->pinned = true;
		column->native = false;
	}
	return true;
}
