#include "postgres.h"

#include "access/transam.h"
#include "catalog/index.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "describe/scan.h"
#include "describe/standing.h"
#include "schema/suspects.h"

typedef struct Suspect
{
	Oid catalog;
	Oid oid;
} Suspect;

struct Suspects
{
	MemoryContext context;
	MemoryContextCallback on_reset;
	HTAB *set;
	List *queue; /* the members of "set", as they came */
};

/* Objects other than relations whose names can appear in a description. */
static const struct
{
	int cache;
	Oid catalog;
} watched[] = {
	{COLLOID, CollationRelationId},		 {ENUMOID, EnumRelationId},
	{NAMESPACEOID, NamespaceRelationId}, {OPEROID, OperatorRelationId},
	{PROCOID, ProcedureRelationId},		 {TYPEOID, TypeRelationId},
};

/* Invalidation callbacks cannot be unregistered, so they do nothing while this is NULL. */
static Suspects *suspects = NULL;

void
suspects_add(Oid catalog, Oid oid)
{
	Suspect key = {catalog, oid};
	Suspect *suspect;
	bool found;

	/* Of the objects that come with a database, only the schema "public" is of interest. */
	if (suspects == NULL || (oid < FirstNormalObjectId && oid != PG_PUBLIC_NAMESPACE))
		return;

	suspect = hash_search(suspects->set, &key, HASH_ENTER, &found);
	if (!found)
	{
		MemoryContext caller = MemoryContextSwitchTo(suspects->context);

		suspects->queue = lappend(suspects->queue, suspect);
		MemoryContextSwitchTo(caller);
	}
}

/*
 * Recovers an object's OID from an invalidation of a system cache.
 *
 * Such an invalidation carries only a 32-bit hash of the cache's key. Each cache that we watch is
 * keyed by one OID, and catcache.c hashes that with murmurhash32():
 *
 *	  h ^= h >> 16;  h *= 0x85ebca6b;  h ^= h >> 13;  h *= 0xc2b2ae35;  h ^= h >> 16;
 *
 * Every step can be undone, so no two OIDs share a hash. A multiplication by an odd number is
 * undone by its inverse modulo 2^32, which is 0x7ed1b41d for the second and 0xa5cb9243 for the
 * first. "h ^= h >> n" is undone by XORing with the shifts by n, 2n and so on.
 *
 * The server does not promise this hash function. If it changed, we would miss renamed types,
 * labels and schemas without any error, so register_callbacks() first checks a known OID and
 * refuses to decode if it does not come back. A reset of a whole cache has the hash 0, which yields
 * InvalidOid and is ignored. That loses nothing, since the decoded transaction's own invalidations
 * always name their objects.
 */
static Oid
oid_from_hash(uint32 hash)
{
	hash ^= hash >> 16;
	hash *= 0x7ed1b41d;
	hash ^= (hash >> 13) ^ (hash >> 26);
	hash *= 0xa5cb9243;
	return hash ^ (hash >> 16);
}

static void
on_object_invalidated(Datum catalog, int cache, uint32 hash)
{
	suspects_add(DatumGetObjectId(catalog), oid_from_hash(hash));
}

static void
on_relation_invalidated(Datum unused, Oid relation)
{
	suspects_add(RelationRelationId, relation);
}

static void
register_callbacks(void)
{
	static bool registered = false;

	if (registered)
		return;
	if (oid_from_hash(GetSysCacheHashValue1(TYPEOID, ObjectIdGetDatum(TEXTOID))) != TEXTOID)
		elog(ERROR, "driftline does not know how this server's caches hash an OID");

	CacheRegisterRelcacheCallback(on_relation_invalidated, (Datum) 0);
	for (size_t i = 0; i < lengthof(watched); i++)
		CacheRegisterSyscacheCallback(watched[i].cache, on_object_invalidated,
									  ObjectIdGetDatum(watched[i].catalog));
	registered = true;
}

static void
stop_watching(void *set)
{
	if (suspects == set)
		suspects = NULL;
}

