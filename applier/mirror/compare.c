#include "mirror/compare.h"

#include "base/format/digest.h"
#include "model/made.h"

#define GRANTEE_KEY MADE_PREFIX "grantee/"

static json_t *
read_pairs(const void *ctx, const Pq *pq)
{
	json_t *pairs = document_object(ctx);

	for (int i = 0; i < pq_rows(pq); i++)
		json_object_set_new(pairs, pq_text(pq, i, 0),
							json_loads(pq_text(pq, i, 1), JSON_DECODE_ANY, NULL));
	return pairs;
}

json_t *
compare_read_records(const void *ctx, Mirror *mirror, Error *error)
{
	if (!pq_run(mirror->pq, "SELECT WHERE to_regclass('driftline.state') IS NOT NULL", error) ||
		(pq_rows(mirror->pq) > 0 &&
		 !pq_query(mirror->pq, error,
				   "SELECT key, value FROM driftline.state "
				   "WHERE pipeline = $1 AND starts_with(key, '" MADE_PREFIX "')",
				   mirror->scope.target->slot)))
		return NULL;
	return read_pairs(ctx, mirror->pq);
}

json_t *
compare_read_roles(const void *ctx, Mirror *mirror, Error *error)
{
	return pq_run(mirror->pq,
				  "SELECT rolname, pg_has_role(oid, current_user, 'MEMBER')::text FROM pg_roles",
				  error)
			   ? read_pairs(ctx, mirror->pq)
			   : NULL;
}

bool
compare_write_records(Mirror *mirror, const json_t *changes, Error *error)
{
	SCOPED char *text = document_print(mirror, changes);

	return json_object_size(changes) == 0 ||
		   pq_query(mirror->pq, error,
					"WITH changes AS (SELECT * FROM json_each_text($2)), gone AS ("
					"DELETE FROM driftline.state WHERE pipeline = $1 AND key IN "
					"(SELECT key FROM changes WHERE value IS NULL)) "
					"INSERT INTO driftline.state SELECT $1, * FROM changes WHERE value IS NOT NULL "
					"ON CONFLICT (pipeline, key) DO UPDATE SET value = excluded.value",
					mirror->scope.target->slot, text);
}

Fate
compare_fate(const Object *object, const char **reason)
{
	bool is_silenced = object->kind == OBJECT_FIRING && object->node->fate == FATE_FOLLOWED;

	if (reason)
		*reason = is_silenced ? "it stays silent until the cut-over" : object->node->reason;
	return is_silenced ? FATE_DEFERRED : object->node->fate;
}

static Digest
digest_definition(const Object *object)
{
	return digest_of(object->definition, strlen(object->definition));
}

void
compare_note(json_t *changes, const Object *object, bool is_done)
{
	json_t *record = json_object();

	document_set_text(record, "from", is_done ? digest_definition(object).hex : NULL);
	json_object_set_new(changes, object->record, record);
}

/* Any other object has a record only for as long as it reads differently at the target. */
static bool
is_listed(const Object *object)
{
	return object->node->made_name && !object_is_property(object) && object->kind != OBJECT_LINK;
}

static const char *
record_key(const void *ctx, const Object *object)
{
	const Relation *relation = object->relation;
	const char *scope = "";

	if (!is_listed(object))
		return text_format(ctx, MADE_PREFIX "alike/%.32s#",
						   digest_of(object->key, strlen(object->key)).hex);
	if (relation && relation->node != object->node)
		scope = !relation->parent && relation->mapping
					? text_format(ctx, "%" PRId64, relation->mapping->id)
					: relation->quoted;
	return text_format(ctx, MADE_PREFIX "%s#%s", object->node->made_name, scope);
}

