#include "mirror/action.h"

#include <stdlib.h>

#include "base/failpoint.h"
#include "base/log.h"
#include "base/pq/sandbox.h"
#include "mirror/compare.h"

#define DEADLOCK "40P01"

static bool
has(Object *const *list, int count, const Object *object)
{
	while (count > 0 && list[count - 1] != object)
		count--;
	return count > 0;
}

static bool
is_down(const Action *action, const Object *found)
{
	return found->is_gone || found->taken_by == action;
}

const char *
action_role(const Mirror *mirror, const Relation *relation)
{
	const char *name = relation ? relation->root->quoted : "";
	const Relation *sides[] = {schema_find_relation(mirror->source, name),
							   schema_find_relation(mirror->target, name)};

	for (size_t i = 0; i < LENGTH_OF(sides); i++)
		for (const Relation *each = sides[i] && sides[i]->has_code ? sides[i] : NULL; each;
			 each = each->next_partition)
			if (!mirror_trusts(mirror, each->owner))
				return each->owner;
	return NULL;
}

/* The server itself builds an index as the table's owner. */
static const char *
role_for(const Mirror *mirror, const Object *object)
{
	switch (object->kind)
	{
		case OBJECT_TABLE:
		case OBJECT_COLUMN:
		case OBJECT_CHECK:
		case OBJECT_FOREIGN_KEY:
		case OBJECT_LINK:
		case OBJECT_NOT_NULL:
		case OBJECT_VALIDATION:
			return action_role(mirror, object->relation) ? action_role(mirror, object->relation)
														 : action_role(mirror, object->other);
		case OBJECT_OTHER:
			return text_starts_with(object->make, "ALTER DOMAIN") ? object->node->code_owner : NULL;
		default:
			return NULL;
	}
}

bool
action_must_wait(const Object *object)
{
	ObjectKind kind = object->kind;

	return object->node->awaits_rows && !object->is_key &&
		   (kind == OBJECT_INDEX || kind == OBJECT_CONSTRAINT || kind == OBJECT_FOREIGN_KEY ||
			kind == OBJECT_VALIDATION || kind == OBJECT_CONTENTS);
}

/* The applier must know of an index's code before it next writes, so that is built while it waits.
 */
bool
action_is_slow(const Mirror *mirror, const Object *object)
{
	const Relation *found =
		object->make_aside ? schema_find_relation(mirror->target, object->relation->root->quoted)
						   : NULL;

	if (object->kind == OBJECT_CONTENTS)
		return true;
	return found && !found->is_small && !object->is_key && !action_role(mirror, object->relation) &&
		   !action_role(mirror, object->other);
}

void
action_analyze(Mirror *mirror, Relation *relation)
{
	if (!relation->is_analyzed)
		text_list_add(mirror->target, &mirror->analyses,
					  text_format(mirror->target, "ANALYZE %s", relation->quoted));
	relation->is_analyzed = true;
}

static int
compare_places(const void *a, const void *b)
{
	return (*(Object *const *) a)->place - (*(Object *const *) b)->place;
}

static bool
refuse(const Object *dependent, Error *error)
{
	return error_set(error, ERROR_REJECTED, "%s at the target depends on it", dependent->label);
}

/* Sets *drops if the dependent needs a statement of its own, and fails if it may not be touched. */
static bool
judge(const Action *action, const Object *cause, const Object *dependent, bool *drops, Error *error)
{
	const Relation *relation = dependent->relation;
	bool has_rows = relation && relation_is_streamed(relation->root);

	*drops = dependent->unmake && (dependent == cause || !object_is_property(dependent));
	if (dependent->kind == OBJECT_TABLE && has_rows)
	{
		*drops = false;
		return dependent == cause || refuse(dependent, error);
	}
	if (dependent->kind == OBJECT_COLUMN)
	{
		/* A column goes by way of text while its type is made again. */
		*drops =
			has_rows && cause->kind == OBJECT_TYPE && !action->only_drops && dependent->is_ours;
		return *drops || !has_rows || relation == cause->relation || refuse(dependent, error);
	}
	return dependent->is_ours || object_is_property(dependent) || !action->only_drops ||
		   refuse(dependent, error);
}

