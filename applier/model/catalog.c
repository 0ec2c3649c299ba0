#include "model/catalog.h"

#include <uthash.h>

/* An entry keeps its id for ever, so that a rollback can put a removed mapping back in place. */
typedef struct CatalogEntry
{
	int64_t id;
	uint32_t oid; /* under which it is in by_oid, or 0 */
	Mapping *mapping;
	Mapping *before;
	bool changed;
	UT_hash_handle id_handle;
	UT_hash_handle oid_handle;
} Entry;

struct Catalog
{
	Entry *by_id;
	Entry *by_oid;
	Entry **changed;
	int nchanged;
	void *removed; /* keeps removed mappings readable until the transaction ends */
	int64_t last_id;
	int64_t committed_last_id;
};

static int
catalog_free(Catalog *catalog)
{
	HASH_CLEAR(oid_handle, catalog->by_oid);
	HASH_CLEAR(id_handle, catalog->by_id);
	return 0;
}

Catalog *
catalog_new(const void *ctx)
{
	Catalog *catalog = NEW(ctx, Catalog);

	catalog->removed = memory_context(catalog);
	talloc_set_destructor(catalog, catalog_free);
	return catalog;
}

static Entry *
find_entry(const Catalog *catalog, int64_t id)
{
	Entry *entry;

	HASH_FIND(id_handle, catalog->by_id, &id, sizeof(id), entry);
	return entry;
}

static void
index_entry(Catalog *catalog, Entry *entry)
{
	if (entry->oid && catalog->by_oid)
		HASH_DELETE(oid_handle, catalog->by_oid, entry);
	if (entry->mapping)
		entry->mapping->entry = entry;
	entry->oid = entry->mapping ? entry->mapping->source->oid : 0;
	if (entry->oid)
		HASH_ADD(oid_handle, catalog->by_oid, oid, sizeof(entry->oid), entry);
}

static Entry *
touch(Catalog *catalog, Entry *entry)
{
	if (!entry->changed)
	{
		entry->changed = true;
		entry->before = entry->mapping ? mapping_copy(entry, entry->mapping) : NULL;
		*APPEND(catalog, catalog->changed, catalog->nchanged) = entry;
	}
	return entry;
}

void
catalog_add(Catalog *catalog, Mapping *mapping)
{
	Entry *entry = NEW(catalog, Entry);

	if (mapping->id == 0)
		mapping->id = catalog->last_id + 1;
	if (mapping->id > catalog->last_id)
		catalog->last_id = mapping->id;
	entry->id = mapping->id;
	HASH_ADD(id_handle, catalog->by_id, id, sizeof(entry->id), entry);
	touch(catalog, entry)->mapping = talloc_steal(entry, mapping);
	index_entry(catalog, entry);
}

const Mapping *
catalog_get_committed(const Catalog *catalog, int64_t id)
{
	const Entry *entry = find_entry(catalog, id);

	return entry->changed ? entry->before : entry->mapping;
}

void
catalog_edit(Catalog *catalog, Mapping *mapping)
{
	touch(catalog, find_entry(catalog, mapping->id));
}

void
catalog_remove(Catalog *catalog, Mapping *mapping)
{
	Entry *entry = touch(catalog, find_entry(catalog, mapping->id));

	talloc_steal(catalog->removed, mapping);
	entry->mapping = NULL;
	index_entry(catalog, entry);
}

void
catalog_replace(Catalog *catalog, Mapping *mapping)
{
	Entry *entry = find_entry(catalog, mapping->id);

	catalog_remove(catalog, entry->mapping);
	entry->mapping = talloc_steal(entry, mapping);
	index_entry(catalog, entry);
}

void
catalog_describe(Catalog *catalog, Mapping *mapping, Description *description)
{
	Entry *entry = touch(catalog, find_entry(catalog, mapping->id));

	talloc_free(mapping->source);
	mapping->source = talloc_steal(mapping, description);
	index_entry(catalog, entry);
}

Mapping *
catalog_find(const Catalog *catalog, uint32_t oid)
{
	Entry *entry;

	HASH_FIND(oid_handle, catalog->by_oid, &oid, sizeof(oid), entry);
	return entry ? entry->mapping : NULL;
}

Mapping *
catalog_get(const Catalog *catalog, int64_t id)
{
	const Entry *entry = find_entry(catalog, id);

	return entry ? entry->mapping : NULL;
}

Mapping *
catalog_next(const Catalog *catalog, const Mapping *mapping)
{
	const Entry *entry = mapping ? mapping->entry->id_handle.next : catalog->by_id;

	while (entry && entry->mapping == NULL)
		entry = entry->id_handle.next;
	return entry ? entry->mapping : NULL;
}

int
catalog_count_changes(const Catalog *catalog)
{
	return catalog->nchanged;
}

CatalogChange
catalog_change(const Catalog *catalog, int index)
{
	const Entry *entry = catalog->changed[index];

	return (CatalogChange){entry->id, entry->before, entry->mapping};
}

void
catalog_commit(Catalog *catalog)
{
	for (int i = 0; i < catalog->nchanged; i++)
	{
		Entry *entry = catalog->changed[i];

		entry->changed = false;
		TALLOC_FREE(entry->before);
		if (entry->mapping == NULL && catalog->by_id)
		{
			HASH_DELETE(id_handle, catalog->by_id, entry);
			talloc_free(entry);
		}
	}
	catalog->nchanged = 0;
	catalog->committed_last_id = catalog->last_id;
	talloc_free_children(catalog->removed);
}

void
catalog_rollback(Catalog *catalog)
{
	for (int i = 0; i < catalog->nchanged; i++)
	{
		Entry *entry = catalog->changed[i];

		talloc_free(entry->mapping);
		entry->mapping = entry->before;
		entry->before = NULL;
		index_entry(catalog, entry);
	}
	catalog->last_id = catalog->committed_last_id;
	catalog_commit(catalog);
}
