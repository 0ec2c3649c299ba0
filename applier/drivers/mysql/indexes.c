/* The MySQL family's driver: secondary indexes, and statistics. */
#include "drivers/mysql/mysql.h"
#include "target/search_index.h"

/* An index holds 3,072 bytes, and a character may take four. */
#define KEY_CHARACTERS 700

/* Longer prefixes take room, and seldom tell more rows apart. */
#define PREFIX_CHARACTERS 191

static bool
list(Target *target, const TargetTable *table, json_t *indexes, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	if (!mydb_query(mydb, error, "SHOW INDEX FROM %T", table))
		return false;
	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		document_append(indexes, row[MYDB_INDEX_NAME], document_string(row[MYDB_INDEX_COLUMN]));
	return true;
}

static bool
create(Target *target, const Index *index, const char *name, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &mydb_dialect);
	const TargetTable *table = index->keyed;
	int share = KEY_CHARACTERS / table->nkey;

	sql_add(sql, "ALTER TABLE %T ADD INDEX %N (", table, name);
	for (int i = 0; i < table->nkey; i++)
	{
		const TargetColumn *column = table_find(table, table->key[i]);
		Type type = mydb_parse_type(column->type);

		sql_add(sql, "%s%N", i ? ", " : "", column->name);
		if (mydb_is_large(&type) || (type.semantic != SEMANTIC_DECIMAL && type.precision > share))
			sql_add(sql, "(%d)", share < PREFIX_CHARACTERS ? share : PREFIX_CHARACTERS);
		sql_add(sql, index->descends[i] ? " DESC" : "");
	}
	return mydb_run_ddl((Mydb *) target, sql_finish(sql, ")")->sql, error);
}

static bool
drop(Target *target, const TargetTable *table, const char *name, Error *error)
{
	SCOPED Sql *sql = sql_new(target, &mydb_dialect);

	return mydb_run_ddl((Mydb *) target,
						sql_format(sql, "ALTER TABLE %T DROP INDEX %N", table, name), error);
}

static bool
exceeds(Target *target, const TargetTable *table, int rows, bool *does, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	if (!mydb_query(mydb, error, "SELECT 1 FROM %T LIMIT 1 OFFSET %d", table, rows))
		return false;
	*does = mydb_next(mydb) != NULL;
	return true;
}

static const IndexStatements statements = {list, create, drop, exceeds};

bool
mydb_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	return indexes_keep(target, &statements, set, error);
}

bool
mydb_prepare_search(Mydb *mydb, const TargetTable *table, Error *error)
{
	return search_index_require(&mydb->target, &statements, table, error);
}

bool
mydb_clear_way(Target *target, const Error *cause, const TargetTable *at_fault, bool *is_clear,
			   Error *error)
{
	(void) at_fault;
	return search_index_supply(target, &statements, cause, is_clear, error);
}

bool
mydb_make_way(Mydb *mydb, const Step *step, Error *error)
{
	return indexes_make_way(&mydb->target, &statements, step, error);
}

bool
mydb_analyze(Target *target, const TargetTable *table, Error *error)
{
	return mydb_query((Mydb *) target, error, "ANALYZE TABLE %T; COMMIT", table);
}
