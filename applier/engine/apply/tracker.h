/*
 * What the stream does to the tables that are being copied. A chunk is read under a snapshot of its
 * own, so the tracker logs the transactions which that snapshot may not see.
 */
#ifndef ENGINE_APPLY_TRACKER_H
#define ENGINE_APPLY_TRACKER_H

#include "model/catalog.h"
#include "model/copy/key_map.h"
#include "model/copy/key_set.h"
#include "model/copy/visibility.h"
#include "model/step/step.h"
#include "source/spool.h"

/* With more keys to read again than this, a table has to be swept. */
#define TRACK_REREAD_BYTES ((size_t) 16 * 1024 * 1024)

typedef struct Tracker Tracker;

/* One table's. Freeing it ends the tracking. */
typedef struct Track
{
	int64_t mapping_id;
	Tracker *tracker;

	/* For each transaction that is not seen, its begin and those rows that a copy has to heed. */
	Spool *log;
	Visibility *kept; /* what counts as seen, if the copy keeps one snapshot; otherwise NULL */
	bool has_unseen_change; /* one of them has changed the table other than by rows */
	int64_t changes;		/* rises with each such change, seen or not */

	/*
	 * The keys of rows that have to be read again, as lines. They are only in memory. When they are
	 * lost, to a crash or for being too many, a sweep has to find those rows.
	 */
	KeyMap *rereads;
	int64_t losses;
	int64_t swept_losses;

	KeySet *present;	 /* if set, it gets the key of each row that the stream writes */
	struct Aside *aside; /* a transaction that has the table locked at the target, or NULL */
	UT_hash_handle hh;
} Track;

/* The keys of an insert, update or delete, as lines. One that it lacks has a negative length. */
typedef struct RowKeys
{
	Value old;
	Value new;
	bool moves;
	Buffer spaces[2];
} RowKeys;

Tracker *tracker_new(const void *ctx);
Track *tracker_add(Tracker *tracker, const void *ctx, const Mapping *mapping);

/* This and the next, and tracker_make_way, take NULL for a tracker with no tables. */
Track *tracker_find(const Tracker *tracker, int64_t mapping_id);

/* Logs a transaction once it has been applied. Its records are between two offsets of the spool. */
MUST_CHECK bool tracker_log(Tracker *tracker, const Catalog *catalog, Spool *spool, uint64_t from,
							uint64_t to, Error *error);

/* Forgets what this snapshot sees. Every chunk that is still to be joined must see it too. */
MUST_CHECK bool tracker_advance(Tracker *tracker, const Visibility *visibility, Error *error);

/* Ends each Aside that the step, or for NULL anything, could wait for. It would do so for ever. */
void tracker_make_way(Tracker *tracker, const Catalog *catalog, const Step *step);

void track_want_reread(Track *track, Value key);
void track_lose_rereads(Track *track);

/* Whether some rows that have to be read again are known only to a sweep. */
bool track_needs_sweep(const Track *track);

RowKeys *row_keys_new(const void *ctx);

/* It also completes the new row's key, where that is only in the old one. */
void row_keys_read(RowKeys *keys, const Description *table, Row *row);

#endif
