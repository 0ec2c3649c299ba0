#include "mirror/coverage.h"

#include "strategy/rules/selection.h"

#define UNTIL_CUTOVER "until the cut-over"

typedef struct Covering
{
	Mirror *mirror;
	const Catalog *catalog;
	const json_t *unsettled;
	json_t *ids; /* of the mappings, by the names of their target tables */
} Covering;

static const char *
name_key(const void *ctx, const char *schema, const char *name)
{
	return text_format(ctx, "%zu %s%s", strlen(schema), schema, name);
}

static const Mapping *
find_holder(const Covering *covering, const Relation *relation)
{
	int64_t id =
		document_integer(covering->ids, name_key(covering, relation->schema, relation->name));

	return id ? catalog_get(covering->catalog, id) : NULL;
}

static void
spread(const Covering *covering, const Relation *root, Fate fate, const char *clause)
{
	Schema *source = covering->mirror->source;
	const char *reason = text_format(source, "table %s %s", root->quoted, clause);

	for (const Relation *each = root; each; each = each->next_partition)
		schema_spread(source, each->node, fate, reason);
}

static void
leave_out_partitions(const Covering *covering, const Relation *root, const char *reason)
{
	for (const Relation *each = root->next_partition; each; each = each->next_partition)
		schema_spread(covering->mirror->source, each->node, FATE_LEFT_OUT, reason);
}

static bool
is_level(const Covering *covering, const Relation *root, const Mapping *mapping)
{
	const Description *table = mapping->source;
	Buffer columns = buffer_make(covering);

	for (const Column *column = table->columns; column < table->columns + table->ncolumns; column++)
		buffer_format(&columns, "%d %" PRIu32 " %" PRId32 " %s ", column->attnum, column->type.oid,
					  column->type.typmod, column->name);
	return mapping->state == MAPPING_ACTIVE && text_equal(buffer_text(&columns), root->columns) &&
		   text_equal(table->schema, root->schema) && text_equal(table->name, root->name) &&
		   !json_object_get(covering->unsettled, text_of_number(mapping->id).text);
}

static void
await_rows(const Covering *covering, SchemaNode *node)
{
	int count;
	SchemaNode **list = schema_list_dependents(covering, covering->mirror->source, node, &count);

	for (int i = 0; i < count; i++)
		list[i]->awaits_rows = true;
}

/* A table that the stream does not carry is made without its rows. */
static void
cover_unstreamed(const Covering *covering, const Relation *root)
{
	if (!config_selects(covering->mirror->scope.config,
						text_format(covering, "%s.%s", root->schema, root->name)))
		spread(covering, root, FATE_LEFT_OUT, "is not replicated");
	else if (find_holder(covering, root))
		spread(covering, root, FATE_LEFT_OUT, "has the name of another table at the target");
}

static void
cover_table(const Covering *covering, Relation *root)
{
	const Mapping *mapping = root->mapping = catalog_find(covering->catalog, root->oid);
	Relation *twin = schema_find_relation(covering->mirror->target, root->quoted);

	root->is_covered = false;
	if (mapping ? !mapping_is_replicated(mapping)
				: !config_selects(covering->mirror->scope.config,
								  text_format(covering, "%s.%s", root->schema, root->name)))
		spread(covering, root, FATE_LEFT_OUT, "is not replicated");
	else if (!mapping || !is_level(covering, root, mapping))
		spread(covering, root, FATE_WAITING, "is not yet as it is at the source");
	else if (find_holder(covering, root) != mapping)
		spread(covering, root, FATE_LEFT_OUT, "has another name at the target");
	else if (!twin || !twin->object || !root->object)
		spread(covering, root, FATE_WAITING, "cannot be read");
	else if (root->node->fate < FATE_WAITING)
	{
		twin->is_covered = root->is_covered = true;
		root->is_exact = text_equal(root->names, twin->names) && !mapping->transform_digest;
		for (const Relation *each = root; each && mapping_awaits_copy(mapping);
			 each = each->next_partition)
			await_rows(covering, each->node);
	}
}

