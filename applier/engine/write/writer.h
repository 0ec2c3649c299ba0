/*
 * Gathers rows into batches, bounded in bytes, and finds the row at fault when the target rejects
 * one: the work is done again, with that batch's rows written a few, and then one, at a time.
 */
#ifndef ENGINE_WRITE_WRITER_H
#define ENGINE_WRITE_WRITER_H

#include "engine/pipeline/pipeline.h"
#include "engine/write/fault.h"
#include "model/decision.h"
#include "model/mapping.h"

typedef struct Writer Writer;

Writer *writer_new(const void *ctx, Scope scope, Target *target, bool check_text);

/* Lowers the size at which a batch is written. */
void writer_limit(Writer *writer, size_t bytes);

/* Says when the changes that follow were made, for tables with a row mode. */
void writer_stamp(Writer *writer, Stamp stamp);

/* Starts a piece of work. The arguments are borrowed until the next call. */
void writer_begin(Writer *writer, const Decision *decision, const RowRange *suspects,
				  int nsuspects);

/*
 * For a decision with allowances, after writer_begin. From the row numbered guard_from, unless that
 * is 0, their tables' rows are each written under a savepoint. The refused are the tokens of rows
 * that an earlier attempt has seen rejected, as the keys of an object.
 */
void writer_expect_rejections(Writer *writer, int64_t guard_from, const json_t *refused);

/*
 * After writer_begin. A batch leaves out the steps by which rows came to their values, so a second
 * unique index may refuse it although the source has the same. With care, which costs more, a
 * batch is refused only if its result is.
 */
void writer_take_care(Writer *writer, bool is_careful);

/* The number is the row's among its table's records in the transaction. */
MUST_CHECK bool writer_change(Writer *writer, const Mapping *mapping, const Row *row,
							  int64_t number, Error *error);

/* A row of a copy. */
MUST_CHECK bool writer_load(Writer *writer, const Mapping *mapping, Refill refill,
							const Value *values, Error *error);

/*
 * Removes the row with that key, if there is one. The values are in the target table's shape. Here
 * and below, a whole row stands for the key in a table that has none.
 */
MUST_CHECK bool writer_remove(Writer *writer, const Mapping *mapping, const Value *row,
							  Error *error);

/*
 * These give a text that is the same for a source row and for its row in the target. It lasts until
 * the writer is next used. Its length is negative for a key that the target could not hold.
 */
MUST_CHECK bool writer_source_key(Writer *writer, const Mapping *mapping, const Value *row,
								  Value *key, Error *error);
MUST_CHECK bool writer_target_key(Writer *writer, const Mapping *mapping, const Value *row,
								  Value *key, Error *error);

/* Both write what has gathered. Only the second is sure to wait for the target's answer. */
MUST_CHECK bool writer_send(Writer *writer, Error *error);
MUST_CHECK bool writer_flush(Writer *writer, Error *error);

/* Drops what is unwritten, and all that was derived from the mappings. */
void writer_forget(Writer *writer);

/* What was being written when the last failure came. */
Fault writer_fault(const Writer *writer);

#endif
