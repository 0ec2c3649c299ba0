#include "source/snapshot/fetch.h"

#include <sys/param.h>

bool
fetch_start(Fetch *fetch, LockedTable *locked, Chunk *chunk, const char *settings, Error *error)
{
	const Description *table = locked->table;
	bool keys_only = chunk->request.keys_only;
	Buffer columns = buffer_make(locked);

	for (int i = 0; i < (keys_only ? table->nkey : table->ncolumns); i++)
		buffer_format(&columns, ", %s", locked->columns.items[keys_only ? table->key[i] : i]);
	*fetch = (Fetch){locked, chunk, buffer_text(&columns)};
	return pq_run(locked->pq, text_format(locked, "%s; SAVEPOINT rows", settings), error);
}

static bool
take_line(void *argument, char *line, size_t length, Error *error)
{
	Fetch *fetch = argument;
	RowLines *rows = &fetch->chunk->rows;

	/* A few more rows cost less than a cancel does. */
	if (rows->data.length >= CHUNK_BYTES)
		return (fetch->dropped += length) < CHUNK_BYTES ||
			   error_set(error, ERROR_FAILED, "the chunk is full");

	size_t tab = strcspn(line, "\t");
	size_t start = MIN(tab + strlen("\tt\t"), length - 1);

	*(char *) mempcpy(fetch->last_ctid, line, MIN(tab, sizeof(fetch->last_ctid) - 1)) = '\0';
	row_lines_add(rows,
				  (RowLine){{line + start, (int32_t) (length - 1 - start)}, line[tab + 1] == 't'});
	return true;
}

bool
fetch_rows(Fetch *fetch, const char *query, Error *error)
{
	LockedTable *locked = fetch->locked;

	if (pq_copy_out(locked->pq, text_format(locked, "COPY (%s) TO STDOUT", query), take_line, fetch,
					error))
		return true;
	if (fetch->dropped < CHUNK_BYTES)
		return false;
	locked_table_abandon_copy(locked);
	return fetch_recover(fetch, error);
}

bool
fetch_recover(Fetch *fetch, Error *error)
{
	return pq_run(fetch->locked->pq, "ROLLBACK TO rows", error);
}
