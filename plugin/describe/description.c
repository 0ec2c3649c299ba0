#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "describe/collation.h"
#include "describe/currency.h"
#include "describe/description.h"
#include "describe/partition.h"
#include "describe/scan.h"

static const char *
generated_name(Form_pg_attribute attribute)
{
	if (attribute->attgenerated == ATTRIBUTE_GENERATED_STORED)
		return "stored";
	if (attribute->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
		return "virtual";
	return attribute->attidentity != '\0' ? "identity" : NULL;
}

static void
read_columns(Description *description)
{
	CatalogScan scan = scan_open(AttributeRelationId, AttributeRelidNumIndexId,
								 Anum_pg_attribute_attrelid, description->oid);
	Form_pg_attribute attribute;

	while ((attribute = scan_next(&scan)) != NULL)
	{
		Column *column;

		if (attribute->attnum <= 0 || attribute->attisdropped)
			continue;
		column = palloc0(sizeof(Column));
		column->attnum = attribute->attnum;
		column->name = pstrdup(NameStr(attribute->attname));
		column->type = types_refer(attribute->atttypid, attribute->atttypmod);
		column->not_null = attribute->attnotnull;
		column->generated = generated_name(attribute);
		column->collation = collation_describe(attribute->attcollation, attribute->atttypid);
		column->is_virtual = attribute->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
		column->has_missing = attribute->atthasmissing;
		column->version = scan.tuple->t_self;
		description->columns = lappend(description->columns, column);
	}
	scan_close(&scan);
}

static void
read_expressions(Description *description)
{
	CatalogScan scan = scan_open(AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid,
								 description->oid);
	Form_pg_attrdef row;

	while ((row = scan_next(&scan)) != NULL)
	{
		Column *column = description_column(description, row->adnum);

		if (column != NULL)
			column->expression = scan_text(&scan, Anum_pg_attrdef_adbin);
	}
	scan_close(&scan);
}

/* Until its constraint has been validated, a column can still hold nulls. */
static void
discount_invalid_not_nulls(Description *description)
{
	CatalogScan scan = scan_open(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
								 Anum_pg_constraint_conrelid, description->oid);
	Form_pg_constraint row;

	while ((row = scan_next(&scan)) != NULL)
	{
		Column *column = NULL;

		if (row->contype == CONSTRAINT_NOTNULL && !row->convalidated)
			column = description_column(description, compat_not_null_column(scan.tuple));
		if (column != NULL)
			column->not_null = false;
	}
	scan_close(&scan);
}

static List *
find_reads(const Description *description, const Column *generated)
{
	Bitmapset *used = NULL;
	List *reads = NIL;
	ListCell *cell;

	/* The server allows no reference to the whole row here. */
	pull_varattnos(stringToNode(generated->expression), 1, &used);
	foreach(cell, description->columns)
	{
		Column *column = lfirst(cell);

		if (bms_is_member(column->attnum - FirstLowInvalidHeapAttributeNumber, used))
			reads = lappend_int(reads, column->attnum);
	}
	return reads;
}

static bool
is_money(const TypeReference *type)
{
	return type->oid == MONEYOID || type->oid == MONEYARRAYOID;
}

static bool
uses_money(const Description *description)
{
	bool found = false;
	ListCell *cell;
	ListCell *member;

	foreach(cell, description->columns)
		found |= is_money(&((Column *) lfirst(cell))->type);
	foreach(cell, description->types)
	{
		TypeEntry *type = lfirst(cell);

		found |= is_money(&type->of);
		foreach(member, type->members)
			found |= is_money(&((TypeMember *) lfirst(member))->type);
	}
	return found;
}

static int
compare_columns(const ListCell *a, const ListCell *b)
{
	return ((Column *) lfirst(a))->attnum - ((Column *) lfirst(b))->attnum;
}

Description *
description_read_own(Oid table)
{
	Description *description = palloc0(sizeof(Description));
	ListCell *cell;

	description->oid = table;
	description->identity = identity_read(table);
	description->schema = get_namespace_name(get_rel_namespace(table));
	description->name = get_rel_name(table);
	description->partitioned = get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE;

	/* A catalog scan is free to ignore its index, and with it the order. */
	read_columns(description);
	list_sort(description->columns, compare_columns);
	read_expressions(description);
	if (SERVER_HAS_INVALID_NOT_NULL)
		discount_invalid_not_nulls(description);

	foreach(cell, description->columns)
	{
		Column *column = lfirst(cell);

		if (column->expression != NULL && column->generated == NULL)
			column->default_value = defaults_describe(column->expression);
		else if (column->expression != NULL)
			column->reads = find_reads(description, column);
		description->types = types_add(description->types, column->type.oid);
	}
	if (uses_money(description))
		description->currency = currency_describe();
	return description;
}

Description *
description_read(Oid table)
{
	Description *description = description_read_own(table);

	if (description->partitioned)
		description->unstreamed = partition_read_unstreamed(table);
	return description;
}

Column *
description_column(const Description *description, int attnum)
{
	/* It is at position attnum - 1, less one for each dropped column before it. */
	for (int i = Min(attnum, list_length(description->columns)) - 1; i >= 0; i--)
	{
		Column *column = list_nth(description->columns, i);

		if (column->attnum <= attnum)
			return column->attnum == attnum ? column : NULL;
	}
	return NULL;
}

void
description_write_column(Json *json, const char *key, const Column *column)
{
	ListCell *cell;

	json_open_object(json, key);
	json_integer(json, "attnum", column->attnum);
	json_string(json, "name", column->name);
	types_write_reference(json, &column->type);
	json_boolean(json, "not_null", column->not_null);
	if (column->default_value != NULL)
		defaults_write(json, "default", column->default_value);
	if (column->generated != NULL)
		json_string(json, "generated", column->generated);
	if (column->reads != NIL)
	{
		json_open_array(json, "reads");
		foreach(cell, column->reads)
			json_integer(json, NULL, lfirst_int(cell));
		json_close_array(json);
	}
	if (column->collation != NULL)
		json_verbatim(json, "collation", column->collation);
	json_close_object(json);
}

void
description_write(Json *json, const char *key, const Description *description)
{
	ListCell *cell;

	if (description == NULL)
	{
		json_string(json, key, NULL);
		return;
	}
	json_open_object(json, key);
	json_boolean(json, "partitioned", description->partitioned);
	json_string(json, "replica_identity", identity_setting_name(description->identity.setting));

	json_open_array(json, "key");
	foreach(cell, description->identity.key)
		json_integer(json, NULL, lfirst_int(cell));
	json_close_array(json);

	json_open_array(json, "columns");
	foreach(cell, description->columns)
		description_write_column(json, NULL, lfirst(cell));
	json_close_array(json);

	json_open_array(json, "types");
	foreach(cell, description->types)
		types_write_entry(json, NULL, lfirst(cell));
	json_close_array(json);

	if (description->unstreamed != NIL)
		partition_write_unstreamed(json, "unstreamed", description->unstreamed);
	if (description->currency != NULL)
		json_verbatim(json, "currency", description->currency);
	json_close_object(json);
}

void
description_write_name(Json *json, const Description *description)
{
	json_string(json, "schema", description->schema);
	json_string(json, "table", description->name);
	json_oid(json, "oid", description->oid);
}

char *
description_record(const Description *description, bool oids)
{
	Json json = json_start(NULL, oids);

	json_open_object(&json, NULL);
	json_string(&json, "op", "table");
	description_write_name(&json, description);
	description_write(&json, "description", description);
	json_close_object(&json);
	return json.out->data;
}
