/* ODBC: statements, their rows, and arrays of parameters. */
#include "drivers/odbc/odbc.h"

#define FETCH_BYTES 32768

/* The longest value that is read, as the driver hands it over. */
#define VALUE_BYTES ((size_t) 1024 * 1024 * 1024)

static bool
is_binary(const Odbc *odbc, SQLUSMALLINT column)
{
	SQLLEN type = 0;

	SQLColAttributeW(odbc->statement, column, SQL_DESC_CONCISE_TYPE, NULL, 0, NULL, &type);
	return type == SQL_BINARY || type == SQL_VARBINARY || type == SQL_LONGVARBINARY;
}

/* Reads it in pieces, since a driver need not know its length. */
static bool
read_value(Odbc *odbc, SQLUSMALLINT column, bool binary, Buffer *raw, bool *is_null, Error *error)
{
	SQLLEN room = FETCH_BYTES - (binary ? 0 : (SQLLEN) sizeof(SQLWCHAR));
	SQLLEN left = SQL_NO_TOTAL;

	buffer_clear(raw);
	for (bool has_more = true; has_more;)
	{
		SQLRETURN result = SQLGetData(odbc->statement, column, binary ? SQL_C_BINARY : SQL_C_WCHAR,
									  buffer_reserve(raw, FETCH_BYTES), FETCH_BYTES, &left);

		if (result == SQL_NO_DATA)
			break;
		has_more = result == SQL_SUCCESS_WITH_INFO && (left == SQL_NO_TOTAL || left > room);
		if (!has_more && !odbc_check(odbc, result, error))
			return false;
		raw->length += (size_t) (has_more ? room : left > 0 ? left : 0);
		if (raw->length >= VALUE_BYTES)
			return error_set(error, ERROR_FAILED, "a value at the target is longer than 1 GB");
	}
	*is_null = left == SQL_NULL_DATA;
	return true;
}

static bool
read_rows(Odbc *odbc, const void *ctx, int count, RowVisitor visit, void *argument, Error *error)
{
	Value *values = NEW_ARRAY(ctx, Value, count);
	Buffer *texts = NEW_ARRAY(ctx, Buffer, count);
	bool *binary = NEW_ARRAY(ctx, bool, count);
	Buffer raw = buffer_make(ctx);
	bool is_null;

	for (int i = 0; i < count; i++)
	{
		texts[i] = buffer_make(ctx);
		binary[i] = is_binary(odbc, (SQLUSMALLINT) (i + 1));
	}
	for (SQLRETURN result; (result = SQLFetch(odbc->statement)) != SQL_NO_DATA;)
	{
		if (!odbc_check(odbc, result, error))
			return false;
		for (int i = 0; i < count; i++)
		{
			buffer_clear(&texts[i]);
			if (!read_value(odbc, (SQLUSMALLINT) (i + 1), binary[i], &raw, &is_null, error) ||
				(!binary[i] && !odbc_narrow(odbc, &raw, &texts[i], error)))
				return false;
			values[i] = is_null		? value_of_text(NULL)
						: binary[i] ? value_of_bytes(&texts[i], raw.data, raw.length)
									: (Value){buffer_text(&texts[i]), (int32_t) texts[i].length};
		}
		if (visit && !visit(argument, values, error))
			return false;
	}
	return true;
}

/* A driver gives an array's count either as a sum, or as a result for each row. */
static bool
read_results(Odbc *odbc, const void *ctx, SQLRETURN result, RowVisitor visit, void *argument,
			 Error *error)
{
	odbc->link.affected = 0;
	do
	{
		SQLSMALLINT columns = 0;
		SQLLEN rows = 0;

		if (!odbc_check(odbc, result, error))
			return false;
		if (result != SQL_NO_DATA)
			SQLNumResultCols(odbc->statement, &columns);
		if (columns > 0 && !read_rows(odbc, ctx, columns, visit, argument, error))
			return false;
		if (columns == 0 && SQL_SUCCEEDED(SQLRowCount(odbc->statement, &rows)) && rows > 0)
			odbc->link.affected += (size_t) rows;
	} while ((result = SQLMoreResults(odbc->statement)) != SQL_NO_DATA);
	return true;
}

static bool
finish(Odbc *odbc, bool ok)
{
	SQLFreeStmt(odbc->statement, SQL_CLOSE);
	odbc->is_waiting = false;
	return ok;
}

static bool
run(Link *link, const char *sql, RowVisitor visit, void *argument, Error *error)
{
	Odbc *odbc = (Odbc *) link;
	SCOPED void *ctx = memory_context(odbc);
	SQLWCHAR *wide = odbc_string(ctx, odbc, sql, error);

	odbc->is_waiting = true;
	return finish(odbc,
				  wide && read_results(odbc, ctx, SQLExecDirectW(odbc->statement, wide, SQL_NTS),
									   visit, argument, error));
}

