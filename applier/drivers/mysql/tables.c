/* The MySQL family's driver: running steps, and reading tables back. */
#include <mysqld_error.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/failpoint.h"
#include "drivers/mysql/mysql.h"
#include "drivers/obstacle.h"
#include "model/value/fit.h"
#include "target/lookup.h"

/* Columns of SHOW FULL COLUMNS. */
enum
{
	COLUMN_NAME = 0,
	COLUMN_TYPE = 1,
	COLUMN_COLLATION = 2,
	COLUMN_NULLABLE = 3,
	COLUMN_KEY = 4,
	COLUMN_DEFAULT = 5,
	COLUMN_EXTRA = 6,
	COLUMN_COMMENT = 8,
};

static bool
is_absence(unsigned number)
{
	return number == ER_NO_SUCH_TABLE || number == ER_WRONG_TABLE_NAME ||
		   number == ER_TOO_LONG_IDENT;
}

static bool
is_generated(MYSQL_ROW row)
{
	return strstr(row[COLUMN_EXTRA], "VIRTUAL GENERATED") ||
		   strstr(row[COLUMN_EXTRA], "STORED GENERATED");
}

/* MySQL can be set to give an invisible primary key to every table that has none. */
static bool
is_implicit_key(MYSQL_ROW row)
{
	return text_equal(row[COLUMN_NAME], "my_row_id") && strstr(row[COLUMN_EXTRA], "INVISIBLE");
}

/* Why the column would hold something other than what is written, or NULL. */
static const char *
column_obstacle(MYSQL_ROW row, const TargetColumn *ours)
{
	const char *extra = row[COLUMN_EXTRA];
	bool gets_nulls = ours && !ours->not_null;

	if (is_generated(row))
		return "is generated";
	if (strcasestr(extra, "on update"))
		return "has an ON UPDATE clause";
	if (gets_nulls && strstr(extra, "auto_increment"))
		return "is AUTO_INCREMENT, which replaces NULL";
	if (gets_nulls && text_starts_with(row[COLUMN_TYPE], "timestamp") &&
		text_equal(row[COLUMN_NULLABLE], "NO"))
		return "is a TIMESTAMP NOT NULL, which replaces NULL";
	return NULL;
}

static void
add_column(TargetTable *table, MYSQL_ROW row, const TargetColumn *ours)
{
	const char *collation = row[COLUMN_COLLATION];
	bool is_commented = row[COLUMN_COMMENT] &&
						text_starts_with(row[COLUMN_COMMENT], MYDB_TYPE_COMMENT) &&
						text_equal(row[COLUMN_TYPE], "text");
	bool fills_itself =
		strstr(row[COLUMN_EXTRA], "auto_increment") || strstr(row[COLUMN_EXTRA], " GENERATED");
	bool merges_keys = collation && text_equal(row[COLUMN_KEY], "PRI") &&
					   !strstr(collation, "_nopad_bin") && !strstr(collation, "_0900_bin") &&
					   !(ours && ours->holds == SEMANTIC_UUID);

	table_add(
		table,
		&(TargetColumn){
			.id = table->ncolumns + 1,
			.name = row[COLUMN_NAME],
			.type =
				is_commented ? row[COLUMN_COMMENT] + strlen(MYDB_TYPE_COMMENT) : row[COLUMN_TYPE],
			.not_null = text_equal(row[COLUMN_NULLABLE], "NO"),
			.default_sql = row[COLUMN_DEFAULT] ? row[COLUMN_DEFAULT]
						   : fills_itself	   ? ""
											   : NULL,
			.generated = is_generated(row),
			.obstacle = column_obstacle(row, ours),
			.key_obstacle =
				merges_keys
					? text_format(table,
								  "has the collation %s, which ignores case or trailing spaces",
								  collation)
					: NULL,
		});
}

/* Leaves *found NULL if there is no such table. */
static bool
read_columns(Mydb *mydb, const void *ctx, const TargetTable *name, TargetTable **found,
			 Facts *facts, Error *error)
{
	*found = NULL;
	if (!mydb_query(mydb, error, "SHOW FULL COLUMNS FROM %T", name))
		return is_absence(mydb->last_error);

	TargetTable *table = *found = table_new(ctx, NULL, name->name);

	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		if (text_equal(row[COLUMN_NAME], SQL_PLACEHOLDER))
			facts->has_placeholder = true;
		else if (!is_implicit_key(row))
			add_column(table, row, table_find_name(name, row[COLUMN_NAME], true));
	return true;
}

