/*
 * The MySQL family's driver: a statement about many rows, on a server that limits the size of a
 * transaction. Each part takes some of the rows that remain and commits, so a crash loses one part.
 */
#include <stdlib.h>

#include "base/failpoint.h"
#include "drivers/mysql/mysql.h"

/* Their width is not known, so a part that the server finds too large is tried with fewer. */
#define PART_ROWS 20000

/* A column of an index, whose values come back as they can be written; or NULL. */
static const TargetColumn *
find_guide(const TargetTable *table)
{
	const TargetColumn *column = table->nkey > 0 ? table_find(table, table->key[0]) : NULL;
	Type type = mydb_parse_type(column ? column->type : "blob");

	return mydb_is_large(&type) || type.semantic == SEMANTIC_BINARY ||
				   semantic_is_float(type.semantic)
			   ? NULL
			   : column;
}

/*
 * Narrows the clauses to start at the first row that remains, so that no part reads again what the
 * earlier ones have passed. Sets them to NULL if no row remains.
 */
static bool
advance(Mydb *mydb, Sql *sql, const TargetTable *table, const char *remaining, const char **clauses,
		Error *error)
{
	const TargetColumn *guide = find_guide(table);

	if (!mydb_query(mydb, error, "SELECT %s FROM %T WHERE %s LIMIT 1",
					guide ? sql_name(sql, guide->name) : "1", table, *clauses))
		return false;

	MYSQL_ROW row = mydb_next(mydb);

	if (row == NULL)
		*clauses = NULL;
	else if (guide && row[0])
		*clauses = sql_format(sql, "%s AND %N >= %V ORDER BY %N", remaining, guide->name, guide,
							  row[0], guide->name);
	return true;
}

/* An UPDATE reports "Rows matched: 5  Changed: 0", in some language. */
static bool
check_progress(Mydb *mydb, Error *error)
{
	const char *matched = mysql_info(mydb->link) ? strchr(mysql_info(mydb->link), ':') : NULL;
	const char *changed = matched ? strchr(matched + 1, ':') : NULL;

	return !changed || mydb->affected == 0 || strtol(changed + 1, NULL, 10) > 0 ||
		   error_set(error, ERROR_REJECTED, "the column does not hold the value that it is given");
}

bool
mydb_sweep(Mydb *mydb, const TargetTable *table, const Statement *statement, Error *error)
{
	Target *target = &mydb->target;
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	const TargetColumn *guide = find_guide(table);
	const char *clauses = guide
							  ? sql_format(sql, "%s ORDER BY %N", statement->remaining, guide->name)
							  : statement->remaining;

	for (int rows = PART_ROWS; advance(mydb, sql, table, statement->remaining, &clauses, error);)
	{
		if (clauses == NULL)
			return true;
		if (mydb_query(mydb, error, "%s WHERE %s LIMIT %d", statement->action, clauses, rows) &&
			check_progress(mydb, error) && target->driver->commit(target, error))
			failpoint("part-committed");
		else if (!mydb_is_too_large(mydb) || (rows /= 4) == 0 ||
				 !target->driver->rollback(target, error))
			return false;
		if (!target->driver->begin(target, false, error) || !mydb_check_table(mydb, table, error))
			return false;
	}
	return false;
}
