/* The MySQL family's driver: rows, many to a statement or many statements to a round trip. */
#include <mysqld_error.h>
#include <stdlib.h>

#include "drivers/mysql/mysql.h"

#define CHUNK_BYTES ((size_t) 2 * 1024 * 1024)

/* With more conditions than this, the server may give up on the index. */
#define CHECKED_ROWS 200

/* Fewer rows are not worth preparing a statement for. */
#define BOUND_ROWS 20

typedef struct Writing
{
	Mydb *mydb;
	const Write *write;
	Type *types;
	const char **names; /* quoted */
	const char *table;
	const char *list; /* of the columns that are written */
	const int *key;
	int nkey;
	size_t chunk_bytes;
	Buffer text;
	Buffer taken; /* a query for rows that have the keys of those in text */
	bool binds;	  /* values are left as parameters, whose columns are listed */
	int *parameters;
	int nparameters;
} Writing;

static void
add_value(Writing *writing, Buffer *text, const Value *row, int column)
{
	const Type *type = &writing->types[column];

	if (writing->binds)
	{
		buffer_add_text(text, type->semantic == SEMANTIC_BINARY ? "UNHEX(?)" : "?");
		*APPEND(writing->types, writing->parameters, writing->nparameters) = column;
	}
	else
		mydb_add_value(text, row[column], writing->write->table->columns[column].holds, type);
}

static bool
is_text(const Writing *writing, int column)
{
	return writing->types[column].semantic == SEMANTIC_TEXT;
}

/* The first comparison uses the index; the second is exact, whatever the column's collation. */
static void
add_match(Writing *writing, Buffer *text, const Value *row)
{
	buffer_add_text(text, writing->nkey ? "" : "TRUE");
	for (int i = 0; i < writing->nkey; i++)
	{
		int column = writing->key[i];

		buffer_add_text(text, i ? " AND " : "");
		buffer_add_text(text, writing->names[column]);
		buffer_add_text(text, row[column].length < 0 ? " IS " : " = ");
		add_value(writing, text, row, column);
		if (is_text(writing, column) && row[column].length >= 0)
		{
			buffer_format(
				text, " AND CAST(CONVERT(%s USING utf8mb4) AS BINARY) = ", writing->names[column]);
			add_value(writing, text, row, column);
		}
	}
}

static void
add_values(Writing *writing, const Value *row)
{
	for (int i = 0; i < writing->write->ncolumns; i++)
	{
		if (i > 0)
			buffer_add_byte(&writing->text, ',');
		add_value(writing, &writing->text, row, writing->write->columns[i]);
	}
}

static void
add_update(Writing *writing, const Value *row, const Value *old)
{
	Buffer *text = &writing->text;

	buffer_add_text(text, "UPDATE ");
	buffer_add_text(text, writing->table);
	for (int i = 0; i < writing->write->ncolumns; i++)
	{
		buffer_add_text(text, i ? ", " : " SET ");
		buffer_add_text(text, writing->names[writing->write->columns[i]]);
		buffer_add_text(text, " = ");
		add_value(writing, text, row, writing->write->columns[i]);
	}
	buffer_add_text(text, " WHERE ");
	add_match(writing, text, old);
	buffer_add_text(text, writing->write->table->nkey ? "" : " LIMIT 1");
}

/* ON DUPLICATE KEY would go by any unique index, and by the collation; a loose key has neither. */
static void
add_upsert(Writing *writing, const Value *row)
{
	Buffer *text = &writing->text;

	add_update(writing, row, row);
	buffer_format(text, "; INSERT INTO %s (%s) SELECT ", writing->table, writing->list);
	add_values(writing, row);
	buffer_format(text, " FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM %s WHERE ", writing->table);
	add_match(writing, text, row);
	buffer_add_byte(text, ')');
}

