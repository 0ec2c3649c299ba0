#include "source/snapshot/by_key.h"

#include "source/snapshot/fetch.h"

/* How many keys that nobody has asked for may lie between two that are, in a run of the index. */
#define LOOK_AHEAD 32

/* The plan that is left reads through the key's index. */
static const char settings[] =
	"SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; "
	"SET LOCAL enable_mergejoin = off; SET LOCAL enable_bitmapscan = off";

/*
 * A key column's type beneath any domains, whether that is an array, and the equality of its index.
 * A domain's checks, or an operator found by its name, could be code of the table's owner.
 */
static const char key_query[] =
	"WITH RECURSIVE base (oid) AS (SELECT atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum = $2 "
	"UNION ALL SELECT typbasetype FROM base JOIN pg_type USING (oid) WHERE typtype = 'd') "
	"SELECT format_type(oid, -1), typarray = 0, coalesce(("
	"SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) "
	"FROM pg_index i, unnest(i.indkey::int2[], i.indclass::oid[]) AS k (attnum, class) "
	"JOIN pg_opclass c ON c.oid = k.class JOIN pg_am ON pg_am.oid = c.opcmethod AND amname = 'btree' "
	"JOIN pg_amop m ON m.amopfamily = c.opcfamily AND m.amopstrategy = 3 "
	"AND m.amoplefttype = c.opcintype AND m.amoprighttype = c.opcintype "
	"JOIN pg_operator o ON o.oid = m.amopopr "
	"WHERE i.indrelid = $1 AND (i.indisprimary OR i.indisreplident) AND k.attnum = $2 LIMIT 1), '=') "
	"FROM base JOIN pg_type USING (oid) WHERE typtype <> 'd'";

/* Whether the columns $2 are the primary key, whose index sorts as ORDER BY does. */
static const char order_query[] =
	"SELECT FROM pg_index WHERE indrelid = $1 AND indisprimary "
	"AND array_to_string((indkey::int2[])[0:indnkeyatts - 1], ',') = $2";

static void
add_element(Buffer *array, Value value)
{
	buffer_add_text(array, array->length > 0 ? "," : "");
	if (value.length < 0)
	{
		buffer_add_text(array, "NULL");
		return;
	}

	char *start = buffer_reserve(array, 2 * (size_t) value.length + 2);
	char *at = start;

	*at++ = '"';
	for (int32_t i = 0; i < value.length; i++)
	{
		char byte = value.data[i];

		if (byte == '"' || byte == '\\' || byte == '\'')
			*at++ = byte == '\'' ? '\'' : '\\';
		*at++ = byte;
	}
	*at++ = '"';
	array->length += (size_t) (at - start);
}

/* For each column of the key, the elements of an array inside a string constant. */
static Buffer *
list_keys(LockedTable *locked, const RowLines *keys, Error *error)
{
	int nkey = locked->table->nkey;
	Buffer *arrays = NEW_ARRAY(locked, Buffer, nkey);
	Value *values = NEW_ARRAY(locked, Value, nkey);
	Buffer space = buffer_make(locked);

	for (int i = 0; i < nkey; i++)
		arrays[i] = buffer_make(locked);
	for (size_t offset = 0; offset < keys->data.length;)
	{
		if (!row_line_parse(row_lines_next(keys, &offset).text, &space, values, nkey, error))
			return NULL;
		for (int i = 0; i < nkey; i++)
			add_element(&arrays[i], values[i]);
	}
	return arrays;
}

static bool
look_up(LockedTable *locked, Fetch *fetch, const char *columns, const RowLines *keys, Error *error)
{
	const Description *table = locked->table;
	Pq *pq = locked->pq;
	Buffer *arrays = list_keys(locked, keys, error);
	Buffer wanted = buffer_make(locked);
	Buffer match = buffer_make(locked);

	for (int i = 0; arrays && i < table->nkey; i++)
	{
		if (!pq_query(pq, error, key_query, text_of_number(table->oid).text,
					  text_of_number(table->columns[table->key[i]].attnum).text))
			return false;

		const char *type = pq_text(pq, 0, 0);

		buffer_format(&wanted, "%sunnest('{%s}'::%s[])::%s AS \"wanted key %d\"", i ? ", " : "",
					  buffer_text(&arrays[i]), pq_flag(pq, 0, 1) ? "text" : type, type, i);
		buffer_format(&match, "%s%s::%s %s \"wanted key %d\"", i ? " AND " : "",
					  locked->columns.items[table->key[i]], type, pq_text(pq, 0, 2), i);
	}
	return arrays &&
		   fetch_rows(
			   fetch,
			   text_format(
				   locked, "SELECT '', false%s FROM (SELECT %s) AS \"wanted keys\" JOIN %s%s ON %s",
				   columns, buffer_text(&wanted), locked->only, locked->name, buffer_text(&match)),
			   error);
}

