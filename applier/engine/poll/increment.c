/*
 * Finding deletes. Once the written rows are merged, the target has every key that the source has.
 * So rows were deleted exactly if the target has more rows than the source; the difference is its
 * surplus. We count the target only if a row of the last census is gone, which may also mean that
 * it was updated. A log cannot be counted, so there a sketch of the source's keys has to show that
 * none has gone.
 */
#include "engine/poll/increment.h"

#include "strategy/rules/offer.h"
#include "strategy/rules/selection.h"

struct Increment
{
	Session *session;
	int64_t mapping_id;
	const char *name; /* of the cursor, with its column's identity and type */
	bool wants_census;
	Option on_truncate; /* as configured, though this read mode offers only ignore */

	Cursor cursor;
	bool is_first_census; /* since the table had a new file, or under this release */
	bool is_unsettled;
	bool is_copied;
	int64_t target_rows;

	/* While rows are merged. */
	Snapshot *snapshot;
	Pass *pass;
	const Mapping *mapping;
	bool has_merged;
	bool moved;
};

static bool
is_log(const Session *session)
{
	return session->pipeline->driver->capabilities->is_log;
}

/* The target stores the sketch, which could give a hidden key away. */
static bool
may_sketch(const Mapping *mapping)
{
	for (int i = 0; i < mapping->source->nkey; i++)
		if (mapping->bindings[mapping->source->key[i]].mask != MASK_NONE)
			return false;
	return mapping->source->nkey > 0;
}

Increment *
increment_new(const void *ctx, Session *session, const Mapping *mapping, bool takes_census)
{
	Increment *increment = NEW(ctx, Increment);
	Scope scope = selection_of(increment, session->pipeline->scope, mapping->source).scope;
	const Rule *rule = scope.rule;

	if (!rule || !rule->cursor || cursor_obstacle(rule, mapping))
	{
		talloc_free(increment);
		return NULL;
	}

	int index = description_find_name(mapping->source, rule->cursor);
	const Column *column = &mapping->source->columns[index];
	InForce truncate = offer_in_force(increment, scope, EVENT_TRUNCATE);

	*increment = (Increment){
		session,
		mapping->id,
		text_format(increment, "%d %s", column->attnum, column->type.sql),
		takes_census,
		truncate.wanted ? truncate.wanted : truncate.option,
		{index, rule->overlap, .takes_sketch = is_log(session) && may_sketch(mapping)},
	};
	return increment;
}

static bool
merge_row(void *argument, Value *values, Error *error)
{
	Increment *increment = argument;
	Pass *pass = increment->pass;

	increment->has_merged = true;
	pass->counts.copied++;
	return writer_load(pass->session->writer, increment->mapping, REFILL_MERGE, values, error) &&
		   pass_checkpoint_if_full(pass, error);
}

static bool
merge(Increment *increment, Portion portion, Error *error)
{
	if (!increment->session->pipeline->mode->snapshot.scan(
			increment->snapshot, increment->mapping->source, portion, merge_row, increment,
			&increment->moved, error))
		return false;
	if (increment->moved)
		return error_set(error, ERROR_TRANSIENT, "the table has changed since the snapshot");
	return pass_prepare(increment->pass, error);
}

static void
store_cursor(Pass *pass, const Increment *increment, Mapping *mapping)
{
	catalog_edit(pass->state->catalog, mapping);
	talloc_free(mapping->cursor);
	talloc_free(mapping->cursor_place);
	mapping->cursor = text_copy(mapping, increment->name);
	mapping->cursor_place = cursor_save(mapping, &increment->cursor);
}

/* Whether the scan alone shows that the target's surplus is what it was. */
static bool
keeps_surplus(const Increment *increment, const Mapping *mapping)
{
	const Cursor *cursor = &increment->cursor;

	if (mapping_needs_copy(mapping) || mapping->npartitions > 0)
		return false;
	if (!cursor->takes_census)
		return !increment->has_merged;

	/* A new row may have taken the place of a preserved one. */
	if (increment->has_merged && mapping->preserved_rows && !is_log(increment->session))
		return false;
	return cursor->old_rows == cursor->census.rows;
}

/*
 * The cursor's place can be stored before a pending copy, since that copy will read at least as
 * far.
 */
