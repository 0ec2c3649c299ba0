#include "mirror/mirror.h"

#include "base/log.h"
#include "mirror/action.h"
#include "mirror/compare.h"
#include "mirror/coverage.h"
#include "mirror/dump.h"
#include "mirror/inventory.h"
#include "mirror/pass.h"

Mirror *
mirror_new(const void *ctx, Scope scope, const char *pg_dump)
{
	Mirror *mirror = NEW(ctx, Mirror);

	*mirror = (Mirror){scope, text_copy(mirror, pg_dump), .refused = document_object(mirror)};
	return mirror;
}

const char *
mirror_pg_dump(const Mirror *mirror)
{
	return mirror->pg_dump;
}

/*
 * The replica role keeps the target's triggers out of the rows that we move. What a crash of the
 * target undoes is made again, so no commit waits for its disk.
 */
static bool
connect_to_target(Mirror *mirror, Error *error)
{
	if (!(mirror->pq = pq_connect(mirror, mirror->scope.target->url, "target", false, error)))
		return false;
	mirror->pq->refusal = ERROR_REJECTED;
	return pq_run(mirror->pq,
				  "SET check_function_bodies = off; SET synchronous_commit = off; "
				  "SET default_transaction_isolation = 'read committed'",
				  error) &&
		   (pq_run(mirror->pq, "SET session_replication_role = replica", error) ||
			text_equal(error->code, "42501"));
}

bool
mirror_read_source(Mirror *mirror, Error *error)
{
	SCOPED Pq *source =
		pq_connect(mirror, mirror->scope.config->source_url, "source", false, error);

	return source && connect_to_target(mirror, error) &&
		   (mirror->pg_dump ||
			(mirror->pg_dump = dump_find_program(mirror, source, mirror->pq, error))) &&
		   (mirror->source =
				inventory_read(mirror, mirror->pg_dump, source, mirror->scope.target->name, error));
}

bool
mirror_read_target(Mirror *mirror, Error *error)
{
	void *pass = memory_context(mirror);
	void *earlier = mirror->target ? talloc_parent(mirror->target) : NULL;
	bool ok = (mirror->records = compare_read_records(pass, mirror, error)) &&
			  (mirror->roles = compare_read_roles(pass, mirror, error)) &&
			  (mirror->target = inventory_read(pass, mirror->pg_dump, mirror->pq, NULL, error));

	talloc_free(earlier);
	mirror->builds = NULL;
	mirror->nbuilds = mirror->changes = 0;
	mirror->analyses = (TextList){0};
	return ok;
}

void
mirror_compare(Mirror *mirror, const Catalog *catalog)
{
	coverage_decide(mirror, catalog, NULL);
	compare_schemas(mirror, false);
}

bool
mirror_apply(Mirror *mirror, const Catalog *catalog, const json_t *unsettled, MirrorPass *pass,
			 Error *error)
{
	coverage_decide(mirror, catalog, unsettled);
	mirror->is_busy = false;

	bool ok = compare_write_records(
				  mirror, compare_schemas(mirror, json_object_size(unsettled) == 0), error) &&
			  mirror_pass_run(mirror, &pass->is_cut, error);

	pass->has_changed = mirror->changes > 0;
	pass->has_builds = mirror->nbuilds > 0 || mirror->analyses.count > 0;
	pass->is_busy = mirror->is_busy;
	return ok;
}

/* A materialized view's functions may count on the usual search path. They run as its owner. */
static bool
build(Mirror *mirror, const Object *object, Error *error)
{
	json_t *records = document_object(mirror->target);

	compare_note(records, object, true);
	log_debug("building %s", object->label);
	if (object->kind == OBJECT_INDEX)
		action_analyze(mirror, object->relation);
	return pq_run(mirror->pq,
				  object->kind == OBJECT_CONTENTS
					  ? text_format(mirror->target,
									PQ_BRIEF_LOCKS "; SET LOCAL search_path = DEFAULT; %s",
									object->make_aside)
					  : object->make_aside,
				  error) &&
		   compare_write_records(mirror, records, error);
}

bool
mirror_build(Mirror *mirror, MirrorPass *pass, Error *error)
{
	for (int i = 0; i < mirror->nbuilds; i++)
	{
		if (build(mirror, mirror->builds[i], error))
			continue;

		bool is_busy = text_equal(error->code, SQLSTATE_LOCK_TIMEOUT);

		if (error->kind != ERROR_REJECTED && !is_busy)
			return false;
		pass->is_busy |= is_busy;
		document_set_text(mirror->refused, mirror->builds[i]->key,
						  pq_reason(mirror->target, error));
	}
	for (int i = 0; i < mirror->analyses.count; i++)
		if (!pq_run(mirror->pq, mirror->analyses.items[i], error) && error->kind != ERROR_REJECTED)
			return false;
	return true;
}

static void
add_difference(json_t *objects, const Object *object, const char *state, const char *reason)
{
	json_array_append_new(objects, json_pack("{sososs}", "object", document_string(object->label),
											 "reason", document_string(reason), "state", state));
}

