#include "model/leaves.h"

json_t *
leaves_of(const Description *table)
{
	return table ? json_object_get(table->notes, "leaves") : NULL;
}

json_t *
leaves_compare(const void *ctx, json_t *old, json_t *new)
{
	json_t *patch = document_object(ctx);
	size_t staying = 0;
	const char *oid;
	json_t *facts;

	if (old == new)
		return patch;
	json_object_foreach(new, oid, facts)
	{
		const json_t *was = json_object_get(old, oid);

		staying += was != NULL;
		if (!json_equal(was, facts))
			json_object_set(patch, oid, facts);
	}
	if (staying < json_object_size(old))
		json_object_foreach(old, oid, facts)
			if (json_object_get(new, oid) == NULL)
				json_object_set_new(patch, oid, json_null());
	return patch;
}

void
leaves_apply(json_t *leaves, json_t *patch)
{
	const char *oid;
	json_t *facts;

	json_object_foreach(patch, oid, facts)
		if (json_is_null(facts))
			json_object_del(leaves, oid);
		else
			json_object_set(leaves, oid, facts);
}

json_t *
leaves_omit(json_t *saved)
{
	json_t *body = json_object_get(saved, "description");
	json_t *notes = memory_check(json_copy(json_object_get(body, "notes")));

	json_object_del(notes, "leaves");
	json_object_set_new(body, "notes", notes);
	return notes;
}

/* Tells sets of leaves apart, whatever their order. Masks may change the rest of a leaf. */
static int64_t
checksum(json_t *leaves)
{
	uint64_t sum = 0;
	const char *oid;
	json_t *facts;

	json_object_foreach(leaves, oid, facts)
	{
		uint64_t hash = text_hash_folded(0, oid, strlen(oid));

		/* The hashes of neighboring OIDs are evenly spaced, so plain sums would often agree. */
		sum += hash * hash;
	}
	return (int64_t) (sum >> 1);
}

void
leaves_abridge(json_t *record, const Description *old, const Description *new)
{
	SCOPED void *ctx = memory_context(NULL);
	json_t *notes = leaves_omit(record);

	json_object_set(notes, "patch", leaves_compare(ctx, leaves_of(old), leaves_of(new)));
	document_set_integer(notes, "checksum", checksum(leaves_of(new)));
}

const Description *
leaves_restore(const void *ctx, const Description *table, const Description *earlier)
{
	json_t *patch = table ? json_object_get(table->notes, "patch") : NULL;

	if (patch == NULL)
		return table;

	Description *whole = description_copy(ctx, table);
	json_t *leaves = document_own(
		whole, memory_check(leaves_of(earlier) ? json_copy(leaves_of(earlier)) : json_object()));

	leaves_apply(leaves, patch);
	if (json_object_size(leaves) > 0)
		json_object_set(whole->notes, "leaves", leaves);
	document_set_flag(whole->notes, "unsure",
					  checksum(leaves) != document_integer(table->notes, "checksum"));
	json_object_del(whole->notes, "patch");
	json_object_del(whole->notes, "checksum");
	return whole;
}

bool
leaves_are_unsure(const Description *table)
{
	return document_flag(table->notes, "unsure");
}
