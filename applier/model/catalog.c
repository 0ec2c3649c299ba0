#include "model/catalog.h"

#include <uthash.h>
#include <utlist.h>

typedef struct Shelf Shelf;

/* An entry's place on a shelf. */
typedef struct Place
{
	struct CatalogEntry *entry;
	Shelf *shelf; /* or NULL */
	struct Place *prev;
	struct Place *next;
} Place;

/* The entries that share a key, in the order of their ids. */
struct Shelf
{
	uint64_t key;
	Place *places;
	UT_hash_handle hh;
};

/* Keys of shelves. Those of names have 32 bits. */
#define NOWHERE UINT64_MAX
#define SIDELINED (UINT64_MAX - 1)

/* An entry keeps its id for ever, so that a rollback can put a removed mapping back in place. */
typedef struct CatalogEntry
{
	int64_t id;
	uint32_t oid; /* under which it is in by_oid, or 0 */
	Mapping *mapping;
	Mapping *before;
	bool changed;
	bool is_loose;
	Place by_name;
	Place by_state;
	UT_hash_handle id_handle;
	UT_hash_handle oid_handle;
} Entry;

struct Catalog
{
	Entry *by_id;
	Entry *by_oid;
	Entry **changed;
	int nchanged;
	Shelf *shelves;
	Entry **loose; /* being edited, so that each search must first put them in their places */
	int nloose;
	void *removed; /* keeps removed mappings readable until the transaction ends */
	int64_t last_id;
	int64_t committed_last_id;
};

static int
catalog_free(Catalog *catalog)
{
	HASH_CLEAR(hh, catalog->shelves);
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

static uint32_t
hash_name(const TargetTable *table)
{
	uint32_t hash = table->schema ? text_hash_folded(0, table->schema, strlen(table->schema)) : 0;

	return text_hash_folded(hash, table->name, strlen(table->name));
}

static Shelf *
find_shelf(const Catalog *catalog, uint64_t key)
{
	Shelf *shelf;

	HASH_FIND(hh, catalog->shelves, &key, sizeof(key), shelf);
	return shelf;
}

static void
take_off(Catalog *catalog, Place *place)
{
	Shelf *shelf = place->shelf;

	DL_DELETE(shelf->places, place);
	place->shelf = NULL;
	if (shelf->places == NULL && catalog->shelves)
	{
		HASH_DELETE(hh, catalog->shelves, shelf);
		talloc_free(shelf);
	}
}

static void
put_on(Catalog *catalog, Place *place, uint64_t key)
{
	Shelf *shelf = find_shelf(catalog, key);

	if (shelf == NULL)
	{
		shelf = NEW(catalog, Shelf);
		shelf->key = key;
		HASH_ADD(hh, catalog->shelves, key, sizeof(key), shelf);
	}

	Place *before = shelf->places ? shelf->places->prev : NULL;

	while (before && before->entry->id > place->entry->id)
		before = before == shelf->places ? NULL : before->prev;
	DL_APPEND_ELEM(shelf->places, before, place);
	place->shelf = shelf;
}

static void
move(Catalog *catalog, Place *place, uint64_t key)
{
	if (place->shelf && place->shelf->key != key)
		take_off(catalog, place);
	if (place->shelf == NULL && key != NOWHERE)
		put_on(catalog, place, key);
}

static bool
is_sidelined(const Mapping *mapping)
{
	return mapping->source->oid == 0 ||
		   (mapping->state != MAPPING_ACTIVE && mapping->state != MAPPING_IGNORED);
}

static void
shelve(Catalog *catalog, Entry *entry)
{
	const Mapping *mapping = entry->mapping;

	move(catalog, &entry->by_name, mapping && mapping->table ? hash_name(mapping->table) : NOWHERE);
	move(catalog, &entry->by_state, mapping && is_sidelined(mapping) ? SIDELINED : NOWHERE);
}

static Entry *
touch(Catalog *catalog, Entry *entry)
{
	if (!entry->is_loose)
		*APPEND(catalog, catalog->loose, catalog->nloose) = entry;
	entry->is_loose = true;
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
	entry->by_name.entry = entry->by_state.entry = entry;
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

static const Place *
first_place(Catalog *catalog, uint64_t key)
{
	for (int i = 0; i < catalog->nloose; i++)
		shelve(catalog, catalog->loose[i]);

	const Shelf *shelf = find_shelf(catalog, key);

	return shelf ? shelf->places : NULL;
}

Mapping *
catalog_next_named(Catalog *catalog, const Mapping *mapping, const TargetTable *name,
				   bool ignore_case)
{
	const Place *place =
		mapping ? mapping->entry->by_name.next : first_place(catalog, hash_name(name));

	while (place && !table_same_name(place->entry->mapping->table, name, ignore_case))
		place = place->next;
	return place ? place->entry->mapping : NULL;
}

Mapping *
catalog_next_sidelined(Catalog *catalog, const Mapping *mapping)
{
	const Place *place = mapping ? mapping->entry->by_state.next : first_place(catalog, SIDELINED);

	return place ? place->entry->mapping : NULL;
}

void
catalog_end_edits(Catalog *catalog)
{
	for (int i = 0; i < catalog->nloose; i++)
	{
		shelve(catalog, catalog->loose[i]);
		catalog->loose[i]->is_loose = false;
	}
	catalog->nloose = 0;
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
	catalog_end_edits(catalog);
	for (int i = 0; i < catalog->nchanged; i++)
	{
		Entry *entry = catalog->changed[i];

		shelve(catalog, entry);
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