Suspects *
suspects_create(void)
{
	Suspects *state = palloc0(sizeof(Suspects));
	HASHCTL control = {
		.keysize = sizeof(Suspect), .entrysize = sizeof(Suspect), .hcxt = CurrentMemoryContext};

	register_callbacks();
	state->context = CurrentMemoryContext;
	state->set =
		hash_create("driftline suspects", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	state->on_reset = (MemoryContextCallback){.func = stop_watching, .arg = state};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &state->on_reset);
	return state;
}

void
suspects_watch(Suspects *set)
{
	suspects = set;
}

static void
add_dependents(const Suspect *suspect)
{
	CatalogScan scan = scan_open_pair(DependRelationId, DependReferenceIndexId,
									  Anum_pg_depend_refclassid, suspect->catalog, suspect->oid);
	Form_pg_depend link;

	while ((link = scan_next(&scan)) != NULL)
	{
		/*
		 * A relation's indexes, partitions and children do not mention it in their descriptions. A
		 * column that depends on it may.
		 */
		if (link->classid == RelationRelationId && link->objsubid == 0 &&
			suspect->catalog == RelationRelationId)
			continue;
		if (link->classid == RelationRelationId || link->classid == AttrDefaultRelationId)
			suspects_add(link->classid, link->objid);
		for (size_t i = 0; i < lengthof(watched); i++)
		{
			if (link->classid == watched[i].catalog)
				suspects_add(link->classid, link->objid);
		}
	}
	scan_close(&scan);
}

/* The first transaction of DETACH CONCURRENTLY invalidates only the parent. */
static void
add_detaching(Oid parent)
{
	CatalogScan scan =
		scan_open(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent, parent);
	Form_pg_inherits link;
	ListCell *cell;

	while ((link = scan_next(&scan)) != NULL)
	{
		if (!link->inhdetachpending)
			continue;
		suspects_add(RelationRelationId, link->inhrelid);
		foreach(cell, standing_leaves(link->inhrelid))
			suspects_add(RelationRelationId, lfirst_oid(cell));
	}
	scan_close(&scan);
}

static void
add_relatives(Oid relation)
{
	char kind = get_rel_relkind(relation);

	if (kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX)
		suspects_add(RelationRelationId, IndexGetRelation(relation, true));
	if (kind == RELKIND_PARTITIONED_TABLE)
		add_detaching(relation);
	suspects_add(RelationRelationId, standing_root(relation));
	suspects_add(TypeRelationId, get_rel_type_id(relation));
}

/* Adds the relation that a default belongs to, or the type that a label does. */
static void
add_owner(const Suspect *suspect)
{
	bool is_label = suspect->catalog == EnumRelationId;
	CatalogScan scan =
		is_label ? scan_open(EnumRelationId, EnumOidIndexId, Anum_pg_enum_oid, suspect->oid)
				 : scan_open(AttrDefaultRelationId, AttrDefaultOidIndexId, Anum_pg_attrdef_oid,
							 suspect->oid);
	void *row = scan_next(&scan);

	if (row != NULL && is_label)
		suspects_add(TypeRelationId, ((Form_pg_enum) row)->enumtypid);
	else if (row != NULL)
		suspects_add(RelationRelationId, ((Form_pg_attrdef) row)->adrelid);
	scan_close(&scan);
}

List *
suspects_take(void)
{
	List *relations = NIL;

	/* The functions below append to the queue, so this loop also visits what they add. */
	for (int i = 0; suspects != NULL && i < list_length(suspects->queue); i++)
	{
		Suspect *suspect = list_nth(suspects->queue, i);

		if (suspect->catalog == EnumRelationId || suspect->catalog == AttrDefaultRelationId)
			add_owner(suspect);
		else
			add_dependents(suspect);

		if (suspect->catalog == RelationRelationId)
		{
			add_relatives(suspect->oid);
			relations = lappend_oid(relations, suspect->oid);
		}
	}
	list_sort(relations, list_oid_cmp);
	return relations;
}

void
suspects_clear(void)
{
	ListCell *cell;

	if (suspects == NULL)
		return;
	foreach(cell, suspects->queue)
		hash_search(suspects->set, lfirst(cell), HASH_REMOVE, NULL);
	list_free(suspects->queue);
	suspects->queue = NIL;
}