/* The target keeps the grants to roles that the source has never granted anything to. */
static void
split_grants(const Mirror *mirror, Object *object)
{
	Schema *target = mirror->target;
	Buffer ours = buffer_make(target);
	Buffer theirs = buffer_make(target);
	Buffer undo = buffer_make(target);

	for (int i = 0; i < object->grants.count; i++)
	{
		const Grant *grant = &object->grants.items[i];
		bool is_ours =
			!grant->grantee || text_equal(grant->grantee, "PUBLIC") ||
			json_object_get(mirror->records, text_format(target, GRANTEE_KEY "%s", grant->grantee));

		buffer_format(is_ours ? &ours : &theirs, "%s;\n", grant->make);
		object->grants.items[i].is_ours = is_ours;
	}
	for (int i = object->grants.count - 1; i >= 0; i--)
		if (object->grants.items[i].is_ours)
			buffer_format(&undo, "%s;\n", object->grants.items[i].unmake);
	object->definition = buffer_text(&ours);
	object->make = buffer_text(&theirs);
	object->unmake = undo.length > 0 ? buffer_text(&undo) : NULL;
}

static void
note_grantees(const Mirror *mirror, Object *object, json_t *changes)
{
	Buffer all = buffer_make(mirror->target);

	for (int i = 0; i < object->grants.count; i++)
	{
		const Grant *grant = &object->grants.items[i];
		const char *key = text_format(mirror->target, GRANTEE_KEY "%s",
									  grant->grantee ? grant->grantee : "PUBLIC");

		buffer_format(&all, "%s;\n", grant->make);
		if (json_object_get(mirror->records, key))
			continue;
		json_object_set_new(mirror->records, key, json_object());
		json_object_set_new(changes, key, json_object());
	}
	object->definition = buffer_text(&all);
}

static const Object *
subject_of(const Object *object)
{
	const SchemaNode *node = object->subject ? object->subject : object->node;

	for (int i = 0; i < node->nobjects; i++)
		if (!object_is_property(node->objects[i]))
			return node->objects[i];
	return NULL;
}

static bool
is_followed(const Object *twin)
{
	return twin && twin->node->fate <= FATE_DEFERRED;
}

/* A default or a comment may hold a value of a column that is hidden. */
static bool
owns_part_of_column(const Mirror *mirror, const Object *object)
{
	const Object *column = schema_find(
		mirror->source, schema_column_key(mirror->target, object->relation, object->column));

	return is_followed(column) ||
		   (column && column->node->fate == FATE_LEFT_OUT && object->twin &&
			(object->kind == OBJECT_DEFAULT || object->kind == OBJECT_COMMENT));
}

static bool
is_ours(const Mirror *mirror, const Object *object)
{
	const Relation *relation = object->relation;
	const Object *subject = subject_of(object);
	bool is_streamed = relation && relation_is_streamed(relation->root);
	bool is_recorded = json_object_get(mirror->records, object->record) != NULL ||
					   strstr(object->key, MADE_STALE) != NULL;

	if (object->node->fate == FATE_UNSEEN || (is_streamed && !relation->root->is_covered))
		return false;
	if (is_streamed && object->column)
		return owns_part_of_column(mirror, object);
	if (subject != object)
		return subject == NULL || subject->is_ours || is_ours(mirror, subject);
	if (is_streamed && (relation->parent || object->is_key || object->kind == OBJECT_TABLE ||
						object->kind == OBJECT_LINK))
		return true;
	if (relation && (object->kind == OBJECT_DEFAULT || object->kind == OBJECT_COLUMN))
		return object->twin || schema_find_relation(mirror->source, relation->quoted) ||
			   (relation->node->nobjects > 0 && is_ours(mirror, relation->node->objects[0]));
	return (is_listed(object) && is_recorded) || is_followed(object->twin);
}

/*
 * The target may print a definition otherwise than the source, being of another version, or having
 * parsed it once more. The record then has the digests of the two, as it first saw them.
 */
static bool
is_alike(const Mirror *mirror, const Object *wanted, const Object *found, json_t *changes)
{
	const json_t *record = json_object_get(mirror->records, wanted->record);

	/* Without this, a later change at the target would pass for its way of printing. */
	if (text_equal(wanted->definition, found->definition))
	{
		if (document_text(record, "from"))
			compare_note(changes, wanted, false);
		return true;
	}
	if (wanted->kind == OBJECT_TABLE && wanted->relation->root->is_covered &&
		!wanted->relation->root->is_exact)
		return !wanted->relation->parent ||
			   text_equal(wanted->relation->frame, found->relation->frame);
	if (!document_is(record, "from", digest_definition(wanted).hex))
		return false;
	if (document_text(record, "as"))
		return document_is(record, "as", digest_definition(found).hex);
	json_object_set_new(changes, wanted->record,
						json_pack("{ssss}", "from", digest_definition(wanted).hex, "as",
								  digest_definition(found).hex));
	return true;
}

