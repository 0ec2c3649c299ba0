#include "drivers/postgres/copy.h"

#include "drivers/postgres/layout.h"
#include "model/value/copy_text.h"

#define CHUNK_BYTES ((size_t) 64 * 1024)

typedef struct Copy
{
	Postgres *postgres;
	const Write *write;
	const char *name;
	const char *list; /* of the columns */
	const CopyColumn *columns;
	size_t done; /* rows */
	Buffer data;
} Copy;

static bool
put(Copy *copy, size_t at_least, Error *error)
{
	size_t length = copy->data.length;

	if (length < at_least)
		return true;
	copy->data.length = 0;
	return pq_copy_put(copy->postgres->pq, copy->data.data, length, error);
}

static bool
add_binary_row(Copy *copy)
{
	const Write *write = copy->write;
	const Value *row = write->rows[copy->done];
	size_t start = copy->data.length;

	postgres_add_integer(&copy->data, write->ncolumns, 2);
	for (int i = 0; i < write->ncolumns; i++)
		if (!postgres_encode(&copy->data, copy->columns[i].encoder, row[write->columns[i]]))
		{
			copy->data.length = start;
			return false;
		}
	return true;
}

/* Carries on with the last COPY if that is the same, and still open. */
static bool
start(Copy *copy, char *statement, bool *is_new, Error *error)
{
	Postgres *postgres = copy->postgres;

	*is_new = !postgres->pq->in_copy || !text_equal(postgres->last_copy, statement);
	talloc_free(postgres->last_copy);
	postgres->last_copy = talloc_steal(postgres, statement);
	return !*is_new || pq_run(postgres->pq, statement, error);
}

/*
 * Goes as far as the first value that is declined. The server would take the bytes of one type for
 * another's, so a SELECT first shows the types, and locks them.
 */
static bool
copy_binary(Copy *copy, Error *error)
{
	static const char header[19] = "PGCOPY\n\377\r\n";
	bool same_types = true;
	bool is_new;

	if (!start(copy,
			   text_format(copy,
						   "SELECT %s FROM %s LIMIT 0; COPY %s (%s) FROM STDIN (FORMAT binary)",
						   copy->list, copy->name, copy->name, copy->list),
			   &is_new, error))
		return false;
	for (int i = 0; is_new && i < copy->write->ncolumns; i++)
		same_types &= PQftype(copy->postgres->pq->result, i) == copy->columns[i].type;
	if (!same_types)
		layout_forget(copy->postgres);
	buffer_add(&copy->data, header, is_new ? sizeof(header) : 0);
	for (; same_types && copy->done < copy->write->nrows && add_binary_row(copy); copy->done++)
		if (!put(copy, CHUNK_BYTES, error))
			return false;
	return put(copy, 0, error);
}

static bool
copy_text(Copy *copy, Error *error)
{
	const Write *write = copy->write;
	const char *list = write->ncolumns ? text_format(copy, "(%s)", copy->list) : "";
	bool is_new;

	if (!start(copy, text_format(copy, "COPY %s %s FROM STDIN", copy->name, list), &is_new, error))
		return false;
	for (; copy->done < write->nrows; copy->done++)
	{
		for (int i = 0; i < write->ncolumns; i++)
		{
			if (i > 0)
				buffer_add_byte(&copy->data, '\t');
			copy_text_add(&copy->data, write->rows[copy->done][write->columns[i]]);
		}
		buffer_add_byte(&copy->data, '\n');
		if (!put(copy, CHUNK_BYTES, error))
			return false;
	}
	return put(copy, 0, error);
}

bool
postgres_copy(Postgres *postgres, const Write *write, const char *name, const CopyColumn *columns,
			  Error *error)
{
	SCOPED Copy *copy = NEW(postgres, Copy);
	Sql *sql = sql_new(copy, &postgres_dialect);
	bool binary = write->ncolumns > 0;

	*copy = (Copy){
		postgres, write, name, sql_format(sql, "%C", write), columns, .data = buffer_make(copy)};
	for (int i = 0; i < write->ncolumns; i++)
		binary &= columns[i].encoder != NULL;
	return (!binary || copy_binary(copy, error)) &&
		   (copy->done == write->nrows || copy_text(copy, error));
}
