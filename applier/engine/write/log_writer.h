/* Hands one table's source rows to a target that is a log: all of them, in order, uncombined. */
#ifndef ENGINE_WRITE_LOG_WRITER_H
#define ENGINE_WRITE_LOG_WRITER_H

#include "target/target.h"
#include "transform/row_map.h"

typedef struct LogWriter LogWriter;

/* The table and the map are those of the mapping, and are borrowed. */
LogWriter *log_writer_new(const void *ctx, Target *target, const Mapping *mapping,
						  const TargetTable *table, RowMap *map);

MUST_CHECK bool log_writer_change(LogWriter *writer, const Row *row, Error *error);

/* A row of a copy. */
MUST_CHECK bool log_writer_load(LogWriter *writer, Refill refill, const Value *source,
								Error *error);

/* Waits until the target has taken every entry so far, of any table. */
MUST_CHECK bool log_writer_flush(LogWriter *writer, Error *error);

#endif
