#include "model/description.h"

#define MAX_COLUMNS 1600

TypeReference
description_reference(const json_t *reference)
{
	const char *sql = document_text(reference, "type");

	return (TypeReference){sql ? sql : "", (uint32_t) document_integer(reference, "type_oid"),
						   (int32_t) document_integer(reference, "typmod")};
}

static bool
load_column(Description *description, const json_t *item, Column *column)
{
	const json_t *fallback = json_object_get(item, "default");
	const json_t *collation = json_object_get(item, "collation");

	column->attnum = (int) document_integer(item, "attnum");
	column->name = text_copy(description, document_text(item, "name"));
	column->type = description_reference(item);
	column->type.sql = text_copy(description, column->type.sql);
	column->not_null = document_flag(item, "not_null");
	column->default_value = text_copy(description, document_text(fallback, "value"));
	if (document_flag(fallback, "builtin"))
		column->default_sql = text_copy(description, document_text(fallback, "sql"));
	column->collation = document_copy(description, collation);
	column->generated = text_copy(description, document_text(item, "generated"));
	DOCUMENT_EACH(attnum, item, "reads")
		*APPEND(description, column->reads, column->nreads) = (int) json_integer_value(attnum);
	return column->attnum > 0 && column->name && column->type.sql[0] &&
		   (!collation || (document_text(collation, "schema") && document_text(collation, "name")));
}

/* Shares the leaves, of which there may be thousands. */
static json_t *
copy_notes(json_t *notes)
{
	json_t *copy = memory_check(json_object());
	const char *key;
	json_t *note;

	json_object_foreach(notes, key, note)
		json_object_set_new(copy, key,
							text_equal(key, "leaves") ? json_incref(note) : json_deep_copy(note));
	return copy;
}

static bool
load_fields(Description *description, const json_t *record)
{
	const json_t *body = json_object_get(record, "description");
	const json_t *columns = json_object_get(body, "columns");
	const json_t *types = json_object_get(body, "types");
	const json_t *unstreamed = json_object_get(body, "unstreamed");
	const json_t *currency = json_object_get(body, "currency");

	description->oid = (uint32_t) document_integer(record, "oid");
	description->schema = text_copy(description, document_text(record, "schema"));
	description->name = text_copy(description, document_text(record, "table"));
	if (!description->schema || !description->name || !json_is_array(columns) ||
		json_array_size(columns) > MAX_COLUMNS)
		return false;
	description->qualified =
		text_format(description, "%s.%s", description->schema, description->name);
	description->columns = NEW_ARRAY(description, Column, json_array_size(columns));
	DOCUMENT_EACH(item, body, "columns")
		if (!load_column(description, item, &description->columns[description->ncolumns++]))
			return false;
	DOCUMENT_EACH(item, body, "key")
	{
		int index = description_find_attnum(description, (int) json_integer_value(item));

		if (index < 0)
			return false;
		*APPEND(description, description->key, description->nkey) = index;
	}
	if (json_array_size(types) > 0)
		description->types = document_copy(description, types);
	if (json_is_object(json_object_get(body, "notes")))
		description->notes = document_own(description, copy_notes(json_object_get(body, "notes")));
	if (json_array_size(unstreamed) > 0)
		description->unstreamed = document_copy(description, unstreamed);
	description->currency =
		currency_make(document_text(currency, "symbol"), document_integer(currency, "scale"));
	return true;
}

Description *
description_load(const void *ctx, const json_t *record, Error *error)
{
	Description *description = NEW(ctx, Description);

	if (load_fields(description, record))
		return description;
	talloc_free(description);
	error_format(error, ERROR_FAILED, "malformed table description");
	return NULL;
}

static json_t *
save_column(const Column *column)
{
	json_t *item = json_object();

	document_set_integer(item, "attnum", column->attnum);
	document_set_text(item, "name", column->name);
	document_set_text(item, "type", column->type.sql);
	document_set_integer(item, "type_oid", column->type.oid);
	document_set_integer(item, "typmod", column->type.typmod);
	document_set_flag(item, "not_null", column->not_null);
	if (column->default_sql || column->default_value)
	{
		json_t *fallback = json_object();

		document_set_text(fallback, "sql", column->default_sql);
		document_set_flag(fallback, "builtin", column->default_sql != NULL);
		document_set_text(fallback, "value", column->default_value);
		json_object_set_new(item, "default", fallback);
	}
	if (column->collation)
		json_object_set(item, "collation", column->collation);
	document_set_text(item, "generated", column->generated);
	for (int i = 0; i < column->nreads; i++)
		document_append(item, "reads", json_integer(column->reads[i]));
	return item;
}

