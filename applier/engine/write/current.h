/* Knows the current version of rows in a table with a row mode, from the target or from memory. */
#ifndef ENGINE_WRITE_CURRENT_H
#define ENGINE_WRITE_CURRENT_H

#include "base/arena.h"
#include "engine/write/row_forms.h"
#include "model/mode.h"
#include "target/target.h"

/* What is known of one key. Whoever changes the row keeps this up to date. */
typedef struct Current
{
	bool is_live;
	Stamp began;		 /* in soft_delete, the position is 0 */
	const Value *values; /* if they were asked for in this round; else NULL */
	bool has_values;	 /* they were */
} Current;

/* Where a mode's columns are in a row; -1 for one that the table lacks. */
typedef struct StampPlaces
{
	int began;
	int ended;
	int lsn;
} StampPlaces;

typedef struct Currents Currents;

StampPlaces stamp_places(const TargetTable *table);

/* The tables of one writer share a limit on memory, and count their bytes in *remembered. */
Currents *currents_new(const void *ctx, Target *target, const TargetTable *table, RowForms *forms,
					   size_t *remembered);

/* A round asks about keys, fetches, and ends. The row must last until then. */
Current *currents_ask(Currents *currents, const Value *row, bool with_values);
MUST_CHECK bool currents_fetch(Currents *currents, Arena *values, Error *error);
void currents_end(Currents *currents, bool may_remember);

/* NULL if the key has not been asked about. */
Current *currents_find(Currents *currents, const Value *row);

#endif
