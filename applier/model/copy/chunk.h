/* One short read of a table at the source: what is asked for, and what comes back. */
#ifndef MODEL_COPY_CHUNK_H
#define MODEL_COPY_CHUNK_H

#include "model/copy/lines.h"
#include "model/copy/progress.h"
#include "model/copy/visibility.h"

/* A chunk ends with the row that takes it past this size. */
#define CHUNK_BYTES ((size_t) 8 * 1024 * 1024)

typedef enum ChunkSnapshot
{
	SNAPSHOT_OWN,  /* a new one, which ends with the read */
	SNAPSHOT_KEEP, /* a new one, whose visibility is exact, and which stays for the next reads */
	SNAPSHOT_KEPT,
} ChunkSnapshot;

typedef struct ChunkRequest
{
	const Description *table;
	ChunkSnapshot snapshot;
	bool may_read_again; /* so a kept snapshot stays even after the last row */
	bool keys_only;		 /* its lines have the key's columns, and no others */

	/* Either the rows that have these keys, or up to max_rows from a place on. */
	const RowLines *keys;
	const ReadPlace *from; /* NULL for the start */
	int max_rows;
	int64_t horizon; /* for is_young; with 0, no row is */
	bool only_young;

	/* With several readers, the density says how many pages each should take. */
	int readers;
	double rows_per_page;

	/* Nothing is read until these have ended. If asked to, the read first finds out who they are.
	 */
	Xids writers;
	bool finds_writers;
} ChunkRequest;

typedef enum ChunkResult
{
	CHUNK_READ,
	CHUNK_WAITS,	 /* one of the writers is still running */
	CHUNK_MOVED,	 /* the table is locked, or has changed since the snapshot or its description */
	CHUNK_GAVE_WAY,	 /* a kept snapshot was ended to let the application through */
	CHUNK_TOO_LARGE, /* the rows of those keys are more than a chunk */
	CHUNK_BAD_KEYS,	 /* one of the keys is no value of the key's type */
} ChunkResult;

/* It is a talloc context, which owns all that it points to. */
typedef struct Chunk
{
	ChunkRequest request;
	ChunkResult result;

	Visibility *visibility; /* NULL under SNAPSHOT_KEPT */
	Position position;		/* all that the snapshot sees had committed before it */
	int64_t horizon;		/* all that it does not see is this transaction or a later one */
	bool is_kept;			/* the snapshot is still open */

	RowLines rows;
	ReadPlace all; /* the start of the table */
	ReadPlace next;
	bool has_restarted; /* a leaf has a new file, and so was read from its start again */
	int64_t pages;		/* that the read has moved on by */
	int64_t pages_left;
	int64_t estimate; /* of the rows in the leaves that were left before the read; 0 if unknown */

	/* As of the snapshot, under a read mode whose stream lacks schema changes. */
	const Description *described;
} Chunk;

#endif
