#include "mirror/reshape.h"

#include "base/pq/sandbox.h"
#include "model/made.h"

typedef struct Reshaping
{
	Action *action;
	Relation *wanted; /* the two roots */
	Relation *found;
	const char *role;
	TextList asides;  /* the tables that hold the rows meanwhile */
	TextList returns; /* statements that take back what has been lent to the role */
} Reshaping;

static bool
execute(const Reshaping *reshaping, const char *sql, Error *error)
{
	return sandbox_run(reshaping->action->mirror->pq, reshaping->role, sql, error);
}

/* A table's owner need not be allowed to create tables beside it. */
static bool
lend_schema(Reshaping *reshaping, const Relation *relation, Error *error)
{
	Pq *pq = reshaping->action->mirror->pq;

	if (reshaping->role == NULL)
		return true;
	if (!pq_query(
			pq, error,
			"SELECT format('GRANT CREATE ON SCHEMA %I TO %I', s, r), "
			"format('REVOKE CREATE ON SCHEMA %I FROM %I', s, r) FROM (SELECT $1::text, $2::text) "
			"AS given (s, r) WHERE NOT has_schema_privilege(r, s, 'CREATE')",
			relation->schema, reshaping->role))
		return false;
	if (pq_rows(pq) == 0)
		return true;
	text_list_add(reshaping, &reshaping->returns, pq_text(pq, 0, 1));
	return pq_run(pq, pq_text(pq, 0, 0), error);
}

static const char *
aside_name(const void *ctx, const Relation *found, const char *suffix)
{
	return text_format(ctx, MADE_STALE "%" PRIu32 "%s", found->oid, suffix);
}

static bool
is_missing(const Relation *wanted)
{
	const Object *twin = wanted->object ? wanted->object->twin : NULL;

	return wanted->node->fate == FATE_FOLLOWED && wanted->object &&
		   (!twin || twin->relation->is_replaced || twin->is_gone);
}

/* A foreign key that refers to the table keeps a partition with rows from being detached. */
static bool
remove_foreign_keys(const Reshaping *reshaping, Error *error)
{
	const Schema *target = reshaping->action->mirror->target;

	for (int i = 0; i < target->count; i++)
		if (target->objects[i]->kind == OBJECT_FOREIGN_KEY && target->objects[i]->other &&
			target->objects[i]->other->root == reshaping->found &&
			!action_remove(reshaping->action, target->objects[i], error))
			return false;
	return true;
}

static bool
set_aside(Reshaping *reshaping, Error *error)
{
	Pq *pq = reshaping->action->mirror->pq;

	for (Relation *each = reshaping->found; each; each = each->next_partition)
	{
		each->is_replaced = (each->parent && each->parent->is_replaced) ||
							(each->object && !each->object->is_settled);
		if (each->is_replaced && each->object &&
			!action_remove(reshaping->action, each->object, error))
			return false;
	}
	for (const Relation *each = reshaping->found; each; each = each->next_partition)
	{
		if (!each->is_replaced)
			continue;
		if (each->parent && !each->parent->is_replaced &&
			!execute(reshaping,
					 text_format(reshaping, "ALTER TABLE %s DETACH PARTITION %s",
								 each->parent->quoted, each->quoted),
					 error))
			return false;
		if (!pq_run(pq,
					text_format(reshaping, "ALTER TABLE %s RENAME TO %s", each->quoted,
								aside_name(reshaping, each, "0")),
					error))
			return false;
		if (!each->parent || !each->parent->is_replaced)
			text_list_add(reshaping, &reshaping->asides,
						  text_format(reshaping, "%s.%s", each->quoted_schema,
									  aside_name(reshaping, each, "0")));
	}
	return true;
}

/* A default partition that stays may have rows that belong to a new one. */
static bool
empty_default(Reshaping *reshaping, const Relation *wanted, Error *error)
{
	const Relation *found = wanted->object->twin->relation;
	const char *columns = reshaping->found->stored;
	const char *aside =
		text_format(reshaping, "%s.%s", found->quoted_schema, aside_name(reshaping, found, "1"));

	text_list_add(reshaping, &reshaping->asides, aside);
	return lend_schema(reshaping, found, error) &&
		   execute(reshaping,
				   text_format(reshaping,
							   "CREATE TABLE %s AS SELECT %s FROM %s WITH NO DATA; "
							   "WITH moved AS (DELETE FROM %s WHERE NOT (%s) RETURNING %s) "
							   "INSERT INTO %s TABLE moved",
							   aside, columns, found->quoted, found->quoted, wanted->condition,
							   columns, aside),
				   error);
}