bool
action_remove(Action *action, Object *object, Error *error)
{
	int first = action->nremoved;
	int nnodes = 1;
	SchemaNode **nodes =
		object_is_property(object)
			? &object->node
			: schema_list_dependents(action, action->mirror->target, object->node, &nnodes);

	for (int n = 0; n < nnodes; n++)
		for (int i = 0; i < nodes[n]->nobjects; i++)
		{
			Object *dependent = nodes[n]->objects[i];

			if (is_down(action, dependent) || (object_is_property(object) && dependent != object))
				continue;
			dependent->taken_by = action;
			*APPEND(action, action->removed, action->nremoved) = dependent;
		}
	if (action->nremoved > first)
		qsort(action->removed + first, (size_t) (action->nremoved - first), sizeof(Object *),
			  compare_places);

	bool *drops = NEW_ARRAY(action, bool, action->nremoved + 1);

	for (int i = first; i < action->nremoved; i++)
		if (!judge(action, object, action->removed[i], &drops[i], error))
			return false;
	for (int i = action->nremoved - 1; i >= first; i--)
	{
		Object *dependent = action->removed[i];

		if (dependent->is_key && dependent->relation->is_covered)
			action->rekeyed = dependent->relation;
		if (drops[i] &&
			!sandbox_run(action->mirror->pq,
						 dependent->kind == OBJECT_COLUMN ? role_for(action->mirror, dependent)
														  : NULL,
						 dependent->unmake, error))
			return false;
	}
	return true;
}

/* Goes on after a refusal, and then sets *is_done to false. */
static bool
attempt(Action *action, Object *object, ActionFunction run, void *argument, bool *is_done,
		Error *error)
{
	Pq *pq = action->mirror->pq;
	int nmade = action->nmade;

	if (!pq_run(pq, "SAVEPOINT attempt", error))
		return false;
	if (run(action, argument, error))
		return pq_run(pq, "RELEASE attempt", error);
	if (error->kind != ERROR_REJECTED)
		return false;
	*is_done = false;
	object->failure = pq_reason(action->mirror->target, error);
	action->nmade = nmade;
	return pq_run(pq, "ROLLBACK TO attempt; RELEASE attempt", error);
}

static bool
run_statement(Action *action, void *sql, Error *error)
{
	return pq_run(action->mirror->pq, sql, error);
}

static bool
run_make(Action *action, void *object, Error *error)
{
	return action_make(action, object, error);
}

/* A role that the target lacks must not keep the others from their grants, or PUBLIC from losing
 * its. */
static bool
make_grants(Action *action, Object *object, Error *error)
{
	bool is_done = true;

	for (int i = 0; i < object->grants.count; i++)
		if (!attempt(action, object, run_statement, (void *) object->grants.items[i].make, &is_done,
					 error))
			return false;
	if (is_done)
		*APPEND(action, action->made, action->nmade) = object;
	else
		document_set_text(action->mirror->refused, object->key, object->failure);
	return true;
}

/* Code must not come into a table that is still ours, since it would then run as we do. */
static bool
require_owner(const Action *action, const Object *object, Error *error)
{
	const SchemaNode *node = object->relation ? object->relation->node : NULL;

	if (!node || object->kind == OBJECT_OWNER || object->kind == OBJECT_TABLE ||
		!action_role(action->mirror, object->relation))
		return true;
	for (int i = 0; i < node->nobjects; i++)
		if (node->objects[i]->kind == OBJECT_OWNER && !node->objects[i]->is_settled &&
			!has(action->made, action->nmade, node->objects[i]))
			return error_set(error, ERROR_REJECTED,
							 "its table does not belong to role \"%s\" there",
							 node->objects[i]->definition);
	return true;
}

bool
action_make_by(Action *action, Object *object, const char *sql, Error *error)
{
	const SchemaNode *node = object->node;

	if (object->kind == OBJECT_GRANTS)
		return make_grants(action, object, error);
	if (!require_owner(action, object, error) ||
		!sandbox_run(action->mirror->pq, role_for(action->mirror, object), sql, error))
		return false;
	*APPEND(action, action->made, action->nmade) = object;

	/* What is still ours would run with our privileges. */
	for (int i = 0; i < node->nobjects && !object_is_property(object); i++)
		if ((node->objects[i]->kind == OBJECT_OWNER ||
			 (node->objects[i]->kind == OBJECT_GRANTS && object->kind == OBJECT_REPLACED)) &&
			!action_make(action, node->objects[i], error))
			return false;
	return true;
}

bool
action_make(Action *action, Object *object, Error *error)
{
	return action_make_by(action, object, object->make, error);
}

/* The applier may not be without its key for a moment. */
static bool
restore_key(Action *action, Error *error)
{
	const Relation *found = action->rekeyed;
	const Relation *wanted = schema_find_relation(action->mirror->source, found->quoted);

	for (int i = 0; i < wanted->nkeys; i++)
	{
		Object *key = wanted->keys[i];

		if (key->node->fate == FATE_FOLLOWED && !has(action->made, action->nmade, key) &&
			(!key->twin || is_down(action, key->twin)) && !action_make(action, key, error))
			return false;
	}
	return true;
}

