#include "engine/apply/tracker.h"

#include "model/copy/lines.h"

struct Tracker
{
	Track *tracks;
	Visibility *seen; /* NULL until a chunk has been read */
};

Tracker *
tracker_new(const void *ctx)
{
	return NEW(ctx, Tracker);
}

static int
track_free(Track *track)
{
	HASH_DEL(track->tracker->tracks, track);
	return 0;
}

Track *
tracker_add(Tracker *tracker, const void *ctx, const Mapping *mapping)
{
	Track *track = NEW(ctx, Track);

	/* An old snapshot would seem to see new transactions, once their IDs have wrapped around. */
	if (tracker->tracks == NULL)
		TALLOC_FREE(tracker->seen);
	*track = (Track){mapping->id, tracker, spool_new(track, SPOOL_BATCH_BYTES),
					 .rereads = key_map_new(track)};
	track->losses = mapping->copy == COPY_RUNNING && mapping->progress->needs_sweep;
	HASH_ADD(hh, tracker->tracks, mapping_id, sizeof(track->mapping_id), track);
	talloc_set_destructor(track, track_free);
	return track;
}

Track *
tracker_find(const Tracker *tracker, int64_t mapping_id)
{
	Track *track = NULL;

	if (tracker)
		HASH_FIND(hh, tracker->tracks, &mapping_id, sizeof(mapping_id), track);
	return track;
}

/* Walks through the records of transactions, and copies some of them into tracks' logs. */
typedef struct Logging
{
	Begin begin;
	Buffer begin_record;
	const Spool *begun; /* the log that last got that record */
} Logging;

static bool
note_begin(Logging *logging, Record record, Error *error)
{
	logging->begun = NULL;
	logging->begin_record.length = 0;
	buffer_add(&logging->begin_record, record.payload - RECORD_HEADER,
			   RECORD_HEADER + record.length);
	return record_begin(record, &logging->begin, error);
}

static bool
log_if_unseen(Logging *logging, Track *track, Record record, Error *error)
{
	const Visibility *seen = track->kept ? track->kept : track->tracker->seen;

	if (seen && visibility_sees(seen, &logging->begin))
		return true;
	if (logging->begun != track->log &&
		!spool_add(track->log, logging->begin_record.data, logging->begin_record.length, error))
		return false;
	logging->begun = track->log;
	track->has_unseen_change |= record.type == RECORD_TABLE;
	return spool_add(track->log, record.payload - RECORD_HEADER, RECORD_HEADER + record.length,
					 error);
}

static bool
log_table_record(Tracker *tracker, const Catalog *catalog, Logging *logging, Record record,
				 Error *error)
{
	TableRecord table = {0};
	bool ok = record_table_head(record, &table, error);
	const Mapping *mapping = table.op > TABLE_DESCRIBED ? catalog_find(catalog, table.oid) : NULL;
	Track *track = ok && mapping ? tracker_find(tracker, mapping->id) : NULL;

	if (track == NULL)
		return ok;
	track->changes++;
	return log_if_unseen(logging, track, record, error);
}

static bool
log_row(Tracker *tracker, const Catalog *catalog, Logging *logging, Record record, Error *error)
{
	Value space[2 * RECORD_MAX_COLUMNS];
	const Mapping *mapping = catalog_find(catalog, record_read_32(record.payload));
	Track *track = mapping ? tracker_find(tracker, mapping->id) : NULL;
	Row row;

	if (track == NULL)
		return true;
	track->changes += mapping->state != MAPPING_ACTIVE;
	if (!record_row(record, &row, space, error))
		return false;

	/* A rewrite follows a change. The other partitions of a table get their rows as ever. */
	return row.rewrite ||
		   (mapping->copy != COPY_RUNNING && !mapping_skips_rows(mapping, row.partition)) ||
		   log_if_unseen(logging, track, record, error);
}

bool
tracker_log(Tracker *tracker, const Catalog *catalog, Spool *spool, uint64_t from, uint64_t to,
			Error *error)
{
	if (tracker == NULL || tracker->tracks == NULL)
		return true;

	void *ctx = memory_context(tracker);
	Logging logging = {.begin_record = buffer_make(ctx)};
	Record record;
	bool ok = true;

	while (ok && from < to && (ok = spool_read(spool, &from, &record, error)))
		if (record.type == RECORD_BEGIN)
			ok = note_begin(&logging, record, error);
		else if (record.type == RECORD_TABLE)
			ok = log_table_record(tracker, catalog, &logging, record, error);
		else if (record_is_row(record))
			ok = log_row(tracker, catalog, &logging, record, error);
	talloc_free(ctx);
	return ok;
}

static bool
forget_seen(Track *track, Error *error)
{
	Spool *old = track->log;
	Logging logging = {.begin_record = buffer_make(old)};
	Record record;
	bool ok = true;

	track->log = spool_new(track, SPOOL_BATCH_BYTES);
	track->has_unseen_change = false;
	for (uint64_t offset = 0; ok && offset < spool_size(old);)
		ok = spool_read(old, &offset, &record, error) &&
			 (record.type == RECORD_BEGIN ? note_begin(&logging, record, error)
										  : log_if_unseen(&logging, track, record, error));
	talloc_free(old);
	return ok;
}

bool
tracker_advance(Tracker *tracker, const Visibility *visibility, Error *error)
{
	talloc_free(tracker->seen);
	tracker->seen = visibility_copy(tracker, visibility);
	for (Track *track = tracker->tracks; track; track = track->hh.next)
		if (!track->kept && spool_size(track->log) > 0 && !forget_seen(track, error))
			return false;
	return true;
}

void
tracker_make_way(Tracker *tracker, const Catalog *catalog, const Step *step)
{
	for (Track *track = tracker ? tracker->tracks : NULL; track; track = track->hh.next)
	{
		const Mapping *mapping = track->aside ? catalog_get(catalog, track->mapping_id) : NULL;

		if (!mapping || !step || step->mapping_id == mapping->id ||
			(step->kind == STEP_TYPES ? mapping->source->types != NULL
									  : table_same_name(step_table(step), mapping->table, true)))
			TALLOC_FREE(track->aside);
	}
}

void
track_want_reread(Track *track, Value key)
{
	key_map_add(track->rereads, key);
	if (track->rereads->bytes > TRACK_REREAD_BYTES)
		track_lose_rereads(track);
}

void
track_lose_rereads(Track *track)
{
	talloc_free(track->rereads);
	track->rereads = key_map_new(track);
	track->losses++;
}

bool
track_needs_sweep(const Track *track)
{
	return track->losses > track->swept_losses;
}

RowKeys *
row_keys_new(const void *ctx)
{
	RowKeys *keys = NEW(ctx, RowKeys);

	keys->spaces[0] = keys->spaces[1] = buffer_make(keys);
	return keys;
}

void
row_keys_read(RowKeys *keys, const Description *table, Row *row)
{
	const Value none = {NULL, VALUE_ABSENT};

	for (int i = 0; row->old && row->new &&i < table->nkey; i++)
		if (row->new[table->key[i]].length == VALUE_ABSENT)
			row->new[table->key[i]] = row->old[table->key[i]];
	keys->new = row->new ? row_line_of(&keys->spaces[1], row->new, table->key, table->nkey) : none;
	keys->old = row->old ? row_line_of(&keys->spaces[0], row->old, table->key, table->nkey)
				: row->type == RECORD_UPDATE ? keys->new
											 : none;
	keys->moves = row->type == RECORD_UPDATE && !value_equal(keys->old, keys->new);
}