static bool
run_merge(Pass *pass, void *argument, Error *error)
{
	Increment *increment = argument;
	Mapping *mapping = catalog_get(pass->state->catalog, increment->mapping_id);
	Cursor *cursor = &increment->cursor;
	Census *census = &cursor->census;

	if (!pass_prepare(pass, error) || pass->planning)
		return pass->planning;
	if (!mapping_needs_copy(mapping) && !text_equal(mapping->cursor, increment->name))
		planner_want_copy(pass->planner, mapping, true);
	increment->pass = pass;
	increment->mapping = mapping;
	cursor_load(cursor, mapping->cursor_place);
	increment->is_first_census = census->instance[0] == '\0';
	increment->is_copied = cursor->skips_rows = mapping_needs_copy(mapping);
	cursor->takes_census =
		increment->wants_census || increment->is_first_census || mapping_needs_copy(mapping);

	/* A row that came and went between two censuses would be in neither sketch. */
	if (is_log(increment->session) && !cursor->takes_census && mapping->npartitions == 0)
		return true;
	cursor->takes_census |= is_log(increment->session);

	/* The rows of a partition that was attached can lie anywhere behind the cursor. */
	if ((mapping->npartitions > 0 &&
		 !merge(increment, (Portion){mapping->partitions, mapping->npartitions}, error)) ||
		!merge(increment, (Portion){.cursor = cursor}, error))
		return false;

	bool is_known = keeps_surplus(increment, mapping);

	if (!is_known)
		census->rows = -1;
	else if (cursor->takes_census)
		census->rows = cursor->rows;
	census->knows_surplus &= !mapping_needs_copy(mapping);
	increment->is_unsettled = cursor->takes_census && !is_known;
	store_cursor(pass, increment, mapping);
	mapping->npartitions = 0;
	return true;
}

Outcome
increment_merge(Increment *increment, Snapshot *snapshot, bool *moved, Error *error)
{
	Session *session = increment->session;
	const Description *table = catalog_get(session->state->catalog, increment->mapping_id)->source;
	Work work = {run_merge, increment, text_format(increment, "increment of %" PRIu32, table->oid),
				 .activity = text_format(increment, "poll of \"%s\"", table->qualified),
				 .mapping_id = increment->mapping_id};

	increment->snapshot = snapshot;

	Outcome outcome = work_do(session, &work, error);

	*moved |= increment->moved;
	increment->is_unsettled &= !increment->moved;
	return outcome == OUTCOME_FAILED && increment->moved ? OUTCOME_DONE : outcome;
}

static bool
count_row(void *count, Value *values, Error *error)
{
	(void) values;
	++*(int64_t *) count;
	return clock_check_stop(error);
}

/* A table that cannot be read counts as having too many rows, so that a copy repairs it. */
static bool
count_target(Increment *increment, const Mapping *mapping, Error *error)
{
	Target *target = increment->session->target;
	const Driver *driver = target->driver;

	increment->target_rows = 0;
	if (driver->begin(target, true, error) &&
		driver->scan(target, mapping->table, count_row, &increment->target_rows, error))
		return driver->commit(target, error);
	increment->target_rows = INT64_MAX;
	return error->kind == ERROR_REJECTED && driver->rollback(target, error);
}

static bool
run_settle(Pass *pass, void *argument, Error *error)
{
	Increment *increment = argument;
	Mapping *mapping = catalog_get(pass->state->catalog, increment->mapping_id);
	Census *census = &increment->cursor.census;
	int64_t surplus = increment->target_rows - increment->cursor.rows;
	bool has_grown =
		census->knows_surplus ? surplus > census->surplus : surplus > 0 && !mapping->preserved_rows;

	if (is_log(increment->session))
		has_grown = !increment->is_copied && !increment->cursor.keeps_keys;
	(void) error;
	catalog_edit(pass->state->catalog, mapping);

	/*
	 * Rows that are missing from a new file may have been truncated. Once they are marked as
	 * preserved, the copy pauses to ask whether to keep them.
	 */
	if (increment->on_truncate == OPTION_PAUSE && !census->knows_surplus && !increment->is_copied &&
		increment->target_rows != INT64_MAX && (has_grown || surplus > 0))
		mapping->preserved_rows = has_grown = true;
	if (increment->target_rows == INT64_MAX ||
		(has_grown && !(increment->is_first_census && increment->on_truncate == OPTION_IGNORE)))
	{
		planner_want_copy(pass->planner, mapping, true);
		census->knows_surplus = false;
	}
	else
	{
		mapping->preserved_rows |= has_grown;
		census->rows = increment->cursor.rows;
		census->surplus = surplus;
		census->knows_surplus = true;
	}
	store_cursor(pass, increment, mapping);
	return true;
}

bool
increment_settle(Increment *increment, bool *recopies, Error *error)
{
	Session *session = increment->session;
	const Catalog *catalog = session->state->catalog;
	const Mapping *mapping = catalog_get(catalog, increment->mapping_id);

	if (!increment->is_unsettled || !mapping || mapping->state != MAPPING_ACTIVE ||
		mapping_awaits_copy(mapping))
		return true;
	if (is_log(session) || (increment->is_copied && !mapping->preserved_rows))
		increment->target_rows = increment->cursor.rows;
	else if (!count_target(increment, mapping, error))
		return false;
	if (!work_store(session, run_settle, increment, error))
		return false;
	increment->is_unsettled = increment->is_copied =
		mapping_needs_copy(catalog_get(catalog, increment->mapping_id));
	*recopies |= increment->is_copied;
	return true;
}
