/*
 * A relation before and after some of a transaction's commands.
 */
#ifndef DRIFTLINE_DELTA_H
#define DRIFTLINE_DELTA_H

#include "nodes/bitmapset.h"

#include "describe/description.h"
#include "describe/partition.h"
#include "describe/standing.h"

typedef struct Image
{
	Standing standing;
	Description *description; /* if it is a table */
	Partition *partition;	  /* if it is a leaf */
} Image;

/* What the stream tells of the values that a column has in existing rows. */
typedef enum Values
{
	VALUES_IN_PLACE, /* no row was rewritten */
	VALUES_REWRITE,	 /* all rows follow */
	VALUES_UNKNOWN,	 /* rows were rewritten, and do not follow */
} Values;

typedef struct Delta
{
	Oid oid;
	Image before;
	Image after;
	bool rewrite_hinted;

	/* The rest is for tables. */
	List *leaves; /* the deltas of suspects that were or are its leaves */
	Values values;
	Bitmapset *retyped;	 /* attnums of columns whose values the rewrite may have changed */
	Bitmapset *computed; /* those of them that may have come from an expression */
} Delta;

/* Has the relation ceased to be one of this table's leaves, or become one? */
extern bool delta_leaf_left(const Delta *leaf, Oid table);
extern bool delta_leaf_joined(const Delta *leaf, Oid table);

/* Does the table have a new column? */
extern bool delta_adds_column(const Delta *table);

/* The attnums of the columns that may have been retyped. The others certainly were not. */
extern Bitmapset *delta_touched_columns(const Delta *table);

extern bool delta_renames_table(const Delta *table);

#endif
