/* The MySQL family's driver: secondary indexes, and statistics. */
#include "target/indexes.h"
#include "base/log.h"
#include "drivers/mysql/mysql.h"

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

static const IndexStatements statements = {list, create, drop};

bool
mydb_keep_indexes(Target *target, IndexSet *set, Error *error)
{
	return indexes_keep(target, &statements, set, error);
}

/* DDL would commit the transaction, so that is given up, and mydb_clear_way makes the index. */
bool
mydb_prepare_search(Mydb *mydb, const TargetTable *table, Error *error)
{
	bool has;

	if (document_flag(mydb->searchable, table->name))
		return true;
	if (!indexes_have_search(&mydb->target, &statements, table, &has, error) ||
		(!has &&
		 !mydb_query(mydb, error, "SELECT 1 FROM %T LIMIT 1 OFFSET %d", table, SEARCH_INDEX_ROWS)))
		return false;
	document_set_flag(mydb->searchable, table->name, has);
	if (has || mydb_next(mydb) == NULL)
		return true;
	talloc_free(mydb->unindexed);
	mydb->unindexed = table_copy(mydb, table);
	error_format(error, ERROR_TRANSIENT, "table \"%s\" needs an index", table->name);
	error_format_part(error->code, sizeof(error->code), SQLSTATE_NOT_READY);
	return false;
}

bool
mydb_clear_way(Target *target, const Error *cause, const TargetTable *at_fault, bool *is_clear,
			   Error *error)
{
	Mydb *mydb = (Mydb *) target;
	const TargetTable *table = mydb->unindexed;

	(void) at_fault;
	*is_clear = text_equal(cause->code, SQLSTATE_NOT_READY);
	if (!*is_clear)
		return true;
	document_set_flag(mydb->searchable, table->name, true);
	if (target->driver->begin(target, false, error) &&
		indexes_conclude(target, indexes_add_search(target, &statements, table, error), error))
		return true;
	if (error->kind != ERROR_REJECTED)
		return false;
	log_warning("table \"%s\" has no key and gets no index, so each change reads all of it: %s",
				table->name, error->message);
	return true;
}

bool
mydb_make_way(Mydb *mydb, const Step *step, Error *error)
{
	json_object_clear(mydb->searchable);
	return indexes_make_way(&mydb->target, &statements, step, error) &&
		   indexes_drop_search(&mydb->target, &statements, step, error);
}

bool
mydb_analyze(Target *target, const TargetTable *table, Error *error)
{
	return mydb_query((Mydb *) target, error, "ANALYZE TABLE %T; COMMIT", table);
}