static void
add_insert(Writing *writing, const Value *row, bool is_first, bool is_checked)
{
	if (is_first)
		buffer_format(&writing->text, "INSERT INTO %s (%s) VALUES ", writing->table, writing->list);
	buffer_add_text(&writing->text, is_first ? "(" : ",(");
	add_values(writing, row);
	buffer_add_byte(&writing->text, ')');
	if (!is_checked)
		return;
	if (is_first)
		buffer_format(&writing->taken, "SELECT 1 FROM %s WHERE ", writing->table);
	buffer_add_text(&writing->taken, is_first ? "" : " OR ");
	add_match(writing, &writing->taken, row);
}

static void
add_row(Writing *writing, size_t index, bool is_first, bool is_checked)
{
	const Write *write = writing->write;
	const Value *row = write->rows[index];

	if (write->kind == WRITE_INSERT)
	{
		add_insert(writing, row, is_first, is_checked);
		return;
	}
	buffer_add_text(&writing->text, is_first ? "" : "; ");
	if (write->kind == WRITE_UPSERT)
		add_upsert(writing, row);
	else if (write->kind == WRITE_UPDATE)
		add_update(writing, row, write->old_rows ? write->old_rows[index] : row);
	else
	{
		buffer_format(&writing->text, "DELETE FROM %s WHERE ", writing->table);
		add_match(writing, &writing->text, row);
	}
}

/* Even in strict mode, the server only warns that it has rounded or cut some values. */
bool
mydb_check_warnings(Mydb *mydb, bool is_one_statement, Error *error)
{
	bool explained = false;

	if (!mydb_run(mydb, "SHOW WARNINGS", error))
		return false;
	for (MYSQL_ROW row; (row = mydb_next(mydb)); explained = true)
		if (strtol(row[1], NULL, 10) != ER_BINLOG_UNSAFE_STATEMENT)
		{
			error_format(error, ERROR_REJECTED, "%s", row[2]);
			error_format_part(error->code, sizeof(error->code), MYDB_DATA_EXCEPTION);
			return false;
		}
	return (explained && is_one_statement) ||
		   error_set(error, ERROR_REJECTED, "the target warned about a value");
}

static bool
send_chunk(Writing *writing, MYSQL_BIND *binds, size_t rows, size_t *found, Error *error)
{
	Mydb *mydb = writing->mydb;
	bool must_find = writing->write->must_find;

	if (writing->taken.length > 0 && !mydb_run(mydb, buffer_text(&writing->taken), error))
		return false;
	if (writing->taken.length > 0 && mydb_next(mydb))
		return write_reject_duplicate(error);
	if (!(binds ? mydb_send_arrays(mydb, buffer_text(&writing->text), binds, rows, must_find, error)
				: mydb_run(mydb, buffer_text(&writing->text), error)))
		return false;
	*found += binds ? 0 : mydb->affected;
	mydb->missed |= !binds && must_find && mydb->affected != rows;
	mydb->written_bytes += writing->text.length;
	mydb->target.is_full =
		mydb->flavor->transaction_bytes && mydb->written_bytes > mydb->flavor->transaction_bytes;
	buffer_clear(&writing->text);
	buffer_clear(&writing->taken);
	return binds || !mydb->warned ||
		   mydb_check_warnings(mydb, rows == 1 || writing->write->kind == WRITE_INSERT, error);
}

static Writing
start_writing(Sql *sql, Mydb *mydb, const Write *write)
{
	const TargetTable *table = write->table;
	Writing writing = {
		.mydb = mydb,
		.write = write,
		.types = NEW_ARRAY(sql, Type, table->ncolumns),
		.names = NEW_ARRAY(sql, const char *, table->ncolumns),
		.table = sql_name(sql, table->name),
		.list = sql_format(sql, "%C", write),
		.key = write->match ? write->match : table_key_indexes(sql, table),
		.nkey = write->match ? write->nmatch : table->nkey,
		.chunk_bytes = mydb->packet_bytes / 8 < CHUNK_BYTES ? mydb->packet_bytes / 8 : CHUNK_BYTES,
		.text = buffer_make(sql),
		.taken = buffer_make(sql),
	};

	for (int i = 0; i < table->ncolumns; i++)
	{
		writing.types[i] = mydb_parse_type(table->columns[i].type);
		writing.names[i] = sql_name(sql, table->columns[i].name);
	}
	return writing;
}

