#include "source/snapshot/fetch.h"

#include <sys/param.h>

const char *
fetch_columns(LockedTable *locked, const ChunkRequest *request)
{
	const Description *table = locked->table;
	bool keys_only = request->keys_only;
	Buffer columns = buffer_make(locked);

	for (int i = 0; i < (keys_only ? table->nkey : table->ncolumns); i++)
		buffer_format(&columns, ", %s", locked->columns.items[keys_only ? table->key[i] : i]);
	return buffer_text(&columns);
}

bool
fetch_start(Fetch *fetch, const char *settings, Error *error)
{
	SCOPED char *sql = text_format(NULL, "%s; SAVEPOINT rows", settings);

	return pq_run(fetch->pq, sql, error);
}

static bool
take_line(void *argument, char *line, size_t length, Error *error)
{
	Fetch *fetch = argument;

	/* A few more rows cost less than a cancel does. */
	if (fetch->rows->data.length >= fetch->max_bytes)
		return (fetch->dropped += length) < fetch->max_bytes ||
			   error_set(error, ERROR_FAILED, "the chunk is full");

	size_t tab = (size_t) (strchrnul(line, '\t') - line);
	size_t start = MIN(tab + strlen("\tt\t"), length - 1);

	*(char *) mempcpy(fetch->last_ctid, line, MIN(tab, sizeof(fetch->last_ctid) - 1)) = '\0';
	row_lines_add(fetch->rows,
				  (RowLine){{line + start, (int32_t) (length - 1 - start)}, line[tab + 1] == 't'});
	return true;
}

bool
fetch_rows(Fetch *fetch, const char *query, Error *error)
{
	SCOPED char *copy = text_format(NULL, "COPY (%s) TO STDOUT", query);

	fetch->dropped = 0;
	if (pq_copy_out(fetch->pq, copy, take_line, fetch, error))
		return true;
	if (fetch->dropped < fetch->max_bytes)
		return false;
	locked_table_abandon_copy(fetch->pq);
	return fetch_recover(fetch, error);
}

bool
fetch_recover(Fetch *fetch, Error *error)
{
	return pq_run(fetch->pq, "ROLLBACK TO rows", error);
}
