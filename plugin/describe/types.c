#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "describe/collation.h"
#include "describe/scan.h"
#include "describe/types.h"

TypeReference
types_refer(Oid type, int32 typmod)
{
	return (TypeReference){type, typmod, format_type_with_typemod(type, typmod)};
}

char *
types_output(Oid type, Datum value)
{
	Oid function;
	bool varlena;

	getTypeOutputInfo(type, &function, &varlena);
	return OidOutputFunctionCall(function, value);
}

static int
compare_labels(const ListCell *a, const ListCell *b)
{
	float4 left = ((TypeMember *) lfirst(a))->label_order;
	float4 right = ((TypeMember *) lfirst(b))->label_order;

	return (left > right) - (left < right);
}

static List *
read_labels(Oid type)
{
	CatalogScan scan =
		scan_open(EnumRelationId, EnumTypIdLabelIndexId, Anum_pg_enum_enumtypid, type);
	Form_pg_enum row;
	List *labels = NIL;

	while ((row = scan_next(&scan)) != NULL)
	{
		TypeMember *label = palloc0(sizeof(TypeMember));

		label->name = pstrdup(NameStr(row->enumlabel));
		label->label_oid = row->oid;
		label->label_order = row->enumsortorder;
		labels = lappend(labels, label);
	}
	scan_close(&scan);
	list_sort(labels, compare_labels);
	return labels;
}

static List *
read_attributes(Oid relation)
{
	CatalogScan scan = scan_open(AttributeRelationId, AttributeRelidNumIndexId,
								 Anum_pg_attribute_attrelid, relation);
	Form_pg_attribute row;
	List *attributes = NIL;

	while ((row = scan_next(&scan)) != NULL)
	{
		TypeMember *attribute;

		if (row->attnum <= 0 || row->attisdropped)
			continue;
		attribute = palloc0(sizeof(TypeMember));
		attribute->name = pstrdup(NameStr(row->attname));
		attribute->attnum = row->attnum;
		attribute->type = types_refer(row->atttypid, row->atttypmod);
		attribute->collation = collation_describe(row->attcollation, row->atttypid);
		attributes = lappend(attributes, attribute);
	}
	scan_close(&scan);
	return attributes;
}

static TypeEntry *
read_entry(Form_pg_type type)
{
	TypeEntry *entry = palloc0(sizeof(TypeEntry));
	Oid extension = getExtensionOfObject(TypeRelationId, type->oid);

	entry->oid = type->oid;
	entry->schema = get_namespace_name(type->typnamespace);
	entry->name = pstrdup(NameStr(type->typname));
	entry->extension = OidIsValid(extension) ? get_extension_name(extension) : NULL;
	entry->typtype = type->typtype;
	entry->is_array = type->typtype == TYPTYPE_BASE && IsTrueArrayType(type);
	entry->is_row_type =
		OidIsValid(type->typrelid) && get_rel_relkind(type->typrelid) != RELKIND_COMPOSITE_TYPE;

	if (entry->is_array)
		entry->of = types_refer(type->typelem, -1);
	else if (type->typtype == TYPTYPE_DOMAIN)
		entry->of = types_refer(type->typbasetype, type->typtypmod);
	else if (type->typtype == TYPTYPE_RANGE)
	{
		entry->of = types_refer(get_range_subtype(type->oid), -1);
		entry->collation = collation_describe(get_range_collation(type->oid), entry->of.oid);
	}
	else if (type->typtype == TYPTYPE_MULTIRANGE)
		entry->of = types_refer(get_multirange_range(type->oid), -1);
	else if (type->typtype == TYPTYPE_ENUM)
		entry->members = read_labels(type->oid);
	else if (type->typtype == TYPTYPE_COMPOSITE)
		entry->members = read_attributes(type->typrelid);
	return entry;
}

List *
types_add(List *types, Oid type)
{
	HeapTuple tuple;
	TypeEntry *entry = NULL;
	ListCell *cell;

	if (!OidIsValid(type) || types_find(types, type) != NULL)
		return types;

	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	if (((Form_pg_type) GETSTRUCT(tuple))->typnamespace != PG_CATALOG_NAMESPACE)
		entry = read_entry((Form_pg_type) GETSTRUCT(tuple));
	ReleaseSysCache(tuple);
	if (entry == NULL)
		return types;

	check_stack_depth();
	types = types_add(types, entry->of.oid);
	foreach(cell, entry->members)
		types = types_add(types, ((TypeMember *) lfirst(cell))->type.oid);
	return lappend(types, entry);
}

TypeEntry *
types_find(List *types, Oid type)
{
	ListCell *cell;

	foreach(cell, types)
	{
		TypeEntry *entry = lfirst(cell);

		if (entry->oid == type)
			return entry;
	}
	return NULL;
}

void
types_write_reference(Json *json, const TypeReference *reference)
{
	json_string(json, "type", reference->name);
	json_oid(json, "type_oid", reference->oid);
	json_integer(json, "typmod", reference->typmod);
}

static const char *
kind_name(const TypeEntry *entry)
{
	switch (entry->typtype)
	{
		case TYPTYPE_COMPOSITE:
			return "composite";
		case TYPTYPE_DOMAIN:
			return "domain";
		case TYPTYPE_ENUM:
			return "enum";
		case TYPTYPE_MULTIRANGE:
			return "multirange";
		case TYPTYPE_RANGE:
			return "range";
		default:
			return entry->is_array ? "array" : "base";
	}
}

static void
write_members(Json *json, const TypeEntry *entry)
{
	ListCell *cell;

	json_open_array(json, entry->typtype == TYPTYPE_ENUM ? "labels" : "attributes");
	foreach(cell, entry->members)
	{
		TypeMember *member = lfirst(cell);

		json_open_object(json, NULL);
		if (entry->typtype == TYPTYPE_ENUM)
		{
			json_oid(json, "oid", member->label_oid);
			json_string(json, "label", member->name);
		}
		else
		{
			json_integer(json, "attnum", member->attnum);
			json_string(json, "name", member->name);
			types_write_reference(json, &member->type);
			if (member->collation != NULL)
				json_verbatim(json, "collation", member->collation);
		}
		json_close_object(json);
	}
	json_close_array(json);
}

void
types_write_entry(Json *json, const char *key, const TypeEntry *entry)
{
	json_open_object(json, key);
	json_oid(json, "oid", entry->oid);
	json_string(json, "schema", entry->schema);
	json_string(json, "name", entry->name);
	json_string(json, "kind", kind_name(entry));
	if (entry->extension != NULL)
		json_string(json, "extension", entry->extension);
	if (entry->is_row_type)
		json_boolean(json, "relation", true);
	if (OidIsValid(entry->of.oid))
	{
		json_open_object(json, "of");
		types_write_reference(json, &entry->of);
		json_close_object(json);
	}
	if (entry->collation != NULL)
		json_verbatim(json, "collation", entry->collation);
	if (entry->typtype == TYPTYPE_ENUM || entry->typtype == TYPTYPE_COMPOSITE)
		write_members(json, entry);
	json_close_object(json);
}
