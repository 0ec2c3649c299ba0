#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_partitioned_table.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "describe/partition.h"
#include "describe/scan.h"
#include "describe/standing.h"
#include "describe/types.h"

typedef struct Bound
{
	Oid parent;
	PartitionBoundSpec *spec;
	char *column;	   /* NULL if the bound is not one that a reader could test */
	AttrNumber attnum; /* in the root */
	List *values;	   /* as text, or NULL; for a range, its two ends */
} Bound;

static Oid
first_oid(HeapTuple key, AttrNumber column)
{
	bool null;
	Datum vector = SysCacheGetAttr(PARTRELID, key, column, &null);

	return ((oidvector *) DatumGetPointer(vector))->values[0];
}

/* Does the key compare its column as the operators = and < do? */
static bool
compares_plainly(HeapTuple key, Oid parent, AttrNumber attnum)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(parent, attnum, &type, &typmod, &collation);
	return first_oid(key, Anum_pg_partitioned_table_partclass) ==
			   GetDefaultOpClass(type, BTREE_AM_OID) &&
		   first_oid(key, Anum_pg_partitioned_table_partcollation) == collation &&
		   (!OidIsValid(collation) || get_collation_isdeterministic(collation));
}

/* Returns the partition key's column, or NULL unless the key is one plainly compared column. */
static char *
simple_key(Oid parent)
{
	HeapTuple tuple = SearchSysCache1(PARTRELID, ObjectIdGetDatum(parent));
	Form_pg_partitioned_table key;
	AttrNumber attnum;
	char *column = NULL;

	if (!HeapTupleIsValid(tuple))
		return NULL;

	key = (Form_pg_partitioned_table) GETSTRUCT(tuple);
	attnum = key->partattrs.values[0];
	if (key->partstrat != PARTITION_STRATEGY_HASH && key->partnatts == 1 && attnum > 0 &&
		compares_plainly(tuple, parent, attnum))
		column = get_attname(parent, attnum, false);
	ReleaseSysCache(tuple);
	return column;
}

static List *
read_values(PartitionBoundSpec *spec)
{
	List *datums = spec->listdatums;
	List *values = NIL;
	ListCell *cell;

	/* MINVALUE and MAXVALUE have no value. */
	if (spec->strategy == PARTITION_STRATEGY_RANGE)
		datums = list_make2(linitial_node(PartitionRangeDatum, spec->lowerdatums)->value,
							linitial_node(PartitionRangeDatum, spec->upperdatums)->value);

	foreach(cell, datums)
	{
		Const *datum = lfirst(cell);
		bool null = datum == NULL || datum->constisnull;

		values = lappend(values, null ? NULL : types_output(datum->consttype, datum->constvalue));
	}
	return values;
}

static Bound *
read_bound(Oid child, Oid parent, Oid root)
{
	CatalogScan scan = scan_open(RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, child);
	char *stored = scan_next(&scan) ? scan_text(&scan, Anum_pg_class_relpartbound) : NULL;
	Bound *bound = palloc0(sizeof(Bound));

	scan_close(&scan);
	bound->parent = parent;
	bound->spec = stored != NULL ? stringToNode(stored) : NULL;
	if (bound->spec == NULL || bound->spec->is_default)
		return bound;

	bound->column = simple_key(parent);
	if (bound->column != NULL)
	{
		bound->attnum = get_attnum(root, bound->column);
		bound->values = read_values(bound->spec);
	}
	return bound;
}

static Partition *
read_name(Oid leaf)
{
	Partition *partition = palloc0(sizeof(Partition));

	partition->oid = leaf;
	partition->schema = get_namespace_name(get_rel_namespace(leaf));
	partition->name = get_rel_name(leaf);
	partition->is_foreign = get_rel_relkind(leaf) == RELKIND_FOREIGN_TABLE;
	return partition;
}

Partition *
partition_read(Oid leaf, Oid root)
{
	Partition *partition = read_name(leaf);
	Oid parent;

	for (Oid child = leaf; OidIsValid(parent = standing_parent(child)); child = parent)
		partition->bounds = lcons(read_bound(child, parent, root), partition->bounds);
	return partition;
}

bool
partition_same_place(const Partition *a, const Partition *b)
{
	ListCell *a_cell;
	ListCell *b_cell;

	forboth(a_cell, a->bounds, b_cell, b->bounds)
	{
		Bound *left = lfirst(a_cell);
		Bound *right = lfirst(b_cell);

		if (left->parent != right->parent || !equal(left->spec, right->spec))
			return false;
	}
	return list_length(a->bounds) == list_length(b->bounds);
}

static void
write_bound(Json *json, const Bound *bound)
{
	bool is_range;
	ListCell *cell;

	if (bound->column == NULL)
	{
		json_string(json, "kind", "other");
		return;
	}
	is_range = bound->spec->strategy == PARTITION_STRATEGY_RANGE;
	json_string(json, "kind", is_range ? "range" : "list");
	json_integer(json, "attnum", bound->attnum);
	json_string(json, "column", bound->column);
	if (is_range)
	{
		json_string(json, "from", linitial(bound->values));
		json_string(json, "to", lsecond(bound->values));
		return;
	}
	json_open_array(json, "values");
	foreach(cell, bound->values)
		json_string(json, NULL, lfirst(cell));
	json_close_array(json);
}

void
partition_write(Json *json, const char *key, const Partition *partition)
{
	ListCell *cell;

	json_open_object(json, key);
	json_oid(json, "oid", partition->oid);
	json_string(json, "schema", partition->schema);
	json_string(json, "name", partition->name);
	json_open_array(json, "bounds");
	foreach(cell, partition->bounds)
	{
		json_open_object(json, NULL);
		write_bound(json, lfirst(cell));
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static int
compare_partitions(const ListCell *a, const ListCell *b)
{
	Oid left = ((Partition *) lfirst(a))->oid;
	Oid right = ((Partition *) lfirst(b))->oid;

	return (left > right) - (left < right);
}

List *
partition_read_unstreamed(Oid table)
{
	CatalogScan scan =
		scan_open(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent, table);
	Form_pg_inherits link;
	List *partitions = NIL;

	check_stack_depth();
	while ((link = scan_next(&scan)) != NULL)
	{
		char kind = link->inhdetachpending ? '\0' : get_rel_relkind(link->inhrelid);

		if (kind == RELKIND_PARTITIONED_TABLE)
			partitions = list_concat(partitions, partition_read_unstreamed(link->inhrelid));
		else if (kind == RELKIND_FOREIGN_TABLE ||
				 (kind == RELKIND_RELATION &&
				  get_rel_persistence(link->inhrelid) == RELPERSISTENCE_UNLOGGED))
			partitions = lappend(partitions, read_name(link->inhrelid));
	}
	scan_close(&scan);
	list_sort(partitions, compare_partitions);
	return partitions;
}

void
partition_write_unstreamed(Json *json, const char *key, List *partitions)
{
	ListCell *cell;

	json_open_array(json, key);
	foreach(cell, partitions)
	{
		Partition *partition = lfirst(cell);

		json_open_object(json, NULL);
		json_oid(json, "oid", partition->oid);
		json_string(json, "schema", partition->schema);
		json_string(json, "name", partition->name);
		json_string(json, "kind", partition->is_foreign ? "foreign" : "unlogged");
		json_close_object(json);
	}
	json_close_array(json);
}