/* A table that is not replicated, a hidden column, and their indexes are each reported elsewhere.
 */
static bool
is_worth_listing(const Object *wanted)
{
	const Relation *root = wanted->relation ? wanted->relation->root : NULL;

	if (object_is_property(wanted) || wanted->kind == OBJECT_COLUMN ||
		text_starts_with(wanted->key, "SEQUENCE"))
		return false;
	if (!root || !relation_is_streamed(root))
		return !root || root->kind == 'v' || root->kind == 'm' || root->node->fate == FATE_FOLLOWED;
	if (!root->mapping || root->mapping->state != MAPPING_ACTIVE)
		return false;
	if (wanted->kind == OBJECT_TABLE)
		return wanted->relation->parent || wanted->relation->node->fate == FATE_FOLLOWED;
	return !wanted->relation->parent && wanted->kind != OBJECT_INDEX && !wanted->is_key;
}

static void
report_wanted(const Object *wanted, json_t *objects)
{
	const Relation *relation = wanted->relation;
	const char *reason;
	Fate fate = compare_fate(wanted, &reason);

	if (fate == FATE_LEFT_OUT && is_worth_listing(wanted))
		add_difference(objects, wanted, "left_out", reason);
	else if (fate == FATE_WAITING && wanted->kind == OBJECT_TABLE && !relation->parent)
		add_difference(objects, wanted, "waiting", reason);
	else if (fate == FATE_DEFERRED && !wanted->is_settled &&
			 (!object_is_property(wanted) || wanted->kind == OBJECT_FIRING))
		add_difference(objects, wanted, "deferred", reason);
	else if (fate == FATE_FOLLOWED && !wanted->is_settled && action_must_wait(wanted))
		add_difference(objects, wanted, "waiting", "it needs a table that is being copied");
	else if (fate == FATE_FOLLOWED && !wanted->is_settled)
		add_difference(objects, wanted, "different",
					   wanted->failure ? wanted->failure
					   : wanted->twin  ? "it is otherwise at the target"
									   : "it is missing from the target");
	else if (fate == FATE_FOLLOWED && wanted->kind == OBJECT_TABLE && relation->is_covered &&
			 !relation->is_exact && (relation->kind == 'p' || relation->generates) &&
			 !text_equal(wanted->definition, wanted->twin->definition) &&
			 wanted->twin->relation->kind != 'p')
		add_difference(
			objects, wanted, "left_out",
			"it has other columns or values at the target, and so is a plain table there");
}

/* A schema or a type may well be needed by a table that a strategy has kept. */
static bool
is_in_use(const Mirror *mirror, const Object *found)
{
	int count;
	SCOPED SchemaNode **nodes = schema_list_dependents(mirror, mirror->target, found->node, &count);

	for (int n = 0; n < count && found->relation == NULL && !object_is_property(found); n++)
		for (int i = 0; i < nodes[n]->nobjects; i++)
			if (nodes[n]->objects[i]->relation && !nodes[n]->objects[i]->is_ours &&
				relation_is_streamed(nodes[n]->objects[i]->relation->root))
				return true;
	return false;
}

void
mirror_report(const Mirror *mirror, json_t *objects)
{
	for (int i = 0; i < mirror->source->count; i++)
		report_wanted(mirror->source->objects[i], objects);
	for (int i = 0; i < mirror->target->count; i++)
	{
		const Object *found = mirror->target->objects[i];

		if (found->is_unwanted && !found->is_settled && !is_in_use(mirror, found))
			add_difference(objects, found, "different",
						   text_format(mirror->target, "it is only at the target%s%s",
									   found->failure ? ", where it could not be dropped: " : "",
									   found->failure ? found->failure : ""));
	}
}

static bool
run_completion(Action *action, void *statement, Error *error)
{
	Mirror *mirror = action->mirror;

	if (!pq_run(mirror->pq, "SET LOCAL lock_timeout = '1s'; SET LOCAL synchronous_commit = on",
				error))
		return false;
	for (int i = 0; i < mirror->source->count; i++)
	{
		Object *wanted = mirror->source->objects[i];
		bool is_missing = !wanted->is_settled || (wanted->twin && wanted->twin->is_gone);

		if (compare_fate(wanted, NULL) == FATE_DEFERRED && is_missing &&
			!action_make(action, wanted, error))
			return error_wrap(error, "could not make %s: %s", wanted->label,
							  pq_reason(action, error));
	}
	return pq_run(mirror->pq, statement, error);
}

bool
mirror_complete(Mirror *mirror, const char *statement, Error *error)
{
	Object subject = {.label = "what has waited for the cut-over"};

	return action_run(mirror, &subject, run_completion, (void *) statement, error) &&
		   (!subject.failure || error_set(error, ERROR_FAILED, "%s", subject.failure));
}

bool
mirror_silence(Mirror *mirror, const Catalog *catalog, Error *error)
{
	mirror_compare(mirror, catalog);
	return mirror_pass_silence(mirror, error);
}
