/* Turns source rows into target rows: the script, then the masks, then the check that they fit. */
#ifndef TRANSFORM_ROW_MAP_H
#define TRANSFORM_ROW_MAP_H

#include "model/mapping.h"
#include "model/value/value.h"
#include "strategy/rules/offer.h"

typedef struct RowMap RowMap;

/* The table is the mapping's, or a variation of it. Neither may change while the map is in use. */
RowMap *row_map_open(const void *ctx, Scope scope, const Mapping *mapping, const TargetTable *table,
					 bool check_text, Error *error);

/* Says, for the script, where the rows that follow come from: that change, or for NULL a copy. */
void row_map_tell(RowMap *map, const Row *row, Stamp stamp);

/* Whether a row is sure to give the column the same value whenever it is mapped. */
bool row_map_repeats(const RowMap *map, const TargetColumn *column);

/*
 * Sets *row to a value for each target column, or to NULL if the script drops the row. It lasts
 * until the next call. Kept columns are NULL. Failures are ERROR_REJECTED.
 */
MUST_CHECK bool row_map_row(RowMap *map, const Value *source, Value **row, Error *error);

/* The same for the key alone, with every other column absent. It has its own storage. */
MUST_CHECK bool row_map_key(RowMap *map, const Value *source, Value **row, Error *error);

/* Whether another source row could be given this target row's key. */
bool row_map_may_share_key(RowMap *map, const Value *row);

/* Whether the target takes the keys of two target rows for one, however they are spelt. */
bool row_map_same_key(RowMap *map, const Value *a, const Value *b);

/* As "(id)=(7)", with no value that a mask hides; for a table with no key, the first columns. */
char *row_map_label(const void *ctx, RowMap *map, const Value *source);

/* The same for every column; or NULL if there is a script, which may be there to hide values. */
char *row_map_print(const void *ctx, RowMap *map, const Value *source);

/* Adds the start of each value outside the key, as the source has it and as a script leaves it. */
void row_map_list_values(const void *ctx, RowMap *map, const Value *source, TextList *values);

#endif
