#include "model/table.h"

#include <strings.h>

static const char *const origin_names[] = {
	[ORIGIN_SOURCE] = "source",	  [ORIGIN_KEPT] = "kept",	  [ORIGIN_COMPUTED] = "computed",
	[ORIGIN_FOREIGN] = "foreign", [ORIGIN_BEGAN] = "began",	  [ORIGIN_ENDED] = "ended",
	[ORIGIN_LSN] = "lsn",		  [ORIGIN_TENANT] = "tenant", [ORIGIN_SIBLING] = "sibling",
};

static const char *const partitioning_names[] = {
	[PARTITIONING_VALUE] = "value",
	[PARTITIONING_YEAR] = "year",
	[PARTITIONING_MONTH] = "month",
	[PARTITIONING_DAY] = "day",
};

const char *
table_origin_name(Origin origin)
{
	return origin_names[origin];
}

TargetTable *
table_new(const void *ctx, const char *schema, const char *name)
{
	TargetTable *table = NEW(ctx, TargetTable);

	table->schema = text_copy(table, schema);
	table->name = text_copy(table, name);
	return table;
}

TargetColumn *
table_add(TargetTable *table, const TargetColumn *column)
{
	TargetColumn copy = *column;

	copy.name = text_copy(table, copy.name);
	copy.type = text_copy(table, copy.type);
	copy.default_sql = text_copy(table, copy.default_sql);
	copy.default_value = text_copy(table, copy.default_value);
	if (copy.collation)
		copy.collation = document_own(table, json_incref(copy.collation));
	copy.placed_as = text_copy(table, copy.placed_as);
	copy.fill = text_copy(table, copy.fill);
	copy.obstacle = text_copy(table, copy.obstacle);
	copy.key_obstacle = text_copy(table, copy.key_obstacle);
	*APPEND(table, table->columns, table->ncolumns) = copy;
	return &table->columns[table->ncolumns - 1];
}

void
table_remove(TargetTable *table, int id)
{
	int index = table_index(table, id);

	if (index >= 0)
		memmove(&table->columns[index], &table->columns[index + 1],
				(size_t) (--table->ncolumns - index) * sizeof(TargetColumn));
}

TargetColumn
table_as_sibling(const TargetColumn *column, int id)
{
	return (TargetColumn){
		.id = id,
		.name = column->name,
		.type = column->type,
		.origin = table_is_data(column) ? ORIGIN_SIBLING : column->origin,
		.holds = column->holds,
		.not_null = column->not_null,
		.native = column->native,
		.sort_place = column->sort_place,
		.partitioning = column->partitioning,
		.placed_as = column->placed_as,
	};
}

TargetTable *
table_copy(const void *ctx, const TargetTable *table)
{
	TargetTable *copy = NEW_WITH_STRINGS(ctx, TargetTable, 2 * table->ncolumns);

	copy->schema = text_copy(copy, table->schema);
	copy->name = text_copy(copy, table->name);
	copy->columns = NEW_ARRAY(copy, TargetColumn, table->ncolumns);
	for (int i = 0; i < table->ncolumns; i++)
		table_add(copy, &table->columns[i]);
	for (int i = 0; i < table->nkey; i++)
		*APPEND(copy, copy->key, copy->nkey) = table->key[i];
	return copy;
}

TargetTable *
table_copy_stored(const void *ctx, const TargetTable *table)
{
	TargetTable *copy = table_copy(ctx, table);

	for (TargetColumn *column = copy->columns; column < copy->columns + copy->ncolumns; column++)
	{
		column->fill = column->obstacle = column->key_obstacle = NULL;
		column->fill_from = 0;
		column->retyped = column->stale = column->left_domain = column->cleared = false;
	}
	return copy;
}

void
table_save_placement(json_t *saved, const TargetColumn *column)
{
	if (column->sort_place > 0)
		document_set_integer(saved, "sort_place", column->sort_place);
	document_set_text(saved, "partitioning", partitioning_names[column->partitioning]);
}

void
table_load_placement(const json_t *saved, TargetColumn *column)
{
	column->sort_place = (int) document_integer(saved, "sort_place");
	for (size_t i = PARTITIONING_VALUE; i < LENGTH_OF(partitioning_names); i++)
		if (document_is(saved, "partitioning", partitioning_names[i]))
			column->partitioning = (Partitioning) i;
}

static TargetColumn
load_column(const json_t *item)
{
	TargetColumn column = {
		.id = (int) document_integer(item, "id"),
		.name = document_text(item, "name"),
		.type = document_text(item, "type"),
		.holds = semantic_parse(document_text(item, "holds")),
		.not_null = document_flag(item, "not_null"),
		.default_sql = document_text(item, "default_sql"),
		.default_value = document_text(item, "default_value"),
		.collation = json_object_get(item, "collation"),
		.generated = document_flag(item, "generated"),
		.native = document_flag(item, "native"),
		.pinned = document_flag(item, "pinned"),
		.diverged = document_flag(item, "diverged"),
		.unfilled = document_flag(item, "unfilled"),
		.placed_as = document_text(item, "placed_as"),
	};

	table_load_placement(item, &column);
	for (size_t i = 0; i < LENGTH_OF(origin_names); i++)
		if (document_is(item, "origin", origin_names[i]))
			column.origin = (Origin) i;
	return column;
}

