#include "mirror/pass.h"

#include "base/clock.h"
#include "mirror/compare.h"
#include "mirror/reshape.h"
#include "model/made.h"

/* The stream waits for a pass. */
#define PASS_MS 1000

static bool
is_pending(const Object *wanted)
{
	return !wanted->is_settled && !wanted->is_reserved &&
		   compare_fate(wanted, NULL) == FATE_FOLLOWED;
}

static bool
holds_rows(const Object *object)
{
	return object->kind == OBJECT_TABLE && relation_is_streamed(object->relation->root);
}

static bool
run_sql(Action *action, void *sql, Error *error)
{
	return pq_run(action->mirror->pq, sql, error);
}

/* What an object has in common with itself under another name, or NULL. */
static const char *
likeness(const void *ctx, const Object *object)
{
	if (holds_rows(object) && object->relation->parent)
		return text_format(ctx, "%s %s", object->relation->root->quoted, object->relation->frame);
	return object->rename ? text_format(ctx, "%d %s", object->kind, object->definition) : NULL;
}

static const char *
renaming(const void *ctx, const Object *found, const Object *wanted, const char *stale)
{
	const Relation *from = found->relation;
	const Relation *to = wanted->relation;

	if (found->kind != OBJECT_TABLE)
		return text_format(ctx, "%s%s", found->rename, stale ? stale : wanted->quoted_name);
	if (!stale && text_equal(from->name, to->name))
		return text_format(ctx, "ALTER TABLE %s SET SCHEMA %s", from->quoted, to->quoted_schema);
	return text_format(ctx, "ALTER TABLE %s RENAME TO %s", from->quoted,
					   stale ? stale : to->quoted + strlen(to->quoted_schema) + 1);
}

/* Where two have traded names, one first steps aside. */
static bool
rename_object(Mirror *mirror, Object *found, Object *wanted, Error *error)
{
	int changes = mirror->changes;
	const char *stale =
		text_format(mirror->target, MADE_STALE "%s", strchr(found->node->address, '/') + 1);

	found->is_reserved = wanted->is_reserved = true;
	if (!action_run(mirror, wanted, run_sql, (void *) renaming(mirror->target, found, wanted, NULL),
					error))
		return false;
	return mirror->changes > changes || strstr(found->key, MADE_STALE) ||
		   action_run(mirror, wanted, run_sql,
					  (void *) renaming(mirror->target, found, wanted, stale), error);
}

/* An index that has only been renamed is not built again. */
static bool
rename_all(Mirror *mirror, Error *error)
{
	Schema *target = mirror->target;
	json_t *spare = document_object(target); /* the places of the objects with each likeness */

	for (int i = 0; i < target->count; i++)
	{
		const Object *found = target->objects[i];
		bool is_spare = found->is_ours ? !found->is_settled : found->is_marked && !found->twin;
		const char *like = is_spare ? likeness(target, found) : NULL;

		if (like)
			document_append(spare, like, json_integer(i));
	}
	for (int i = 0; i < mirror->source->count && json_object_size(spare) > 0; i++)
	{
		Object *wanted = mirror->source->objects[i];
		const char *like = is_pending(wanted) ? likeness(target, wanted) : NULL;
		json_t *places = like ? json_object_get(spare, like) : NULL;

		if (json_array_size(places) == 0)
			continue;

		Object *found = target->objects[json_integer_value(json_array_get(places, 0))];

		if (found == wanted->twin)
			continue;
		json_array_remove(places, 0);
		if (!rename_object(mirror, found, wanted, error))
			return false;
	}
	return true;
}

static bool
run_drop(Action *action, void *found, Error *error)
{
	action->only_drops = true;
	return action_remove(action, found, error);
}

/* A column's views and the like have to go while it is retyped. Its indexes need not. */
static bool
remove_readers(Action *action, const Object *column, Error *error)
{
	const SchemaNode *node = column->node;

	for (int n = 0; n < node->ndependents; n++)
	{
		Object *dependent = node->dependents[n]->nobjects ? node->dependents[n]->objects[0] : NULL;

		if (dependent &&
			(dependent->kind == OBJECT_OTHER || dependent->kind == OBJECT_REPLACED ||
			 dependent->kind == OBJECT_DEFAULT) &&
			!action_remove(action, dependent, error))
			return false;
	}
	return true;
}

/* The server adds no constraint to a domain that is in use inside an array or another type. */
static bool
remake_domain(Action *action, Object *part, Error *error)
{
	Object *domain = part->domain->objects[0];

	return action_remove(action, domain->twin, error) && action_make(action, domain, error) &&
		   action_make(action, part, error);
}

static bool
run_replace(Action *action, void *argument, Error *error)
{
	Object *wanted = argument;
	Object *found = wanted->twin && !wanted->twin->is_gone ? wanted->twin : NULL;
	ObjectKind kind = wanted->kind;

	if (wanted->domain && action->is_thorough)
		return remake_domain(action, wanted, error);
	if (wanted->domain)
		action->may_be_thorough =
			wanted->domain->objects[0]->twin && !wanted->domain->objects[0]->twin->is_gone;
	else
		action->may_be_thorough = found && (kind == OBJECT_REPLACED || kind == OBJECT_COLUMN);
	if (found == NULL)
		return action_make(action, wanted, error);
	if (kind == OBJECT_REPLACED && !action->is_thorough)
		return action_make_by(
			action, wanted,
			text_format(action, "CREATE OR REPLACE%s", wanted->make + strlen("CREATE")), error);
	if (kind == OBJECT_COLUMN)
		return (!action->is_thorough || remove_readers(action, found, error)) &&
			   action_make(action, wanted, error);
	if (object_is_property(found))
		return (!found->unmake || kind == OBJECT_COMMENT ||
				pq_run(action->mirror->pq, found->unmake, error)) &&
			   action_make(action, wanted, error);
	return action_remove(action, found, error) && action_make(action, wanted, error);
}

