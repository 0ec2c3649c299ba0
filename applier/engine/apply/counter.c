#include "engine/apply/counter.h"

#include <uthash.h>

typedef struct TableCount
{
	uint32_t oid;
	Position transaction; /* that the counts are of */
	int64_t seen;
	int64_t applied;
	UT_hash_handle hh;
} TableCount;

struct Counter
{
	Position transaction;
	TableCount *tables;
	json_t *earlier; /* as in a Bookmark */
};

static int
counter_free(Counter *counter)
{
	HASH_CLEAR(hh, counter->tables);
	return 0;
}

Counter *
counter_new(const void *ctx)
{
	Counter *counter = NEW(ctx, Counter);

	counter->earlier = document_object(counter);
	talloc_set_destructor(counter, counter_free);
	return counter;
}

static TableCount *
find_count(Counter *counter, uint32_t oid)
{
	TableCount *count;

	HASH_FIND(hh, counter->tables, &oid, sizeof(oid), count);
	if (count == NULL)
	{
		count = NEW(counter, TableCount);
		count->oid = oid;
		HASH_ADD(hh, counter->tables, oid, sizeof(oid), count);
	}
	if (count->transaction != counter->transaction)
	{
		count->transaction = counter->transaction;
		count->seen = count->applied = 0;
	}
	return count;
}

void
counter_begin(Counter *counter, Position transaction, const Bookmark *bookmark, Catalog *catalog)
{
	counter->transaction = transaction;
	if (bookmark == NULL || bookmark->transaction != transaction)
		return;
	json_object_update(counter->earlier, bookmark->earlier);
	for (int i = 0; i < bookmark->ntables; i++)
	{
		const TableBookmark *table = &bookmark->tables[i];
		Mapping *mapping = catalog_find(catalog, table->oid);

		find_count(counter, table->oid)->applied = table->records;
		if (mapping == NULL || mapping->table == NULL)
			continue;
		mapping->refill = table->refill;
		for (int c = 0; c < table->nstale_columns; c++)
		{
			TargetColumn *column = table_find(mapping->table, table->stale_columns[c]);

			if (column)
				column->stale = true;
		}
	}
}

int64_t
counter_next(Counter *counter, uint32_t oid)
{
	TableCount *count = find_count(counter, oid);

	return ++count->seen > count->applied ? count->seen : 0;
}

bool
counter_has_seen(Counter *counter, uint32_t oid)
{
	return find_count(counter, oid)->seen > 0;
}

bool
counter_is_applied(Counter *counter, uint32_t oid)
{
	const TableCount *count = find_count(counter, oid);

	return count->seen < count->applied;
}

static void
note_earlier(const Counter *counter, const Mapping *mapping, bool existed)
{
	if (mapping == NULL || mapping->source->notes == NULL)
		return;

	NumberText oid = text_of_number(mapping->source->oid);

	if (json_object_get(counter->earlier, oid.text) == NULL)
		json_object_set_new(counter->earlier, oid.text,
							existed ? description_save(mapping->source) : json_null());
}

Bookmark *
counter_bookmark(const void *ctx, const Counter *counter, const Catalog *catalog)
{
	if (counter->transaction == 0)
		return NULL;

	Bookmark *bookmark = NEW(ctx, Bookmark);

	for (int i = 0; i < catalog_count_changes(catalog); i++)
		note_earlier(counter, catalog_change(catalog, i).before, true);
	for (int i = 0; i < catalog_count_changes(catalog); i++)
		note_earlier(counter, catalog_change(catalog, i).after, false);
	bookmark->transaction = counter->transaction;
	bookmark->earlier = document_own(bookmark, json_incref(counter->earlier));
	for (const TableCount *count = counter->tables; count; count = count->hh.next)
	{
		if (count->transaction != counter->transaction)
			continue;

		const Mapping *mapping = catalog_find(catalog, count->oid);
		TableBookmark *table = APPEND(bookmark, bookmark->tables, bookmark->ntables);

		table->oid = count->oid;
		table->records = count->seen > count->applied ? count->seen : count->applied;
		if (mapping == NULL || mapping->table == NULL)
			continue;
		table->refill = mapping->refill;
		for (int i = 0; i < mapping->table->ncolumns; i++)
			if (mapping->table->columns[i].stale)
				*APPEND(bookmark, table->stale_columns, table->nstale_columns) =
					mapping->table->columns[i].id;
	}
	return bookmark;
}
