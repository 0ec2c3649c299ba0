#include "engine/state/mappings.h"

#include <inttypes.h>

#include "model/leaves.h"

/* As many leaves as a mapping holds itself, and as a patch may change. */
#define FEW_LEAVES 16

/* After this many, all leaves are stored as one patch again. */
#define MAX_PATCHES 100

typedef struct Reading
{
	Catalog *catalog;
	json_t *patches; /* by key */
} Reading;

static char *
mapping_key(const void *ctx, int64_t id)
{
	return text_format(ctx, KEY_TABLE "%010" PRId64, id);
}

static char *
patch_key(const void *ctx, int64_t id, int number)
{
	return text_format(ctx, "%s/%d", mapping_key(ctx, id), number);
}

static bool
add_document(void *argument, const char *key, const char *value, Error *error)
{
	const Reading *reading = argument;
	SCOPED void *ctx = memory_context(NULL);
	json_t *saved = document_parse(ctx, value, strlen(value));

	if (strchr(key + strlen(KEY_TABLE), '/'))
		return json_object_set(reading->patches, key, saved) == 0 ||
			   target_fail_damaged(key, error);

	Mapping *mapping = mapping_load(ctx, saved, error);

	if (mapping == NULL || mapping->id <= 0 || catalog_get(reading->catalog, mapping->id))
		return target_fail_damaged(key, error);
	mapping->npatches = (int) document_integer(saved, "patches");
	catalog_add(reading->catalog, mapping);
	return true;
}

static bool
add_leaves(const void *ctx, Mapping *mapping, const json_t *patches, Error *error)
{
	json_t *leaves = document_object(ctx);

	for (int i = 0; i < mapping->npatches; i++)
	{
		const char *key = patch_key(ctx, mapping->id, i);
		json_t *patch = json_object_get(patches, key);

		if (!json_is_object(patch))
			return target_fail_damaged(key, error);
		leaves_apply(leaves, patch);
	}
	return json_object_set(mapping->source->notes, "leaves", leaves) == 0 ||
		   target_fail_damaged(mapping_key(ctx, mapping->id), error);
}

bool
mappings_read(Target *target, Catalog *catalog, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	Reading reading = {catalog, document_object(ctx)};

	if (!target->driver->read_state(target, KEY_TABLE, add_document, &reading, error))
		return false;
	CATALOG_EACH(mapping, catalog)
		if (mapping->npatches > 0 && !add_leaves(ctx, mapping, reading.patches, error))
			return false;
	return true;
}

static bool
write_document(Target *target, const char *key, const json_t *document, Error *error)
{
	return target->driver->write_state(target, key, document ? document_print(key, document) : NULL,
									   error);
}

static bool
hides_more(const Mapping *before, const Mapping *after)
{
	for (int i = 0; after->bindings && i < after->source->ncolumns; i++)
	{
		if (after->bindings[i].mask == MASK_NONE)
			continue;

		int was = description_find_attnum(before->source, after->source->columns[i].attnum);

		if (was < 0 || !before->bindings || before->bindings[was].mask == MASK_NONE)
			return true;
	}
	return false;
}

/* Sets *count to the number of patches that the mapping has afterwards. */
static bool
write_leaves(Target *target, const void *ctx, CatalogChange change, int *count, Error *error)
{
	int stored = change.before ? change.before->npatches : 0;
	json_t *leaves = change.after ? leaves_of(change.after->source) : NULL;

	*count = 0;
	if (leaves && json_object_size(leaves) > FEW_LEAVES)
	{
		/* Earlier patches may have bounds that a new mask hides. */
		json_t *patch = stored > 0 && !hides_more(change.before, change.after)
							? leaves_compare(ctx, leaves_of(change.before->source), leaves)
							: leaves;
		size_t size = json_object_size(patch);

		*count = size == 0 || (size <= FEW_LEAVES && stored < MAX_PATCHES) ? stored : 0;
		if (size > 0 && !write_document(target, patch_key(ctx, change.id, *count),
										*count > 0 ? patch : leaves, error))
			return false;
		*count += size > 0;
	}
	for (int i = *count; i < stored; i++)
		if (!write_document(target, patch_key(ctx, change.id, i), NULL, error))
			return false;
	return true;
}

static json_t *
save(const void *ctx, const Mapping *mapping)
{
	json_t *saved = mapping ? document_own(ctx, mapping_save(mapping)) : NULL;

	if (mapping && mapping->npatches > 0)
	{
		leaves_omit(json_object_get(saved, "source"));
		document_set_integer(saved, "patches", mapping->npatches);
	}
	return saved;
}

static bool
write_change(Target *target, Catalog *catalog, CatalogChange change, Error *error)
{
	SCOPED void *ctx = memory_context(NULL);
	int npatches;

	if (!write_leaves(target, ctx, change, &npatches, error))
		return false;
	if (change.after)
		catalog_get(catalog, change.id)->npatches = npatches;

	const json_t *before = save(ctx, change.before);
	const json_t *after = save(ctx, change.after);

	return before == after || json_equal(before, after) ||
		   write_document(target, mapping_key(ctx, change.id), after, error);
}

bool
mappings_write(Target *target, Catalog *catalog, Error *error)
{
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		if (!write_change(target, catalog, catalog_change(catalog, i), error))
			return false;
	return true;
}