/* The record comes first, since a concurrent build is no part of a transaction. */
static bool
run_queue(Action *action, void *argument, Error *error)
{
	Object *wanted = argument;

	compare_note(action->records, wanted, false);
	return wanted->kind != OBJECT_INDEX || !wanted->twin ||
		   action_remove(action, wanted->twin, error);
}

static bool
queue(Mirror *mirror, Object *wanted, Error *error)
{
	bool is_refused = document_text(mirror->refused, wanted->key) != NULL;
	int changes = mirror->changes;

	/* A concurrent build that has failed has left its index behind. */
	if (is_refused && (wanted->kind != OBJECT_INDEX || !wanted->twin || wanted->twin->is_gone))
		return wanted->is_reserved = true;
	if (!action_run(mirror, wanted, run_queue, wanted, error))
		return false;
	if (mirror->changes > changes && !is_refused)
	{
		*APPEND(mirror->target, mirror->builds, mirror->nbuilds) = wanted;
		wanted->relation->root->is_building |= wanted->kind == OBJECT_INDEX;
		wanted->is_reserved = true;
	}
	return true;
}

static bool
reshape(Mirror *mirror, Object *object, Error *error)
{
	Relation *root = schema_find_relation(mirror->source, object->relation->root->quoted);
	Relation *found = root->object->twin->relation;
	int changes = mirror->changes;

	if (root->object->is_reserved)
		return true;
	for (const Relation *each = found; each; each = each->next_partition)
		if (each->object && each->object->is_reserved)
			return true;
	if (!action_run(mirror, root->object, reshape_table, root, error))
		return false;
	for (Relation *each = found; each; each = each->next_partition)
		each->is_replaced = false;
	object->failure = mirror->changes > changes ? NULL : root->object->failure;
	root->object->is_reserved = mirror->changes > changes;
	return true;
}

static bool
make(Mirror *mirror, Object *wanted, Error *error)
{
	const Relation *relation = wanted->relation;

	if (holds_rows(wanted))
		return reshape(mirror, wanted, error);

	/* A new partition has got its parent's indexes, which the next pass gives their names. */
	if (relation && relation->parent && relation->root->object &&
		relation->root->object->is_reserved)
		return true;

	/* A partitioned table's index would build those of its partitions while the stream waits. */
	if (action_must_wait(wanted) ||
		(relation && relation->kind == 'p' && relation->root->is_building &&
		 (wanted->kind == OBJECT_INDEX || wanted->kind == OBJECT_CONSTRAINT)))
		return true;
	if (action_is_slow(mirror, wanted))
		return queue(mirror, wanted, error);
	return document_text(mirror->refused, wanted->key) ||
		   action_run(mirror, wanted, run_replace, wanted, error);
}

static bool
drop(Mirror *mirror, Object *found, Error *error)
{
	if (found->is_settled || !found->is_unwanted || found->is_reserved || !found->unmake)
		return true;
	return holds_rows(found) ? reshape(mirror, found, error)
							 : action_run(mirror, found, run_drop, found, error);
}

/* One object may wait for another that comes later in the list, or in the other list. */
bool
mirror_pass_run(Mirror *mirror, bool *is_cut, Error *error)
{
	int64_t end = clock_ms() + PASS_MS;

	*is_cut = false;
	for (Relation *each = mirror->source->relations; each; each = each->hh.next)
		each->is_building = each->is_analyzed = false;
	if (!rename_all(mirror, error))
		return false;
	if (mirror->changes > 0)
		return true;
	for (int before = -1; mirror->changes > before && !*is_cut;)
	{
		before = mirror->changes;
		for (int i = mirror->target->count - 1; i >= 0 && !*is_cut; i--)
		{
			if (!drop(mirror, mirror->target->objects[i], error))
				return false;
			*is_cut = mirror->changes > 0 && clock_ms() > end;
		}
		for (int i = 0; i < mirror->source->count && !*is_cut; i++)
		{
			if (is_pending(mirror->source->objects[i]) &&
				!make(mirror, mirror->source->objects[i], error))
				return false;
			*is_cut = mirror->changes > 0 && clock_ms() > end;
		}
	}
	return true;
}

bool
mirror_pass_silence(Mirror *mirror, Error *error)
{
	for (int i = mirror->target->count - 1; i >= 0; i--)
	{
		Object *found = mirror->target->objects[i];

		if (!found->twin || compare_fate(found->twin, NULL) != FATE_DEFERRED)
			continue;
		if (!drop(mirror, found, error))
			return false;
		if (found->is_unwanted && !found->is_gone)
			return error_set(error, ERROR_TRANSIENT, "could not undo %s: %s", found->label,
							 found->failure);
	}
	return true;
}
