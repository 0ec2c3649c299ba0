#include "strategy/held.h"

static Mapping *
load_outline(const void *ctx, const json_t *saved)
{
	Error none;

	return saved ? mapping_load(ctx, saved, &none) : NULL;
}

static json_t *
load_object(const void *ctx, const json_t *saved, const char *key)
{
	json_t *object = document_object(ctx);
	json_t *copy = json_deep_copy(json_object_get(saved, key));

	json_object_update(object, copy);
	json_decref(copy);
	return object;
}

Held *
held_load(const void *ctx, const Mapping *mapping)
{
	const json_t *saved = mapping->held;
	Held *held = NEW(ctx, Held);

	*held = (Held){
		.state = document_flag(saved, "deselected") ? MAPPING_DESELECTED : MAPPING_ACTIVE,
		.before = load_outline(held, json_object_get(saved, "before")),
		.revision = held_revision(mapping),
		.is_restored = document_flag(saved, "restored"),
		.lacks_values = held_lacks_values(mapping),
		.is_gone = held_is_gone(mapping),
		.departure = text_copy(held, document_text(saved, "departure")),
		.root_id = document_integer(saved, "root"),
		.changes = load_object(held, saved, "changes"),
		.truncations = load_object(held, saved, "truncations"),
		.skipped_rows = held_has_skipped(mapping, false),
		.skipped_keyless = held_has_skipped(mapping, true),
		.outdated = document_texts(held, saved, "outdated"),
		.asks = document_flag(saved, "asks"),
		.predecessor = load_outline(held, json_object_get(saved, "predecessor")),
		.namesake = load_outline(held, json_object_get(saved, "namesake")),
	};
	DOCUMENT_EACH(item, saved, "donors")
	{
		Mapping *donor = load_outline(held, item);

		if (donor)
			*APPEND(held, held->donors, held->ndonors) = donor;
	}
	return held;
}

static void
save_outline(json_t *saved, const char *key, const Mapping *outline)
{
	if (outline)
		json_object_set_new(saved, key, mapping_save(outline));
}

void
held_store(Mapping *mapping, const Held *held)
{
	json_t *saved = mapping->held ? mapping->held : (mapping->held = document_object(mapping));

	json_object_clear(saved);
	document_set_flag(saved, "deselected", held->state == MAPPING_DESELECTED);
	save_outline(saved, "before", held->before);
	document_set_integer(saved, "revision", held->revision);
	document_set_flag(saved, "restored", held->is_restored);
	document_set_flag(saved, "lacks_values", held->lacks_values);
	document_set_flag(saved, "gone", held->is_gone);
	document_set_text(saved, "departure", held->departure);
	document_set_integer(saved, "root", held->root_id);
	json_object_set(saved, "changes", held->changes);
	json_object_set(saved, "truncations", held->truncations);
	document_set_flag(saved, "skipped_rows", held->skipped_rows);
	document_set_flag(saved, "skipped_keyless", held->skipped_keyless);
	document_set_texts(saved, "outdated", &held->outdated);
	document_set_flag(saved, "asks", held->asks);
	save_outline(saved, "predecessor", held->predecessor);
	save_outline(saved, "namesake", held->namesake);
	for (int i = 0; i < held->ndonors; i++)
		document_append(saved, "donors", mapping_save(held->donors[i]));
}

int64_t
held_revision(const Mapping *mapping)
{
	return document_integer(mapping->held, "revision");
}

bool
held_is_gone(const Mapping *mapping)
{
	return document_flag(mapping->held, "gone");
}

bool
held_lacks_values(const Mapping *mapping)
{
	return document_flag(mapping->held, "lacks_values");
}

bool
held_has_skipped(const Mapping *mapping, bool keyless)
{
	return document_flag(mapping->held, keyless ? "skipped_keyless" : "skipped_rows");
}

Mapping *
held_outline(const void *ctx, const Mapping *mapping)
{
	if (mapping == NULL)
		return NULL;
	return mapping_copy(ctx, &(Mapping){.state = MAPPING_DEPARTED,
										.source = mapping->source,
										.bindings = mapping->bindings,
										.transform_digest = mapping->transform_digest});
}

void
held_swap(Mapping *mapping)
{
	if (mapping->state != MAPPING_HELD)
		return;

	Held *held = held_load(NULL, mapping);
	Mapping *other = held->before;

	if (other)
	{
		Description *source = talloc_steal(other, mapping->source);
		Binding *bindings = talloc_steal(other, mapping->bindings);

		mapping->source = talloc_steal(mapping, other->source);
		mapping->bindings = talloc_steal(mapping, other->bindings);
		other->source = source;
		other->bindings = bindings;
		held_store(mapping, held);
	}
	talloc_free(held);
}

const Mapping *
held_as_it_was(const void *ctx, const Mapping *mapping)
{
	if (mapping->state != MAPPING_HELD)
		return mapping;

	Mapping *copy = mapping_copy(ctx, mapping);

	held_swap(copy);
	return copy;
}

bool
held_goes_by_name(const Mapping *mapping, const char *qualified)
{
	return mapping->source->oid == 0 && mapping->state != MAPPING_WATCHED &&
		   mapping->state != MAPPING_DEPARTED && !held_is_gone(mapping) &&
		   text_equal(mapping->source->qualified, qualified);
}