/* Returns the arrays, with their statement in the text; or NULL, with nothing. */
static MYSQL_BIND *
bind_rows(Writing *writing, size_t first, size_t count)
{
	Write part = *writing->write;

	part.rows += first;
	part.nrows = count;
	writing->binds = true;
	writing->nparameters = 0;
	add_row(writing, first, true, false);
	writing->binds = false;

	MYSQL_BIND *binds =
		mydb_bind(writing->types, &part, writing->types, writing->parameters, writing->nparameters);

	if (binds == NULL)
		buffer_clear(&writing->text);
	return binds;
}

/*
 * Ends a keyless row's DELETE, and returns how many equal rows it takes from that one on. A
 * statement for each would have to pass all those that have been deleted already.
 */
static size_t
limit_delete(Writing *writing, size_t first, size_t end)
{
	const Write *write = writing->write;
	size_t next = first + 1;

	for (; next < end; next++)
	{
		bool is_equal = true;

		for (int i = 0; i < writing->nkey && is_equal; i++)
			is_equal = value_equal(write->rows[first][writing->key[i]],
								   write->rows[next][writing->key[i]]);
		if (!is_equal)
			break;
	}
	buffer_format(&writing->text, " LIMIT %zu", next - first);
	return next - first;
}

static bool
send_rows(Writing *writing, size_t first, size_t count, bool is_checked, size_t *found,
		  Error *error)
{
	const Write *write = writing->write;
	bool may_bind =
		count >= BOUND_ROWS && !is_checked && mydb_takes_arrays(writing->mydb) &&
		(write->kind == WRITE_INSERT ? write->ncolumns > 0
									 : write->kind != WRITE_UPSERT && write->table->nkey > 0);
	MYSQL_BIND *binds = may_bind ? bind_rows(writing, first, count) : NULL;
	bool ok = true;

	if (binds)
	{
		ok = send_chunk(writing, binds, count, found, error);
		talloc_free(binds);
		return ok;
	}
	for (size_t i = 0, rows = 0; ok && i < count;)
	{
		add_row(writing, first + i, rows == 0, is_checked);

		size_t taken = write->kind == WRITE_DELETE && write->table->nkey == 0
						   ? limit_delete(writing, first + i, first + count)
						   : 1;

		rows += taken;
		i += taken;
		if (i == count || writing->text.length > writing->chunk_bytes ||
			(is_checked && rows == CHECKED_ROWS))
		{
			ok = send_chunk(writing, NULL, rows, found, error);
			rows = 0;
		}
	}
	return ok;
}

bool
mydb_write(Target *target, const Write *write, size_t *found, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	SCOPED Sql *sql = sql_new(mydb, &mydb_dialect);
	Writing writing = start_writing(sql, mydb, write);
	bool is_checked = write->kind == WRITE_INSERT && !write->is_load &&
					  mydb_key_is_loose(write->table, mydb->collation != NULL);
	size_t first = 0;
	size_t total = 0;
	size_t count = 0;
	bool ok = mydb_check_table(mydb, write->table, error) &&
			  (!write_searches(write) || mydb_prepare_search(mydb, write->table, error));

	for (size_t i = 0; ok && i < write->nrows; i++)
	{
		size_t bytes = write_row_bytes(write, i);

		if (i > first && total + bytes > writing.chunk_bytes)
		{
			ok = send_rows(&writing, first, i - first, is_checked, &count, error);
			first = i;
			total = 0;
		}
		total += bytes;
	}
	ok = ok && send_rows(&writing, first, write->nrows - first, is_checked, &count, error);
	if (found)
		*found = count;
	return ok;
}

bool
mydb_await(Target *target, bool *missed, Error *error)
{
	Mydb *mydb = (Mydb *) target;
	bool ok = mydb_settle(mydb, error);

	*missed = mydb->missed;
	return ok;
}