static void
compare_wanted(const Mirror *mirror, Object *wanted, json_t *changes)
{
	Object *found = wanted->twin;

	if (compare_fate(wanted, NULL) > FATE_DEFERRED)
		wanted->is_settled = true;
	else if (found)
		wanted->is_settled = is_alike(mirror, wanted, found, changes);
	else
		wanted->is_settled = wanted->kind == OBJECT_COLUMN || wanted->kind == OBJECT_NAME;
	if (found && is_followed(wanted) && is_listed(wanted) &&
		!json_object_get(mirror->records, wanted->record))
		compare_note(changes, wanted, false);
}

/* The applier needs its key, so that stays unless the source has one that can take its place. */
static bool
must_keep_key(const Mirror *mirror, const Object *found)
{
	const Relation *wanted = schema_find_relation(mirror->source, found->relation->quoted);
	const Mapping *mapping = found->relation->mapping;

	if (!mapping || mapping->table->nkey == 0)
		return false;
	for (int i = 0; wanted && i < wanted->nkeys; i++)
		if (wanted->keys[i]->node->fate != FATE_FOLLOWED)
			return true;
	return !wanted || wanted->nkeys == 0;
}

static bool
is_unwanted(const Mirror *mirror, const Object *found)
{
	const Object *wanted = found->twin;
	Fate fate = wanted ? compare_fate(wanted, NULL) : FATE_LEFT_OUT;

	if (!found->is_ours || found->kind == OBJECT_COLUMN ||
		(found->is_key && must_keep_key(mirror, found)))
		return false;
	if (found->kind == OBJECT_TABLE && found->relation->root->is_covered)
		return found->relation->parent && !wanted;
	return (found->unmake || found->rename) &&
		   (fate == FATE_LEFT_OUT ||
			(fate == FATE_DEFERRED && (wanted->kind == OBJECT_FIRING || wanted->node->code_owner)));
}

static void
forget_gone(const Mirror *mirror, json_t *changes)
{
	json_t *gone = document_own(mirror->target, json_copy(mirror->records));
	const char *key;
	json_t *record;

	for (int i = 0; i < mirror->target->count; i++)
	{
		const Object *found = mirror->target->objects[i];

		if (is_listed(found) ||
			(found->twin && !text_equal(found->twin->definition, found->definition)))
			json_object_del(gone, found->record);
	}
	json_object_foreach(gone, key, record)
		if (!text_starts_with(key, GRANTEE_KEY))
			json_object_set_new(changes, key, json_null());
}

json_t *
compare_schemas(Mirror *mirror, bool is_quiet)
{
	Schema *source = mirror->source;
	Schema *target = mirror->target;
	json_t *changes = document_object(target);

	for (int i = 0; i < source->count; i++)
	{
		Object *wanted = source->objects[i];

		wanted->record = record_key(target, wanted);
		wanted->failure = document_text(mirror->refused, wanted->key);
		wanted->is_reserved = false;
		wanted->twin = schema_find(target, wanted->key);
		if (wanted->twin)
			wanted->twin->twin = wanted;
		if (wanted->kind == OBJECT_GRANTS)
			note_grantees(mirror, wanted, changes);
	}
	for (int i = 0; i < target->count; i++)
	{
		Object *found = target->objects[i];

		found->record = record_key(target, found);
		if (found->kind == OBJECT_GRANTS)
			split_grants(mirror, found);
	}
	for (int i = 0; i < source->count; i++)
		compare_wanted(mirror, source->objects[i], changes);
	for (int i = 0; i < target->count; i++)
		target->objects[i]->is_ours = is_ours(mirror, target->objects[i]);
	for (int i = 0; i < target->count; i++)
	{
		Object *found = target->objects[i];

		found->is_unwanted = is_unwanted(mirror, found);
		found->is_settled = !found->is_unwanted && (!found->twin || found->twin->is_settled);
	}
	if (is_quiet)
		forget_gone(mirror, changes);
	return changes;
}
