#include "target/indexes.h"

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

static bool
is_disturbed(const Step *step, const TargetColumn *was)
{
	const TargetColumn *now = was ? table_find(step->after, was->id) : NULL;

	return was && (now == NULL || step_converts(was, now) || was->not_null != now->not_null);
}

static bool
disturbs_any(const Step *step)
{
	for (int i = 0; i < step->before->ncolumns; i++)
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

	json_object_clear(target->searches.settled);
	if (step->kind != STEP_ALTER)
		return true;

	bool is_keyless = step->before->nkey == 0;
	bool gains_key = is_keyless && step->after->nkey > 0;
	bool drops_marked = target->schema != SCHEMA_TABLES && !statements->carries_marked;

	if (!gains_key && !((is_keyless || drops_marked) && disturbs_any(step)))
		return true;
	if (!statements->list(target, step->before, found, error))
		return false;
	json_object_foreach(found, name, columns)
	{
		bool goes = index_is_for_search(name) ? gains_key || is_in_the_way(step, found, name)
											  : drops_marked && index_read_mark(ctx, name) &&
													is_in_the_way(step, found, name);

		if (goes && !statements->drop(target, step->before, name, error))
			return false;
	}
	return true;
}