json_t *
description_save(const Description *description)
{
	json_t *record = json_object();
	json_t *body = json_pack("{s[]}", "columns");

	document_set_integer(record, "oid", description->oid);
	document_set_text(record, "schema", description->schema);
	document_set_text(record, "table", description->name);
	for (int i = 0; i < description->ncolumns; i++)
		document_append(body, "columns", save_column(&description->columns[i]));
	for (int i = 0; i < description->nkey; i++)
		document_append(body, "key",
						json_integer(description->columns[description->key[i]].attnum));
	if (description->types)
		json_object_set(body, "types", description->types);
	if (description->notes)
		json_object_set(body, "notes", description->notes);
	if (description->unstreamed)
		json_object_set(body, "unstreamed", description->unstreamed);
	if (currency_is_known(&description->currency))
		json_object_set_new(body, "currency",
							json_pack("{sssi}", "symbol", description->currency.symbol, "scale",
									  description->currency.scale));
	json_object_set_new(record, "description", body);
	return record;
}

static Column
copy_column(Description *description, Column column)
{
	column.name = text_copy(description, column.name);
	column.type.sql = text_copy(description, column.type.sql);
	column.default_sql = text_copy(description, column.default_sql);
	column.default_value = text_copy(description, column.default_value);
	column.collation = document_copy(description, column.collation);
	column.generated = text_copy(description, column.generated);
	column.reads = COPY_ARRAY(description, column.reads, column.nreads);
	return column;
}

Description *
description_copy(const void *ctx, const Description *description)
{
	Description *copy = NEW_WITH_STRINGS(ctx, Description, 2 * description->ncolumns);

	*copy = *description;
	copy->schema = text_copy(copy, copy->schema);
	copy->name = text_copy(copy, copy->name);
	copy->qualified = text_format(copy, "%s.%s", copy->schema, copy->name);
	copy->columns = NEW_ARRAY(copy, Column, copy->ncolumns);
	for (int i = 0; i < copy->ncolumns; i++)
		copy->columns[i] = copy_column(copy, description->columns[i]);
	copy->key = COPY_ARRAY(copy, copy->key, copy->nkey);
	copy->types = document_copy(copy, copy->types);
	copy->notes = copy->notes ? document_own(copy, copy_notes(copy->notes)) : NULL;
	copy->unstreamed = document_copy(copy, copy->unstreamed);
	return copy;
}

json_t *
description_edit_leaves(Description *description)
{
	json_t *leaves = json_deep_copy(json_object_get(description->notes, "leaves"));

	if (leaves)
		json_object_set_new(description->notes, "leaves", leaves);
	return leaves;
}

/* Attnums count from 1, so a column is usually at that place or, after a drop, just before it. */
int
description_find_attnum(const Description *description, int attnum)
{
	int place = attnum < 0 ? 0 : attnum < description->ncolumns ? attnum : description->ncolumns;

	for (int i = place - 1; i >= 0; i--)
		if (description->columns[i].attnum == attnum)
			return i;
	for (int i = place; i < description->ncolumns; i++)
		if (description->columns[i].attnum == attnum)
			return i;
	return -1;
}

int
description_find_name(const Description *description, const char *name)
{
	for (int i = 0; i < description->ncolumns; i++)
		if (text_equal(description->columns[i].name, name))
			return i;
	return -1;
}

bool
description_in_key(const Description *description, int column)
{
	for (int i = 0; i < description->nkey; i++)
		if (description->key[i] == column)
			return true;
	return false;
}

void
description_list(const Description *table, json_t *listed)
{
	const char *leaf;
	json_t *facts;

	json_object_foreach(json_object_get(table->notes, "leaves"), leaf, facts)
		document_set_integer(listed, leaf, table->oid);
	document_set_flag(listed, text_of_number(table->oid).text, true);
}

static bool
lists_partition(const json_t *list, const json_t *partition)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (document_integer(json_array_get(list, i), "oid") == document_integer(partition, "oid"))
			return true;
	return false;
}

const char *
description_newly_unstreamed(const void *ctx, const Description *old, const Description *new)
{
	TextList clauses = {0};

	for (size_t i = 0; i < json_array_size(new->unstreamed); i++)
	{
		const json_t *partition = json_array_get(new->unstreamed, i);

		if (old == NULL || !lists_partition(old->unstreamed, partition))
			text_list_add(ctx, &clauses,
						  text_format(ctx, "partition \"%s.%s\" is %s",
									  document_text(partition, "schema"),
									  document_text(partition, "name"),
									  document_is(partition, "kind", "foreign") ? "a foreign table"
																				: "UNLOGGED"));
	}
	return clauses.count > 0 ? text_list_join(ctx, &clauses, ", ") : NULL;
}
