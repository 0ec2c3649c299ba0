/* The ClickHouse driver: how a table's columns are stored, and the comment that records it. */
#include "drivers/clickhouse/clickhouse.h"

#define ROW_ID INT32_MIN
#define LAYOUT 1

TargetTable *
clickhouse_shape_of(const void *ctx, const TargetTable *table)
{
	TargetTable *shape = table_copy(ctx, table);

	if (shape->nkey > 0)
		return shape;
	table_add(shape, &(TargetColumn){ROW_ID, CLICKHOUSE_ROW, "Int64", .not_null = true});
	*APPEND(shape, shape->key, shape->nkey) = ROW_ID;
	return shape;
}

bool
clickhouse_shape_is_keyless(const TargetTable *shape)
{
	return text_equal(table_find(shape, shape->key[0])->name, CLICKHOUSE_ROW);
}

TargetTable *
clickhouse_shape_visible(const void *ctx, const TargetTable *shape)
{
	TargetTable *table = table_copy(ctx, shape);

	if (clickhouse_shape_is_keyless(shape))
	{
		table_remove(table, shape->key[0]);
		table->nkey = 0;
	}
	return table;
}

bool
clickhouse_shape_places(const TargetTable *shape, const TargetColumn *column)
{
	return column->sort_place > 0 || column->partitioning != PARTITIONING_NONE ||
		   table_in_key(shape, column->id);
}

bool
clickhouse_shape_moves_rows(const TargetTable *shape)
{
	for (int i = 0; i < shape->ncolumns; i++)
		if (clickhouse_shape_places(shape, &shape->columns[i]) &&
			!table_in_key(shape, shape->columns[i].id))
			return true;
	return false;
}

const char *
clickhouse_shape_comment(const void *ctx, const TargetTable *shape)
{
	json_t *comment = document_object(ctx);

	document_set_integer(comment, "driftline", LAYOUT);
	for (int i = 0; i < shape->nkey; i++)
		document_append(comment, "key", document_string(table_find(shape, shape->key[i])->name));
	for (int i = 0; i < shape->ncolumns; i++)
	{
		const TargetColumn *column = &shape->columns[i];

		if (column->sort_place == 0 && column->partitioning == PARTITIONING_NONE)
			continue;

		json_t *item = document_append(comment, "placed_by", json_object());

		document_set_text(item, "column", column->name);
		table_save_placement(item, column);
	}
	return document_print(ctx, comment);
}

/* Returns false if the comment is not ours, or names a column that is not there. */
bool
clickhouse_shape_read_comment(TargetTable *shape, const char *comment)
{
	json_t *saved = document_parse(shape, comment, strlen(comment));

	DOCUMENT_EACH(name, saved, "key")
	{
		const TargetColumn *column = table_find_name(shape, json_string_value(name), false);

		if (column == NULL)
			return false;
		*APPEND(shape, shape->key, shape->nkey) = column->id;
	}
	DOCUMENT_EACH(item, saved, "placed_by")
	{
		TargetColumn *column = table_find_name(shape, document_text(item, "column"), false);

		if (column == NULL)
			return false;
		table_load_placement(item, column);
	}
	return document_integer(saved, "driftline") == LAYOUT && shape->nkey > 0;
}
