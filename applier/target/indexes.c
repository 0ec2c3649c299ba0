#include "target/indexes.h"

#include "base/clock.h"

bool
indexes_conclude(Target *target, bool ok, Error *error)
{
	Error later;

	if (ok)
		return target->driver->commit(target, error);
	if (error->kind == ERROR_REJECTED && !target->driver->rollback(target, &later))
		*error = later;
	return false;
}

static bool
create(Target *target, const IndexStatements *statements, IndexSet *set, Index *index, Error *error)
{
	if (!target->driver->begin(target, false, error))
		return false;
	if (indexes_conclude(
			target, statements->create(target, index, index_marked_name(set, index), error), error))
		return set->has_grown = set->needs_analysis = true;
	index->refusal = text_copy(set, error->message);
	return error->kind == ERROR_REJECTED;
}

bool
indexes_keep(Target *target, const IndexStatements *statements, IndexSet *set, Error *error)
{
	const Driver *driver = target->driver;
	json_t *found = document_object(set);
	TextList present = {0};
	const char *name;
	json_t *columns;

	if (!driver->begin(target, true, error) ||
		!indexes_conclude(target, statements->list(target, set->table, found, error), error))
		return false;
	json_object_foreach(found, name, columns)
	{
		const char *signature = index_read_mark(set, name);

		if (signature && index_set_find(set, signature))
			text_list_add(set, &present, signature);
		else if (signature &&
				 !(driver->begin(target, false, error) &&
				   indexes_conclude(target, statements->drop(target, set->table, name, error),
									error)))
			return false;
	}
	for (int i = 0; i < set->count && !set->only_drops; i++)
		if (!text_list_has(&present, set->items[i].signature) &&
			!create(target, statements, set, &set->items[i], error))
			return false;
	return true;
}

bool
indexes_have_search(Target *target, const IndexStatements *statements, const TargetTable *table,
					bool *has, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	*has = false;
	if (!statements->list(target, table, found, error))
		return false;
	json_object_foreach(found, name, columns)
		*has |= text_starts_with(name, SEARCH_INDEX);
	return true;
}

/* A row is found by the columns that are sure to have the source's values. */
bool
indexes_add_search(Target *target, const IndexStatements *statements, const TargetTable *table,
				   Error *error)
{
	SCOPED TargetTable *keyed = table_copy(target, table);
	Index index = {.keyed = keyed, .descends = NEW_ARRAY(keyed, bool, SEARCH_INDEX_COLUMNS)};

	for (int i = 0; i < table->ncolumns && keyed->nkey < SEARCH_INDEX_COLUMNS; i++)
		if (table->columns[i].origin == ORIGIN_SOURCE && !table->columns[i].diverged)
			*APPEND(keyed, keyed->key, keyed->nkey) = table->columns[i].id;
	return keyed->nkey == 0 ||
		   statements->create(target, &index,
							  text_format(keyed, SEARCH_INDEX "%" PRId64, clock_now()), error);
}

static bool
is_disturbed(const Step *step, const TargetColumn *was)
{
	const TargetColumn *now = was ? table_find(step->after, was->id) : NULL;

	return was && (now == NULL || step_converts(was, now) || was->not_null != now->not_null);
}

static bool
disturbs_any(const Step *step)
{
	for (int i = 0; step->kind == STEP_ALTER && i < step->before->ncolumns; i++)
		if (is_disturbed(step, &step->before->columns[i]))
			return true;
	return false;
}

static bool
is_in_the_way(const Step *step, const json_t *indexes, const char *name)
{
	DOCUMENT_EACH(column, indexes, name)
		if (is_disturbed(step, table_find_name(step->before, json_string_value(column), true)))
			return true;
	return false;
}

bool
indexes_make_way(Target *target, const IndexStatements *statements, const Step *step, Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	if (target->schema == SCHEMA_TABLES || !disturbs_any(step))
		return true;
	if (!statements->list(target, step->before, found, error))
		return false;
	json_object_foreach(found, name, columns)
		if (is_in_the_way(step, found, name) && index_read_mark(ctx, name) &&
			!statements->drop(target, step->before, name, error))
			return false;
	return true;
}

bool
indexes_drop_search(Target *target, const IndexStatements *statements, const Step *step,
					Error *error)
{
	SCOPED void *ctx = memory_context(target);
	json_t *found = document_object(ctx);
	const char *name;
	json_t *columns;

	if (step->kind != STEP_ALTER || step->before->nkey > 0 ||
		(step->after->nkey == 0 && !disturbs_any(step)))
		return true;
	if (!statements->list(target, step->before, found, error))
		return false;
	json_object_foreach(found, name, columns)
		if (text_starts_with(name, SEARCH_INDEX) &&
			(step->after->nkey > 0 || is_in_the_way(step, found, name)) &&
			!statements->drop(target, step->before, name, error))
			return false;
	return true;
}
