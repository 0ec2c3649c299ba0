#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "describe/scan.h"
#include "describe/standing.h"

Oid
standing_parent(Oid relation)
{
	CatalogScan scan;
	Form_pg_inherits link;
	Oid parent = InvalidOid;

	if (!get_rel_relispartition(relation))
		return InvalidOid;

	scan = scan_open(InheritsRelationId, InheritsRelidSeqnoIndexId, Anum_pg_inherits_inhrelid,
					 relation);
	link = scan_next(&scan);
	if (link != NULL && !link->inhdetachpending)
		parent = link->inhparent;
	scan_close(&scan);
	return parent;
}

Oid
standing_root(Oid relation)
{
	Oid parent;

	while (OidIsValid(parent = standing_parent(relation)))
		relation = parent;
	return relation;
}

/* pg_repack builds each table anew in this schema, and then gives the old table the new files. */
static bool
is_repack_schema(Oid schema, const char *name)
{
	Oid extension = strcmp(name, "repack") == 0 ? getExtensionOfObject(NamespaceRelationId, schema)
												: InvalidOid;

	return OidIsValid(extension) && extension == get_extension_oid("pg_repack", true);
}

static bool
is_private_schema(Oid schema)
{
	char *name = get_namespace_name(schema);

	return name == NULL || strncmp(name, "pg_", 3) == 0 ||
		   strcmp(name, "information_schema") == 0 || strcmp(name, "driftline") == 0 ||
		   is_repack_schema(schema, name);
}

static StandingKind
classify(Form_pg_class class, bool is_partition, bool logged)
{
	bool partitioned = class->relkind == RELKIND_PARTITIONED_TABLE;

	/* A partitioned table has no rows, so its own persistence means nothing. */
	if (!partitioned && !logged && class->relpersistence == RELPERSISTENCE_UNLOGGED)
		return STANDING_UNLOGGED;
	if (is_partition)
		return partitioned ? STANDING_BRANCH : STANDING_LEAF;
	if (is_private_schema(class->relnamespace))
		return STANDING_PRIVATE;
	if (OidIsValid(getExtensionOfObject(RelationRelationId, class->oid)))
		return STANDING_EXTENSION;
	return STANDING_TABLE;
}

Standing
standing_read(Oid relation, bool logged)
{
	Standing standing = {.kind = STANDING_ABSENT};
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	Form_pg_class class;

	if (!HeapTupleIsValid(tuple))
		return standing;

	class = (Form_pg_class) GETSTRUCT(tuple);
	if ((class->relkind == RELKIND_RELATION || class->relkind == RELKIND_PARTITIONED_TABLE) &&
		class->relpersistence != RELPERSISTENCE_TEMP && !OidIsValid(class->relrewrite))
	{
		Oid root = standing_root(relation);

		standing.root = root != relation ? root : InvalidOid;
		standing.filenode = class->relfilenode;
		standing.kind = classify(class, OidIsValid(standing.root), logged);
	}
	ReleaseSysCache(tuple);
	return standing;
}

List *
standing_leaves(Oid relation)
{
	CatalogScan scan =
		scan_open(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent, relation);
	Form_pg_inherits link;
	List *leaves = NIL;

	check_stack_depth();
	while ((link = scan_next(&scan)) != NULL)
	{
		StandingKind kind = standing_read(link->inhrelid, false).kind;

		if (link->inhdetachpending)
			continue;
		if (kind == STANDING_LEAF)
			leaves = lappend_oid(leaves, link->inhrelid);
		else if (kind == STANDING_BRANCH)
			leaves = list_concat(leaves, standing_leaves(link->inhrelid));
	}
	scan_close(&scan);
	return leaves;
}
