/* Applies one table's source rows to a batch, as its mapping says. */
#ifndef ENGINE_WRITE_TABLE_WRITER_H
#define ENGINE_WRITE_TABLE_WRITER_H

#include "engine/write/versions.h"
#include "model/record.h"
#include "transform/row_map.h"

typedef struct TableWriter
{
	Target *target;
	const Mapping *mapping;
	const TargetTable *table;
	bool guards_key; /* which the target does not keep unique */
	bool is_careful; /* see writer_take_care */
	RowMap *map;
	RowForms *forms;
	Batch *batch;
	Versions *versions; /* takes the rows in its place, under a row mode */
	Value *spare;		/* a source row */
	bool merges;		/* the row at hand is one of ROW_MERGE */

	/* Whether the user has added a column. It is looked up at most once for each batch. */
	bool is_inspected;
	bool has_own_columns;
	bool fires_triggers;
} TableWriter;

/* Whether an update or delete says which of the table's rows it changed. */
bool table_writer_identifies(const Mapping *mapping, const Row *row);

MUST_CHECK bool table_writer_change(TableWriter *writer, const Row *row, Error *error);

/* A row of a rewrite or a copy. */
MUST_CHECK bool table_writer_refill(TableWriter *writer, Refill refill, const Value *source,
									Error *error);

/* Removes the row with that key, if there is one. */
MUST_CHECK bool table_writer_remove(TableWriter *writer, const Value *key, Error *error);

MUST_CHECK bool table_writer_flush(TableWriter *writer, Error *error);

#endif
