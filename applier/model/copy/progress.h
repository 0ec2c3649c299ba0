/* How far a table's copy has come. It is a part of the mapping, and commits with each chunk. */
#ifndef MODEL_COPY_PROGRESS_H
#define MODEL_COPY_PROGRESS_H

#include "base/document.h"

/* What is left to read of a table, in the order of the source's disk. */
typedef struct ReadPlace
{
	uint32_t *leaves; /* the table itself, or its partitions */
	int nleaves;

	/* The next row of the first of those. The file is 0 until reading has begun. */
	uint32_t file;
	int64_t page;
	int offset;
} ReadPlace;

typedef enum CopyStep
{
	COPY_STEP_PRUNE, /* removes the rows that the source has lost */
	COPY_STEP_LOAD,
	COPY_STEP_SWEEP, /* reads again the rows that have been written since the copy began */
} CopyStep;

#define COPY_ALL_DONE 1000000

/* What people are shown. */
typedef struct CopyFigures
{
	CopyStep step;
	int64_t rows;
	int64_t estimate; /* of the rows; 0 if there is none */
	int64_t done;	  /* out of COPY_ALL_DONE */
	int64_t elapsed_ms;
	int number; /* its place among the tables that are being copied */
	int total;
} CopyFigures;

typedef struct CopyProgress
{
	CopyFigures figures;
	int64_t pages; /* that have been loaded */
	int64_t keys;  /* of the target, that pruning has looked at */

	char *pruned; /* the driver's place in the target's keys */
	ReadPlace place;

	/* A row that is older than this transaction has not been in the stream since the copy began. */
	int64_t horizon;

	bool is_fresh; /* it began with an empty target table */
	bool merges;   /* even an old row may be in the target */
	bool
		needs_sweep; /* some rows have to be read again, and only the applier's memory says which */
	bool is_outdated; /* the stream has had a change that only another copy can bring */
} CopyProgress;

CopyProgress *copy_progress_load(const void *ctx, const json_t *saved);

/* Returns a new reference. */
json_t *copy_progress_save(const CopyProgress *progress);

CopyProgress *copy_progress_copy(const void *ctx, const CopyProgress *progress);
void copy_progress_move(CopyProgress *progress, ReadPlace place);

/* Has the copy read a partition that has been attached since it began. */
void copy_progress_add_leaf(CopyProgress *progress, uint32_t leaf);

ReadPlace read_place_copy(const void *ctx, ReadPlace place);

/* Takes a leaf off the list, if it is there. */
void read_place_remove(ReadPlace *place, uint32_t leaf);

#endif
