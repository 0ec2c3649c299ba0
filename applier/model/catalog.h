/* A target's mappings. Changes commit or roll back with the target's transaction. */
#ifndef MODEL_CATALOG_H
#define MODEL_CATALOG_H

#include "model/mapping.h"

typedef struct Catalog Catalog;

/* A mapping as it was and as it is; either is NULL if it did not exist then. */
typedef struct CatalogChange
{
	int64_t id;
	const Mapping *before;
	const Mapping *after;
} CatalogChange;

Catalog *catalog_new(const void *ctx);

/* Takes the mapping over, and gives it an id if it has none. */
void catalog_add(Catalog *catalog, Mapping *mapping);
void catalog_remove(Catalog *catalog, Mapping *mapping);

/* Takes the mapping, in place of the one that has its id. */
void catalog_replace(Catalog *catalog, Mapping *mapping);

/* Must precede any change to a mapping. A rollback invalidates pointers to changed mappings. */
void catalog_edit(Catalog *catalog, Mapping *mapping);

/* After this, a mapping needs catalog_edit again. It keeps searches quick in a long transaction. */
void catalog_end_edits(Catalog *catalog);

/* Replaces the description, which the mapping takes over. An OID of 0 stands for no table. */
void catalog_describe(Catalog *catalog, Mapping *mapping, Description *description);

Mapping *catalog_find(const Catalog *catalog, uint32_t oid);
Mapping *catalog_get(const Catalog *catalog, int64_t id);

/* The mapping as of the last commit, or NULL if it is newer. */
const Mapping *catalog_get_committed(const Catalog *catalog, int64_t id);

/* The mapping after this one, or for NULL the first, in order of creation. */
Mapping *catalog_next(const Catalog *catalog, const Mapping *mapping);

#define CATALOG_EACH(each, catalog) \
	for (Mapping *each = catalog_next(catalog, NULL); each; (each) = catalog_next(catalog, each))

/*
 * Like catalog_next, among the mappings that have a target table of that name, and among those that
 * have no OID or are neither active nor ignored. A loop may not remove a mapping or start another
 * search.
 */
Mapping *catalog_next_named(Catalog *catalog, const Mapping *mapping, const TargetTable *name,
							bool ignore_case);
Mapping *catalog_next_sidelined(Catalog *catalog, const Mapping *mapping);

#define CATALOG_EACH_SIDELINED(each, catalog)                         \
	for (Mapping *each = catalog_next_sidelined(catalog, NULL); each; \
		 (each) = catalog_next_sidelined(catalog, each))

int catalog_count_changes(const Catalog *catalog);
CatalogChange catalog_change(const Catalog *catalog, int index);
void catalog_commit(Catalog *catalog);
void catalog_rollback(Catalog *catalog);

#endif
