/* The warehouse family: secondary indexes, and statistics. */
#include "drivers/warehouse/warehouse.h"
#include "target/search_index.h"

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

static bool
exceeds(Target *target, const TargetTable *table, int rows, bool *does, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return warehouse_finds(warehouse,
						   sql_about(sql, table, warehouse->vendor->spelling->row_after, "rows",
									 text_of_number(rows).text),
						   does, error);
}

static bool
holds_all(const Target *target, const TargetTable *keyed)
{
	return warehouse_can_search_by(((const Warehouse *) target)->vendor, keyed);
}

static const IndexStatements statements = {list, create, drop, exceeds, holds_all};

bool
warehouse_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	return indexes_keep(target, &statements, set, error);
}

bool
warehouse_make_way(Warehouse *warehouse, const Step *step, Error *error)
{
	return !warehouse->vendor->dictionary->indexes ||
		   indexes_make_way(&warehouse->target, &statements, step, error);
}

bool
warehouse_prepare_search(Warehouse *warehouse, const TargetTable *table, Error *error)
{
	return !warehouse->vendor->dictionary->indexes ||
		   search_index_require(&warehouse->target, &statements, table, error);
}

bool
warehouse_clear_way(Target *target, const Error *cause, const TargetTable *at_fault, bool *is_clear,
					Error *error)
{
	(void) at_fault;
	return search_index_supply(target, &statements, cause, is_clear, error);
}

bool
warehouse_analyze(Target *target, const TargetTable *table, Error *error)
{
	Warehouse *warehouse = (Warehouse *) target;
	const char *pattern = warehouse->vendor->spelling->analyze;
	SCOPED Sql *sql = warehouse_sql(warehouse);

	return !pattern || warehouse_run(warehouse, error, "%s", sql_about(sql, table, pattern));
}
