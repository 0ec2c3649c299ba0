/*
 * The MySQL family's driver: one statement for many rows, with arrays for parameters. MariaDB only.
 */
#include "base/clock.h"
#include "drivers/mysql/mysql.h"
#include "model/value/number.h"

bool
mydb_takes_arrays(Mydb *mydb)
{
	unsigned long offered = 0;

	mariadb_get_infov(mydb->link, MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &offered);
	return offered & (MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32);
}

static bool
read_integer(Value value, const Type *type, int64_t *number)
{
	if (type->semantic != SEMANTIC_BOOLEAN)
		return number_parse_integer(value, number);
	*number = value_is_true(value);
	return true;
}

/* As mydb_add_value would have it. Fails for a value that only a literal can stand for. */
static bool
bind_value(MYSQL_BIND *bind, size_t row, Value value, Semantic holds, const Type *type)
{
	bind->u.indicator[row] = value.length < 0 ? STMT_INDICATOR_NULL : STMT_INDICATOR_NONE;
	if (value.length < 0)
		return true;
	if (bind->buffer_type == MYSQL_TYPE_LONGLONG)
		return read_integer(value, type, (int64_t *) bind->buffer + row);
	if (type->semantic == SEMANTIC_DECIMAL && !mydb_is_made_of(value, 0, "0123456789.-"))
		return false;
	if (type->semantic == SEMANTIC_BINARY)
	{
		if (!value_is_bytes(value))
			return false;
		value = (Value){value.data + 2, value.length - 2};
	}
	value = mydb_without_zone(value, holds, type);
	((const char **) bind->buffer)[row] = value.length ? value.data : "";
	bind->length[row] = (unsigned long) value.length;
	return true;
}

/* A number bound as a string could be compared as a double, which cannot tell large keys apart. */
static MYSQL_BIND
make_bind(const void *ctx, const Type *type, size_t nrows)
{
	MYSQL_BIND bind = {.u.indicator = NEW_ARRAY(ctx, char, nrows)};

	if (type->semantic == SEMANTIC_BOOLEAN || semantic_is_integer(type->semantic))
	{
		bind.buffer_type = MYSQL_TYPE_LONGLONG;
		bind.buffer = NEW_ARRAY(ctx, int64_t, nrows);
		return bind;
	}
	bind.buffer_type =
		type->semantic == SEMANTIC_DECIMAL ? MYSQL_TYPE_NEWDECIMAL : MYSQL_TYPE_STRING;
	bind.buffer = (void *) NEW_ARRAY(ctx, const char *, nrows);
	bind.length = NEW_ARRAY(ctx, unsigned long, nrows);
	return bind;
}

MYSQL_BIND *
mydb_bind(const void *ctx, const Write *write, const Type *types, const int *columns, int count)
{
	MYSQL_BIND *binds = NEW_ARRAY(ctx, MYSQL_BIND, count);

	for (int i = 0; i < count; i++)
		binds[i] = make_bind(binds, &types[columns[i]], write->nrows);
	for (size_t row = 0; row < write->nrows; row++)
		for (int i = 0; i < count; i++)
			if (!bind_value(&binds[i], row, write->rows[row][columns[i]],
							write->table->columns[columns[i]].holds, &types[columns[i]]))
			{
				talloc_free(binds);
				return NULL;
			}
	return binds;
}

/* A statement that has been sent, and whose answer the library is waiting for. */
typedef struct Flight
{
	MYSQL_STMT *statement;
	int wanted;
	int failed;
	size_t must_find; /* this many rows, unless 0 */
} Flight;

static int
close_flight(Flight *flight)
{
	mysql_stmt_close(flight->statement);
	return 0;
}

/* Goes on for as long as the library waits for one of those events. */
static bool
advance(Mydb *mydb, Flight *flight, int events, Error *error)
{
	while (flight->wanted & events)
	{
		int ready = mydb_wait(mydb, flight->wanted, error);

		if (ready == 0)
			return false;
		flight->wanted = mysql_stmt_execute_cont(&flight->failed, flight->statement, ready);
	}
	return true;
}

bool
mydb_send_arrays(Mydb *mydb, const char *sql, MYSQL_BIND *binds, size_t nrows, bool must_find,
				 Error *error)
{
	unsigned count = (unsigned) nrows;

	if (!mydb_settle(mydb, error))
		return false;

	Flight *flight = mydb->flight = NEW(mydb, Flight);
	MYSQL_STMT *statement = flight->statement = memory_check(mysql_stmt_init(mydb->link));

	flight->must_find = must_find ? nrows : 0;
	talloc_set_destructor(flight, close_flight);
	for (int wanted = mysql_stmt_prepare_start(&flight->failed, statement, sql, strlen(sql));
		 wanted; wanted = mysql_stmt_prepare_cont(&flight->failed, statement, wanted))
		if ((wanted = mydb_wait(mydb, wanted, error)) == 0)
			return false;
	flight->failed = flight->failed ||
					 mysql_stmt_attr_set(statement, STMT_ATTR_ARRAY_SIZE, &count) ||
					 mysql_stmt_bind_param(statement, binds);
	if (!flight->failed)
		flight->wanted = mysql_stmt_execute_start(&flight->failed, statement);
	return advance(mydb, flight, MYSQL_WAIT_WRITE, error);
}

bool
mydb_settle(Mydb *mydb, Error *error)
{
	Flight *flight = mydb->flight;

	if (mydb->is_cut)
		return clock_check_stop(error) &&
			   error_set(error, ERROR_TRANSIENT, "lost the connection to the target");

	/* One that is stopped half-way stays, to be freed after the connection is closed. */
	if (flight == NULL || !clock_check_stop(error) || !advance(mydb, flight, ~0, error))
		return flight == NULL;

	MYSQL_STMT *statement = flight->statement;
	bool ok = !flight->failed ||
			  mydb_classify(mydb, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
							mysql_stmt_error(statement), error);
	bool warned = mysql_warning_count(mydb->link) > 0;

	mydb->missed |= flight->must_find && mysql_stmt_affected_rows(statement) != flight->must_find;
	TALLOC_FREE(mydb->flight);
	return ok && (!warned || mydb_check_warnings(mydb, true, error));
}
