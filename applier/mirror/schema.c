#include "mirror/schema.h"

static int
schema_free(Schema *schema)
{
	HASH_CLEAR(hh, schema->by_key);
	HASH_CLEAR(hh, schema->nodes);
	HASH_CLEAR(hh, schema->relations);
	HASH_CLEAR(by_name, schema->named);
	return 0;
}

Schema *
schema_new(const void *ctx)
{
	Schema *schema = NEW(ctx, Schema);

	talloc_set_destructor(schema, schema_free);
	return schema;
}

SchemaNode *
schema_node(Schema *schema, const char *address)
{
	SchemaNode *node;

	HASH_FIND_STR(schema->nodes, address, node);
	if (node)
		return node;
	node = NEW(schema, SchemaNode);
	node->address = text_copy(node, address);
	HASH_ADD_KEYPTR(hh, schema->nodes, node->address, strlen(node->address), node);
	return node;
}

void
schema_link(Schema *schema, SchemaNode *dependent, SchemaNode *needed)
{
	if (dependent != needed)
		*APPEND(schema, needed->dependents, needed->ndependents) = dependent;
}

Object *
schema_add(Schema *schema, Object object)
{
	Object *added = NEW(schema, Object);

	*added = object;
	added->place = schema->count;
	*APPEND(schema, schema->objects, schema->count) = added;
	*APPEND(schema, added->node->objects, added->node->nobjects) = added;
	if (added->is_key && added->relation)
		*APPEND(schema, added->relation->keys, added->relation->nkeys) = added;
	HASH_ADD_KEYPTR(hh, schema->by_key, added->key, strlen(added->key), added);
	return added;
}

Object *
schema_find(const Schema *schema, const char *key)
{
	Object *object;

	HASH_FIND_STR(schema->by_key, key, object);
	return object;
}

Relation *
schema_relation(const Schema *schema, uint32_t oid)
{
	Relation *relation;

	HASH_FIND(hh, schema->relations, &oid, sizeof(oid), relation);
	return relation;
}

Relation *
schema_find_relation(const Schema *schema, const char *quoted)
{
	Relation *relation;

	HASH_FIND(by_name, schema->named, quoted, strlen(quoted), relation);
	return relation;
}

char *
schema_column_key(const void *ctx, const Relation *relation, const char *column)
{
	return text_format(ctx, "COLUMN\n%s\n%s", relation->quoted, column);
}

SchemaNode **
schema_list_dependents(const void *ctx, Schema *schema, SchemaNode *node, int *count)
{
	SchemaNode **list = NULL;

	*count = 0;
	node->visit = ++schema->walks;
	*APPEND(ctx, list, *count) = node;
	for (int next = 0; next < *count; next++)
		for (int i = 0; i < list[next]->ndependents; i++)
		{
			SchemaNode *dependent = list[next]->dependents[i];

			if (dependent->visit == schema->walks)
				continue;
			dependent->visit = schema->walks;
			*APPEND(ctx, list, *count) = dependent;
		}
	return list;
}

void
schema_spread(Schema *schema, SchemaNode *node, Fate fate, const char *reason)
{
	if (node->fate >= fate)
		return;

	int count;
	SCOPED SchemaNode **list = schema_list_dependents(schema, schema, node, &count);

	for (int i = 0; i < count; i++)
		if (list[i]->fate < fate)
		{
			list[i]->fate = fate;
			list[i]->reason = reason;
		}
}
