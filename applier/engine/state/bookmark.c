#include "engine/state/bookmark.h"

#include <uthash.h>

static const char *const refill_names[] = {[REFILL_SKIP] = NULL,
										   [REFILL_INSERT] = "insert",
										   [REFILL_UPDATE] = "update",
										   [REFILL_MERGE] = "merge",
										   [REFILL_MIRROR] = "mirror"};

typedef struct Counter
{
	uint32_t oid;
	Position transaction; /* that the counts are of */
	int64_t seen;
	int64_t applied;
	UT_hash_handle hh;
} Counter;

struct Bookmark
{
	Position transaction;
	Counter *counters;
	json_t
		*earlier; /* by OID: how tables that the transaction has changed were described, or null */
};

static int
bookmark_free(Bookmark *bookmark)
{
	HASH_CLEAR(hh, bookmark->counters);
	return 0;
}

Bookmark *
bookmark_new(const void *ctx)
{
	Bookmark *bookmark = NEW(ctx, Bookmark);

	bookmark->earlier = document_object(bookmark);
	talloc_set_destructor(bookmark, bookmark_free);
	return bookmark;
}

static Counter *
find_counter(Bookmark *bookmark, uint32_t oid)
{
	Counter *counter;

	HASH_FIND(hh, bookmark->counters, &oid, sizeof(oid), counter);
	if (counter == NULL)
	{
		counter = NEW(bookmark, Counter);
		counter->oid = oid;
		HASH_ADD(hh, bookmark->counters, oid, sizeof(oid), counter);
	}
	if (counter->transaction != bookmark->transaction)
	{
		counter->transaction = bookmark->transaction;
		counter->seen = counter->applied = 0;
	}
	return counter;
}

/* The rows of a rewrite may be still to come. */
static void
restore_refill(Mapping *mapping, const json_t *saved)
{
	for (size_t i = 0; i < LENGTH_OF(refill_names); i++)
		if (document_is(saved, "refill", refill_names[i]))
			mapping->refill = (Refill) i;
	DOCUMENT_EACH(id, saved, "stale")
	{
		TargetColumn *column = table_find(mapping->table, (int) json_integer_value(id));

		if (column)
			column->stale = true;
	}
}

void
bookmark_begin(Bookmark *bookmark, Position transaction, const json_t *saved, Catalog *catalog)
{
	bookmark->transaction = transaction;
	if (saved == NULL || position_parse(document_text(saved, "lsn")) != transaction)
		return;
	json_object_update(bookmark->earlier, json_object_get(saved, "earlier"));
	DOCUMENT_EACH(table, saved, "tables")
	{
		uint32_t oid = (uint32_t) document_integer(table, "oid");
		Mapping *mapping = catalog_find(catalog, oid);

		find_counter(bookmark, oid)->applied = document_integer(table, "records");
		if (mapping && mapping->table)
			restore_refill(mapping, table);
	}
}

int64_t
bookmark_count(Bookmark *bookmark, uint32_t oid)
{
	Counter *counter = find_counter(bookmark, oid);

	return ++counter->seen > counter->applied ? counter->seen : 0;
}

bool
bookmark_is_past(Bookmark *bookmark, uint32_t oid)
{
	const Counter *counter = find_counter(bookmark, oid);

	return counter->seen < counter->applied;
}

static void
note_earlier(const Bookmark *bookmark, const Mapping *mapping, bool existed)
{
	if (mapping == NULL || mapping->source->notes == NULL)
		return;

	NumberText oid = text_of_number(mapping->source->oid);

	if (json_object_get(bookmark->earlier, oid.text) == NULL)
		json_object_set_new(bookmark->earlier, oid.text,
							existed ? description_save(mapping->source) : json_null());
}

void
bookmark_recall(const json_t *saved, const Catalog *catalog, const ReadMode *mode, Stream *stream)
{
	if (mode->stream.recall == NULL)
		return;

	void *ctx = memory_context(NULL);
	json_t *earlier = json_object_get(saved, "earlier");
	const char *oid;
	json_t *record;

	CATALOG_EACH(mapping, catalog)
		if (mapping->source->oid &&
			!json_object_get(earlier, text_of_number(mapping->source->oid).text))
			mode->stream.recall(stream, mapping->source);
	json_object_foreach(earlier, oid, record)
	{
		Error not_there;
		const Description *table = description_load(ctx, record, &not_there);

		if (table && table->oid)
			mode->stream.recall(stream, table);
	}
	talloc_free(ctx);
}

json_t *
bookmark_save(const Bookmark *bookmark, const Catalog *catalog)
{
	if (bookmark->transaction == 0)
		return NULL;

	char *lsn = position_print(bookmark, bookmark->transaction);
	json_t *saved = json_pack("{ss}", "lsn", lsn);

	talloc_free(lsn);
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		note_earlier(bookmark, catalog_change(catalog, i).before, true);
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		note_earlier(bookmark, catalog_change(catalog, i).after, false);
	if (json_object_size(bookmark->earlier) > 0)
		json_object_set(saved, "earlier", bookmark->earlier);
	for (const Counter *counter = bookmark->counters; counter; counter = counter->hh.next)
	{
		const Mapping *mapping = catalog_find(catalog, counter->oid);

		if (counter->transaction != bookmark->transaction)
			continue;

		json_t *table = document_append(saved, "tables", json_object());

		document_set_integer(table, "oid", counter->oid);
		document_set_integer(table, "records",
							 counter->seen > counter->applied ? counter->seen : counter->applied);
		if (mapping == NULL || mapping->table == NULL)
			continue;
		document_set_text(table, "refill", refill_names[mapping->refill]);
		for (int i = 0; i < mapping->table->ncolumns; i++)
			if (mapping->table->columns[i].stale)
				document_append(table, "stale", json_integer(mapping->table->columns[i].id));
	}
	return saved;
}
