#include "source/snapshot/parts.h"

#include "base/log.h"
#include "base/os/thread.h"

/* It has no parent context, since talloc contexts cannot be shared between threads. */
typedef struct Part
{
	Fetch fetch;
	RowLines rows;
	const char *begin;
	const char *query;
	pthread_t thread;
	bool has_thread;
	bool ok;
} Part;

bool
parts_prepare(Snapshot *snapshot, int helpers, Error *error)
{
	for (; snapshot->tried_helpers < helpers; snapshot->tried_helpers++)
	{
		Snapshot *helper = snapshot_connect(snapshot->server, snapshot, error);

		if (helper == NULL)
		{
			log_debug("reading with fewer connections: %s", error->message);
			snapshot->tried_helpers = helpers;
			break;
		}
		*APPEND(snapshot, snapshot->helpers, snapshot->nhelpers) = helper->pq;
	}
	if (snapshot->nhelpers == 0 || snapshot->exported)
		return true;
	if (!pq_run(snapshot->pq, "SELECT pg_export_snapshot()", error))
		return false;
	snapshot->exported = text_copy(snapshot, pq_text(snapshot->pq, 0, 0));
	return true;
}

/* What a helper cannot read is left to the next chunk, which reports any error that lasts. */
static void *
read_part(void *argument)
{
	Part *part = argument;
	Error ignored;

	part->ok = fetch_start(&part->fetch, part->begin, &ignored) &&
			   fetch_rows(&part->fetch, part->query, &ignored);
	part->ok &= pq_run(part->fetch.pq, "ROLLBACK", &ignored);
	return NULL;
}

static Part *
start_part(Pq *pq, size_t max_bytes, const char *begin, const char *query)
{
	Part *part = NEW(NULL, Part);
	Error ignored;

	*part = (Part){{pq, &part->rows, max_bytes}, {buffer_make(part)}, begin, query};
	part->has_thread = thread_start(&part->thread, read_part, part, &ignored);
	return part;
}

bool
parts_fetch(const Snapshot *snapshot, Fetch *fetch, const char *set_up, const TextList *queries,
			int limit, int *whole, Error *error)
{
	SCOPED Part **parts = NEW_ARRAY(NULL, Part *, queries->count);
	const char *begin = text_format(parts, SNAPSHOT_BEGIN "; SET TRANSACTION SNAPSHOT '%s'; %s",
									snapshot->exported, set_up);
	RowLines *rows = fetch->rows;
	size_t max_bytes = fetch->max_bytes / (size_t) queries->count;
	Fetch own = {fetch->pq, rows, max_bytes};

	for (int i = 1; i < queries->count; i++)
		parts[i] = start_part(snapshot->helpers[i - 1], max_bytes, begin, queries->items[i]);

	bool ok = fetch_rows(&own, queries->items[0], error);

	*whole = own.dropped == 0 && rows->count < limit;
	if (*whole == 0)
		rows->data.length = rows->count = 0;
	for (int i = 1; i < queries->count; i++)
	{
		SCOPED Part *part = parts[i];

		if (part->has_thread)
			pthread_join(part->thread, NULL);
		if (*whole < i || !part->ok || part->fetch.dropped > 0 || part->rows.count >= limit)
			continue;
		buffer_add(&rows->data, part->rows.data.data, part->rows.data.length);
		rows->count += part->rows.count;
		++*whole;
	}
	return ok;
}