static SQLSMALLINT
sql_type(const Odbc *odbc, bool binary, bool is_long)
{
	if (binary)
		return is_long ? SQL_LONGVARBINARY : SQL_VARBINARY;
	if (odbc->address->has_national_text)
		return is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
	return is_long ? SQL_LONGVARCHAR : SQL_VARCHAR;
}

/* Every value but a binary one goes as text, which the server converts exactly or not at all. */
static bool
bind_array(Odbc *odbc, const void *ctx, int index, const Parameter *parameter, size_t nrows,
		   Error *error)
{
	SQLLEN *lengths = NEW_ARRAY(ctx, SQLLEN, nrows);
	Buffer space = buffer_make(ctx);
	size_t longest = 0;

	for (size_t i = 0; i < nrows; i++)
		if (parameter->values[i].length > (int64_t) longest)
			longest = (size_t) parameter->values[i].length;

	bool is_long = longest > WAREHOUSE_SHORT_BYTES;
	size_t stride = parameter->is_binary ? longest / 2 + 1 : (longest + 1) * sizeof(SQLWCHAR);
	char *data = memset(buffer_reserve(&space, stride * nrows), 0, stride * nrows);

	for (size_t i = 0; i < nrows; i++)
	{
		Value value = parameter->values[i];
		size_t bytes = value.length > 2 ? value_count_bytes(value) : 0;

		if (parameter->is_binary && bytes > 0 &&
			!text_decode_hex(data + i * stride, value.data + 2, bytes))
			return error_set(error, ERROR_REJECTED, "a binary value is not in hex");
		if (!parameter->is_binary && value.length >= 0 &&
			!odbc_widen(odbc, value, data + i * stride, &bytes, error))
			return false;
		lengths[i] = value.length < 0 ? SQL_NULL_DATA : (SQLLEN) bytes;
	}

	/*
	 * One size for all that are short lets the server reuse its plan. To Microsoft's driver a long
	 * type is NTEXT, which some collations refuse, and a short one of size 0 is NVARCHAR(MAX).
	 */
	size_t usual = parameter->is_tiny ? WAREHOUSE_TINY_BYTES : WAREHOUSE_SHORT_BYTES;
	size_t size = !is_long ? usual : odbc->is_microsofts ? 0 : longest;

	return odbc_check(odbc,
					  SQLBindParameter(odbc->statement, (SQLUSMALLINT) (index + 1), SQL_PARAM_INPUT,
									   parameter->is_binary ? SQL_C_BINARY : SQL_C_WCHAR,
									   sql_type(odbc, parameter->is_binary, is_long && size > 0),
									   size, 0, data, (SQLLEN) stride, lengths),
					  error);
}

static bool
set_array(Odbc *odbc, size_t nrows, SQLULEN *processed, SQLUSMALLINT *statuses, Error *error)
{
	return odbc_check(
			   odbc, SQLSetStmtAttr(odbc->statement, SQL_ATTR_PARAMSET_SIZE, odbc_number(nrows), 0),
			   error) &&
		   odbc_check(odbc,
					  SQLSetStmtAttr(odbc->statement, SQL_ATTR_PARAMS_PROCESSED_PTR, processed, 0),
					  error) &&
		   odbc_check(odbc, SQLSetStmtAttr(odbc->statement, SQL_ATTR_PARAM_STATUS_PTR, statuses, 0),
					  error);
}

/* It is prepared, or else a driver may write the values into the statement's text. */
static bool
run_arrays(Link *link, const char *sql, const Parameter *parameters, int count, size_t nrows,
		   Error *error)
{
	Odbc *odbc = (Odbc *) link;
	SCOPED void *ctx = memory_context(odbc);
	SQLWCHAR *wide = odbc_string(ctx, odbc, sql, error);
	SQLUSMALLINT *statuses = NEW_ARRAY(ctx, SQLUSMALLINT, nrows);
	SQLULEN processed = 0;
	bool ok = wide && set_array(odbc, nrows, &processed, statuses, error);
	Error later;

	for (int i = 0; ok && i < count; i++)
		ok = bind_array(odbc, ctx, i, &parameters[i], nrows, error);
	odbc->is_waiting = true;
	ok = ok && odbc_check(odbc, SQLPrepareW(odbc->statement, wide, SQL_NTS), error) &&
		 read_results(odbc, ctx, SQLExecute(odbc->statement), NULL, NULL, error);

	/* A driver may give up part of the way, and still report success. */
	for (size_t i = 0; ok && i < nrows; i++)
		if (statuses[i] == SQL_PARAM_ERROR || statuses[i] == SQL_PARAM_UNUSED ||
			(nrows > 1 && i >= processed))
			ok = error_set(error, ERROR_REJECTED, "the ODBC driver has not written all the rows");
	SQLFreeStmt(odbc->statement, SQL_CLOSE);
	SQLFreeStmt(odbc->statement, SQL_RESET_PARAMS);
	return finish(odbc, set_array(odbc, 1, NULL, NULL, ok ? error : &later) && ok);
}

const Protocol odbc_protocol = {odbc_identify, odbc_connect, run, run_arrays};