/* Sets *start to the first key as constants, or to NULL if no index is sure to sort by the key. */
static bool
find_start(LockedTable *locked, const RowLines *keys, const char **start, Error *error)
{
	const Description *table = locked->table;
	Value *values = NEW_ARRAY(locked, Value, table->nkey);
	Buffer space = buffer_make(locked);
	Buffer attnums = buffer_make(locked);
	Buffer constants = buffer_make(locked);

	*start = NULL;
	if (!row_line_parse(row_lines_next(keys, &(size_t){0}).text, &space, values, table->nkey,
						error))
		return false;
	for (int i = 0; i < table->nkey; i++)
	{
		const Column *column = &table->columns[table->key[i]];

		if (column->type.oid >= FIRST_USER_OID || values[i].length < 0)
			return true;
		buffer_format(&attnums, "%s%d", i ? "," : "", column->attnum);
		buffer_add_text(&constants, i ? ", " : "");
		buffer_add_quoted(&constants, text_slice(locked, values[i].data, (size_t) values[i].length),
						  '\'');
	}
	if (!pq_query(locked->pq, error, order_query, text_of_number(table->oid).text,
				  buffer_text(&attnums)))
		return false;
	*start = pq_rows(locked->pq) > 0 ? buffer_text(&constants) : NULL;
	return true;
}

/* Moves *offset past the key, if it is among the next few lines. */
static bool
skip_to(const RowLines *lines, size_t *offset, Value key)
{
	size_t at = *offset;

	for (int i = 0; i < LOOK_AHEAD && at < lines->data.length; i++)
		if (value_equal(row_lines_next(lines, &at).text, key))
		{
			*offset = at;
			return true;
		}
	return false;
}

/*
 * Keys that come from a target's index are usually a run of the source's too, and reading that
 * takes a tenth of the time of looking each of them up. Leaves in *keys those that it has not met.
 */
static bool
read_run(LockedTable *locked, Fetch *fetch, const char *columns, RowLines *keys, Error *error)
{
	const char *start;

	if (!find_start(locked, keys, &start, error) ||
		(start &&
		 !fetch_rows(
			 fetch,
			 text_format(locked,
						 "SELECT '', false, %s FROM %s%s WHERE (%s) >= (%s) ORDER BY %s LIMIT %d",
						 columns, locked->only, locked->name, columns, start, columns,
						 keys->count + keys->count / 8),
			 error)))
		return false;

	const RowLines run = *fetch->rows;
	RowLines left = {buffer_make(locked)};
	size_t in_run = 0;

	*fetch->rows = (RowLines){buffer_make(run.data.ctx)};
	fetch->dropped = 0;
	for (size_t offset = 0; offset < keys->data.length;)
	{
		RowLine key = row_lines_next(keys, &offset);

		row_lines_add(skip_to(&run, &in_run, key.text) ? fetch->rows : &left, key);
	}
	*keys = left;
	return true;
}

bool
by_key_read(LockedTable *locked, Chunk *chunk, Error *error)
{
	RowLines keys = *chunk->request.keys;
	Fetch fetch = {locked->pq, &chunk->rows, CHUNK_BYTES};
	const char *columns = fetch_columns(locked, &chunk->request);

	if (keys.count == 0)
		return true;
	if (!fetch_start(&fetch, settings, error))
		return false;
	if ((!chunk->request.keys_only ||
		 read_run(locked, &fetch, columns + strlen(", "), &keys, error)) &&
		(keys.count == 0 || look_up(locked, &fetch, columns, &keys, error)))
	{
		chunk->result = fetch.dropped > 0 ? CHUNK_TOO_LARGE : CHUNK_READ;
		return true;
	}

	/* This class of errors is for bad data. */
	chunk->result = CHUNK_BAD_KEYS;
	return text_starts_with(error->code, "22") && fetch_recover(&fetch, error);
}