/* PARTITION OF takes the columns as the target has them. The dump has an order of their own. */
static bool
create(Reshaping *reshaping, const Relation *wanted, Error *error)
{
	const Relation *parent = wanted->parent;
	const char *sql = wanted->object->make;

	if (parent && (!reshaping->wanted->is_exact || text_equal(wanted->stored, parent->stored)))
		sql =
			text_format(reshaping, "CREATE TABLE %s PARTITION OF %s %s%s%s", wanted->quoted,
						parent->quoted, wanted->bound, wanted->partitioning ? " PARTITION BY " : "",
						wanted->partitioning ? wanted->partitioning : "");
	else if (parent)
		sql = text_format(reshaping, "%s ALTER TABLE %s ATTACH PARTITION %s %s", sql,
						  parent->quoted, wanted->quoted, wanted->bound);
	return lend_schema(reshaping, wanted, error) &&
		   action_make_by(reshaping->action, wanted->object, sql, error);
}

/* The source may hold values that a function has generated before it was replaced. */
static bool
check_generated(const Reshaping *reshaping, const char *aside, Error *error)
{
	Pq *pq = reshaping->action->mirror->pq;
	const char *sum = text_format(reshaping, "SELECT sum(hashtextextended(ROW(%s)::text, 0)) FROM",
								  reshaping->wanted->names);

	return sandbox_ask(pq, reshaping->role,
					   text_format(reshaping, "SELECT ((%s %s) IS DISTINCT FROM (%s %s))::int", sum,
								   aside, sum, reshaping->wanted->quoted),
					   error) &&
		   (pq_integer(pq, 0, 0) == 0 ||
			error_set(error, ERROR_REJECTED, "it would generate other values than the source has"));
}

static bool
move_rows(const Reshaping *reshaping, const char *aside, Error *error)
{
	bool is_new = reshaping->found->is_replaced;
	const Relation *root = is_new ? reshaping->wanted : reshaping->found;

	return execute(reshaping,
				   text_format(reshaping,
							   "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
							   root->quoted, root->stored, root->casts, aside),
				   error) &&
		   (!is_new || !root->generates || root->node->awaits_rows ||
			check_generated(reshaping, aside, error)) &&
		   pq_run(reshaping->action->mirror->pq, text_format(reshaping, "DROP TABLE %s", aside),
				  error);
}

static bool
gains_partitions(const Relation *root)
{
	for (const Relation *each = root->next_partition; each; each = each->next_partition)
		if (is_missing(each))
			return true;
	return false;
}

bool
reshape_table(Action *action, void *root, Error *error)
{
	Relation *wanted = root;
	Reshaping *reshaping = NEW(action, Reshaping);

	*reshaping = (Reshaping){action, wanted, wanted->object->twin->relation,
							 action_role(action->mirror, wanted)};
	action->may_be_thorough = reshaping->found->kind == 'p';
	if ((action->is_thorough && !remove_foreign_keys(reshaping, error)) ||
		!set_aside(reshaping, error))
		return false;

	bool gains = gains_partitions(wanted);

	for (const Relation *each = wanted; each && gains; each = each->next_partition)
		if (each->condition && each->node->fate == FATE_FOLLOWED && !is_missing(each) &&
			!empty_default(reshaping, each, error))
			return false;
	for (const Relation *each = wanted; each; each = each->next_partition)
		if (is_missing(each) && !create(reshaping, each, error))
			return false;
	for (int i = 0; i < reshaping->asides.count; i++)
		if (!move_rows(reshaping, reshaping->asides.items[i], error))
			return false;
	for (int i = 0; i < reshaping->returns.count; i++)
		if (!pq_run(action->mirror->pq, reshaping->returns.items[i], error))
			return false;
	if (reshaping->found->is_replaced)
		action_analyze(action->mirror, wanted);
	return true;
}
