/* The ClickHouse driver: its dialect, and the statements that define a table and its view. */
#include "drivers/clickhouse/clickhouse.h"

/* The escapes of a field are those of a constant. A step checks its values before it comes here. */
static void
add_literal(Sql *sql, const TargetColumn *column, const char *text)
{
	Type type = clickhouse_parse_type(column->type);
	Buffer field = buffer_make(sql);
	Error misfit;

	if (!clickhouse_encode(&field, (ClickHouseFlaws){0}, column, &type, value_of_text(text),
						   &misfit))
	{
		sql_add(sql, "throwIf(1, 'a value does not fit its column')");
		return;
	}
	sql_add(sql, type.semantic == SEMANTIC_TEXT ? "" : "CAST(");
	sql_add_string(&sql->text, (Value){field.data, (int32_t) field.length}, false);
	sql_add(sql, type.semantic == SEMANTIC_TEXT ? "" : " AS %s)",
			clickhouse_declare_type(sql, &(TargetColumn){.type = column->type, .not_null = true}));
}

const Dialect clickhouse_dialect = {.quote = '`', .escapes_names = true, .literal = add_literal};

const char *
clickhouse_stored_name(const void *ctx, const char *name)
{
	return text_format(ctx, "%s$versions", name);
}

const char *
clickhouse_sql_stored(const Sql *sql, const char *name)
{
	return sql_name(sql, clickhouse_stored_name(sql, name));
}

const char *
clickhouse_sql_text(const Sql *sql, const char *text)
{
	Buffer constant = buffer_make(sql);

	sql_add_string(&constant, value_of_text(text), true);
	return buffer_text(&constant);
}

const char *
clickhouse_sql_names(const Sql *sql, const TargetTable *table)
{
	TextList names = {0};

	for (int i = 0; i < table->ncolumns; i++)
		text_list_add(sql, &names, sql_name(sql, table->columns[i].name));
	return names.count > 0 ? text_list_join(sql, &names, ", ") : "0 AS " SQL_PLACEHOLDER;
}

/* Each line starts with a number, since the server would drop a byte order mark at the start. */
const char *
clickhouse_sql_lines(const Sql *sql, const TargetTable *table, const Buffer *lines)
{
	Sql *structure = sql_new(sql, sql->dialect);
	Sql *query = sql_new(sql, sql->dialect);

	sql_add(structure, "n UInt8");
	for (int i = 0; i < table->ncolumns; i++)
		sql_add(structure, ", c%d %s", i, clickhouse_declare_type(sql, &table->columns[i]));
	sql_add(query, "SELECT * EXCEPT n FROM format(TabSeparated, %s, ",
			clickhouse_sql_text(sql, sql_end(structure)->sql));
	sql_add_string(&query->text, (Value){lines->data, (int32_t) lines->length}, true);
	return sql_finish(query, ")")->sql;
}

/* The key comes last, so that rows which replace each other are those of one key. */
static void
add_order(Sql *sql, const TargetTable *shape)
{
	TextList names = {0};

	for (int place = 1; place <= TABLE_SORT_COLUMNS; place++)
		for (int i = 0; i < shape->ncolumns; i++)
			if (shape->columns[i].sort_place == place)
				text_list_add(sql, &names, sql_name(sql, shape->columns[i].name));
	for (int i = 0; i < shape->nkey; i++)
		if (table_find(shape, shape->key[i])->sort_place == 0)
			text_list_add(sql, &names, sql_name(sql, table_find(shape, shape->key[i])->name));
	sql_add(sql, " ORDER BY (%s)", text_list_join(sql, &names, ", "));
}

/*
 * No column gets a default. The server does not store one, but works it out again for each read.
 */
void
clickhouse_sql_create(Sql *sql, const char *name, const TargetTable *shape)
{
	static const char *const partitions[] = {
		[PARTITIONING_VALUE] = " PARTITION BY %N",
		[PARTITIONING_YEAR] = " PARTITION BY toYear(%N)",
		[PARTITIONING_MONTH] = " PARTITION BY toYYYYMM(%N)",
		[PARTITIONING_DAY] = " PARTITION BY toYYYYMMDD(%N)",
	};

	sql_add(sql, "CREATE TABLE %N (" CLICKHOUSE_VERSION " UInt64, " CLICKHOUSE_DELETED " UInt8",
			name);
	for (int i = 0; i < shape->ncolumns; i++)
		sql_add(sql, ", %N %s", shape->columns[i].name,
				clickhouse_declare_type(sql, &shape->columns[i]));
	sql_add(sql, ") ENGINE = ReplacingMergeTree(" CLICKHOUSE_VERSION ", " CLICKHOUSE_DELETED ")");

	/* Between the parts of a split ALTER there may be two. */
	for (int i = 0; i < shape->ncolumns; i++)
		if (shape->columns[i].partitioning != PARTITIONING_NONE)
		{
			sql_add(sql, partitions[shape->columns[i].partitioning], shape->columns[i].name);
			break;
		}
	add_order(sql, shape);
	sql_finish(sql, " SETTINGS allow_nullable_key = 1, " CLICKHOUSE_DURABLE " COMMENT %s",
			   clickhouse_sql_text(sql, clickhouse_shape_comment(sql, shape)));
}

void
clickhouse_sql_view(Sql *sql, const TargetTable *shape)
{
	sql_finish(sql,
			   "CREATE OR REPLACE VIEW %N AS (SELECT %s FROM %s FINAL) "
			   "COMMENT '" CLICKHOUSE_VIEW_COMMENT "'",
			   shape->name, clickhouse_sql_names(sql, clickhouse_shape_visible(sql, shape)),
			   clickhouse_sql_stored(sql, shape->name));
}
