#include "model/value/user_type.h"

#define MAX_NESTING 32

json_t *
user_type_find(const json_t *types, uint32_t oid)
{
	for (size_t i = 0; i < json_array_size(types); i++)
		if (document_integer(json_array_get(types, i), "oid") == oid)
			return json_array_get(types, i);
	return NULL;
}

static TypeReference
inner_of(const json_t *entry)
{
	return description_reference(json_object_get(entry, "of"));
}

TypeReference
user_type_base(const json_t *types, TypeReference type)
{
	for (int depth = 0; depth < MAX_NESTING; depth++)
	{
		const json_t *entry = user_type_find(types, type.oid);

		if (!document_is(entry, "kind", "domain"))
			break;
		type = inner_of(entry);
	}
	return type;
}

Semantic
user_type_semantic(const json_t *types, TypeReference type)
{
	TypeReference base = user_type_base(types, type);
	Type parsed = type_parse(base.sql);

	if (document_is(user_type_find(types, base.oid), "kind", "enum"))
		return SEMANTIC_ENUM;
	return type_semantic(&parsed);
}

static const char *
portable(const void *ctx, const json_t *types, TypeReference type, int depth)
{
	TypeReference base = user_type_base(types, type);
	const json_t *entry = user_type_find(types, base.oid);

	/* Values of regclass and its kin name objects that only the source has. */
	if (entry == NULL)
		return text_starts_with(base.sql, "reg") && !text_starts_with(base.sql, "regconfig")
				   ? NULL
				   : base.sql;
	if (depth > MAX_NESTING || document_flag(entry, "relation"))
		return NULL;
	if (document_text(entry, "extension") && !document_is(entry, "kind", "array"))
		return base.sql;
	if (document_is(entry, "kind", "base"))
		return NULL;
	DOCUMENT_EACH(attribute, entry, "attributes")
		if (!portable(ctx, types, description_reference(attribute), depth + 1))
			return NULL;
	if (json_object_get(entry, "of") == NULL)
		return base.sql;

	TypeReference inner = inner_of(entry);
	const char *inner_sql = portable(ctx, types, inner, depth + 1);

	if (inner_sql == NULL || !document_is(entry, "kind", "array"))
		return inner_sql ? base.sql : NULL;
	if (user_type_base(types, inner).oid == inner.oid)
		return base.sql;
	return type_parse(inner_sql).is_array ? NULL : text_format(ctx, "%s[]", inner_sql);
}

const char *
user_type_portable(const void *ctx, const json_t *types, TypeReference type)
{
	return portable(ctx, types, type, 0);
}

static void
collect(const json_t *types, uint32_t oid, json_t *collected, int depth)
{
	json_t *entry = user_type_find(types, oid);

	if (entry == NULL || depth > MAX_NESTING || user_type_find(collected, oid))
		return;
	collect(types, inner_of(entry).oid, collected, depth + 1);
	DOCUMENT_EACH(attribute, entry, "attributes")
		collect(types, description_reference(attribute).oid, collected, depth + 1);
	json_array_append(collected, entry);
}

void
user_type_collect(const json_t *types, uint32_t oid, json_t *collected)
{
	collect(types, oid, collected, 0);
}

static bool
same_attributes(const json_t *old, const json_t *new)
{
	const json_t *before = json_object_get(old, "attributes");

	DOCUMENT_EACH(attribute, new, "attributes")
		if (document_integer(attribute, "attnum") !=
			document_integer(json_array_get(before, attribute_at), "attnum"))
			return false;
	return json_array_size(before) == json_array_size(json_object_get(new, "attributes"));
}

const json_t *
user_type_index_labels(const void *ctx, const json_t *type)
{
	json_t *index = document_object(ctx);

	DOCUMENT_EACH(label, type, "labels")
		json_object_set(index, text_of_number(document_integer(label, "oid")).text, label);
	return index;
}

const json_t *
user_type_find_label(const json_t *index, const json_t *label)
{
	return json_object_get(index, text_of_number(document_integer(label, "oid")).text);
}

TypeDrift
user_type_drift(const void *ctx, const json_t *old, const json_t *new, uint32_t oid)
{
	TypeDrift drift = {0};

	if (user_type_find(new, oid) == NULL)
		return drift;

	json_t *used = document_array(ctx);

	user_type_collect(new, oid, used);
	for (size_t i = 0; i < json_array_size(used); i++)
	{
		const json_t *now = json_array_get(used, i);
		const json_t *before = user_type_find(old, (uint32_t) document_integer(now, "oid"));
		SCOPED void *scratch = memory_context(NULL);
		const json_t *labels = user_type_index_labels(scratch, before);

		drift.reshaped |= before && !same_attributes(before, now);
		DOCUMENT_EACH(label, now, "labels")
		{
			const json_t *was = user_type_find_label(labels, label);

			if (was && !document_is(was, "label", document_text(label, "label")))
			{
				text_list_add(ctx, &drift.from, document_text(was, "label"));
				text_list_add(ctx, &drift.to, document_text(label, "label"));
			}
		}
	}
	return drift;
}