static bool
read_table(Mydb *mydb, const void *ctx, const TargetTable *name, TargetTable **found, Facts *facts,
		   Error *error)
{
	if (!read_columns(mydb, ctx, name, found, facts, error) ||
		(*found && !mydb_query(mydb, error, "SHOW INDEX FROM %T", name)))
		return false;

	TargetTable *table = *found;

	for (MYSQL_ROW row; table && (row = mydb_next(mydb));)
	{
		TargetColumn *column = table_find_name(table, row[MYDB_INDEX_COLUMN], true);
		bool is_primary = text_equal(row[MYDB_INDEX_NAME], "PRIMARY");

		if (!column || (!is_primary && !text_equal(row[MYDB_INDEX_NAME], MYDB_LOOSE_KEY)) ||
			(facts->key_name && !text_equal(facts->key_name, row[MYDB_INDEX_NAME])))
			continue;
		if (is_primary && row[MYDB_INDEX_PREFIX])
			column->key_obstacle = "is in the primary key only by a prefix";
		facts->key_name = text_copy(table, row[MYDB_INDEX_NAME]);
		*APPEND(table, table->key, table->nkey) = column->id;
	}
	return true;
}

/* A foreign key is none: with foreign_key_checks off, it neither refuses nor cascades. */
static bool
read_obstacle(Mydb *mydb, TargetTable *table, Error *error)
{
	if (!mydb_query(mydb, error,
					"SELECT trigger_name FROM information_schema.triggers "
					"WHERE event_object_schema = DATABASE() AND event_object_table = %V",
					NULL, table->name))
		return false;
	for (MYSQL_ROW row; (row = mydb_next(mydb));)
		obstacle_note_trigger(table, row[0]);
	if (!mydb_query(mydb, error,
					"SELECT t.table_type, t.engine FROM information_schema.tables t "
					"WHERE t.table_schema = DATABASE() AND t.table_name = %V AND NOT EXISTS "
					"(SELECT 1 FROM information_schema.engines e "
					"WHERE e.engine = t.engine AND e.transactions = 'YES')",
					NULL, table->name))
		return false;

	MYSQL_ROW row = mydb_next(mydb);

	table->is_no_table = row && text_equal(row[0], "VIEW");
	if (table->is_no_table)
		table->obstacle = "it is a view";
	else if (row)
		table->obstacle = text_format(table, "it uses the engine %s, which cannot roll back",
									  row[1] ? row[1] : "of an unknown name");
	return true;
}

bool
mydb_inspect(Target *target, const void *ctx, const TargetTable *name, TargetTable **found,
			 bool *has_rows, Error *error)
{
	Mydb *mydb = (Mydb *) target;

	*has_rows = false;
	if (!read_table(mydb, ctx, name, found, &(Facts){0}, error) ||
		(*found && !read_obstacle(mydb, *found, error)))
		return false;
	if (*found == NULL || (*found)->is_no_table)
		return true;
	if (!mydb_query(mydb, error, "SELECT 1 FROM %T LIMIT 1", name))
		return false;
	*has_rows = mydb_next(mydb) != NULL;
	return true;
}

bool
mydb_check_table(Mydb *mydb, const TargetTable *table, Error *error)
{
	if (json_object_get(mydb->checked, table->name))
		return true;

	/* The first query takes the lock that DDL, such as CREATE TRIGGER, has to wait for. */
	SCOPED void *ctx = memory_context(mydb);
	TargetTable *actual;
	bool ok = mydb_query(mydb, error, "SELECT 1 FROM %T LIMIT 0", table) &&
			  read_columns(mydb, ctx, table, &actual, &(Facts){0}, error) &&
			  (!actual || read_obstacle(mydb, actual, error)) &&
			  obstacle_check(table, actual, error);

	if (ok)
		json_object_set_new_nocheck(mydb->checked, table->name, json_true());
	return ok;
}

