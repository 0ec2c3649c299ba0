/* Compares two unordered sets of rows by their digests, on disk, in bounded memory. */
#ifndef COMMAND_VERIFY_ROW_DIFF_H
#define COMMAND_VERIFY_ROW_DIFF_H

#include "base/buffer.h"
#include "base/error.h"

typedef enum Side
{
	SIDE_SOURCE,
	SIDE_TARGET,
	SIDE_IN_FLIGHT, /* the key is being changed, so its rows may differ */
} Side;

typedef struct RowDiffRow
{
	int table;
	Side side;
	const Buffer *key; /* for a table with no key, the whole row */
	const Buffer *content;
	const char *label;
} RowDiffRow;

typedef enum Finding
{
	FINDING_MISSING,
	FINDING_EXTRA,
	FINDING_DIFFERENT,
	FINDING_IN_FLIGHT,
} Finding;

typedef void (*FindingVisitor)(void *argument, int table, Finding finding, const char *label,
							   int64_t rows);

typedef struct RowDiff RowDiff;

RowDiff *row_diff_new(const void *ctx);
MUST_CHECK bool row_diff_add(RowDiff *row_diff, const RowDiffRow *row, Error *error);

/* Visits every key whose rows are not the same on both sides. */
MUST_CHECK bool row_diff_finish(RowDiff *row_diff, FindingVisitor visit, void *argument,
								Error *error);

#endif