/* What was on a partition that is gone for good goes with it. */
static bool
has_lost_its_table(const Object *found)
{
	const Relation *relation = found->relation;

	return relation && relation->is_replaced && relation->object && !relation->object->twin;
}

static bool
restore(Action *action, Object *found, Error *error)
{
	Object *wanted = found->twin;
	bool is_done;

	if (has_lost_its_table(found))
		return true;

	/* The user's grants vanish with their object, and the mirror may have made that again. */
	if (found->kind == OBJECT_GRANTS && found->make[0] &&
		!attempt(action, found, run_statement, (void *) found->make, &is_done, error))
		return false;
	if (found->kind == OBJECT_GRANTS && !found->is_ours)
		return !found->definition[0] || pq_run(action->mirror->pq, found->definition, error);
	if (!found->is_ours)
		return action->only_drops || found->kind == OBJECT_COLUMN ||
			   pq_run(action->mirror->pq, found->make, error) ||
			   error_wrap(error, "%s at the target could not be made again", found->label);
	if (!wanted || compare_fate(wanted, NULL) != FATE_FOLLOWED || found->is_unwanted ||
		has(action->made, action->nmade, wanted) || action_must_wait(wanted) ||
		action_is_slow(action->mirror, wanted) ||
		(found->kind == OBJECT_TABLE && relation_is_streamed(found->relation->root)))
		return true;
	if (found->kind == OBJECT_COLUMN)
		return found->relation->is_replaced || action_make(action, wanted, error);
	return attempt(action, wanted, run_make, wanted, &is_done, error);
}

static bool
conclude(Action *action, Error *error)
{
	for (int i = 0; action->rekeyed && i < action->rekeyed->nkeys; i++)
		if (!action->rekeyed->keys[i]->is_settled &&
			!action_remove(action, action->rekeyed->keys[i], error))
			return false;
	if (action->nremoved > 0)
		qsort(action->removed, (size_t) action->nremoved, sizeof(Object *), compare_places);

	/* The key comes after the columns, and before what may need it. */
	bool needs_key = action->rekeyed != NULL;

	for (int i = 0; i <= action->nremoved; i++)
	{
		if (needs_key && (i == action->nremoved || action->removed[i]->is_key))
		{
			needs_key = false;
			if (!restore_key(action, error))
				return false;
		}
		if (i < action->nremoved && !restore(action, action->removed[i], error))
			return false;
	}
	for (int i = 0; i < action->nmade; i++)
		compare_note(action->records, action->made[i], true);
	return compare_write_records(action->mirror, action->records, error);
}

static void
note_commit(const Action *action)
{
	for (int i = 0; i < action->nremoved; i++)
	{
		Object *found = action->removed[i];

		found->is_gone = found->is_settled = true;
		if (found->twin && compare_fate(found->twin, NULL) <= FATE_DEFERRED &&
			found->kind != OBJECT_COLUMN)
			found->twin->is_settled = false;
	}
	for (int i = 0; i < action->nmade; i++)
	{
		Object *wanted = action->made[i];

		wanted->is_settled = true;
		wanted->failure = NULL;
		if (wanted->kind == OBJECT_INDEX && wanted->relation->kind != 'p')
			action_analyze(action->mirror, wanted->relation);
	}
	action->mirror->changes++;
}

bool
action_run(Mirror *mirror, Object *subject, ActionFunction run, void *argument, Error *error)
{
	for (bool is_thorough = false;; is_thorough = true)
	{
		SCOPED Action *action = NEW(mirror, Action);

		*action = (Action){mirror, is_thorough, .records = document_object(action)};

		bool ok = pq_run(mirror->pq, "BEGIN; " PQ_BRIEF_LOCKS, error) &&
				  run(action, argument, error) && conclude(action, error) &&
				  pq_run(mirror->pq, "COMMIT", error);

		for (int i = 0; i < action->nremoved; i++)
			action->removed[i]->taken_by = NULL;
		if (ok)
		{
			log_debug("mirrored %s", subject->label);
			failpoint("object-mirrored");
			note_commit(action);
			return true;
		}

		bool is_busy =
			text_equal(error->code, SQLSTATE_LOCK_TIMEOUT) || text_equal(error->code, DEADLOCK);

		if (!is_busy && error->kind != ERROR_REJECTED)
			return false;
		subject->failure =
			is_busy ? "its table is in use at the target" : pq_reason(mirror->target, error);
		subject->is_reserved |= is_busy;
		mirror->is_busy |= is_busy;
		if (!pq_run(mirror->pq, "ROLLBACK", error))
			return false;
		if (is_busy || is_thorough || !action->may_be_thorough)
			return true;
	}
}