/* MODIFY rounds decimals without an error, and cannot be undone. */
static bool
check_column(Mydb *mydb, const Step *step, const TargetColumn *now, Error *error)
{
	Type type = mydb_parse_type(now->type);

	if (!now->retyped || now->cleared || type.semantic != SEMANTIC_DECIMAL)
		return true;
	return mydb_query(mydb, error,
					  "SELECT 1 FROM %T WHERE LOCATE('.', %N) > 0 AND "
					  "LENGTH(TRIM(TRAILING '0' FROM SUBSTRING_INDEX(%N, '.', -1))) > %d LIMIT 1",
					  step->before, now->name, now->name, type.scale) &&
		   (!mydb_next(mydb) || fit_reject(now, "it would be rounded", error));
}

static bool
run_statement(Mydb *mydb, const Step *step, const Statement *statement, Error *error)
{
	if (statement->action && mydb->target.driver->capabilities->commits_in_parts)
		return mydb_sweep(mydb, step->before, statement, error);
	return (statement->action && step->kind != STEP_ALTER ? mydb_run : mydb_run_ddl)(
		mydb, statement->sql, error);
}

bool
mydb_run_step(Target *target, const Step *step, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	Facts facts = {mydb->flavor, mydb->collation};
	TargetTable *actual;
	bool ok =
		(!obstacle_concerns(step) || mydb_check_table(mydb, step->before, error)) &&
		(step->kind != STEP_ALTER || read_table(mydb, sql, step->before, &actual, &facts, error));

	for (int i = 0; ok && step->kind == STEP_ALTER && i < step->after->ncolumns; i++)
		ok = check_column(mydb, step, &step->after->columns[i], error);
	mydb_build(sql, step, &facts);
	ok = ok && mydb_make_way(mydb, step, error);
	for (int i = 0; ok && i < sql->count; i++)
	{
		ok = run_statement(mydb, step, &sql->statements[i], error);
		if (i + 1 < sql->count)
			failpoint("mid-step");
	}

	/* DDL commits, which lets others alter the tables. */
	json_object_clear(mydb->checked);
	return ok;
}

/* The text that mydb_add_value would have made this value from. */
static Value
read_value(const char *data, size_t length, const Type *type, Buffer *space)
{
	Value value = {data, data ? (int32_t) length : VALUE_NULL};

	if (type->semantic == SEMANTIC_TIMESTAMP || type->semantic == SEMANTIC_TIME)
		return value_trim_fraction(value);
	return data && type->semantic == SEMANTIC_BINARY ? value_of_bytes(space, data, length) : value;
}

static bool
scan_where(Target *target, const TargetTable *table, const char *clauses, RowVisitor visit,
		   void *argument, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	Type *types = NEW_ARRAY(sql, Type, table->ncolumns);
	Value *values = NEW_ARRAY(sql, Value, table->ncolumns);
	Buffer *spaces = NEW_ARRAY(sql, Buffer, table->ncolumns);

	for (int i = 0; i < table->ncolumns; i++)
	{
		types[i] = mydb_parse_type(table->columns[i].type);
		spaces[i] = buffer_make(sql);
	}

	bool ok = mydb_stream(mydb, sql_format(sql, "%s%s", sql_select(sql, table), clauses), error);

	for (MYSQL_ROW row; ok && (ok = mydb_next_streamed(mydb, &row, error)) && row;)
	{
		const unsigned long *lengths = mysql_fetch_lengths(mydb->result);

		for (int i = 0; i < table->ncolumns; i++)
			values[i] = read_value(row[i], lengths[i], &types[i], &spaces[i]);
		ok = clock_check_stop(error) && visit(argument, values, error);
	}
	return ok;
}

bool
mydb_scan(Target *target, const TargetTable *table, RowVisitor visit, void *argument, Error *error)
{
	return scan_where(target, table, "", visit, argument, error);
}

bool
mydb_scan_keys(Target *target, const TargetTable *table, KeyScan *scan, RowVisitor visit,
			   void *argument, Error *error)
{
	SCOPED KeyPage *page = key_page_new(target, table, scan, visit, argument);

	return key_page_read(page, target, &mydb_dialect, table->nkey, scan_where, error);
}

bool
mydb_look_up(Target *target, const Lookup *lookup, RowVisitor visit, void *argument, Error *error)
{
	return lookup_read(target, lookup, &mydb_dialect, scan_where, visit, argument, error);
}
