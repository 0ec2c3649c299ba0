#include "engine/state/bookmark.h"

static const char *const refill_names[] = {[REFILL_SKIP] = NULL,
										   [REFILL_INSERT] = "insert",
										   [REFILL_UPDATE] = "update",
										   [REFILL_MERGE] = "merge",
										   [REFILL_MIRROR] = "mirror"};

Bookmark *
bookmark_load(const void *ctx, const json_t *saved)
{
	Bookmark *bookmark = NEW(ctx, Bookmark);

	bookmark->transaction = position_parse(document_text(saved, "lsn"));
	bookmark->earlier = document_own(bookmark, json_incref(json_object_get(saved, "earlier")));
	DOCUMENT_EACH(item, saved, "tables")
	{
		TableBookmark *table = APPEND(bookmark, bookmark->tables, bookmark->ntables);

		table->oid = (uint32_t) document_integer(item, "oid");
		table->records = document_integer(item, "records");
		for (size_t i = 0; i < LENGTH_OF(refill_names); i++)
			if (document_is(item, "refill", refill_names[i]))
				table->refill = (Refill) i;
		DOCUMENT_EACH(id, item, "stale")
			*APPEND(bookmark, table->stale_columns, table->nstale_columns) =
				(int) json_integer_value(id);
	}
	return bookmark;
}

json_t *
bookmark_save(const Bookmark *bookmark)
{
	char *lsn = position_print(NULL, bookmark->transaction);
	json_t *saved = json_pack("{ss}", "lsn", lsn);

	talloc_free(lsn);
	if (json_object_size(bookmark->earlier) > 0)
		json_object_set(saved, "earlier", bookmark->earlier);
	for (int i = 0; i < bookmark->ntables; i++)
	{
		const TableBookmark *table = &bookmark->tables[i];
		json_t *item = document_append(saved, "tables", json_object());

		document_set_integer(item, "oid", table->oid);
		document_set_integer(item, "records", table->records);
		document_set_text(item, "refill", refill_names[table->refill]);
		for (int c = 0; c < table->nstale_columns; c++)
			document_append(item, "stale", json_integer(table->stale_columns[c]));
	}
	return saved;
}

void
bookmark_recall(const Bookmark *bookmark, const Catalog *catalog, const ReadMode *mode,
				Stream *stream)
{
	if (mode->stream.recall == NULL)
		return;

	void *ctx = memory_context(NULL);
	json_t *earlier = bookmark ? bookmark->earlier : NULL;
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
