/* A column whose value grows whenever a row is written, by which a table can be polled. */
#ifndef MODEL_POLL_CURSOR_H
#define MODEL_POLL_CURSOR_H

#include "model/mapping.h"
#include "model/poll/sketch.h"

#define CURSOR_PLACE_BYTES 256

/*
 * A cursor misses deletes, and rows that commit late or do not raise it. So a census now and then
 * reads the rows by the transactions that wrote them, and counts them all.
 */
typedef struct Census
{
	char instance[32]; /* of the server, whose transaction IDs these are; empty for no census */
	int64_t horizon;   /* every older transaction had ended */
	int64_t rows;	   /* at the source, if the target had just those keys and a surplus; else -1 */
	int64_t surplus;   /* how many more the target had when it was last counted */
	bool knows_surplus;
	bool has_sketch;
	Sketch sketch;
} Census;

typedef struct Cursor
{
	int column;		 /* an index into the description's */
	int overlap;	 /* in seconds for a time, and otherwise in the column's own unit */
	bool skips_rows; /* only the next place is wanted */
	bool takes_census;
	bool takes_sketch; /* with it, for a target whose rows cannot be counted */

	/* A scan moves these on. */
	char place[CURSOR_PLACE_BYTES]; /* the lowest value to read; empty for all */
	Census census;

	/* And a census sets these. */
	int64_t rows;
	int64_t old_rows; /* unchanged since the census before */
	bool keeps_keys;  /* the sketches show that none has gone */
} Cursor;

/* The place and the census, as a mapping stores them. NULL loads as neither. */
void cursor_load(Cursor *cursor, const char *saved);
char *cursor_save(const void *ctx, const Cursor *cursor);

/* Why the rule's cursor is of no use for this table, or NULL. */
const char *cursor_obstacle(const Rule *rule, const Mapping *mapping);

/* The semantic type of a column, under any domains. */
Semantic cursor_semantic(const Description *table, int column);

#endif
