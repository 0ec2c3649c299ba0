/* The net effect of many changes to one table: at most one write for each key. */
#ifndef ENGINE_WRITE_BATCH_H
#define ENGINE_WRITE_BATCH_H

#include "base/arena.h"
#include "target/target.h"

typedef enum Change
{
	CHANGE_INSERT,
	CHANGE_LOAD,   /* an insert by a copy, whose key cannot be there */
	CHANGE_UPDATE, /* these two must find their row */
	CHANGE_DELETE,
	CHANGE_PUT, /* these two do not care whether it is there */
	CHANGE_REMOVE,
} Change;

typedef struct Batch Batch;

/* Rows are copied into the arena, which must not be reset while the batch holds any. */
Batch *batch_new(const void *ctx, const TargetTable *table, Arena *arena);

/* Returns false, having done nothing, if the change cannot follow those in the batch. */
MUST_CHECK bool batch_add(Batch *batch, Change change, const Value *row);

/* Until the next flush, most rows that are put are probably in the target already, unchanged. */
void batch_expect_same(Batch *batch);

/*
 * While this is on, a row that is updated in full is deleted and inserted again. Rows can then
 * trade values under a unique index, which no order of updates allows.
 */
void batch_split_updates(Batch *batch, bool splits);

/* Has rows with a value in that column written before other inserts and updates, as deletes are. */
void batch_put_first(Batch *batch, int marker);

/* Has updates written last: a driver need not wait for those, as it must for a bulk insert. */
void batch_update_last(Batch *batch);

/* Whether it inserts any row into a table that has no key. */
bool batch_has_inserts(const Batch *batch);

bool batch_is_empty(const Batch *batch);

/* Writes and empties the batch. */
MUST_CHECK bool batch_flush(Batch *batch, Target *target, Error *error);

/*
 * Updates one row at once, or if row is NULL deletes it. It is found by its key or, if the table
 * has none, by the values of old that are not absent.
 */
MUST_CHECK bool batch_write_now(Batch *batch, Target *target, const Value *old, const Value *row,
								bool *found, Error *error);

/* This is close to the target's own order, so that it moves through its index in sequence. */
void batch_sort_rows(const TargetTable *table, const int *key, int nkey, const Value **rows,
					 size_t count);

/* The error for an update or delete that found no row. Returns false. */
bool batch_missed(Error *error);

#endif
