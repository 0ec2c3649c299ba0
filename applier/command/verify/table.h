/* One table's part in a verification. */
#ifndef COMMAND_VERIFY_TABLE_H
#define COMMAND_VERIFY_TABLE_H

#include "command/verify/row_diff.h"
#include "engine/pipeline/pipeline.h"
#include "transform/row_map.h"

typedef struct VerifiedTable
{
	int number;
	const Mapping *mapping;
	RowDiff *row_diff;
	json_t *result;
	const char *obstacle; /* why it cannot be compared now; or NULL */

	/* These are set only while its rows are being added. */
	RowMap *map;
	Type *types;
	Buffer key;
	Buffer content;
	Buffer label;
	int64_t rows;
	bool has_changes; /* after the target's position */
} VerifiedTable;

/* Makes the table ready for the functions below. Closing frees what that took. */
MUST_CHECK bool verify_table_open(VerifiedTable *table, const void *ctx, Scope scope, Error *error);
void verify_table_close(VerifiedTable *table);

/* Notes a change that is in the source's snapshot, but not yet in the target's. */
MUST_CHECK bool verify_table_change(VerifiedTable *table, const Row *row, Error *error);

/* Compares the columns, and adds the rows of both sides to the row diff. *moved is as in a scan. */
MUST_CHECK bool verify_table_read(VerifiedTable *table, const Pipeline *pipeline,
								  Snapshot *snapshot, Target *target, bool *moved, Error *error);

void verify_table_note(VerifiedTable *table, Finding finding, const char *label, int64_t rows);

bool verify_table_differs(const VerifiedTable *table);

/* Sets "result". */
void verify_table_conclude(VerifiedTable *table);

#endif
