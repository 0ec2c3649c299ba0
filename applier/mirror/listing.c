#include "mirror/listing.h"

#include "mirror/inventory.h"
#include "strategy/rules/selection.h"

Schema *
listing_read(const void *ctx, const char *pg_dump, const char *url, Error *error)
{
	SCOPED Pq *pq = pq_connect(ctx, url, "scratch server", false, error);

	return pq ? inventory_read(ctx, pg_dump, pq, NULL, error) : NULL;
}

static bool
is_shown(Scope scope, const Object *object)
{
	SCOPED void *ctx = memory_context(NULL);
	const Relation *root = object->relation ? object->relation->root : NULL;
	bool is_table = root && relation_is_streamed(root);

	if (object->node->fate == FATE_UNSEEN ||
		(is_table &&
		 !config_selects(scope.config, text_format(ctx, "%s.%s", root->schema, root->name))))
		return false;
	if (scope.target->schema == SCHEMA_INDEXES)
		return is_table && object->kind == OBJECT_INDEX && !object->relation->parent;
	if (object->kind == OBJECT_TABLE)
		return !is_table || object->relation->parent;
	return object->kind != OBJECT_COLUMN && object->kind != OBJECT_OWNER &&
		   object->kind != OBJECT_VALIDATION && object->kind != OBJECT_NAME;
}

/* An object keeps its address when it or its table is renamed. */
static const Object *
find_same(const Schema *schema, const Object *object)
{
	const Object *same = schema_find(schema, object->key);
	const SchemaNode *node;

	HASH_FIND_STR(schema->nodes, object->node->address, node);
	for (int i = 0; !same && node && i < node->nobjects; i++)
		if (node->objects[i]->kind == object->kind)
			same = node->objects[i];
	return same;
}

static void
add(json_t *objects, const char *action, const Object *object)
{
	json_array_append_new(
		objects, json_pack("{ssso}", "action", action, "object", document_string(object->label)));
}

void
listing_compare(Scope scope, const Schema *before, const Schema *after, json_t *objects)
{
	for (int i = before->count - 1; i >= 0; i--)
		if (is_shown(scope, before->objects[i]) && !find_same(after, before->objects[i]))
			add(objects, "drop", before->objects[i]);
	for (int i = 0; i < after->count; i++)
	{
		const Object *object = after->objects[i];
		const Object *earlier = is_shown(scope, object) ? find_same(before, object) : object;

		if (earlier == NULL)
			add(objects, "create", object);
		else if (!text_equal(earlier->definition, object->definition) ||
				 !text_equal(earlier->key, object->key))
			add(objects, "change", object);
	}
}