TargetTable *
table_load(const void *ctx, const json_t *saved)
{
	TargetTable *table =
		table_new(ctx, document_text(saved, "schema"), document_text(saved, "name"));
	bool sound = table->name != NULL;

	DOCUMENT_EACH(item, saved, "columns")
	{
		TargetColumn column = load_column(item);

		sound &= column.name && column.type;
		table_add(table, &column);
	}
	DOCUMENT_EACH(item, saved, "key")
	{
		int id = (int) json_integer_value(item);

		sound &= table_index(table, id) >= 0;
		*APPEND(table, table->key, table->nkey) = id;
	}
	if (!sound)
		TALLOC_FREE(table);
	return table;
}

json_t *
table_save(const TargetTable *table)
{
	json_t *saved = json_object();

	document_set_text(saved, "schema", table->schema);
	document_set_text(saved, "name", table->name);
	for (int i = 0; i < table->ncolumns; i++)
	{
		const TargetColumn *column = &table->columns[i];
		json_t *item = document_append(saved, "columns", json_object());

		document_set_integer(item, "id", column->id);
		document_set_text(item, "name", column->name);
		document_set_text(item, "type", column->type);
		if (column->origin != ORIGIN_SOURCE)
			document_set_text(item, "origin", origin_names[column->origin]);
		document_set_text(item, "holds", semantic_name(column->holds));
		document_set_flag(item, "not_null", column->not_null);
		document_set_text(item, "default_sql", column->default_sql);
		document_set_text(item, "default_value", column->default_value);
		if (column->collation)
			json_object_set(item, "collation", column->collation);
		document_set_flag(item, "generated", column->generated);
		document_set_flag(item, "native", column->native);
		document_set_flag(item, "pinned", column->pinned);
		document_set_flag(item, "diverged", column->diverged);
		document_set_flag(item, "unfilled", column->unfilled);
		table_save_placement(item, column);
		document_set_text(item, "placed_as", column->placed_as);
	}
	for (int i = 0; i < table->nkey; i++)
		document_append(saved, "key", json_integer(table->key[i]));
	return saved;
}

TargetTable *
table_own(const void *ctx, bool has_schemas, const char *name)
{
	return has_schemas ? table_new(ctx, "driftline", name)
					   : table_new(ctx, NULL, text_format(ctx, "driftline_%s", name));
}

/* Ids count from 1, so a column is usually at that place or, after a drop, just before it. */
int
table_index(const TargetTable *table, int id)
{
	int place = id < 0 ? 0 : id < table->ncolumns ? id : table->ncolumns;

	for (int i = place - 1; i >= 0; i--)
		if (table->columns[i].id == id)
			return i;
	for (int i = place; i < table->ncolumns; i++)
		if (table->columns[i].id == id)
			return i;
	return -1;
}

int *
table_key_indexes(const void *ctx, const TargetTable *table)
{
	int *indexes = NEW_ARRAY(ctx, int, table->nkey);

	for (int i = 0; i < table->nkey; i++)
		indexes[i] = table_index(table, table->key[i]);
	return indexes;
}

TargetColumn *
table_find(const TargetTable *table, int id)
{
	int index = table_index(table, id);

	return index < 0 ? NULL : &table->columns[index];
}

static bool
names_equal(const char *a, const char *b, bool ignore_case)
{
	return ignore_case && a && b ? strcasecmp(a, b) == 0 : text_equal(a, b);
}

TargetColumn *
table_find_name(const TargetTable *table, const char *name, bool ignore_case)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (names_equal(table->columns[i].name, name, ignore_case))
			return &table->columns[i];
	return NULL;
}

TargetColumn *
table_find_namesake(const TargetTable *table, const TargetTable *other, int index, bool ignore_case)
{
	const char *name = other->columns[index].name;

	if (index < table->ncolumns && text_equal(table->columns[index].name, name))
		return &table->columns[index];
	return table_find_name(table, name, ignore_case);
}

bool
table_in_key(const TargetTable *table, int id)
{
	for (int i = 0; i < table->nkey; i++)
		if (table->key[i] == id)
			return true;
	return false;
}

bool
table_same_key(const TargetTable *a, const TargetTable *b)
{
	for (int i = 0; i < a->nkey; i++)
		if (!table_in_key(b, a->key[i]))
			return false;
	return a->nkey == b->nkey;
}

bool
table_same_name(const TargetTable *a, const TargetTable *b, bool ignore_case)
{
	return names_equal(a->name, b->name, ignore_case) &&
		   names_equal(a->schema, b->schema, ignore_case);
}

TargetColumn *
table_find_origin(const TargetTable *table, Origin origin)
{
	for (int i = 0; i < table->ncolumns; i++)
		if (table->columns[i].origin == origin)
			return &table->columns[i];
	return NULL;
}

bool
table_has_origin(const TargetTable *table, Origin origin)
{
	return table_find_origin(table, origin) != NULL;
}

char *
table_label(const void *ctx, const TargetTable *table)
{
	return table->schema ? text_format(ctx, "%s.%s", table->schema, table->name)
						 : text_copy(ctx, table->name);
}