static void
cover_column(const Covering *covering, const Object *object)
{
	Schema *source = covering->mirror->source;
	Relation *root = object->relation->root;
	int index = description_find_name(root->mapping->source, object->column);
	const char *why;
	const TargetColumn *column =
		index < 0 ? NULL : mapping_find_verbatim(root->mapping, index, &why);

	root->is_exact &=
		column && !column->diverged && root->mapping->bindings[index].replacements.count == 0;
	if (index < 0 || (column && column->native))
		return;

	/* Its values may name objects, which the mirror can drop and make again. */
	if (column)
	{
		schema_spread(source, object->node, FATE_DEFERRED,
					  text_format(source, "%s is text " UNTIL_CUTOVER, object->label));
		return;
	}

	const char *reason = text_format(source, "%s %s", object->label, why);

	schema_spread(source, object->node, FATE_LEFT_OUT, reason);
	if (object->relation->partitioning && strstr(object->relation->partitioning, object->column))
		leave_out_partitions(covering, root, reason);
}

/* The server runs a partition key's functions as whoever opens the table. */
static void
cover_partitions(const Covering *covering, Relation *root)
{
	Schema *source = covering->mirror->source;
	const Relation *twin = schema_find_relation(covering->mirror->target, root->quoted);

	if (root->key_has_code && !mirror_trusts(covering->mirror, root->owner))
	{
		root->is_exact = false;
		leave_out_partitions(covering, root,
							 text_format(source,
										 "the partition key of %s would run its owner's code",
										 root->quoted));
	}
	if (!root->is_exact && twin->kind != 'p')
		leave_out_partitions(covering, root,
							 text_format(source,
										 "table %s has other columns or values at the target",
										 root->quoted));
	for (const Relation *each = root->next_partition; each; each = each->next_partition)
		if (!each->is_logged || each->kind == 'f' || each->object == NULL ||
			(each->parent->node->fate == FATE_LEFT_OUT))
			schema_spread(source, each->node, FATE_LEFT_OUT,
						  text_format(source, "the rows of %s are not replicated", each->quoted));
}

void
coverage_decide(Mirror *mirror, const Catalog *catalog, const json_t *unsettled)
{
	SCOPED Covering *covering = NEW(mirror, Covering);
	Schema *source = mirror->source;

	*covering = (Covering){mirror, catalog, unsettled, document_object(covering)};
	CATALOG_EACH(mapping, catalog)
		if (mapping->table)
			document_set_integer(covering->ids,
								 name_key(covering, mapping->table->schema, mapping->table->name),
								 mapping->id);
	for (Relation *each = mirror->target->relations; each; each = each->hh.next)
		each->mapping = each->parent ? NULL : find_holder(covering, each);
	for (Relation *each = source->relations; each; each = each->hh.next)
		if (!each->parent && relation_is_streamed(each))
			cover_table(covering, each);
		else if (!each->parent && each->kind != 'v' && each->kind != 'm')
			cover_unstreamed(covering, each);
	for (int i = 0; i < source->count; i++)
	{
		const Object *object = source->objects[i];
		const char *owner = object->node->code_owner;

		if (object->kind == OBJECT_COLUMN && object->relation->root->is_covered)
			cover_column(covering, object);
		else if (owner && !mirror_trusts(mirror, owner))
			schema_spread(
				source, object->node, FATE_DEFERRED,
				text_format(
					source,
					"any write could run the code of role \"%s\", so it waits " UNTIL_CUTOVER,
					owner));
	}
	for (int i = 0; i < source->count; i++)
		if (source->objects[i]->subject && source->objects[i]->node->fate == FATE_LEFT_OUT)
			schema_spread(source, source->objects[i]->subject, FATE_LEFT_OUT,
						  source->objects[i]->node->reason);
	for (Relation *each = source->relations; each; each = each->hh.next)
		if (each->is_covered && each->kind == 'p')
			cover_partitions(covering, each);
}
