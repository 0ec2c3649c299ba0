/* The warehouse family: secondary indexes, and statistics. */
#include "target/indexes.h"
#include "drivers/warehouse/warehouse.h"

static bool
note_column(void *indexes, Value *values, Error *error)
{
	(void) error;
	document_append(indexes, values[0].data, document_string(values[1].data));
	return true;
}

static bool
list(Target *target, const TargetTable *table, json_t *indexes, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;

	return warehouse_look_up(warehouse, warehouse->vendor->dictionary->indexes, table, note_column,
							 indexes, error);
}

/* The server might make an index on longer columns, and then refuse the rows that fill them. */
static bool
create(Target *target, const Index *index, const char *name, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	const TargetTable *table = index->keyed;
	int fitting = warehouse_indexable(warehouse->vendor, table);

	if (fitting < table->nkey)
		return error_set(error, ERROR_REJECTED, "column \"%s\" is too long for an index there",
						 table_find(table, table->key[fitting])->name);
	return warehouse_run(warehouse, error, "CREATE INDEX %N ON %T (%K)", name, table, table);
}

static bool
drop(Target *target, const TargetTable *table, const char *name, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_run(warehouse, error, "%s",
						 sql_about(sql, table, warehouse->vendor->spelling->drop_index, "name",
								   sql_name(sql, name), "schema",
								   table->schema ? sql_name(sql, table->schema) : ""));
}

static const IndexStatements statements = {list, create, drop};

bool
warehouse_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	return indexes_keep(target, &statements, set, error);
}

bool
warehouse_make_way(Warehouse *warehouse, const Step *step, Error *error)
{
	return indexes_make_way(&warehouse->target, &statements, step, error);
}

bool
warehouse_analyze(Target *target, const TargetTable *table, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	const char *pattern = warehouse->vendor->spelling->analyze;
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return !pattern || warehouse_run(warehouse, error, "%s", sql_about(sql, table, pattern));
}
